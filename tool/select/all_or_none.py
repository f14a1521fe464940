"""Stops a job before its first write unless the source has every image that it names."""

from tool.errors import NotFoundError, SelectionError, SourceGoneError, ToolError
from tool.protocol.events import Chosen, Emit, Image
from tool.selected import SelectedImage
from tool.stores.pool import StorePool
from tool.tasks import map_bounded
from tool.units import count

AT_ONCE = 256


async def require_all(selected: list[SelectedImage], stores: StorePool, emit: Emit) -> None:
    async def problem(item: SelectedImage) -> ToolError | None:
        image, error = item.image, item.resolved.error
        if image.source_digest and not error:  # selecting takes a given digest on trust
            try:
                await stores.repository(image.source.location).manifest(image.source_digest)
            except ToolError as failure:
                error = failure
        return SourceGoneError(str(error)) if isinstance(error, NotFoundError) else error

    errors = await map_bounded(selected, problem, AT_ONCE)
    if not any(errors):
        return
    missing = {}
    for (image, resolved), error in zip(selected, errors, strict=True):
        names = str(image.source), str(image.destination), resolved.source_digest
        emit(Chosen(*names))
        if error:
            missing[image.source] = error
            text = f"failed     {image.source} -> {image.destination}: {error}"
            failed = Image(*names, "", "", "failed", 0, str(error), cause=error.cause)
            emit(failed._replace(text=text, level="error"))
    source, first = next(iter(missing.items()))
    raise SelectionError(
        f"Nothing is sent, as {count(len(missing), 'image')} of the list could not be read. "
        f"{source}: {first.sentence}"
    )
