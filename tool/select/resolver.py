"""Finds the digest behind a source tag with the fewest requests."""

import asyncio
import time

from tool.errors import ToolError
from tool.oci.manifest import Descriptor
from tool.oci.platform import Platform
from tool.oci.reference import is_digest
from tool.select.duplicates import Resolved
from tool.select.platform_filter import Narrowing
from tool.stores.base import Repository
from tool.tasks import shared


class Resolver:
    """For one source repository and the repositories that it goes to."""

    def __init__(
        self, source: Repository, targets: list[Repository], platforms: tuple[Platform, ...]
    ) -> None:
        self.source = source
        self._glances = [target.glance.start(None) for target in targets]
        self._within_one_store = all(target.store is source.store for target in targets)
        self._platforms = platforms
        self._started = time.monotonic()

    async def wait_for_targets(self) -> None:
        """Their tags can save a request for each of ours, unless they are much further away."""
        patience, own_glance = None, self.source.glance.start(None)
        if not self._within_one_store:
            await shared(own_glance)
            patience = (time.monotonic() - self._started) / 4
        await asyncio.wait(self._glances, timeout=patience)

    async def read(self, tag: str) -> Descriptor:
        return self.source.remember(await self.source.fetch_manifest(tag))

    async def look_up(self, tag: str) -> Descriptor:
        """Spares the manifest a read: registries ration those."""
        return await self.source.find(tag) or await self.read(tag)  # the read says why not

    async def resolve(self, reference: str, found: Descriptor | None = None) -> Resolved:
        try:
            found = found or await self._cheapest(reference)
            if not self._platforms:
                return Resolved(found.digest, found)
            narrowing = Narrowing(self.source, self._platforms)
            return Resolved(found.digest, await narrowing.of(found.digest))
        except ToolError as error:
            return Resolved(found.digest if found else "", error=error)

    async def _cheapest(self, reference: str) -> Descriptor:
        if is_digest(reference):
            return Descriptor(reference, 0, "", {})
        needed = self._platforms or self._is_new_somewhere(reference)
        return await (self.read if needed else self.look_up)(reference)

    def _is_new_somewhere(self, tag: str) -> bool:
        known = (glance.result() for glance in self._glances if glance.done())
        return any(tags is not None and tag not in tags for tags in known)
