"""Copies blobs to one destination, uploading only those that are not there and can't be mounted."""

from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from enum import Enum, auto

from tool.cache import Cache
from tool.copy.blob_transfer import BlobTransfer
from tool.copy.shared_download import DestinationBuffer
from tool.copy.totals import Totals
from tool.copy.upload_queue import UploadQueue
from tool.errors import ToolError
from tool.oci.manifest import Descriptor, short
from tool.oci.reference import is_repository
from tool.protocol.events import LeftOut, Log
from tool.stores.base import Repository
from tool.tasks import KeyedLock
from tool.units import format_size

MIN_LOGGED_SIZE = 10_000_000
MAX_TAKEOVERS = 1


class BlobOutcome(Enum):
    PRESENT = auto()
    MOUNTED = auto()
    SENT = auto()
    LEFT_OUT = auto()


class BlobCopier:
    """Uploads each blob once to a store, and mounts it into the other repositories there.

    If a blob fails, the next image that needs it tries again. After MAX_TAKEOVERS such attempts,
    further images with the same source and target get the same error without trying.
    """

    def __init__(
        self,
        buffer: DestinationBuffer,
        upload_queue: UploadQueue,
        cache: Cache,
        totals: Totals,
        deep: bool,
    ) -> None:
        self._buffer = buffer
        self._upload_queue = upload_queue
        self._cache = cache
        self._totals = totals
        self._deep = deep
        self._locks = KeyedLock()
        self._holders: dict[str, str] = {}  # by digest, a repository known to have the blob
        self._uploaders: dict[str, str] = {}  # by digest, the first repository to lack the blob
        self._copied: set[tuple[str, str]] = set()
        self._with_foreign_layers: set[Repository] = set()
        self._failures: Counter[str] = Counter()
        self._given_up: dict[tuple[str, Repository, Repository], ToolError] = {}

    async def copy(
        self,
        blob: Descriptor,
        source: Repository,
        target: Repository,
        on_last_request: Callable[[], None],
    ) -> BlobOutcome:
        if blob.is_foreign and not await source.blob_exists(blob):
            self._leave_out(blob, source)
            return BlobOutcome.LEFT_OUT
        # One at a time for each repository: two at once can make a registry refuse a manifest.
        async with self._locks.lock(key := (target.name, blob.digest)):
            if key in self._copied:
                return BlobOutcome.PRESENT
            if known := self._given_up.get((blob.digest, source, target)):
                raise known.with_traceback(None)
            transfer = BlobTransfer(blob, source, target, self._buffer, on_last_request)
            try:
                async with aclosing(transfer):
                    outcome = await self._copy_once(transfer)
            except ToolError as error:
                self._failures[blob.digest] += 1
                if self._failures[blob.digest] > MAX_TAKEOVERS:
                    self._given_up[blob.digest, source, target] = error
                raise
            self._copied.add(key)
            return outcome

    def _leave_out(self, blob: Descriptor, source: Repository) -> None:
        if source not in self._with_foreign_layers:
            self._with_foreign_layers.add(source)
            reason = f"foreign layers that it does not hold itself, such as {short(blob.digest)}"
            self._totals.emit(LeftOut.of(str(source.location), reason))

    async def _copy_once(self, transfer: BlobTransfer) -> BlobOutcome:
        digest, likely = transfer.blob.digest, self._likely_holder(transfer)
        # A mount from a cached name may succeed later, so it does not count as tried.
        tried = likely if digest in self._holders else None
        if (self._deep or likely == transfer.target.name) and await transfer.is_present():
            return self._record(transfer, BlobOutcome.PRESENT)
        if likely and likely != transfer.target.name and await transfer.mount(likely):
            return self._record(transfer, BlobOutcome.MOUNTED)
        # The first uploads it, and the others mount it. They get their tokens while they wait.
        transfer.target.expect_writes(self._uploaders.setdefault(digest, transfer.target.name))
        async with self._locks.lock(digest):
            if digest not in self._holders and self._failures[digest] <= MAX_TAKEOVERS:
                return self._record(transfer, await self._upload_if_missing(transfer))
        holder = self._holders.get(digest)
        if holder and holder != tried and await transfer.mount(holder):
            return self._record(transfer, BlobOutcome.MOUNTED)
        return self._record(transfer, await self._upload_if_missing(transfer))

    async def _upload_if_missing(self, transfer: BlobTransfer) -> BlobOutcome:
        blob, totals = transfer.blob, self._totals
        transfer.subscribe()
        if await transfer.target.may_have_tags() and await transfer.is_present():
            return BlobOutcome.PRESENT
        totals.bytes_pending += blob.size
        try:
            async with self._upload_queue.slot(blob):
                if not await transfer.send(totals):
                    return BlobOutcome.PRESENT
        finally:
            totals.bytes_pending -= blob.size
        totals.bytes_sent += blob.size
        if blob.size >= MIN_LOGGED_SIZE:
            size = format_size(blob.size)
            totals.emit(
                Log(f"sent       {short(blob.digest)} ({size}) to {transfer.target.location}")
            )
        return BlobOutcome.SENT

    def _likely_holder(self, transfer: BlobTransfer) -> str | None:
        """A repository at the destination that probably has the blob."""
        if transfer.source.store.host == transfer.target.store.host:
            return transfer.source.name
        name = self._holders.get(transfer.blob.digest) or self._cache.get(_cache_key(transfer))
        return name if is_repository(name) else None

    def _record(self, transfer: BlobTransfer, outcome: BlobOutcome) -> BlobOutcome:
        self._holders.setdefault(transfer.blob.digest, transfer.target.name)
        self._cache.set(_cache_key(transfer), transfer.target.name)
        return outcome


class DryRunBlobCopier(BlobCopier):
    """Finds out whether each blob would be uploaded, mounted or skipped, and writes nothing."""

    async def _copy_once(self, transfer: BlobTransfer) -> BlobOutcome:
        blob, store = transfer.blob, transfer.target.store
        async with self._locks.lock(blob.digest):
            likely, known = self._likely_holder(transfer), blob.digest in self._holders
            self._holders.setdefault(blob.digest, transfer.target.name)
            if (self._deep or not known) and await transfer.is_present():
                return BlobOutcome.PRESENT
            if known or (likely and await store.repository(likely).blob_exists(blob)):
                return BlobOutcome.MOUNTED
            self._totals.bytes_sent += blob.size
            return BlobOutcome.SENT


def _cache_key(transfer: BlobTransfer) -> str:
    return f"blob {transfer.target.store.identity} {transfer.blob.digest}"
