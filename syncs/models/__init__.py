from syncs.models.credentials import Credential
from syncs.models.notices import Notice, NoticeTarget
from syncs.models.plans import Destination, SyncPlan
from syncs.models.previews import LeftOut, PreviewImage, ReleaseCheck
from syncs.models.registries import Inspection, Region, Registry
from syncs.models.runs import ImageResult, RunRegion, SyncRun

__all__ = [
    "Credential",
    "Destination",
    "ImageResult",
    "Inspection",
    "LeftOut",
    "Notice",
    "NoticeTarget",
    "PreviewImage",
    "Region",
    "Registry",
    "ReleaseCheck",
    "RunRegion",
    "SyncPlan",
    "SyncRun",
]
