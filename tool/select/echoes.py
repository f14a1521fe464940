"""Keeps an image from going back to the tag that it came from, if that tag has moved on."""

from contextlib import suppress

from tool.errors import ToolError
from tool.protocol.events import Emit, LeftOut
from tool.protocol.spec import JobSpec
from tool.selected import SelectedImage
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import map_bounded

AT_ONCE = 256


async def without_echoes(
    selected: list[SelectedImage], job: JobSpec, prefetcher: TagPrefetcher, emit: Emit
) -> list[SelectedImage]:
    """One that is still there stays in the job, so that its new referrers are copied."""

    async def keep(item: SelectedImage) -> bool:
        image, digest = item.image, item.resolved.source_digest
        if (str(image.destination), digest) not in job.echoes:
            return True
        with suppress(ToolError):
            if (await prefetcher.get(image.destination)).digest == digest:
                return True
        reason = f"not sent back to {image.destination}, where it came from."
        emit(LeftOut.of(str(image.source), reason))
        return False

    kept = await map_bounded(selected, keep, AT_ONCE)
    return [item for item, is_kept in zip(selected, kept, strict=True) if is_kept]
