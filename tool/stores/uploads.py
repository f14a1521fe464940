"""Uploads a blob to a registry: in one request, or in chunks if `chunk_size` is set.

An upload that was cut goes on in a chunk, if the registry says that it kept what had arrived.
"""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

from tool.errors import StoreError, ToolError, TransientError
from tool.http.client import Client
from tool.http.messages import Request, Response, Stream
from tool.oci.manifest import Descriptor

# A larger blob gets its own connection, because an HTTP/2 window may allow only 1 MB per round
# trip.
MAX_MULTIPLEXED_SIZE = 2**15
_OCTETS = {"Content-Type": "application/octet-stream"}
_CANNOT_RESUME = {400, 404, 405, 409, 416, 501}
_ASK_AGAIN = {0, 429, 502, 503, 504}  # the registry itself has not said what became of the upload


class RegistryUpload:
    def __init__(
        self, client: Client, opening: Request, opened: Response, blob: Descriptor, chunk_size: int
    ) -> None:
        self._client = client
        self._blob = blob
        self._offset = 0
        self._may_resume = True
        url = opened.link(opened.header("Location"))
        request = Request("PUT", url, opening.purpose, opening.scopes[:1], _OCTETS)
        self._next = request._replace(urgent=True, large=blob.size > MAX_MULTIPLEXED_SIZE)
        least = opened.header("OCI-Chunk-Min-Length")[:18]
        self._chunk_size = chunk_size and max(chunk_size, int(least) if least.isdecimal() else 0)

    async def send(self, chunks: AsyncIterator[bytes]) -> None:
        try:
            await self._send(self._client.limits.bandwidth.pace(chunks))
        except StoreError as error:
            if not (self._offset and error.status in _CANNOT_RESUME):
                raise
            # With 416, more had arrived than the registry knew of when it was asked.
            self._may_resume = error.status == 416
            raise TransientError(str(error), error.status).during("resume an upload") from None

    async def resume(self) -> int:
        if not self._may_resume:
            return 0
        try:
            response = await self._client.send_once(self._next._replace(method="GET", large=False))
        except StoreError as error:
            if isinstance(error, TransientError) and error.status in _ASK_AGAIN:
                raise
            return 0
        self._follow(response)
        # "0-0" stands for no bytes as well as for one.
        kept = re.fullmatch(r"(?:bytes=)?0-([1-9][0-9]{0,17})", response.header("Range"))
        self._offset = int(kept[1]) + 1 if kept else 0
        return self._offset

    async def cancel(self) -> None:
        with suppress(ToolError):  # the registry purges it in time anyway
            await self._client.send_once(self._next._replace(method="DELETE", large=False))

    async def _send(self, chunks: AsyncIterator[bytes]) -> None:
        blob = self._blob
        in_chunks = self._offset or 0 < self._chunk_size < blob.size
        body: bytes | Stream = Stream(chunks, blob.size)
        if blob.is_small and not in_chunks:
            body = b"".join([chunk async for chunk in chunks])
        # Hold one slot for all chunks, as the download that supplies them holds its own throughout.
        async with self._client.limits.limiter.slot(self._next):
            if in_chunks:
                await self._send_in_chunks(_Slicer(chunks))
            closing = self._next.with_query(f"digest={blob.digest}")
            await self._client.send_in_slot(closing._replace(body=b"" if in_chunks else body))

    async def _send_in_chunks(self, slicer: "_Slicer") -> None:
        step = self._chunk_size or self._blob.size
        for start in range(self._offset, self._blob.size, step):
            size = min(step, self._blob.size - start)
            patch = self._next._replace(
                method="PATCH",
                headers=_OCTETS | {"Content-Range": f"{start}-{start + size - 1}"},
                body=Stream(slicer.take(size), size),
            )
            self._follow(await self._client.send_in_slot(patch))

    def _follow(self, response: Response) -> None:
        if location := response.header("Location"):
            self._next = self._next._replace(url=response.link(location))


class _Slicer:
    """Cuts one stream into consecutive streams of given sizes."""

    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = b""

    async def take(self, size: int) -> AsyncGenerator[bytes]:
        while size:
            chunk = self._rest or await anext(self._chunks)
            piece, self._rest = chunk[:size], chunk[size:]
            size -= len(piece)
            yield piece
