"""Sends requests to one registry as one user, with authentication, redirects and retries."""

import asyncio
from collections.abc import AsyncGenerator

from tool.cache import Cache
from tool.errors import (
    DeniedError,
    DnsError,
    StoreError,
    ThrottledError,
    TlsError,
    ToolError,
    TransientError,
)
from tool.http.auth import Authenticator, Challenge
from tool.http.limits import HostLimits, Limiter
from tool.http.messages import REDIRECTS, SMALL_REPLY, Request, Response, Stream
from tool.http.response_errors import error_from_response
from tool.http.retry import Retries
from tool.http.tokens import BearerToken, TokenPool
from tool.http.transport import Transport
from tool.http.urls import Url, api_root
from tool.protocol.events import Log
from tool.protocol.spec import RegistrySettings
from tool.tasks import spawn, wait_shared

NEAR_SECONDS = 0.03
EARLY_CONNECTIONS = 12
HANDSHAKE_SECONDS = 0.005  # between early connections: many at once would delay authentication
LONG_JOB = 200  # requests; a job this long gains nothing from early connections
MAX_REDIRECTS = 10
MAX_SIGN_INS = 4  # for one request: anonymous, a shared token, its own, a renewed one
_MAY_BE_THE_TOKEN = {400, 401, 403, 413, 431, 494}  # refused, or too long for a header


class Client:
    def __init__(
        self,
        host: str,
        settings: RegistrySettings,
        limits: HostLimits,
        retries: Retries,
        cache: Cache,
        transport: Transport,
    ) -> None:
        self.host = host
        self.limits = limits
        self.retries = retries
        self._insecure = settings.insecure
        self._transport = transport
        self._authenticator = Authenticator(host, settings, self._transport, cache)
        self.tokens = TokenPool(self._authenticator)
        self._root = api_root(host, settings.plain_http)
        self._expected = 0
        self._warned = False
        self._storage_urls: dict[Url, Url] = {}  # to which requests for ranges were redirected
        self._discovery = spawn(retries.run(self._discover))
        if not settings.insecure:  # with `insecure`, the scheme is not known yet
            spawn(self._open_connections())

    async def url(self, path: str) -> Url:
        """Returns the URL of a path below /v2/, once the scheme and the challenge are known."""
        await wait_shared(self._discovery)
        return self._root.plus(path)

    async def send(self, request: Request, limit: int = SMALL_REPLY) -> Response:
        """Sends a request with retries, and returns a successful response with its body read."""
        return await self.retries.run(lambda: self.send_once(request, limit))

    async def send_once(self, request: Request, limit: int = SMALL_REPLY) -> Response:
        await self.tokens.wait_if_fetching(request.scopes)  # others can use the slot meanwhile
        async with self.limits.limiter.slot(request):
            return await self.send_in_slot(request, limit)

    async def send_in_slot(self, request: Request, limit: int = SMALL_REPLY) -> Response:
        """Makes one attempt, for a caller that already holds a slot of the limiter."""
        try:
            with await self._open(request, self.limits.limiter) as response:
                await response.read(limit)
                return response
        except ToolError as error:
            raise self.with_context(error, request) from None

    async def download(self, request: Request, offset: int, end: int = 0) -> AsyncGenerator[bytes]:
        """Yields a body from an offset, even if the server ignores Range. It does not retry.

        With an `end`, it raises unless the server sends just that range.
        """
        headers = {"Range": f"bytes={offset}-{end - 1 if end else ''}"} if offset or end else {}
        request = request._replace(headers=headers, urgent=True)  # an upload is waiting for it
        limiter = self.limits.download_limiter
        try:
            async with limiter.slot(request):
                opening = self._open_range(request) if end else self._open(request, limiter)
                with await opening as response:
                    skip = 0 if response.status == 206 else offset
                    async for chunk in self.limits.bandwidth.pace(response.chunks):
                        if skip < len(chunk):
                            offset += len(chunk) - skip
                            if end and offset > end:
                                raise StoreError("The range is longer than was asked for.")
                            yield chunk[skip:]
                        skip = max(0, skip - len(chunk))
        except ToolError as error:
            raise self.with_context(error, request) from None

    def with_context(self, error: ToolError, request: Request) -> ToolError:
        return error.during(f"{request.purpose} at {self.host}")

    def expect_requests(self, requests: int) -> None:
        """Declares more requests to come, so that connections can be opened for them early."""
        self._expected += requests

    @property
    def authenticator(self) -> Authenticator:
        return self._authenticator

    async def first_reply(self) -> Response:
        """The registry's reply to an anonymous request for /v2/."""
        return await wait_shared(self._discovery)

    async def send_as(self, request: Request, header: str, limit: int = SMALL_REPLY) -> Response:
        """Like `send`, but with this Authorization header, and without following redirects."""

        async def attempt() -> Response:
            async with self.limits.limiter.slot(request):
                with await self._transport.send(request, header) as response:
                    if response.status != 200:
                        error = await error_from_response(
                            response, self._authenticator.secrets(header)
                        )
                        raise self.with_context(error, request)
                    await response.read(limit)
                    return response

        return await self.retries.run(attempt)

    async def close(self) -> None:
        await self._transport.close()

    async def _discover(self) -> Response:
        """Requests /v2/ to learn the scheme, the latency and the authentication challenge."""
        root = self._root
        try:
            response = await self._ping(root)
        except (TlsError, TransientError) as error:
            if not self._insecure or error.status or isinstance(error, DnsError):
                raise
            root = api_root(self.host, plain_http=True)
            response = await self._ping(root)
        self._root = root
        self._authenticator.challenge = Challenge.of(response)
        self.limits.limiter.adapt(response.seconds, self._transport.multiplexes(root))
        return response

    async def _open_connections(self) -> None:
        """Opens connections for the first large blobs, if the host is slow to answer /v2/."""
        await asyncio.sleep(NEAR_SECONDS)
        for opened in range(min(EARLY_CONNECTIONS, self.limits.limiter.limit - 1)):
            if self._discovery.done() or not opened < self._expected < LONG_JOB:
                return
            spawn(self._ping(self._root, large=True))
            await asyncio.sleep(HANDSHAKE_SECONDS)

    async def _ping(self, root: Url, large: bool = False) -> Response:
        request = Request("GET", root, "", large=large)
        try:
            async with self.limits.limiter.slot(request):
                with await self._transport.send(request) as response:
                    error = await error_from_response(response, ())
                if isinstance(error, ThrottledError):
                    self._slow_down(self.limits.limiter, error)
            if response.status == 400 and "HTTPS" in str(error):
                raise TlsError("It speaks TLS, but is declared as plain HTTP.")
            if isinstance(error, TransientError):
                raise error
        except ToolError as failure:
            raise failure.during(f"connect to {self.host}") from None
        return response

    async def _open(self, request: Request, limiter: Limiter) -> Response:
        try:
            response = await self._send_authenticated(request)
        except ThrottledError as error:
            self._slow_down(limiter, error)
            raise
        limiter.succeeded(response.seconds, self._transport.multiplexes(self._root))
        return response

    async def _open_range(self, request: Request) -> Response:
        """Goes straight to the storage that the registry last named, until that link expires."""
        if url := self._storage_urls.get(request.url):
            if _is_range(
                response := await self._transport.send(request._replace(url=url)), request
            ):
                return response
            with response:
                self._storage_urls.pop(request.url, None)
                if response.status >= 300:
                    await response.read()  # so that its connection can be used again
        response = await self._open(request, self.limits.download_limiter)
        if not _is_range(response, request):
            with response:
                raise StoreError("The registry does not serve ranges.")
        if response.url.origin != self._root.origin:
            self._storage_urls[request.url] = response.url
        return response

    async def _send_authenticated(self, request: Request) -> Response:
        for _ in range(MAX_SIGN_INS):
            header, token = await self._authorization(request)
            response = await self._follow(request, header)
            if token and response.status not in _MAY_BE_THE_TOKEN:
                self.tokens.accepted(token, request)
            if 200 <= response.status < 300:
                return response
            own = response.url.origin == self._root.origin
            with response:  # a storage service's error may quote parts of a signed URL
                error = await error_from_response(
                    response, self._authenticator.secrets(header), verbatim=own
                )
            if not (own and await self._can_reauthenticate(request, response, header, token)):
                break
            if isinstance(request.body, Stream):
                raise TransientError(f"The sign-in ran out ({error}).")
        if response.status == 401 and own and not self._authenticator.credentials:
            message = f"{error.sentence} No user name and password were given."
            raise DeniedError(message, 401, error.code)
        raise error

    async def _authorization(self, request: Request) -> tuple[str, BearerToken | None]:
        challenge = self._authenticator.challenge
        if not challenge:
            return "", None
        if not challenge.realm:
            return await self._authenticator.basic(), None
        token = await self.tokens.get(request.scopes)
        return token.header, token

    async def _can_reauthenticate(
        self, request: Request, response: Response, header: str, token: BearerToken | None
    ) -> bool:
        challenge = Challenge.of(response)
        if token:
            return response.status in _MAY_BE_THE_TOKEN and self.tokens.refused(
                token, request, response.status, challenge.scopes if challenge else ()
            )
        if not challenge:
            return False
        if not header:
            self._authenticator.challenge = self._authenticator.challenge or challenge
            return bool(challenge.realm or await self._authenticator.basic())
        await self._authenticator.check()
        return self._authenticator.credentials.basic != header

    async def _follow(self, request: Request, header: str) -> Response:
        for _ in range(MAX_REDIRECTS + 1):
            own = request.url.origin == self._root.origin
            response = await self._transport.send(request, header if own else "")
            if response.status not in REDIRECTS or isinstance(request.body, Stream):
                return response
            with response:
                await response.read()
            request = request._replace(url=response.link(response.header("Location")))
        raise StoreError(f"The registry redirects more than {MAX_REDIRECTS} times.")

    def _slow_down(self, limiter: Limiter, error: ThrottledError) -> None:
        limiter.slow_down(error)
        if not self._warned:
            self._warned = True
            self.retries.emit(
                Log(f"{self.host} limits requests ({error}): slowing down.", "warning")
            )


def _is_range(response: Response, request: Request) -> bool:
    asked = request.headers["Range"].replace("=", " ")
    return response.status == 206 and response.header("Content-Range").startswith(f"{asked}/")
