"""Blobs into one destination by the cheapest route: already there, mounted, or sent once."""

from collections import Counter
from contextlib import aclosing
from enum import Enum, auto

from tool.cache import Hints
from tool.copy.blob_transfer import Parcel
from tool.copy.shared_download import Lane
from tool.copy.totals import Tally
from tool.copy.upload_queue import Budget
from tool.errors import ToolError
from tool.oci.manifest import Descriptor, short
from tool.oci.reference import is_repository
from tool.protocol.events import Log
from tool.stores.base import Repository
from tool.tasks import Turns
from tool.units import format_size

WORTH_TELLING = 10_000_000
MOST_TAKEOVERS = 1


class Route(Enum):
    PRESENT = auto()
    MOUNTED = auto()
    SENT = auto()


class Shipper:
    """When a blob fails, the next image that needs it takes over, but not all of them in turn."""

    def __init__(self, lane: Lane, budget: Budget, hints: Hints, tally: Tally, deep: bool) -> None:
        self._lane = lane
        self._budget = budget
        self._hints = hints
        self._tally = tally
        self._deep = deep
        self._turns = Turns()
        self._holders: dict[str, str] = {}  # a repository that surely has each blob
        self._placed: set[tuple[str, str]] = set()
        self._failures: Counter[str] = Counter()
        self._given_up: dict[tuple[str, Repository, Repository], ToolError] = {}

    async def place(self, blob: Descriptor, source: Repository, target: Repository) -> Route:
        # One at a time for each repository: two at once can make a registry refuse a manifest.
        async with self._turns.take(key := (target.name, blob.digest)):
            if key in self._placed:
                return Route.PRESENT
            if known := self._given_up.get((blob.digest, source, target)):
                raise known.with_traceback(None)
            try:
                async with aclosing(Parcel(blob, source, target, self._lane)) as parcel:
                    route = await self._route(parcel)
            except ToolError as error:
                self._failures[blob.digest] += 1
                if self._failures[blob.digest] > MOST_TAKEOVERS:
                    self._given_up[blob.digest, source, target] = error
                raise
            self._placed.add(key)
            return route

    async def _route(self, parcel: Parcel) -> Route:
        digest, guess = parcel.blob.digest, self._guess(parcel)
        tried = guess if digest in self._holders else None  # a mere hint may come true later
        if (self._deep or guess == parcel.target.name) and await parcel.is_present():
            return self._arrived(parcel, Route.PRESENT)
        if guess and guess != parcel.target.name and await parcel.mount(guess):
            return self._arrived(parcel, Route.MOUNTED)
        async with self._turns.take(digest):  # the first sends it, and the rest then mount it
            if digest not in self._holders and self._failures[digest] <= MOST_TAKEOVERS:
                return self._arrived(parcel, await self._deliver(parcel))
        holder = self._holders.get(digest)
        if holder and holder != tried and await parcel.mount(holder):
            return self._arrived(parcel, Route.MOUNTED)
        return self._arrived(parcel, await self._deliver(parcel))

    async def _deliver(self, parcel: Parcel) -> Route:
        blob, tally = parcel.blob, self._tally
        parcel.take_seat()
        if await parcel.target.may_have_tags() and await parcel.is_present():
            return Route.PRESENT
        tally.bytes_waiting += blob.size
        try:
            async with self._budget.share(blob):
                if not await parcel.send(tally):
                    return Route.PRESENT
        finally:
            tally.bytes_waiting -= blob.size
        tally.bytes_sent += blob.size
        if blob.size >= WORTH_TELLING:
            size = format_size(blob.size)
            tally.emit(Log(f"sent       {short(blob.digest)} ({size}) to {parcel.target.location}"))
        return Route.SENT

    def _guess(self, parcel: Parcel) -> str | None:
        """A repository at the destination that probably has the blob."""
        if parcel.source.store.host == parcel.target.store.host:
            return parcel.source.name
        name = self._holders.get(parcel.blob.digest) or self._hints.get(_hint(parcel))
        return name if is_repository(name) else None

    def _arrived(self, parcel: Parcel, route: Route) -> Route:
        self._holders.setdefault(parcel.blob.digest, parcel.target.name)
        self._hints.set(_hint(parcel), parcel.target.name)
        return route


class Estimator(Shipper):
    """Finds out which route each blob would take, and sends nothing."""

    async def _route(self, parcel: Parcel) -> Route:
        blob, store = parcel.blob, parcel.target.store
        async with self._turns.take(blob.digest):
            guess, known = self._guess(parcel), blob.digest in self._holders
            self._holders.setdefault(blob.digest, parcel.target.name)
            if (self._deep or not known) and await parcel.is_present():
                return Route.PRESENT
            if known or (guess and await store.repository(guess).has_blob(blob)):
                return Route.MOUNTED
            self._tally.bytes_sent += blob.size
            return Route.SENT


def _hint(parcel: Parcel) -> str:
    return f"blob {parcel.target.store.identity} {parcel.blob.digest}"
