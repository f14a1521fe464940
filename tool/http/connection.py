"""One HTTP/1.1 connection, on httptools' parser. It fails once nothing moves for a while."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from tool.errors import TransientError
from tool.units import format_duration

MAX_HEAD_SIZE = 2**18
READ_AHEAD = 2**18
SLOWEST_COMMIT = 100_000  # bytes a second


class CutError(TransientError):
    def __init__(self) -> None:
        super().__init__("The connection was cut.")


class Answer:
    """A response as far as it has arrived. The parser calls the `on_` methods."""

    def __init__(self, has_body: bool) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}  # by lower-case name
        self.chunks: deque[bytes] = deque()
        self.received = self.buffered = 0
        self.complete = self.keep_alive = False
        self._has_body = has_body
        self._parser: HttpResponseParser | None = HttpResponseParser(self)

    def feed(self, data: bytes) -> None:
        assert self._parser
        self.received += len(data)
        try:
            self._parser.feed_data(data)
            valid = self.status or self.received <= MAX_HEAD_SIZE
        except (HttpParserError, HttpParserUpgrade):
            valid = False
        if not valid:
            raise TransientError("The answer is not valid HTTP.")
        if self.complete:
            self._parser = None  # they hold each other

    def feed_end(self) -> None:
        """A body of unstated length ends with the connection."""
        if self.status and not self.headers.keys() & {"content-length", "transfer-encoding"}:
            self.complete = True

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            key, text = name.decode("latin-1").lower(), value.decode("latin-1").strip()
            self.headers[key] = f"{self.headers[key]}, {text}" if key in self.headers else text

    def on_headers_complete(self) -> None:
        assert self._parser
        if self.status:
            self.keep_alive = False
        elif (status := self._parser.get_status_code()) < 200:
            self.headers.clear()
        else:
            self.status, self.keep_alive = status, self._parser.should_keep_alive()
            self.complete = not self._has_body

    def on_body(self, chunk: bytes) -> None:
        if self.complete:
            self.keep_alive = False
        elif chunk:
            self.chunks.append(chunk)
            self.buffered += len(chunk)

    def on_message_complete(self) -> None:
        self.complete = bool(self.status)


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, idle_timeout: float) -> None:
        self.answer = Answer(has_body=False)
        self.requests = 0
        self._idle = idle_timeout
        self._loop = asyncio.get_running_loop()
        self._news: asyncio.Future[None] | None = None
        self._failure: TransientError | None = None
        self._all_sent = True
        self._write_paused = self._read_paused = False

    @property
    def is_reusable(self) -> bool:
        finished = self.answer.complete and self.answer.keep_alive and self._all_sent
        return not self._failure and (finished or not self.requests)

    async def ask(self, head: bytes, body: bytes | AsyncIterator[bytes], has_body: bool) -> Answer:
        """Sends a request, and returns once the head of its answer is in."""
        self.requests += 1
        self.answer = answer = Answer(has_body)
        self._resume_reading()
        patience = self._idle
        if isinstance(body, bytes):
            self._write(head + body)
        else:  # buffers have yet to drain, and the registry to move a large blob into place
            patience += min(await self._stream(head, body) / SLOWEST_COMMIT, 9 * self._idle)
        while not answer.status:
            await self._wait(patience)
        return answer

    async def read(self) -> bytes:
        """More of the answer's body, or nothing at its end."""
        answer = self.answer
        while not answer.chunks:
            if answer.complete:
                return b""
            self._resume_reading()
            await self._wait(self._idle)
        chunk = answer.chunks.popleft()
        answer.buffered -= len(chunk)
        return chunk

    def close(self, failure: TransientError | None = None) -> None:
        """At once: a polite end would cost a round trip, and a stalled upload never drains."""
        if not self._failure:
            self._failure = failure or CutError()
            self.transport.abort()
        self._wake()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.answer.complete or not self.requests:  # nobody asked
            return self.close()
        try:
            self.answer.feed(data)
        except TransientError as error:
            return self.close(error)
        if self.answer.buffered > READ_AHEAD and not self._read_paused:
            self._read_paused = True
            self.transport.pause_reading()
        return self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        if not (error or self._failure):
            self.answer.feed_end()
        self._failure = self._failure or CutError()
        self._wake()

    def pause_writing(self) -> None:
        self._write_paused = True

    def resume_writing(self) -> None:
        self._write_paused = False
        self._wake()

    async def _stream(self, head: bytes, chunks: AsyncIterator[bytes]) -> int:
        """Stops early if the server answers early."""
        size, self._all_sent = 0, False
        async for chunk in chunks:
            while self._write_paused and not self.answer.status:
                await self._wait(self._idle)
            if self.answer.status:
                return size
            # The head waits for the first bytes, so that the server is not left waiting for them.
            self._write(chunk if size else head + chunk)
            size += len(chunk)
        self._all_sent = True
        return size

    def _write(self, data: bytes) -> None:
        if self._failure or self.transport.is_closing():
            raise self._failure or CutError()
        self.transport.write(data)

    def _resume_reading(self) -> None:
        if self._read_paused and not self._failure:
            self._read_paused = False
            self.transport.resume_reading()

    async def _wait(self, seconds: float) -> None:
        if self._failure:
            raise self._failure
        self._news = self._loop.create_future()
        timer = self._loop.call_later(seconds, self._time_out, seconds)
        try:
            await self._news
        finally:
            timer.cancel()

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    def _time_out(self, seconds: float) -> None:
        self.close(TransientError(f"The connection was idle for {format_duration(seconds)}."))
