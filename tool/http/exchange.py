"""One request and its response on libcurl, with both bodies streamed in bounded memory."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import pycurl

from tool.errors import TransientError
from tool.http.curl_errors import error_from_curl
from tool.http.messages import Request, Response, Stream
from tool.units import format_duration

READ_AHEAD = 2**20
BUFFER_SIZE = 2**19
MIN_REPLY_RATE = 2000  # bytes a second after the idle timeout, for all but a large blob


class Exchange:
    """Sends the request, and iterates over the response's body."""

    def __init__(
        self, pool: pycurl.AsyncCurlMulti, curl: pycurl.Curl, request: Request, idle: float
    ) -> None:
        self._pool, self._curl, self._request, self._idle = pool, curl, request, idle
        self._heads: list[bytes] = []
        self._received: list[bytes] = []
        self._held = 0
        self._unsent = memoryview(b"")
        self._paused = False
        self._seconds_left = idle  # for the body
        self._change: asyncio.Future[None] | None = None
        curl.setopt(pycurl.HEADERFUNCTION, self._heads.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._receive)
        if request.large:
            curl.setopt(pycurl.BUFFERSIZE, BUFFER_SIZE)
        if isinstance(request.body, Stream):
            curl.setopt(pycurl.UPLOAD, True)
            curl.setopt(pycurl.INFILESIZE_LARGE, request.body.size)
            curl.setopt(pycurl.READFUNCTION, self._give)
            if request.body.size > 8 * BUFFER_SIZE:  # many smaller ones may be under way at once
                curl.setopt(pycurl.UPLOAD_BUFFERSIZE, BUFFER_SIZE)
        self._transfer = pool.add_handle(curl)
        self._transfer.add_done_callback(self._wake)

    async def response(self) -> Response:
        started, timeout, body = time.monotonic(), self._idle, self._request.body
        if isinstance(body, Stream):
            await self._upload(body)
            # Allow time for the buffers to drain and for the registry to store the blob.
            timeout += min(body.size / 100_000, 9 * self._idle)
        await self._until(self._has_answer, timeout)
        status = self._curl.getinfo(pycurl.RESPONSE_CODE)
        # The headers are incomplete.
        if not self._received and (status < 200 or self._heads[-1].strip()):
            self._raise_failure()
        # Skip the headers of a proxy's response and of 1xx responses, which come first.
        head = b"".join(self._heads).rpartition(b"\nHTTP/")[2].decode(errors="replace")
        if self._request.large and self._request.method == "GET" and status < 300:
            self._seconds_left = float("inf")
        seconds = time.monotonic() - started - self._curl.getinfo(pycurl.PRETRANSFER_TIME)
        return Response(self._request.url, status, head, self, seconds)

    @property
    def is_multiplexed(self) -> bool:
        return bool(self._curl.getinfo(pycurl.INFO_HTTP_VERSION) == pycurl.CURL_HTTP_VERSION_2)

    def __aiter__(self) -> "Exchange":
        return self

    async def __anext__(self) -> bytes:
        began = time.monotonic()
        await self._until(self._has_answer, self._idle)
        if not self._received:
            self._raise_failure()
            raise StopAsyncIteration
        self._seconds_left += self._held / MIN_REPLY_RATE - (time.monotonic() - began)
        if self._seconds_left < 0 and not self._transfer.done():
            raise TransientError("Timed out: the answer arrives too slowly.")
        chunk, self._received, self._held = b"".join(self._received), [], 0
        self._resume()
        return chunk

    def close(self) -> None:
        if not self._transfer.done():
            self._pool.remove_handle(self._curl)
        elif not self._transfer.cancelled():
            self._transfer.exception()  # or asyncio would log it as unseen
        self._curl.close()

    async def _upload(self, stream: Stream) -> None:
        async for chunk in stream.chunks:  # the wait for the source has its own timeout
            self._unsent = memoryview(chunk)
            self._resume()
            await self._until(lambda: not self._unsent or self._has_answer(), self._idle)
            if self._unsent:
                return

    def _has_answer(self) -> bool:
        return bool(self._received) or self._transfer.done()

    async def _until(self, ready: Callable[[], bool], timeout: float) -> None:
        """Waits until `ready()`. Raises if no bytes move for `timeout` seconds."""
        loop = asyncio.get_running_loop()
        while not ready():
            sent, self._change = self._curl.getinfo(pycurl.SIZE_UPLOAD_T), loop.create_future()
            timer = loop.call_later(timeout, self._wake)
            try:
                await self._change
            finally:
                timer.cancel()
            if not ready() and sent == self._curl.getinfo(pycurl.SIZE_UPLOAD_T):
                idle = format_duration(self._idle)
                raise TransientError(f"Timed out: the connection was idle for {idle}.")

    def _wake(self, _: object = None) -> None:
        if self._change and not self._change.done():
            self._change.set_result(None)

    def _resume(self) -> None:
        if self._paused and not self._transfer.done():
            self._paused = False
            with suppress(pycurl.error):  # the transfer then fails, and says why
                self._curl.pause(pycurl.PAUSE_CONT)

    def _receive(self, data: bytes) -> int | None:
        if self._held >= READ_AHEAD:
            self._paused = True
            return pycurl.WRITEFUNC_PAUSE
        if not self._held:
            self._wake()
        self._received.append(data)
        self._held += len(data)
        return None

    def _give(self, limit: int) -> memoryview | int:
        piece, self._unsent = self._unsent[:limit], self._unsent[limit:]
        if not piece:
            self._paused = True
            return pycurl.READFUNC_PAUSE
        if not self._unsent:
            self._wake()
        return piece

    def _raise_failure(self) -> None:
        if error := self._transfer.exception():
            raise error_from_curl(self._curl, self._request.url, *error.args)
