"""Requests to one registry as one user, with sign-in, redirects, limits and retries."""

import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace

from yarl import URL

from tool.errors import (
    DeniedError,
    DnsError,
    StoreError,
    ThrottledError,
    TlsError,
    ToolError,
    TransientError,
)
from tool.events import Log
from tool.http.limits import Gate, Limits
from tool.http.messages import MAX_ERROR_SIZE, Request, Response, Stream, same_origin
from tool.http.retry import Retries
from tool.http.signin import Challenge, SignIn
from tool.http.tokens import Token, Tokens
from tool.http.transport import Transport
from tool.job import RegistrySettings
from tool.reference import DOCKER_HUB
from tool.tasks import Once

MAX_REDIRECTS = 10
MAX_SIGN_INS = 4  # for one request: anonymous, a shared token, its own, a renewed one
_REDIRECTS = {301, 302, 303, 307, 308}
_MAY_BE_THE_TOKEN = {400, 401, 403, 413, 431, 494}  # refused, or too long for a header


class Client:
    def __init__(
        self, host: str, settings: RegistrySettings, limits: Limits, retries: Retries, idle: float
    ) -> None:
        self.host = host
        self.limits = limits
        self.retries = retries
        self._settings = settings
        self._transport = Transport(settings, idle)
        self._sign_in = SignIn(host, settings, self._transport)
        self.tokens = Tokens(self._sign_in)
        self._greet = Once[None, None](lambda _: retries.run(self._ping))
        self._warned = False
        address = "registry-1.docker.io" if host == DOCKER_HUB else host
        self._root = URL(f"{'http' if settings.plain_http else 'https'}://{address}/v2/")

    async def url(self, path: str) -> URL:
        """The address of a path below /v2/, once the registry has said how to sign in."""
        await self._greet(None)
        return URL(f"{self._root}{path}", encoded=True)

    async def send(self, request: Request, limit: int = MAX_ERROR_SIZE) -> Response:
        """A successful response with its body read, after retries."""
        return await self.retries.run(lambda: self.send_once(request, limit))

    async def send_once(
        self, request: Request, limit: int = MAX_ERROR_SIZE, admitted: bool = False
    ) -> Response:
        async with self.open(request, self.limits.gate, admitted) as response:
            await response.read(limit)
            return response

    @asynccontextmanager
    async def open(
        self, request: Request, gate: Gate, admitted: bool = False
    ) -> AsyncIterator[Response]:
        """One attempt at a successful response. `admitted`: the caller is through the gate."""
        try:
            async with nullcontext() if admitted else gate, AsyncExitStack() as stack:
                try:
                    response = await self._exchange(await _primed(request), stack)
                except ThrottledError as refusal:
                    self._slow_down(gate, refusal)
                    raise
                gate.succeeded()
                yield response
        except ToolError as error:
            raise error.during(f"{request.purpose} at {self.host}") from None

    def warm_up(self, connections: int) -> None:
        self._greet.start(None)

    async def check(self) -> None:
        """Raises unless a registry answers here and takes the credentials."""
        request = Request("GET", await self.url(""), "find the registry API")
        if self._sign_in.challenge:
            await self._sign_in.check()
        else:
            await self.send(request)

    async def close(self) -> None:
        await self._transport.close()

    async def _ping(self) -> None:
        try:
            await self._learn_challenge()
        except (TlsError, TransientError) as error:
            if not self._settings.insecure or error.status or isinstance(error, DnsError):
                raise
            secure, self._root = self._root, URL(f"http://{self._root.raw_authority}/v2/")
            try:
                await self._learn_challenge()
            except ToolError:
                self._root = secure
                raise

    async def _learn_challenge(self) -> None:
        try:
            async with self.limits.gate:
                started = time.monotonic()
                async with self._transport.open(Request("GET", self._root, "")) as response:
                    self.limits.gate.fit((time.monotonic() - started) / 3)  # TCP, TLS and HTTP
                    error = await response.error(())
                if isinstance(error, ThrottledError):
                    self._slow_down(self.limits.gate, error)
            if response.status == 400 and "HTTPS" in str(error):
                raise TlsError("It speaks TLS, but is declared as plain HTTP.")
            if isinstance(error, TransientError):
                raise error
        except ToolError as error:
            raise error.during(f"connect to {self.host}") from None
        self._sign_in.challenge = Challenge.of(response) if response.status == 401 else None

    async def _exchange(self, request: Request, stack: AsyncExitStack) -> Response:
        for _ in range(MAX_SIGN_INS):
            header, token = await self._authorization(request)
            response = await self._follow(request, header, stack)
            if token and response.status not in _MAY_BE_THE_TOKEN:
                self.tokens.accepted(token, request)
            if 200 <= response.status < 300:
                return response
            own = same_origin(response.url, self._root)
            secrets = (*self._sign_in.credentials.secrets, header.partition(" ")[2])
            error = await response.error(secrets, verbatim=own)
            await stack.aclose()
            if not (own and await self._may_sign_in_anew(request, response, header, token)):
                break
            if isinstance(request.body, Stream):
                raise TransientError(f"The sign-in ran out ({error}).")
        if response.status == 401 and own and not self._sign_in.credentials:
            raise DeniedError(
                f"{error.sentence} No user name and password were given.", 401, error.code
            )
        raise error

    async def _authorization(self, request: Request) -> tuple[str, Token | None]:
        challenge = self._sign_in.challenge
        if not challenge:
            return "", None
        if not challenge.realm:
            return await self._sign_in.basic(), None
        token = await self.tokens.get(request.scopes)
        return token.header, token

    async def _may_sign_in_anew(
        self, request: Request, response: Response, header: str, token: Token | None
    ) -> bool:
        challenge = Challenge.of(response) if response.status == 401 else None
        if token:
            return response.status in _MAY_BE_THE_TOKEN and self.tokens.refused(
                token, request, response.status, challenge.scopes if challenge else ()
            )
        if not challenge:
            return False
        if not header:
            self._sign_in.challenge = self._sign_in.challenge or challenge
            return bool(challenge.realm or await self._sign_in.basic())
        await self._sign_in.check()
        return self._sign_in.credentials.basic != header

    async def _follow(self, request: Request, header: str, stack: AsyncExitStack) -> Response:
        for _ in range(MAX_REDIRECTS + 1):
            own = same_origin(request.url, self._root)
            exchange = self._transport.open(request, header if own else "")
            response = await stack.enter_async_context(exchange)
            if response.status not in _REDIRECTS or isinstance(request.body, Stream):
                return response
            request = replace(request, url=response.link(response.headers.get("Location", "")))
            await response.read(MAX_ERROR_SIZE)
            await stack.aclose()
        raise StoreError(f"The registry redirects more than {MAX_REDIRECTS} times.")

    def _slow_down(self, gate: Gate, refusal: ThrottledError) -> None:
        gate.slow_down(refusal)
        if not self._warned:
            self._warned = True
            self.retries.emit(
                Log(f"{self.host} limits requests ({refusal}). Slowing down.", "warning")
            )


async def _primed(request: Request) -> Request:
    """Waits for a stream's first bytes, so that the server is not left waiting for them."""
    if not isinstance(stream := request.body, Stream):
        return request
    first = await anext(stream.chunks, b"")

    async def chunks() -> AsyncGenerator[bytes]:
        yield first
        async for chunk in stream.chunks:
            yield chunk

    return replace(request, body=Stream(chunks(), stream.size))
