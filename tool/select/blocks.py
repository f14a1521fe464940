"""Keeps blocked digests from their tags."""

from tool.errors import BlockedError
from tool.protocol.events import Emit, LeftOut
from tool.protocol.spec import JobSpec
from tool.selected import SelectedImage


def apply_blocks(selected: list[SelectedImage], job: JobSpec, emit: Emit) -> list[SelectedImage]:
    """A blocked image fails, or is left out if the job says so and has only just selected it."""
    kept = []
    for image, resolved in selected:
        reason = resolved.root and job.blocks.get((str(image.destination), resolved.root.digest))
        if reason and job.skip_blocked and image.expected is None:
            reason = f"not sent to {image.destination}. {reason}"
            emit(LeftOut(str(image.source), reason, f"left out   {image.source}: {reason}"))
        else:
            blocked = resolved._replace(error=BlockedError(reason)) if reason else resolved
            kept.append(SelectedImage(image, blocked))
    return kept
