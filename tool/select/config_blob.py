"""Reads an image's config, which holds its platform and build time."""

from typing import Any

from tool.errors import ContentError
from tool.oci.manifest import IMAGE_CONFIG_TYPES, Manifest, parse_object
from tool.stores.base import Repository
from tool.stores.download import read_whole

MAX_CONFIG_SIZE = 8 * 2**20


async def read_config(source: Repository, manifest: Manifest) -> dict[str, Any]:
    """Returns the parsed config, or {} for an artifact, whose config can have any format."""
    config = manifest.config
    if not config or config.media_type not in IMAGE_CONFIG_TYPES:
        return {}
    if config.size > MAX_CONFIG_SIZE:
        raise ContentError(f"The config {config.digest} is larger than {MAX_CONFIG_SIZE:,} bytes.")
    return parse_object(await read_whole(source, config), f"The config {config.digest}")
