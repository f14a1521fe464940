"""Sets one destination tag, and never replaces a digest that it has not seen.

Registries have no compare-and-set. So a tag is read again before it is written unless the last
read is fresh, and it is read once more if the reply to the write is lost.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from tool.errors import (
    ConflictError,
    DeniedError,
    GaveUpError,
    ImmutableError,
    SignInError,
    StoreError,
    ToolError,
)
from tool.oci.manifest import Manifest
from tool.protocol.events import UNREADABLE
from tool.protocol.spec import ImageSpec, JobSpec
from tool.stores.base import Repository, TagRead
from tool.tasks import spawn, wait_shared

FRESH_SECONDS = 2.0
READ_AHEAD_SECONDS = 0.3
SECONDS_TO_FINISH = 1.0  # for a write that is on its way when the job is stopped

RecordPrevious = Callable[[str, str], Coroutine[Any, Any, None]]
"""Reports the digest that the tag will lose and the one it will get, and waits until stored."""


class UnexpectedDigestError(ConflictError):
    """The tag has changed since its image was selected."""

    cause = "conflict"


class _StaleRead(Exception):
    pass


class TagWriter:
    def __init__(
        self, job: JobSpec, image: ImageSpec, target: Repository, record: RecordPrevious
    ) -> None:
        self._job = job
        self._image = image
        self._target = target
        self._record = record
        self._recorded: asyncio.Future[None] | None = None
        self._wanted = ""
        self._read_at = 0.0
        self._next_read: asyncio.Task[TagRead] | None = None
        self.previous = ""  # what the tag had before this job wrote it
        self.found: str | None = None  # what it has as far as is known; None if that is not known
        self.sent = False  # a write went out

    async def start(self, wanted: str, first_read: Awaitable[TagRead]) -> bool:
        """Returns whether the tag must be written."""
        self._wanted = wanted
        try:
            read = await self._despite_policy(first_read)
        except DeniedError as error:
            read = await self._read_denied(error)
        self._accept(read)
        return read.digest != wanted or self._job.force

    def read_ahead(self) -> None:
        """Starts to read the tag again now, if its last read may be stale when it is written."""
        is_to_write = self._recorded and self._image.destination.tag
        if is_to_write and time.monotonic() - self._read_at >= FRESH_SECONDS - READ_AHEAD_SECONDS:
            self._next_read = self._next_read or spawn(self._read())

    async def write(self, root: Manifest) -> None:
        destination = self._image.destination
        if not destination.tag and destination.name != root.digest:
            raise ConflictError(f"It would be stored as {root.digest}. Give the destination a tag.")
        if self._next_read:
            await self._read_again()
        while not self._job.dry_run:
            if self._recorded:
                await self._recorded
            if self.found == root.digest and (self.sent or not self._job.force):
                return
            try:
                await self._put(root)
                return
            except _StaleRead:
                await self._read_again()
            except StoreError as error:
                if not await self._took_effect():
                    raise self._explained(error) from None

    def _accept(self, read: TagRead) -> None:
        """Checks what the tag was found to have, and has that recorded if it is to be replaced."""
        is_news = not self._recorded or read.digest != self.previous
        self.found, self._read_at = read
        if self.sent and read.digest == self._wanted:
            return
        self.previous = read.digest
        self._check(read.digest)
        is_to_write = read.digest != self._wanted or self._job.force or self._recorded
        if is_news and is_to_write and not self._job.dry_run:
            self._recorded = spawn(self._record(read.digest, self._wanted))

    def _check(self, found: str) -> None:
        expected, wanted = self._image.expected, self._wanted
        if expected is not None and found not in (expected, wanted):
            raise UnexpectedDigestError(
                f"Conflict: the tag was {expected or 'absent'} when {wanted} was chosen for it, "
                f"and is now {found or 'absent'}. It was left as it is."
            )
        location, name = self._image.destination
        if (recorded := self._job.immutable.get(location.host)) is not None:
            kept = recorded.get(f"{location.path}:{name}") or found
            if kept not in ("", wanted):
                raise ImmutableError(
                    f"Tags are immutable there: this one stands for {kept}, so it cannot get "
                    f"{wanted}. Ship the new build under a new tag."
                )
        if not self._job.overwrite and found not in ("", wanted):
            raise ConflictError(
                f"Conflict: the tag is {found}, the source has {wanted}, and overwriting is off."
            )

    async def _despite_policy(self, read: Awaitable[TagRead]) -> TagRead:
        """Harbor refuses to show a vulnerable or unsigned image. A fresh sync may replace it."""
        try:
            return await read
        except StoreError as error:
            if error.status != 412 or not self._job.overwrite:
                raise
            if self._job.dry_run or self._image.expected is not None:
                advice = "Only a new sync, with no preview, replaces a tag that can't be read."
                raise ConflictError(f"{error.sentence} {advice}") from None
            return TagRead(UNREADABLE, time.monotonic())

    async def _read_denied(self, error: DeniedError) -> TagRead:
        """Quay and Docker Hub let nobody read a repository that does not exist yet."""
        if not self._job.dry_run:
            self._target.expect_writes()
        elif not await self._target.assume_absent():
            raise error
        return await self._despite_policy(self._target.read_tag(self._image.destination.name))

    async def _read_again(self) -> None:
        read, self._next_read = self._next_read or self._read(), None
        self._accept(await read)

    async def _read(self) -> TagRead:
        return await self._despite_policy(self._target.read_tag_again(self._image.destination.name))

    async def _put(self, root: Manifest) -> None:
        def on_send(now: float) -> None:
            """Runs after any queueing, and again for each retry."""
            if self._image.destination.tag and now - self._read_at >= FRESH_SECONDS:
                raise _StaleRead
            self.sent, self.found = True, None

        async def put() -> None:
            await self._target.put_manifest(root, self._image.destination.name, on_send)
            self.found = root.digest

        task = spawn(put())
        try:
            await wait_shared(task)
        except asyncio.CancelledError:
            if self.found is None:
                await asyncio.wait([task], timeout=SECONDS_TO_FINISH)
            task.cancel()
            raise

    async def _took_effect(self) -> bool:
        """Whether a write that seemed to fail has set the tag all the same."""
        if self.found is None:
            with suppress(ToolError):
                self.found = (await self._target.read_tag(self._image.destination.name)).digest
        return self.found == self._wanted != self.previous

    def _explained(self, error: StoreError) -> ToolError:
        if self.found is None:
            return StoreError(f"{error.sentence} Whether the tag was written is not known.")
        is_refusal = not isinstance(error, GaveUpError | SignInError) and error.status != 429
        if is_refusal and self.previous not in ("", self._wanted):
            return ConflictError(
                f"Conflict: the tag is {self.previous} and was not moved to {self._wanted}. {error}"
            )
        return error
