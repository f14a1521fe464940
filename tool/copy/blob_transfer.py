"""The requests that put one blob into one repository: HEAD, mount and upload."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

from tool.copy.shared_download import DestinationBuffer, Subscription
from tool.copy.totals import Totals
from tool.errors import TransientError
from tool.http.retry import Attempts
from tool.oci.manifest import Descriptor
from tool.stores.base import Repository, Upload
from tool.tasks import gather_all

MIN_SIZE_FOR_HEAD = 1_500_000  # a blob this large is always checked for before it is uploaded


class BlobTransfer:
    def __init__(
        self, blob: Descriptor, source: Repository, target: Repository, buffer: DestinationBuffer
    ) -> None:
        self.blob = blob
        self.source = source
        self.target = target
        self._buffer = buffer
        self._subscription: Subscription | None = None
        self._upload: Upload | None = None  # left open by a mount that did not happen
        self._asked = False
        self._streamed = 0

    async def is_present(self) -> bool:
        """Checks for the blob with HEAD. Later calls return False without a request."""
        asked, self._asked = self._asked, True
        return not asked and await self.target.blob_exists(self.blob)

    async def mount(self, holder: str) -> bool:
        """Tries to mount the blob from the repository `holder`, and returns whether it did."""
        await self._cancel_upload()
        self._upload = await self.target.start_upload(self.blob, holder)
        return not self._upload

    def subscribe(self) -> Subscription:
        """Joins the blob's next download, which other destinations may share."""
        self._subscription = self._subscription or self._buffer.subscribe(self.source, self.blob)
        return self._subscription

    async def send(self, totals: Totals) -> bool:
        """Uploads the blob, with retries. Returns False if it turns out to be there already."""
        attempts = Attempts(self.target.store.retries)
        while upload := await self._open_upload():
            self._upload = None  # a failed upload is not resumed: a retry opens another
            try:
                await upload.send(self._counted(self.subscribe(), totals))
                return True
            except TransientError as error:
                await self._unsubscribe()
                await attempts.failed(error)
            finally:
                totals.bytes_streamed -= self._streamed
                self._streamed = 0
        return False

    async def aclose(self) -> None:
        await self._unsubscribe()
        if (task := asyncio.current_task()) and not task.cancelling():
            await self._cancel_upload()

    async def _open_upload(self) -> Upload | None:
        # A mount from the same repository finds the blob if it is there, or else opens an upload.
        found = [] if self._upload else [self.mount(self.target.name)]
        if self.blob.size >= MIN_SIZE_FOR_HEAD:  # not every registry mounts
            found.append(self.is_present())
        return None if any(await gather_all(found)) else self._upload

    async def _counted(self, chunks: AsyncIterator[bytes], totals: Totals) -> AsyncGenerator[bytes]:
        async for chunk in chunks:
            yield chunk
            self._streamed += len(chunk)
            totals.bytes_streamed += len(chunk)

    async def _unsubscribe(self) -> None:
        if subscription := self._subscription:
            self._subscription = None
            await subscription.close()

    async def _cancel_upload(self) -> None:
        if upload := self._upload:
            self._upload = None
            await upload.cancel()
