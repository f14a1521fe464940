"""Loads all the manifests of one image: its root and everything below it."""

from typing import NamedTuple

from tool.errors import ContentError, NotFoundError
from tool.oci.manifest import MAX_INDEX_DEPTH, Descriptor, Manifest
from tool.stores.base import Repository
from tool.tasks import map_bounded
from tool.units import count, sample

MAX_MANIFESTS = 5000
AT_ONCE = 16


class Graph(NamedTuple):
    levels: list[list[Manifest]]  # the root, its children, theirs, and so on

    @property
    def root(self) -> Manifest:
        return self.levels[0][0]

    @property
    def manifests(self) -> list[Manifest]:
        return list({each.digest: each for level in self.levels for each in level}.values())

    @property
    def blobs(self) -> list[Descriptor]:
        """The distinct blobs, largest first."""
        blobs = {blob.digest: blob for manifest in self.manifests for blob in manifest.blobs}
        return sorted(blobs.values(), key=lambda blob: -blob.size)

    @property
    def attestations(self) -> set[str]:
        entries = (entry for manifest in self.manifests for entry in manifest.children)
        return {entry.digest for entry in entries if entry.is_attestation}


async def load_graph(source: Repository, digest: str) -> Graph:
    levels = [[await source.manifest(digest)]]
    while below := dict.fromkeys(e.digest for index in levels[-1] for e in index.children):
        check_graph_limits(digest, len(levels), sum(map(len, levels)) + len(below))
        levels.append(await map_bounded(below, source.manifest, AT_ONCE))
    return Graph(levels)


async def list_digests(source: Repository, digest: str) -> list[str]:
    """The digests of a manifest and all below it. Reads only indexes, as reads may be counted."""
    found, indexes, depth = {digest: None}, [digest], 0
    while indexes:
        manifests = await map_bounded(indexes, source.manifest, AT_ONCE)
        below = {e.digest: e for each in manifests for e in each.children if e.digest not in found}
        found |= dict.fromkeys(below)
        depth += bool(below)
        check_graph_limits(digest, depth, len(found))
        indexes = [entry.digest for entry in below.values() if entry.may_be_index]
    return list(found)


def check_graph_limits(digest: str, depth: int, manifests: int) -> None:
    if depth > MAX_INDEX_DEPTH:
        raise ContentError(f"{digest} nests deeper than the limit of {MAX_INDEX_DEPTH} levels.")
    if manifests > MAX_MANIFESTS:
        raise ContentError(f"{digest} has more than the limit of {MAX_MANIFESTS:,} manifests.")


async def find_damage(repository: Repository, digest: str) -> str:
    """Says which manifest or blob of an image the repository lacks, or "" if it has them all."""
    try:
        blobs = [b for b in (await load_graph(repository, digest)).blobs if not b.is_foreign]
    except (NotFoundError, ContentError) as error:
        return error.sentence
    present = await map_bounded(blobs, repository.blob_exists, AT_ONCE)
    missing = [blob.digest for blob, is_there in zip(blobs, present, strict=True) if not is_there]
    return f"It lacks {count(len(missing), 'blob')}: {sample(missing, 1)}." if missing else ""
