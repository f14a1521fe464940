"""Sending a blob to a registry: in one request, or in chunks where a proxy caps bodies."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

from tool.errors import ToolError
from tool.http.client import Client
from tool.http.messages import Request, Response, Scopes, Stream
from tool.http.urls import Url
from tool.manifest import Descriptor

SMALL_BLOB = 2**17  # sent from memory, which is cheaper than a stream


class RegistryUpload:
    def __init__(
        self, client: Client, opening: Request, opened: Response, blob: Descriptor, chunk_size: int
    ) -> None:
        self._client = client
        self._purpose = opening.purpose
        self._scopes: Scopes = opening.scopes[:1]
        self._blob = blob
        self._url = _location(opened)
        least = opened.header("OCI-Chunk-Min-Length")
        self._chunk_size = chunk_size and max(
            chunk_size, int(least[:18]) if least.isdecimal() else 0
        )

    async def send(self, chunks: AsyncIterator[bytes]) -> None:
        size, bandwidth = self._blob.size, self._client.limits.bandwidth
        chunks = bandwidth.pace(chunks)
        body: bytes | Stream = Stream(chunks, size)
        in_chunks = 0 < self._chunk_size < size
        if size <= SMALL_BLOB and not in_chunks:
            body = b"".join([chunk async for chunk in chunks])
        # One turn for all chunks: the download that feeds them holds its own turn throughout.
        async with self._client.limits.gate:
            if in_chunks:
                await self._send_in_chunks(_Slicer(chunks))
            url = self._url.with_query(f"digest={self._blob.digest}")
            await self._request("PUT", url, b"" if in_chunks else body)

    async def cancel(self) -> None:
        with suppress(ToolError):  # the registry purges it in time anyway
            async with self._client.limits.gate:
                await self._request("DELETE", self._url, None)

    async def _send_in_chunks(self, slicer: "_Slicer") -> None:
        for start in range(0, self._blob.size, self._chunk_size):
            size = min(self._chunk_size, self._blob.size - start)
            where = {"Content-Range": f"{start}-{start + size - 1}"}
            response = await self._request(
                "PATCH", self._url, Stream(slicer.take(size), size), where
            )
            self._url = _location(response) if response.header("Location") else self._url

    async def _request(
        self, method: str, url: Url, body: bytes | Stream | None, more: dict[str, str] | None = None
    ) -> Response:
        headers = {"Content-Type": "application/octet-stream", **(more or {})}
        request = Request(method, url, self._purpose, self._scopes, headers, body)
        return await self._client.send_admitted(request)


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


def _location(response: Response) -> Url:
    return response.link(response.header("Location"))
