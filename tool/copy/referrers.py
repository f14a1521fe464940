"""Signatures, SBOMs and attestations: by the referrers API, its fallback tag, or cosign's tags."""

from typing import NamedTuple

from tool.cache import Hints
from tool.copy.image_writer import Transfer
from tool.errors import ConflictError, NotFoundError
from tool.oci.manifest import Descriptor, Manifest
from tool.oci.reference import COSIGN_SUFFIXES, attached_tag, is_attached_tag, is_digest
from tool.stores.base import Repository
from tool.stores.graph import check_extent, load_graph
from tool.tasks import Once, each, shared, together

AT_ONCE = 16
SIGNATURE = "dev.cosignproject.cosign/signature"


class Attached(NamedTuple):
    """What hangs on one manifest."""

    subject: str
    referrers: list[str]  # digests
    listing: str  # the digest under the fallback tag, if there is one
    tags: dict[str, Descriptor]  # cosign's


class Finder:
    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._has_attached_tags = Once[Repository, bool](_has_attached_tags)

    async def find(self, source: Repository, root: Descriptor) -> list[Attached]:
        """All that hangs on an image, on its children, and in turn on those attachments."""
        by_tag = self._has_attached_tags.start(source)
        possible = await source.lists_referrers(root.digest) or await shared(by_tag)
        found: list[Attached] = []
        seen: set[str] = set()
        level, depth = [root] if possible else [], 0
        while level:
            parts = await each(level, lambda entry: self._parts(source, entry), AT_ONCE)
            subjects = sorted({digest for some in parts for digest in some} - seen)
            seen.update(subjects)
            check_extent(root.digest, depth, len(seen))
            results = await each(subjects, lambda digest: _attached_to(source, digest), AT_ONCE)
            found += [attached for attached, _ in results if attached.referrers or attached.tags]
            level, depth = [entry for _, entries in results for entry in entries], depth + 1
        return found

    async def _parts(self, source: Repository, entry: Descriptor) -> list[str]:
        """Its manifests' digests. They are remembered, so that an unchanged index is not read."""
        if not entry.may_be_index:
            return [entry.digest]
        key = f"parts {entry.digest}"
        digests = (self._hints.get(key) or "").split()
        if not (digests and all(map(is_digest, digests))):
            digests = [each.digest for each in (await load_graph(source, entry.digest)).manifests]
            self._hints.set(key, " ".join(digests))
        return digests


async def attach(transfer: Transfer, attached: Attached) -> None:
    """Adds to what the destination has on this subject, and takes nothing away."""
    async with transfer.turns.take((transfer.target.name, attached_tag(attached.subject))):
        await together(
            [
                _copy_referrers(transfer, attached),
                *(_copy_tag(transfer, tag, entry.digest) for tag, entry in attached.tags.items()),
            ]
        )


async def _has_attached_tags(source: Repository) -> bool:
    tags = await source.glance(None)
    return tags is None or any(map(is_attached_tag, tags))


async def _attached_to(source: Repository, subject: str) -> tuple[Attached, list[Descriptor]]:
    """Also gives the entries of all that it found."""

    async def find(tag: str) -> Descriptor | None:
        return None if await source.lacks(tag) else await source.find(tag)

    names = [attached_tag(subject, suffix) for suffix in ("", *COSIGN_SUFFIXES)]
    tags = {tag: e for tag, e in zip(names, await together(map(find, names)), strict=True) if e}
    referrers, listing = await source.referrers(subject), ""
    if fallback := tags.get(names[0]):
        manifest = await source.manifest(fallback.digest)
        if manifest.is_index:
            referrers, listing = [*manifest.children, *referrers], tags.pop(names[0]).digest
    digests = list(dict.fromkeys(entry.digest for entry in referrers))
    return Attached(subject, digests, listing, tags), [*referrers, *tags.values()]


async def _copy_referrers(transfer: Transfer, attached: Attached) -> None:
    if not attached.referrers:
        return
    source, target, tag = transfer.source, transfer.target, attached_tag(attached.subject)
    listing = await _read(target, tag)
    there = [*await target.referrers(attached.subject), *(listing.children if listing else [])]
    listed = {entry.digest for entry in there}

    async def copy(digest: str) -> Descriptor | None:
        """Gives the referrer's entry if listing it is up to us."""
        if digest in listed and not transfer.deep:
            return None
        manifest = await transfer.contents(digest)
        if digest in listed:
            await transfer.part(manifest)
            return None
        return None if await transfer.put(manifest) else manifest.as_referrer()

    if unlisted := list(filter(None, await each(attached.referrers, copy, AT_ONCE))):
        ours = await source.manifest(attached.listing) if attached.listing else Manifest.index([])
        ours = _merged(Manifest.index(unlisted), ours)
        listing = await _read(target, tag)  # again: another client may have added to it
        await transfer.put(_merged(ours, listing) if listing else ours, tag)


async def _copy_tag(transfer: Transfer, tag: str, digest: str) -> None:
    found = await transfer.target.find(tag)
    if found and found.digest == digest and not transfer.deep:
        return
    manifest = await transfer.source.manifest(digest)
    if found:
        manifest = _merged(manifest, await transfer.target.manifest(found.digest))
    if not found or found.digest != manifest.digest or transfer.deep:
        await transfer.contents(digest)
    if not found or found.digest != manifest.digest:
        await transfer.put(manifest, tag)


async def _read(repository: Repository, tag: str) -> Manifest | None:
    try:
        return await repository.fetch_manifest(tag)
    except NotFoundError:
        return None


def _merged(ours: Manifest, theirs: Manifest) -> Manifest:
    """A manifest with the entries of both: one of the two as it is, if that has them all."""
    if ours.is_index != theirs.is_index:
        raise ConflictError(
            f"The destination keeps {theirs.digest} under the tag that {ours.digest} needs."
        )
    own, other = _by_identity(ours), _by_identity(theirs)
    if own.keys() <= other.keys():
        return theirs
    return ours if other.keys() <= own.keys() else theirs.with_entries((other | own).values())


def _by_identity(manifest: Manifest) -> dict[tuple[str, str], Descriptor]:
    """cosign's signatures of one image share a layer, and differ in an annotation."""
    return {(entry.digest, entry.annotation(SIGNATURE)): entry for entry in manifest.entries}
