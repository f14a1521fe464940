"""Picks the source of an image whose digest several repositories may hold."""

from contextlib import suppress

from tool.errors import ToolError
from tool.oci.reference import Reference
from tool.protocol.spec import ImageSpec
from tool.stores.graph import find_damage
from tool.stores.pool import StorePool
from tool.tasks import map_bounded

AT_ONCE = 64


async def with_whole_sources(
    images: tuple[ImageSpec, ...], stores: StorePool
) -> tuple[ImageSpec, ...]:
    """Gives each image the first source that has all of it. With none, it keeps its own."""

    async def locate(image: ImageSpec) -> ImageSpec:
        for location in (image.source.location, *image.fallbacks) if image.fallbacks else ():
            with suppress(ToolError):
                if not await find_damage(stores.repository(location), image.source_digest):
                    return image._replace(source=Reference(location, image.source_digest))
        return image

    return tuple(await map_bounded(images, locate, AT_ONCE))
