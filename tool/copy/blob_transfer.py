"""One blob on its way into one repository."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

from tool.copy.shared_download import Lane, Reader
from tool.copy.totals import Tally
from tool.errors import TransientError
from tool.http.retry import Attempts
from tool.oci.manifest import Descriptor
from tool.stores.base import Repository, Upload
from tool.tasks import together

WORTH_ASKING = 1_500_000  # whether a blob this large is there, even where that is unlikely


class Parcel:
    def __init__(
        self, blob: Descriptor, source: Repository, target: Repository, lane: Lane
    ) -> None:
        self.blob = blob
        self.source = source
        self.target = target
        self._lane = lane
        self._reader: Reader | None = None
        self._upload: Upload | None = None  # left open by a mount that did not happen
        self._asked = False
        self._streamed = 0

    async def is_present(self) -> bool:
        """Asks only once."""
        asked, self._asked = self._asked, True
        return not asked and await self.target.has_blob(self.blob)

    async def mount(self, holder: str) -> bool:
        await self._cancel_upload()
        self._upload = await self.target.begin_upload(self.blob, holder)
        return not self._upload

    def take_seat(self) -> Reader:
        """At the next read of the blob, which other destinations share."""
        self._reader = self._reader or self._lane.reader(self.source, self.blob)
        return self._reader

    async def send(self, tally: Tally) -> bool:
        """False if the blob proves to be there already, as an interrupted run leaves it."""
        attempts = Attempts(self.target.store.retries)
        while upload := await self._open_upload():
            self._upload = None  # a half-done upload can't be trusted: a retry opens another
            try:
                await upload.send(self._counted(self.take_seat(), tally))
                return True
            except TransientError as error:
                await self._give_up_seat()
                await attempts.failed(error)
            finally:
                tally.bytes_moving -= self._streamed
                self._streamed = 0
        return False

    async def aclose(self) -> None:
        await self._give_up_seat()
        if (task := asyncio.current_task()) and not task.cancelling():
            await self._cancel_upload()

    async def _open_upload(self) -> Upload | None:
        # A mount from the same repository opens the upload and, for free, looks for the blob.
        found = [] if self._upload else [self.mount(self.target.name)]
        if self.blob.size >= WORTH_ASKING:  # not every registry mounts
            found.append(self.is_present())
        return None if any(await together(found)) else self._upload

    async def _counted(self, chunks: AsyncIterator[bytes], tally: Tally) -> AsyncGenerator[bytes]:
        async for chunk in chunks:
            yield chunk
            self._streamed += len(chunk)
            tally.bytes_moving += len(chunk)

    async def _give_up_seat(self) -> None:
        if reader := self._reader:
            self._reader = None
            await reader.close()

    async def _cancel_upload(self) -> None:
        if upload := self._upload:
            self._upload = None
            await upload.cancel()
