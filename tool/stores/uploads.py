"""Uploads a blob to a registry: in one request, or in chunks if `chunk_size` is set."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

from tool.errors import ToolError
from tool.http.client import Client
from tool.http.messages import Request, Response, Stream
from tool.oci.manifest import Descriptor

# A larger blob gets its own connection, because an HTTP/2 window may allow only 1 MB per round
# trip.
MAX_MULTIPLEXED_SIZE = 2**15
_OCTETS = {"Content-Type": "application/octet-stream"}


class RegistryUpload:
    def __init__(
        self, client: Client, opening: Request, opened: Response, blob: Descriptor, chunk_size: int
    ) -> None:
        self._client = client
        self._blob = blob
        url = opened.link(opened.header("Location"))
        request = Request("PUT", url, opening.purpose, opening.scopes[:1], _OCTETS)
        self._next = request._replace(urgent=True, large=blob.size > MAX_MULTIPLEXED_SIZE)
        least = opened.header("OCI-Chunk-Min-Length")[:18]
        self._chunk_size = chunk_size and max(chunk_size, int(least) if least.isdecimal() else 0)

    async def send(self, chunks: AsyncIterator[bytes]) -> None:
        blob, limits = self._blob, self._client.limits
        chunks = limits.bandwidth.pace(chunks)
        in_chunks = 0 < self._chunk_size < blob.size
        body: bytes | Stream = Stream(chunks, blob.size)
        if blob.is_small and not in_chunks:
            body = b"".join([chunk async for chunk in chunks])
        # Hold one slot for all chunks, as the download that supplies them holds its own throughout.
        async with limits.limiter.slot(self._next):
            if in_chunks:
                await self._send_in_chunks(_Slicer(chunks))
            closing = self._next.with_query(f"digest={blob.digest}")
            await self._client.send_in_slot(closing._replace(body=b"" if in_chunks else body))

    async def cancel(self) -> None:
        with suppress(ToolError):  # the registry purges it in time anyway
            await self._client.send_once(self._next._replace(method="DELETE", large=False))

    async def _send_in_chunks(self, slicer: "_Slicer") -> None:
        for start in range(0, self._blob.size, self._chunk_size):
            size = min(self._chunk_size, self._blob.size - start)
            patch = self._next._replace(
                method="PATCH",
                headers=_OCTETS | {"Content-Range": f"{start}-{start + size - 1}"},
                body=Stream(slicer.take(size), size),
            )
            response = await self._client.send_in_slot(patch)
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
