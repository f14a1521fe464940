"""Bearer tokens, each asked for many repositories at once until the server objects."""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import nullcontext

from tool.errors import SignInError, StoreError, TransientError
from tool.http.auth import SignIn
from tool.http.messages import Request, Scopes
from tool.tasks import shared, spawn

SCOPE_CHARACTERS = 1400  # per token; the token then stays under common header limits
LONGEST_SHARED_TOKEN = 7000
SHARED_FETCHES = 2
MOST_REFUSALS = 2

Use = tuple[Scopes, bool]
"""Scopes, and whether they are used to write."""


class Token:
    def __init__(self, group: "_Group", header: str, renew_at: float) -> None:
        self.group = group
        self.header = header
        self.renew_at = renew_at
        self.worked: set[Use] = set()
        self.failed: set[Use] = set()


class _Group:
    """Scopes that are asked for, and renewed, together."""

    def __init__(self) -> None:
        self.needs = 0
        self.is_open = True  # until its token is first asked for
        self.scopes: dict[str, None] = {}  # in order: some servers read only the first
        self.fetch: asyncio.Task[Token] | None = None

    def covers(self, scopes: Scopes) -> bool:
        return all(scope in self.scopes or f"{scope},push" in self.scopes for scope in scopes)

    def has_room(self) -> bool:
        return self.is_open and sum(map(len, self.scopes)) < SCOPE_CHARACTERS

    def is_stale(self) -> bool:
        if not self.fetch or not self.fetch.done():
            return not self.fetch
        if error := self.fetch.exception():
            return isinstance(error, TransientError)
        return time.monotonic() >= self.fetch.result().renew_at


class Tokens:
    def __init__(self, sign_in: SignIn) -> None:
        self._sign_in = sign_in
        self._sharing = True
        self._filling = _Group()
        self._shared_fetches = asyncio.Semaphore(SHARED_FETCHES)
        self._groups: defaultdict[str, list[_Group]] = defaultdict(list)  # by scope
        self._refusals: Counter[Use] = Counter()

    def expect(self, scopes: Scopes) -> _Group:
        """Notes scopes that will be needed, so that they share a token with their neighbours."""
        first = scopes[0] if scopes else ""
        for group in self._groups[first]:
            if group.covers(scopes):
                return group
        if not (self._sharing and self._filling.has_room()):
            self._filling = _Group()
        group = self._filling
        group.needs += 1
        group.scopes |= dict.fromkeys(scopes)
        for scope in scopes if self._sharing and scopes else [first]:
            for name in {scope, scope.removesuffix(",push")}:
                self._groups[name].append(group)
        return group

    async def get(self, scopes: Scopes) -> Token:
        while True:
            group = self.expect(scopes)
            if group.is_stale():
                group.fetch = spawn(self._fetch(group))
            assert group.fetch
            try:
                token = await shared(group.fetch)
                if group.needs == 1 or len(token.header) <= LONGEST_SHARED_TOKEN:
                    return token
            except StoreError as error:
                if group.needs == 1 or isinstance(error, SignInError | TransientError):
                    raise
            self._stop_sharing()

    def accepted(self, token: Token, request: Request) -> None:
        token.worked.add(_use(request))
        self._refusals.pop(_use(request), None)

    def refused(self, token: Token, request: Request, status: int, asked: Scopes) -> bool:
        """Whether another token may do better than this one, which then is dropped."""
        use = _use(request)
        if use not in token.worked and token.group.needs > 1:
            self._stop_sharing()
            return True
        if status != 401:
            return False
        if use not in token.worked and use not in token.failed:
            token.failed.add(use)
            self._refusals[use] += 1
        if self._refusals[use] >= MOST_REFUSALS:
            return False
        if token.group.needs == 1:  # the registry may have its own names for rights
            token.group.scopes |= dict.fromkeys(asked)
        token.renew_at = 0
        return True

    async def _fetch(self, group: _Group) -> Token:
        # While it waits its turn, the group takes in those who ask after it.
        async with self._shared_fetches if group.has_room() and self._sharing else nullcontext():
            group.is_open = False
            return Token(group, *await self._sign_in.token(tuple(group.scopes)))

    def _stop_sharing(self) -> None:
        if self._sharing:
            self._sharing = False
            self._groups.clear()


def _use(request: Request) -> Use:
    return request.scopes, request.method not in ("GET", "HEAD")
