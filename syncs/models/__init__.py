from syncs.models.approvals import Approval
from syncs.models.credentials import Credential
from syncs.models.inventory import Block, OpenFailure, Tag, TagChange
from syncs.models.notices import Notice, NoticeTarget
from syncs.models.plans import Destination, SyncPlan
from syncs.models.previews import LeftOut, PreviewImage, ReleaseCheck, ReleaseLine
from syncs.models.registries import Inspection, LastEvent, Region, Registry
from syncs.models.runs import ImagePart, ImageResult, PrunedTotals, RunRegion, SyncRun
from syncs.models.teams import Grant, Team
from syncs.models.verifications import Verification

__all__ = [
    "Approval",
    "Block",
    "Credential",
    "Destination",
    "Grant",
    "ImagePart",
    "ImageResult",
    "Inspection",
    "LastEvent",
    "LeftOut",
    "Notice",
    "NoticeTarget",
    "OpenFailure",
    "PreviewImage",
    "PrunedTotals",
    "Region",
    "Registry",
    "ReleaseCheck",
    "ReleaseLine",
    "RunRegion",
    "SyncPlan",
    "SyncRun",
    "Tag",
    "TagChange",
    "Team",
    "Verification",
]
