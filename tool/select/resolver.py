"""Finds the digest behind a source tag with the fewest requests."""

import asyncio
import time

from tool.errors import ToolError
from tool.oci.manifest import Descriptor
from tool.oci.platform import Platform
from tool.oci.reference import Reference, is_digest
from tool.protocol.spec import JobSpec
from tool.select.platform_filter import PlatformFilter
from tool.selected import ResolvedSource
from tool.stores.base import Repository
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import wait_shared


class Resolver:
    """Resolves the tags of one source repository. `targets` are its destinations."""

    def __init__(
        self, source: Repository, targets: list[Repository], job: JobSpec, prefetcher: TagPrefetcher
    ) -> None:
        self.source = source
        self._targets = targets
        self._prefetcher = prefetcher
        self._target_tags = [target.prefetch_tags() for target in targets]
        self._within_one_store = all(target.store is source.store for target in targets)
        self._no_index = job.no_index
        self._platforms = job.platforms or (Platform("*", "*"),) * job.no_index
        self._started = time.monotonic()

    async def wait_for_targets(self) -> None:
        """Waits for the destinations' tag lists, unless they are much slower than the source.

        A tag that a destination lacks is read with GET at once, which saves the HEAD before it.
        """
        timeout, own_tags = None, self.source.prefetch_tags()
        if not self._within_one_store:
            await wait_shared(own_tags)
            timeout = (time.monotonic() - self._started) / 4
        await asyncio.wait(self._target_tags, timeout=timeout)

    async def get(self, tag: str) -> Descriptor:
        return self.source.remember_manifest(await self.source.get_manifest(tag))

    async def head(self, tag: str) -> Descriptor:
        """Resolves a tag with HEAD where possible, because registries rate-limit manifest GETs."""
        # For a missing tag, the GET raises the registry's error.
        return await self.source.head_manifest(tag) or await self.get(tag)

    async def resolve(self, reference: str, found: Descriptor | None = None) -> ResolvedSource:
        try:
            found = found or await self._cheapest(reference)
            if not self._platforms:
                return ResolvedSource(found.digest, found)
            platform_filter = PlatformFilter(self.source, self._platforms)
            root = await platform_filter.apply(found.digest)
            if root and self._no_index:
                root = await platform_filter.only_image(root)
            return ResolvedSource(found.digest, root)
        except ToolError as error:
            return ResolvedSource(found.digest if found else "", error=error)

    async def _cheapest(self, reference: str) -> Descriptor:
        if is_digest(reference):
            return Descriptor(reference, 0, "", {})
        needed = self._platforms or self._is_new_somewhere(reference)
        return await (self.get if needed else self.head)(reference)

    def _is_new_somewhere(self, tag: str) -> bool:
        references = (Reference(target.location, tag) for target in self._targets)
        return any(self._prefetcher.is_likely_missing(each, self.source) for each in references)
