"""The requests that put one blob into one repository: HEAD, mount and upload."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable

from tool.copy.shared_download import DestinationBuffer, Subscription
from tool.copy.totals import Totals
from tool.errors import TransientError
from tool.http.retry import Attempts
from tool.oci.manifest import Descriptor
from tool.stores.base import Repository, Upload
from tool.tasks import gather_all

MIN_SIZE_FOR_HEAD = 1_500_000  # a blob this large is always checked for before it is uploaded
MIN_SIZE_FOR_RESUMING = 2**20  # less is sent again sooner than the target is asked for it


class BlobTransfer:
    def __init__(
        self,
        blob: Descriptor,
        source: Repository,
        target: Repository,
        buffer: DestinationBuffer,
        on_last_request: Callable[[], None],
    ) -> None:
        """`on_last_request` is called when only the reply to a mount or an upload is awaited."""
        self.blob = blob
        self.source = source
        self.target = target
        self._buffer = buffer
        self._on_last_request = on_last_request
        self._subscription: Subscription | None = None
        self._previous: Subscription | None = None  # that of the attempt that failed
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
        if holder != self.target.name:
            self._on_last_request()
        self._upload = await self.target.start_upload(self.blob, holder)
        return not self._upload

    def subscribe(self) -> Subscription:
        """Joins the blob's next download, which other destinations may share."""
        self._subscription = self._subscription or self._buffer.subscribe(self.source, self.blob)
        return self._subscription

    async def send(self, totals: Totals) -> bool:
        """Uploads the blob, with retries. Returns False if it turns out to be there already."""
        attempts = Attempts(self.target.store.retries)
        upload: Upload | None = None
        try:
            while True:
                try:
                    offset = await self._resume(upload) if upload else 0
                    attempts.reached(offset)
                    if not (upload := upload if offset else await self._open_upload()):
                        return False
                    self._upload = None
                    self._set_streamed(offset, totals)
                    await upload.send(self._chunks_from(offset, totals))
                    return True
                except TransientError as error:
                    await self._unsubscribe()
                    await attempts.failed(error)
        finally:
            self._set_streamed(0, totals)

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

    async def _resume(self, upload: Upload) -> int:
        """Subscribes to what the target lacks of a failed upload, and returns where that begins."""
        if not self._previous or self._streamed < MIN_SIZE_FOR_RESUMING:
            return 0
        sent = max(self._streamed, self._previous.shared.download.offset)
        if not 0 < (offset := await upload.resume()) <= sent:
            return 0
        self._subscription = self._previous.again_from(offset)
        return offset

    def _chunks_from(self, offset: int, totals: Totals) -> AsyncGenerator[bytes]:
        subscription = self.subscribe()
        skip = offset - subscription.shared.download.offset if offset else 0
        return self._counted(subscription, skip, totals)

    async def _counted(
        self, chunks: AsyncIterator[bytes], skip: int, totals: Totals
    ) -> AsyncGenerator[bytes]:
        async for chunk in chunks:
            if skip < len(chunk):
                yield chunk[skip:]
                self._set_streamed(self._streamed + len(chunk) - skip, totals)
            skip = max(0, skip - len(chunk))
        self._on_last_request()

    def _set_streamed(self, size: int, totals: Totals) -> None:
        totals.bytes_streamed += size - self._streamed
        self._streamed = size

    async def _unsubscribe(self) -> None:
        if subscription := self._subscription:
            self._subscription, self._previous = None, subscription
            await subscription.close()

    async def _cancel_upload(self) -> None:
        if upload := self._upload:
            self._upload = None
            await upload.cancel()
