"""Each chosen image from its comparison to its tag. One that fails leaves the others alone."""

import asyncio
from collections.abc import Awaitable, Callable

from tool.cache import Hints
from tool.copy.blob_copier import Estimator, Shipper
from tool.copy.image_writer import Destination, Transfer
from tool.copy.referrers import Attached, Finder, attach
from tool.copy.shared_download import Feeds, Lane
from tool.copy.totals import Tally
from tool.copy.upload_queue import Budget
from tool.errors import ConflictError, GaveUpError, SignInError, StoreError, ToolError
from tool.oci.manifest import Descriptor, Manifest, short
from tool.oci.reference import Reference
from tool.protocol import events
from tool.protocol.spec import Image, JobSpec
from tool.select.duplicates import Choice
from tool.stores.base import Repository, Store
from tool.stores.pool import Stores
from tool.tasks import each, spawn, together
from tool.units import format_size

IMAGES_AT_ONCE = 256  # shared out among the destinations
MOST_EARLY_LOOKS = 2000
HEAD_START = 1.0

Checkpoint = Callable[[], Awaitable[None]]
"""Returns once all that was told so far is safely stored."""


class Copier:
    def __init__(
        self, job: JobSpec, stores: Stores, hints: Hints, tally: Tally, checkpoint: Checkpoint
    ) -> None:
        self._job = job
        self._stores = stores
        self._hints = hints
        self._tally = tally
        self._checkpoint = checkpoint
        self._feeds = Feeds()
        self._finder = Finder(hints)
        self._looks: dict[Reference, asyncio.Task[str]] = {}

    def look_ahead(self, destination: Reference) -> None:
        """Starts to find out what a tag points to, while the choosing still goes on."""
        if destination not in self._looks and len(self._looks) < MOST_EARLY_LOOKS:
            self._looks[destination] = spawn(self._look(destination))

    async def copy(self, choices: list[Choice]) -> None:
        """Each destination goes at its own pace."""
        queues: dict[Store, list[Choice]] = {}
        for choice in choices:
            store = self._target(choice.image.destination).store
            queues.setdefault(store, []).append(choice)
        if len(queues) > 1 and self._looks:  # those that start together can share their reads
            await asyncio.wait(self._looks.values(), timeout=HEAD_START)
        await together(self._copy_to(queue, len(queues)) for queue in queues.values())

    async def _copy_to(self, choices: list[Choice], sharers: int) -> None:
        kind = Estimator if self._job.dry_run else Shipper
        shipper = kind(Lane(self._feeds), Budget(sharers), self._hints, self._tally, self._job.deep)
        destination = Destination(shipper)
        at_once = max(IMAGES_AT_ONCE // sharers, IMAGES_AT_ONCE // 8)
        await each(choices, lambda choice: self._copy(choice, destination), at_once)

    async def _copy(self, choice: Choice, destination: Destination) -> None:
        image, (source_digest, root, error) = choice
        source = self._stores.repository(image.source.location)
        transfer = Transfer(self._job, source, self._target(image.destination), destination)
        previous = ""
        if root:
            try:
                attachments = spawn(self._attachments(source, root))
                previous = await (
                    self._looks.get(image.destination) or self._look(image.destination)
                )
                await self._bring_up_to_date(image, root.digest, previous, transfer, attachments)
            except ToolError as failure:
                error = failure
        if transfer.wrote and not error:
            self._tally.bytes_saved += transfer.bytes_saved
        result = events.Image(
            source=str(image.source),
            destination=str(image.destination),
            source_digest=source_digest,
            digest=root.digest if root else "",
            previous=previous,
            outcome="failed" if error else self._outcome(transfer, previous),
            bytes=transfer.bytes_sent,
            error=str(error or ""),
        )
        self._tally.emit(_worded(result, self._job.dry_run))

    async def _bring_up_to_date(
        self,
        image: Image,
        digest: str,
        previous: str,
        transfer: Transfer,
        attachments: Awaitable[list[Attached]],
    ) -> None:
        _check_overwrite(image, previous, digest)
        to_tag = previous != digest or self._job.force
        if not (to_tag or self._job.deep):
            await together(attach(transfer, attached) for attached in await attachments)
            return
        # A new tag is announced now, which costs no time, and a move only when it is certain.
        announced = None if previous else spawn(self._announce(image, previous))
        root = await transfer.contents(digest)
        found = await attachments
        if found or not to_tag:  # signatures go before the tag, so it is never seen unsigned
            await transfer.part(root)
            await together(attach(transfer, attached) for attached in found)
        if announced:
            await announced
        if to_tag:
            await self._tag(image, root, previous, transfer)

    async def _tag(self, image: Image, root: Manifest, previous: str, transfer: Transfer) -> None:
        name = image.destination.name
        if not image.destination.tag and name != root.digest:
            raise ConflictError(f"It would be stored as {root.digest}. Give the destination a tag.")
        if not image.overwrite and (found := await transfer.target.find(name)):
            _check_overwrite(image, found.digest, root.digest)  # it may have appeared meanwhile
        moves = previous not in ("", root.digest)
        if moves:
            await self._announce(image, previous)
        try:
            await transfer.put(root, name)
        except StoreError as error:
            if not moves or isinstance(error, GaveUpError | SignInError) or error.status == 429:
                raise
            raise ConflictError(
                f"Conflict: the tag is {previous} and was not moved to {root.digest}. {error}"
            ) from None

    async def _announce(self, image: Image, previous: str) -> None:
        """Has what a tag was put on record before the tag is written."""
        if not self._job.dry_run:
            self._tally.emit(events.Moving(str(image.destination), previous))
            await self._checkpoint()

    async def _look(self, destination: Reference) -> str:
        target = self._target(destination)
        if destination.tag and await target.lacks(destination.tag):
            return ""
        found = await target.find(destination.name)
        return found.digest if found else ""

    async def _attachments(self, source: Repository, root: Descriptor) -> list[Attached]:
        return await self._finder.find(source, root) if self._job.referrers else []

    def _target(self, destination: Reference) -> Repository:
        return self._stores.repository(destination.location)

    def _outcome(self, transfer: Transfer, previous: str) -> str:
        if not transfer.wrote:
            return "unchanged"
        if not self._job.dry_run:
            return "copied"
        return "changed" if previous else "new"


def _check_overwrite(image: Image, current: str, digest: str) -> None:
    if not image.overwrite and current not in ("", digest):
        raise ConflictError(
            f"Conflict: the tag is {current}, the source has {digest}, and overwriting is off."
        )


def _worded(result: events.Image, dry_run: bool) -> events.Image:
    line = f"{result.outcome:<10} {result.source} -> {result.destination}"
    if result.error:
        return result._replace(text=f"{line}: {result.error}", level="error")
    show = str if dry_run else short
    details = [show(result.digest)]
    if result.outcome != "unchanged":
        if result.previous == result.digest:
            details.append("same digest")
        elif result.previous:
            details.append(f"was {show(result.previous)}")
        details.append(f"{format_size(result.bytes)} {'to send' if dry_run else 'sent'}")
    return result._replace(text=f"{line} ({', '.join(details)})")
