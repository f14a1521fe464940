"""Reduces a multi-platform image to the wanted platforms."""

from typing import NamedTuple

from tool.errors import SelectionError
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.platform import Platform
from tool.select.config_blob import read_config
from tool.stores.base import Repository
from tool.stores.graph import check_graph_limits
from tool.units import count, sample

ATTESTS = "vnd.docker.reference.digest"


class _Kept(NamedTuple):
    entry: Descriptor
    runnable: bool  # False for what has no platform, such as a chart or an attestation


class PlatformFilter:
    """Builds a smaller index, because registries refuse one whose children are absent."""

    def __init__(self, source: Repository, platforms: tuple[Platform, ...]) -> None:
        self._source = source
        self._platforms = platforms
        self._seen: dict[str, _Kept | None] = {}

    async def apply(self, digest: str) -> Descriptor | None:
        """Returns the manifest to copy for this digest, or None if it has no wanted platform."""
        kept = await self._manifest(digest, depth=0)
        return kept.entry if kept else None

    async def only_image(self, root: Descriptor) -> Descriptor:
        """Returns the one image in an index that `apply` returned, without its attestations."""
        entry = root
        while entry.may_be_index and (index := await self._source.manifest(entry.digest)).children:
            images = [child for child in index.children if not child.is_attestation]
            if len(images) != 1:
                found = (Platform.of(image.fields.get("platform")) or "other" for image in images)
                raise SelectionError(
                    f"It can't be sent without an index, as it has {count(len(images), 'image')} "
                    f"({sample(list(map(str, found)), 8)}). Choose one platform."
                )
            entry = images[0]
        return entry

    async def _manifest(self, digest: str, depth: int) -> _Kept | None:
        if digest not in self._seen:
            check_graph_limits(digest, depth, len(self._seen))
            manifest = await self._source.manifest(digest)
            if manifest.is_index:
                self._seen[digest] = await self._index(manifest, depth)
            else:
                platform = Platform.of(await read_config(self._source, manifest))
                self._seen[digest] = self._keep_if_wanted(manifest.descriptor(), platform)
        return self._seen[digest]

    async def _index(self, index: Manifest, depth: int) -> _Kept | None:
        results = [(entry, await self._entry(entry, depth + 1)) for entry in index.children]
        gone = {entry.digest for entry, _ in results} - {k.entry.digest for _, k in results if k}
        kept = [k for _, k in results if k and k.entry.annotation(ATTESTS) not in gone]
        runnable = any(each.runnable for each in kept)
        if [each.entry for each in kept] == index.children:
            return _Kept(index.descriptor(), runnable)
        smaller = index.with_entries([*(each.entry for each in kept), *index.blobs])
        if not runnable:
            return None
        self._source.derived.add(smaller.digest)
        return _Kept(self._source.remember_manifest(smaller), runnable)

    async def _entry(self, entry: Descriptor, depth: int) -> _Kept | None:
        platform = Platform.of(entry.fields.get("platform"))
        if platform or entry.is_attestation:
            return self._keep_if_wanted(entry, platform)
        kept = await self._manifest(entry.digest, depth)
        if not kept:
            return None
        if kept.entry.digest != entry.digest:
            fields = {key: value for key, value in entry.fields.items() if key != "data"}
            entry = Descriptor.parse(fields | kept.entry.fields)
        return _Kept(entry, kept.runnable)

    def _keep_if_wanted(self, entry: Descriptor, platform: Platform | None) -> _Kept | None:
        if platform and not any(wanted.accepts(platform) for wanted in self._platforms):
            return None
        return _Kept(entry, runnable=bool(platform))
