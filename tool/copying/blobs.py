"""Blobs into one destination by the cheapest route: already there, mounted, or sent once."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from enum import Enum, auto

from tool.copying.budget import Budget
from tool.copying.feeds import Feeds, Lane, Reader
from tool.copying.tally import Tally
from tool.errors import ToolError, TransientError
from tool.events import Log
from tool.hints import Hints
from tool.http.retry import Attempts
from tool.manifest import Descriptor, short
from tool.reference import is_repository
from tool.stores.base import Repository, Store, Upload
from tool.tasks import Turns, together
from tool.units import format_size

WORTH_ASKING = 1_500_000  # whether it is there, even where that is unlikely
WORTH_TELLING = 10_000_000
MOST_FAILURES = 2


class Route(Enum):
    PRESENT = auto()
    MOUNTED = auto()
    SENT = auto()


@dataclass(slots=True)
class _Parcel:
    blob: Descriptor
    source: Repository
    target: Repository
    reader: Reader | None = None
    upload: Upload | None = None  # left open by a mount that did not happen
    asked: bool = False


class Shipper:
    def __init__(
        self, store: Store, feeds: Feeds, budget: Budget, hints: Hints, tally: Tally, deep: bool
    ) -> None:
        self._store = store
        self._feeds = feeds
        self._budget = budget
        self._hints = hints
        self._tally = tally
        self._deep = deep
        self._lane = Lane()
        self._holders: dict[str, str] = {}  # a repository that surely has each blob
        self._placed: set[tuple[str, str]] = set()
        self._turns = Turns()
        self._failures: defaultdict[str, list[tuple[str, str, ToolError]]] = defaultdict(list)

    async def place(self, blob: Descriptor, source: Repository, target: Repository) -> Route:
        # One at a time for each repository: two at once can make a registry refuse a manifest.
        async with self._turns.take((target.name, blob.digest)):
            if (target.name, blob.digest) in self._placed:
                return Route.PRESENT
            route = await self._try(_Parcel(blob, source, target))
            self._placed.add((target.name, blob.digest))
            self._hints.set(self._hint(blob), target.name)
            return route

    async def _try(self, parcel: _Parcel) -> Route:
        """After a failure the next image that needs the blob takes over, but not for ever."""
        ends = parcel.source.name, parcel.target.name
        failures = self._failures.get(parcel.blob.digest, [])
        if len(same := [f[2] for f in failures if f[:2] == ends]) >= MOST_FAILURES:
            raise same[-1].with_traceback(None)
        try:
            return await self._route(parcel)
        except ToolError as error:
            self._failures[parcel.blob.digest].append((*ends, error))
            raise
        finally:
            await self._give_up_seat(parcel)
            if parcel.upload and not _is_cancelled():
                await parcel.upload.cancel()

    async def _route(self, parcel: _Parcel) -> Route:
        digest = parcel.blob.digest
        if self._deep and await self._is_present(parcel):
            return self._settled(parcel, Route.PRESENT)
        guess = self._guess(parcel)
        if guess not in (None, parcel.target.name) and await self._mount(parcel, guess):
            return self._settled(parcel, Route.MOUNTED)
        async with self._turns.take(digest):
            if digest not in self._holders and len(self._failures.get(digest, ())) < MOST_FAILURES:
                return await self._deliver(parcel, guess == parcel.target.name)
        holder = self._holders.get(digest)
        if holder != guess and await self._mount(parcel, holder):
            return Route.MOUNTED
        return await self._deliver(parcel, guess == parcel.target.name)

    def _guess(self, parcel: _Parcel) -> str | None:
        """A repository here that probably has the blob."""
        if parcel.source.store.host == self._store.host:
            return parcel.source.name
        name = self._holders.get(parcel.blob.digest) or self._hints.get(self._hint(parcel.blob))
        return name if is_repository(name) else None

    async def _deliver(self, parcel: _Parcel, seen_there: bool) -> Route:
        parcel.reader = self._feeds.reader(parcel.source, parcel.blob, self._lane)
        likely = seen_there or await parcel.target.may_have_tags()
        if likely and await self._is_present(parcel):
            return self._settled(parcel, Route.PRESENT)
        self._tally.bytes_total += parcel.blob.size
        route = None
        try:
            async with self._budget.share(parcel.blob):
                route = await self._send(parcel)
        finally:
            if route is not Route.SENT:
                self._tally.bytes_total -= parcel.blob.size
        return self._settled(parcel, route)

    async def _open_upload(self, parcel: _Parcel) -> bool:
        """Tells whether the blob is there after all, as an interrupted run leaves it."""
        # Opening by a mount from the same repository finds that out at no cost, if it mounts.
        found = [] if parcel.upload else [self._mount(parcel, parcel.target.name)]
        if parcel.blob.size >= WORTH_ASKING:
            found.append(self._is_present(parcel))
        return any(await together(found))

    async def _is_present(self, parcel: _Parcel) -> bool:
        asked, parcel.asked = parcel.asked, True
        return not asked and await parcel.target.has_blob(parcel.blob)

    async def _mount(self, parcel: _Parcel, holder: str | None) -> bool:
        if holder is None:
            return False
        if parcel.upload:
            await parcel.upload.cancel()
        parcel.upload = None
        parcel.upload = await parcel.target.begin_upload(parcel.blob, holder)
        return not parcel.upload

    async def _send(self, parcel: _Parcel) -> Route:
        attempts = Attempts(self._store.retries)
        while True:
            if await self._open_upload(parcel):
                return Route.PRESENT
            try:
                await self._stream(parcel)
                return Route.SENT
            except TransientError as error:  # a half-done upload can't be trusted: open a new one
                await self._give_up_seat(parcel)
                await attempts.failed(error)

    async def _stream(self, parcel: _Parcel) -> None:
        blob, tally = parcel.blob, self._tally
        upload, parcel.upload = parcel.upload, None
        reader = parcel.reader = parcel.reader or self._feeds.reader(
            parcel.source, blob, self._lane
        )
        done = 0

        async def counted() -> AsyncGenerator[bytes]:
            nonlocal done
            async for chunk in reader:
                yield chunk
                done += len(chunk)
                tally.bytes_done += len(chunk)

        assert upload
        try:
            await upload.send(counted())
        finally:
            tally.bytes_done -= done
        tally.bytes_done += blob.size
        tally.bytes_sent += blob.size
        if blob.size >= WORTH_TELLING:
            size = format_size(blob.size)
            tally.emit(Log(f"sent       {short(blob.digest)} ({size}) to {parcel.target.location}"))

    async def _give_up_seat(self, parcel: _Parcel) -> None:
        if reader := parcel.reader:
            parcel.reader = None
            await self._feeds.release(reader)

    def _settled(self, parcel: _Parcel, route: Route) -> Route:
        self._holders.setdefault(parcel.blob.digest, parcel.target.name)
        return route

    def _hint(self, blob: Descriptor) -> str:
        return f"blob {self._store.identity} {blob.digest}"


class Estimator(Shipper):
    """Finds out which route each blob would take, and sends nothing."""

    async def place(self, blob: Descriptor, source: Repository, target: Repository) -> Route:
        parcel = _Parcel(blob, source, target)
        async with self._turns.take(blob.digest):
            known = blob.digest in self._holders
            if (self._deep or not known) and await target.has_blob(blob):
                return self._settled(parcel, Route.PRESENT)
            if known or await self._could_mount(parcel):
                return self._settled(parcel, Route.MOUNTED)
            self._tally.bytes_sent += blob.size
            return self._settled(parcel, Route.SENT)

    async def _could_mount(self, parcel: _Parcel) -> bool:
        guess = self._guess(parcel)
        return guess is not None and await self._store.repository(guess).has_blob(parcel.blob)


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
