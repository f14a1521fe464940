"""Finds and copies referrers, such as signatures, SBOMs and attestations.

They are found through the referrers API, the `sha256-<hex>` referrers tag, and cosign's tags.
"""

from typing import NamedTuple

from tool.cache import Cache
from tool.copy.image_writer import ImageWriter
from tool.errors import ConflictError
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.reference import (
    COSIGN_SIGNATURE,
    COSIGN_SUFFIXES,
    is_digest,
    is_referrers_tag,
    referrers_tag,
)
from tool.stores.base import Repository
from tool.stores.graph import check_graph_limits, list_digests, load_graph
from tool.tasks import Once, gather_all, map_bounded, spawn, wait_shared

AT_ONCE = 16


class Referrers(NamedTuple):
    """The referrers of one manifest, their subject."""

    subject: str
    digests: list[str]
    fallback_index: str  # the digest of the index under the referrers tag, if any
    tags: dict[str, Descriptor]  # cosign's .sig, .att and .sbom tags


class _Search(NamedTuple):
    source: Repository
    subject: str
    thorough: bool


class ReferrerFinder:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._has_referrers_tags = Once[Repository, bool](_has_referrers_tags)
        self._search = Once[_Search, tuple[Referrers, list[Descriptor]]](_referrers_of)

    async def find(self, source: Repository, root: Descriptor, thorough: bool) -> list[Referrers]:
        """Finds the referrers of an image, of its child manifests, and of those referrers.

        A thorough search does not trust the tag list: a pull-through cache lists only the tags
        that it has served.
        """
        found: list[Referrers] = []
        seen: set[str] = set()
        level, depth = [root] if thorough or await self._may_have_any(source, root) else [], 0
        while level:
            parts = await map_bounded(
                level, lambda entry: self._manifest_digests(source, entry), AT_ONCE
            )
            subjects = sorted({digest for some in parts for digest in some} - seen - source.derived)
            seen.update(subjects)
            check_graph_limits(root.digest, depth, len(seen))
            searches = [_Search(source, subject, thorough) for subject in subjects]
            results = await map_bounded(searches, self._search, AT_ONCE)
            found += [
                of_subject for of_subject, _ in results if of_subject.digests or of_subject.tags
            ]
            level, depth = [entry for _, entries in results for entry in entries], depth + 1
        return found

    async def _may_have_any(self, source: Repository, root: Descriptor) -> bool:
        if root.digest in source.derived:  # the source can't be asked about it
            return True
        by_tag = self._has_referrers_tags.start(source)
        return await source.supports_referrers(root.digest) or await wait_shared(by_tag)

    async def _manifest_digests(self, source: Repository, entry: Descriptor) -> list[str]:
        """The digests of a manifest and all below it. Cached, so that an index is read once."""
        if not entry.may_be_index:
            return [entry.digest]
        key = f"parts {entry.digest}"
        digests = (self._cache.get(key) or "").split()
        if not (digests and all(map(is_digest, digests))):
            digests = await list_digests(source, entry.digest)
            self._cache.set(key, " ".join(digests))
        return digests


async def copy_referrers(writer: ImageWriter, of_subject: Referrers) -> None:
    """Copies one subject's referrers, and keeps those that the destination already has."""
    async with writer.locks.lock((writer.target.name, referrers_tag(of_subject.subject))):
        await gather_all(
            [
                _copy_listed(writer, of_subject),
                *(_copy_tag(writer, tag, entry.digest) for tag, entry in of_subject.tags.items()),
            ]
        )


async def _has_referrers_tags(source: Repository) -> bool:
    tags = await source.cached_tags()
    return tags is None or any(map(is_referrers_tag, tags))


async def _referrers_of(search: _Search) -> tuple[Referrers, list[Descriptor]]:
    """Returns a subject's referrers, and the descriptors of their manifests."""
    source, subject, thorough = search

    async def find(tag: str) -> Descriptor | None:
        listed = await source.cached_tags()
        if listed and tag in listed:
            return await source.head_manifest(tag)
        return await source.probe_tag(tag, subject) if thorough or listed is None else None

    names = [referrers_tag(subject, suffix) for suffix in ("", *COSIGN_SUFFIXES)]
    by_api = spawn(source.referrers(subject))
    tags = {tag: e for tag, e in zip(names, await gather_all(map(find, names)), strict=True) if e}
    referrers, fallback_index = await by_api, ""
    if fallback := tags.get(names[0]):
        manifest = await source.manifest(fallback.digest)
        if manifest.is_index:
            referrers, fallback_index = [*manifest.children, *referrers], tags.pop(names[0]).digest
    digests = list(dict.fromkeys(entry.digest for entry in referrers))
    return Referrers(subject, digests, fallback_index, tags), [*referrers, *tags.values()]


async def _copy_listed(writer: ImageWriter, of_subject: Referrers) -> None:
    """Copies the referrers, and updates the referrers tag if the store does not list them."""
    if not of_subject.digests:
        return
    source, target, tag = writer.source, writer.target, referrers_tag(of_subject.subject)
    fallback_index = await target.find_manifest(tag)
    there = [
        *await target.referrers(of_subject.subject),
        *(fallback_index.children if fallback_index else []),
    ]
    listed = {entry.digest for entry in there}

    async def copy(digest: str) -> Descriptor | None:
        """Returns the referrer's descriptor if it must be added under the referrers tag."""
        if digest in listed and not writer.deep:
            return None
        await writer.copy_contents(graph := await load_graph(source, digest))
        manifest = graph.root
        if digest in listed:
            await writer.ensure_manifest(manifest)
            return None
        return None if await writer.put_manifest(manifest) else manifest.as_referrer()

    if unlisted := list(filter(None, await map_bounded(of_subject.digests, copy, AT_ONCE))):
        ours = (
            await source.manifest(of_subject.fallback_index)
            if of_subject.fallback_index
            else Manifest.index([])
        )
        ours = _merged(Manifest.index(unlisted), ours)
        fallback_index = await target.find_manifest(tag)  # another client may have added to it
        await writer.put_manifest(_merged(ours, fallback_index) if fallback_index else ours, tag)


async def _copy_tag(writer: ImageWriter, tag: str, digest: str) -> None:
    """Copies one of cosign's tags, merged with what the destination has under that tag."""
    found = await writer.target.head_manifest(tag)
    if found and found.digest == digest and not writer.deep:
        return
    manifest = await writer.source.manifest(digest)
    if found:
        manifest = _merged(manifest, await writer.target.manifest(found.digest))
    if not found or found.digest != manifest.digest or writer.deep:
        await writer.copy_contents(await load_graph(writer.source, digest))
    if not found or found.digest != manifest.digest:
        await writer.put_manifest(manifest, tag)


def _merged(ours: Manifest, theirs: Manifest) -> Manifest:
    """Returns a manifest with the entries of both. If one has them all, it is returned as is."""
    if ours.is_index != theirs.is_index:
        raise ConflictError(
            f"The destination keeps {theirs.digest} under the tag that {ours.digest} needs."
        )
    own, other = _by_identity(ours), _by_identity(theirs)
    if own.keys() <= other.keys():
        return theirs
    return ours if other.keys() <= own.keys() else theirs.with_entries((other | own).values())


def _by_identity(manifest: Manifest) -> dict[tuple[str, str], Descriptor]:
    """Keys entries by digest and signature, as cosign's signatures of an image share a layer."""
    return {(entry.digest, entry.annotation(COSIGN_SIGNATURE)): entry for entry in manifest.entries}
