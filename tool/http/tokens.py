"""Bearer tokens. One token covers many repositories, unless the registry rejects that."""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import nullcontext

from tool.errors import SignInError, StoreError, TransientError
from tool.http.auth import Authenticator
from tool.http.messages import Request, Scopes
from tool.tasks import spawn, wait_shared

SCOPE_CHARACTERS = 400  # per token: a registry checks the whole token again for each request
MAX_SHARED_TOKEN_LENGTH = 7000
SHARED_FETCHES = 2
MAX_REFUSALS = 2

Use = tuple[Scopes, bool]
"""Scopes, and whether they are used to write."""


class BearerToken:
    def __init__(self, group: "_ScopeGroup", header: str, renew_at: float) -> None:
        self.group = group
        self.header = header
        self.renew_at = renew_at
        self.worked: set[Use] = set()
        self.failed: set[Use] = set()


class _ScopeGroup:
    """Scopes that are requested and renewed in one token."""

    def __init__(self) -> None:
        self.needs = 0
        self.is_open = True  # until its token is first asked for
        self.scopes: dict[str, None] = {}  # in order: some servers read only the first
        self.fetch: asyncio.Task[BearerToken] | None = None

    def covers(self, scopes: Scopes) -> bool:
        return all(scope in self.scopes or f"{scope},push" in self.scopes for scope in scopes)

    def has_room(self) -> bool:
        return self.is_open and sum(map(len, self.scopes)) < SCOPE_CHARACTERS

    def is_stale(self) -> bool:
        if not (self.fetch and self.fetch.done()):
            return False
        if error := self.fetch.exception():
            return isinstance(error, TransientError)
        return time.monotonic() >= self.fetch.result().renew_at


class TokenPool:
    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        self._sharing = True
        self._filling = _ScopeGroup()
        self._shared_fetches = asyncio.Semaphore(SHARED_FETCHES)
        self._groups: defaultdict[str, list[_ScopeGroup]] = defaultdict(list)  # by scope
        self._refusals: Counter[Use] = Counter()

    def expect(self, scopes: Scopes) -> _ScopeGroup:
        """Registers scopes that will be needed, so that they can share a token with others."""
        first = scopes[0] if scopes else ""
        for group in self._groups[first]:
            if group.covers(scopes):
                return group
        if not (self._sharing and self._filling.has_room()):
            self._filling = _ScopeGroup()
        # The catalog's scope is often refused, which must not end the sharing of the others.
        group = self._filling if first.startswith("repository:") else _ScopeGroup()
        group.needs += 1
        group.scopes |= dict.fromkeys(scopes)
        for scope in scopes if self._sharing and scopes else [first]:
            for name in {scope, scope.removesuffix(",push")}:
                self._groups[name].append(group)
        return group

    def prefetch(self, scopes: Scopes) -> None:
        """Starts to get a token for the scopes, if the registry uses tokens."""
        group = self.expect(scopes)
        if (challenge := self._authenticator.challenge) and challenge.realm:
            self._fetching(group)

    async def wait_if_fetching(self, scopes: Scopes) -> None:
        """Waits for a token that is on its way. If that fails, `get` says why."""
        if (fetch := self.expect(scopes).fetch) and not fetch.done():
            await asyncio.wait([fetch])

    async def get(self, scopes: Scopes) -> BearerToken:
        while True:
            group = self.expect(scopes)
            try:
                token = await wait_shared(self._fetching(group))
                if group.needs == 1 or len(token.header) <= MAX_SHARED_TOKEN_LENGTH:
                    return token
            except StoreError as error:
                if group.needs == 1 or isinstance(error, SignInError | TransientError):
                    raise
            self._stop_sharing()

    def accepted(self, token: BearerToken, request: Request) -> None:
        token.worked.add(_use(request))
        self._refusals.pop(_use(request), None)

    def refused(self, token: BearerToken, request: Request, status: int, asked: Scopes) -> bool:
        """Handles a rejected token. Returns whether a new token may succeed, and if so drops it."""
        use = _use(request)
        if use not in token.worked and token.group.needs > 1:
            self._stop_sharing()
            return True
        if status != 401:
            return False
        if use not in token.worked and use not in token.failed:
            token.failed.add(use)
            self._refusals[use] += 1
        if self._refusals[use] >= MAX_REFUSALS:
            return False
        # Add the challenge's scopes: the registry may name them differently.
        if token.group.needs == 1:
            token.group.scopes |= dict.fromkeys(asked)
        token.renew_at = 0
        return True

    def _fetching(self, group: _ScopeGroup) -> asyncio.Task[BearerToken]:
        if not group.fetch or group.is_stale():
            group.fetch = spawn(self._fetch(group))
        return group.fetch

    async def _fetch(self, group: _ScopeGroup) -> BearerToken:
        # While the group waits here, later scopes can still join it.
        async with self._shared_fetches if group.has_room() and self._sharing else nullcontext():
            group.is_open = False
            return BearerToken(group, *await self._authenticator.token(tuple(group.scopes)))

    def _stop_sharing(self) -> None:
        if self._sharing:
            self._sharing = False
            self._groups.clear()


def _use(request: Request) -> Use:
    return request.scopes, request.method not in ("GET", "HEAD")
