"""Authenticates to one registry, with few attempts so that a wrong password locks no account."""

import asyncio
import re
import time
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from tool.cache import Cache
from tool.errors import DeniedError, SignInError, StoreError, TransientError
from tool.http.credentials import Credentials, credentials_for
from tool.http.messages import REDIRECTS, Request, Response, Scopes
from tool.http.preconnect import realm_cache_key
from tool.http.response_errors import error_from_response
from tool.http.transport import Transport
from tool.http.urls import Url
from tool.oci.manifest import parse_object
from tool.protocol.spec import RegistrySettings
from tool.tasks import Once, spawn, wait_shared

MAX_TOKEN_REPLY = 2**20
UNVERIFIED_AT_ONCE = 3


class Challenge(NamedTuple):
    """A parsed WWW-Authenticate header, and the URL that sent it."""

    asked_at: Url
    realm: str  # empty for basic authentication
    service: str
    scopes: Scopes

    @classmethod
    def of(cls, response: Response) -> Self | None:
        if response.status != 401:
            return None
        offers = response.header("WWW-Authenticate")
        if bearer := re.search(r"(?:^|,)\s*bearer\s(.*)", offers, re.IGNORECASE):
            pairs = re.findall(r'\b(\w{1,20})\s*=\s*(?:"([^"]*)"|([^\s,]*))', bearer[1])
            found = {key.lower(): quoted or bare for key, quoted, bare in reversed(pairs)}
            scopes = tuple(found.get("scope", "").split())
            return cls(response.url, found.get("realm", ""), found.get("service", ""), scopes)
        return cls(response.url, "", "", ()) if "basic" in offers.lower() else None


def bearer_header(reply: dict[str, Any]) -> str:
    """The Authorization header for a token service's reply."""
    token = reply.get("token") or reply.get("access_token")
    if not (isinstance(token, str) and re.fullmatch(r"[ -~]+", token)):
        raise TransientError("The token service gave no token.")
    return f"Bearer {token}"


class Authenticator:
    """Gets Authorization headers. Credentials that were refused are not tried again."""

    def __init__(
        self, host: str, settings: RegistrySettings, transport: Transport, cache: Cache
    ) -> None:
        self._host = host
        self._settings = settings
        self._transport = transport
        self._cache = cache
        self._load = Once[int, Credentials](lambda _: credentials_for(host, settings))
        self._generation = 0
        self._verified = False
        self._unverified = asyncio.Semaphore(UNVERIFIED_AT_ONCE)
        self._check: asyncio.Task[None] | None = None
        self.credentials = Credentials()
        self.challenge: Challenge | None = None

    def secrets(self, header: str = "") -> tuple[str, ...]:
        """The secrets to mask in the response to a request with this Authorization header."""
        return *self.credentials.secrets, header.partition(" ")[2]

    async def basic(self) -> str:
        await self._ready()
        if self.credentials and self.challenge and not self._verified:
            await self.check()
        return self.credentials.basic

    async def token(self, scopes: Scopes) -> tuple[str, float]:
        """An Authorization header for the scopes, and the time at which to renew it."""
        if self._verified:
            return await self._checked_token(scopes)
        async with self._unverified:
            return await self._checked_token(scopes)

    async def check(self) -> None:
        """Raises SignInError if the credentials are wrong, as opposed to lacking rights."""
        if not self._check or (self._check.done() and not self._refused):
            self._check = spawn(self._run_check())
        await wait_shared(self._check)

    @property
    def _refused(self) -> bool:
        check = self._check
        return bool(check and check.done() and isinstance(check.exception(), SignInError))

    async def _ready(self) -> None:
        if self._check and (self._refused or not self._check.done()):
            await wait_shared(self._check)
        self.credentials = await self._load(self._generation)

    async def _checked_token(self, scopes: Scopes) -> tuple[str, float]:
        await self._ready()
        used = self.credentials
        try:
            token = await self._fetch_token(scopes)
        except DeniedError:
            if used:
                await self.check()
            if used == self.credentials:
                raise
            token = await self._fetch_token(scopes)
        self._verified = True
        return token

    async def _run_check(self) -> None:
        if self._verified and self._settings.helper:  # ask the helper again: its passwords expire
            self._generation += 1
        self.credentials = await self._load(self._generation)
        try:
            await self._try_credentials()
        except DeniedError as error:
            if not self.credentials:  # only a scope can show what a stranger may do
                return
            if error.status == 401 or not self._verified:
                raise SignInError(self._refusal(error), error.status) from None
        self._verified = True

    async def _try_credentials(self) -> None:
        assert self.challenge
        if self.challenge.realm:
            await self._fetch_token(())
            return
        request = Request("GET", self.challenge.asked_at, "sign in")
        with await self._transport.send(request, self.credentials.basic) as response:
            if response.status in (401, 429) or response.status >= 500:
                raise await error_from_response(response, self.secrets())

    def _refusal(self, error: DeniedError) -> str:
        user = self.credentials.username or "the identity token"
        return f"{self._host} refused the password of {user} ({error})."

    async def _fetch_token(self, scopes: Scopes) -> tuple[str, float]:
        started = time.monotonic()
        fields = parse_object(await self._ask(self._token_request(scopes)), "The token's reply")
        life = fields.get("expires_in")
        life = min(life, 86400) if isinstance(life, int | float) and life > 0 else 60
        return bearer_header(fields), started + life - min(10, life / 2)

    async def _ask(self, request: Request) -> bytes:
        realm = request.url
        for _ in range(4):
            trusted = request.url.origin == realm.origin
            basic = self.credentials.basic if trusted and not request.body else ""
            with await self._transport.send(request, basic) as response:
                if response.status == 200:
                    return await response.read(MAX_TOKEN_REPLY)
                if request.body or response.status not in REDIRECTS:
                    raise await error_from_response(response, self.secrets())
            request = request._replace(url=response.link(response.header("Location")))
        raise StoreError("The token service redirects too many times.")

    def _token_request(self, scopes: Scopes) -> Request:
        assert self.challenge
        realm = self._realm(self.challenge)
        service = [("service", self.challenge.service)] if self.challenge.service else []
        if not self.credentials.identity_token:
            query = urlencode([*service, *(("scope", scope) for scope in scopes)])
            return Request("GET", realm, "sign in").with_query(query)
        form = [
            *service,
            *([("scope", " ".join(scopes))] if scopes else []),
            ("grant_type", "refresh_token"),
            ("refresh_token", self.credentials.identity_token),
            ("client_id", "transship"),
        ]
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return Request("POST", realm, "sign in", headers=headers, body=urlencode(form).encode())

    def _realm(self, challenge: Challenge) -> Url:
        realm = challenge.asked_at.join(challenge.realm)
        declared = self._settings.plain_http or self._settings.insecure
        if realm.scheme != "https" and not declared:
            raise SignInError(
                f"{self._host} asks for a sign-in without TLS at {realm.host}, "
                "and is not declared insecure."
            )
        self._cache.set(realm_cache_key(self._host), realm.origin)
        return realm
