"""Every change to the inventory. Use it in the transaction that stores what caused the change."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from django.utils import timezone

from portal.jobs.models import TaskRun
from syncs.models import Block, ImageResult, OpenFailure, Registry, SyncRun, Tag, TagChange
from syncs.models.images import Outcome
from syncs.models.inventory import UNLISTED, State
from tool.protocol.events import UNREADABLE

Key = tuple[int, str]  # a registry's id, and a path such as shop/api:v7
How = TagChange.How
CHANGING = [
    *("state", "digest", "at", "run", "actor", "found_digest", "checked_at"),
    *("damage", "error", "reported", "open_write"),
]
CHUNK = 900


def tags_at(keys: Iterable[Key]) -> dict[Key, Tag]:
    """Those of these tags that the inventory has."""
    paths = defaultdict(list)
    for registry_id, path in keys:
        paths[registry_id].append(path)
    return {
        (registry_id, tag.path): tag
        for registry_id, some in paths.items()
        for start in range(0, len(some), CHUNK)
        for tag in Tag.objects.filter(registry=registry_id, path__in=some[start : start + CHUNK])
    }


def expected_digest(tag: Tag | None) -> str:
    """What a tag that cannot be read is taken to have."""
    return tag.digest if tag and (tag.found_digest or tag.state != State.MISSING) else ""


class InventoryUpdate:
    """Loads some tags, takes what is learned of them, and writes it all with `save`."""

    def __init__(
        self, keys: Collection[Key], run: TaskRun | None = None, *, verifying: bool = False
    ) -> None:
        self._verifying = verifying
        self._run_id = run and run.pk
        self._now = timezone.now()
        # One update of a registry's tags at a time. A registry deleted meanwhile has none.
        registries = Registry.objects.filter(pk__in={registry for registry, _ in keys})
        locked = registries.select_for_update(no_key=True).order_by("pk")
        self._registries = set(locked.values_list("pk", flat=True))
        self._tags = tags_at(keys)
        self._before = {key: _values(tag) for key, tag in self._tags.items()}
        self._changes: list[TagChange] = []
        self._blocks: list[Block] = []
        self._checked: set[Key] = set()
        self._in_place: list[Tag] = []
        self._settled_runs: set[int] = set()

    def __getitem__(self, key: Key) -> Tag:
        if key not in self._tags:
            self._tags[key] = Tag(registry_id=key[0], path=key[1])
        return self._tags[key]

    def found(self, tag: Tag, digest: str, damage: str | None = None) -> None:
        """The tag was read. `damage` is given if its blobs were looked for too."""
        if digest == UNREADABLE:
            return
        self.settle(tag, digest)
        if digest != tag.found_digest:
            self._add_change(tag, How.FOUND, digest, run_id=self._run_id)
            tag.found_digest, tag.damage, tag.reported = digest, "", False
        if damage is not None and damage != tag.damage:
            tag.damage, tag.reported = damage, False
        tag.error = ""
        self._checked.add((tag.registry_id, tag.path))
        if (
            tag.digest or tag.state or self._verifying
        ):  # what a sync is about to replace is no drift
            _set_state(tag)

    def settle(self, tag: Tag, found: str) -> None:
        """Decides a write whose effect a finished run did not learn, by what the tag has now."""
        write = tag.open_write if found != UNREADABLE else None
        if not write or write.outcome != Outcome.UNSETTLED or write.run_id == self._run_id:
            return
        tag.open_write, write.writing = None, False
        if found == write.digest:
            write.outcome, write.error = Outcome.COPIED, ""
            self.in_place(tag, write, write.run)
        else:
            write.outcome = Outcome.FAILED if write.error else Outcome.SKIPPED
        write.save()
        self._settled_runs.add(write.run_id)

    def unreachable(self, tag: Tag, error: str) -> None:
        tag.state, tag.error = State.UNREACHABLE, error

    def in_place(self, tag: Tag, result: ImageResult, sync: SyncRun) -> None:
        """A sync has written the tag, or found it as it wanted it."""
        moved = result.outcome == Outcome.COPIED and result.previous_digest != result.digest
        result.referrers_sent = result.referrers_sent or 0
        result.replaced_foreign = moved and result.previous_digest not in (
            "",
            UNREADABLE,
            tag.digest,
        )
        if moved or result.digest != tag.digest or result.digest != tag.found_digest:
            how = How.WRITTEN if moved else How.CONFIRMED
            self._add_change(tag, how, result.digest, run=sync, actor=sync.started_by)
        if moved or result.digest != tag.digest:
            tag.digest, tag.at, tag.run, tag.actor = result.digest, self._now, sync, sync.started_by
        if moved or result.digest != tag.found_digest or sync.checks_blobs:
            tag.damage = ""
        if sync.undoes_id and result.expected_digest:
            self._blocks.append(Block(tag=tag, digest=result.expected_digest, run=sync))
        tag.found_digest, tag.open_write = result.digest, None
        self._in_place.append(tag)
        self.found(tag, result.digest)

    def accept(self, tag: Tag, actor: str, reason: str) -> None:
        """What was found there, or its absence, becomes what the tag should have."""
        self._add_change(tag, How.ACCEPTED, tag.found_digest, actor=actor, reason=reason)
        tag.digest, tag.at, tag.run, tag.actor = tag.found_digest, self._now, None, actor
        _set_state(tag)

    def save(self) -> None:
        changed, only_checked = [], []
        for key, tag in self._tags.items():
            if key[0] not in self._registries or not (tag.pk or tag.state or tag.open_write_id):
                continue
            if "@" in tag.path:  # an image that was copied with no tag
                continue
            if _values(tag) != self._before.get(key):
                tag.checked_at = self._now if key in self._checked else tag.checked_at
                changed.append(tag)
            elif key in self._checked:
                only_checked.append(tag.pk)
        for tag in changed:
            tag.pk = None  # so that the one conflict is on the registry and path
        unique = ["registry", "path"]
        Tag.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=unique, update_fields=CHANGING
        )
        for start in range(0, len(only_checked), CHUNK):
            Tag.objects.filter(pk__in=only_checked[start : start + CHUNK]).update(
                checked_at=self._now
            )
        TagChange.objects.bulk_create(each for each in self._changes if each.tag.pk)
        blocks = (each for each in self._blocks if each.tag.pk)
        Block.objects.bulk_create(blocks, ignore_conflicts=True)
        self._close_failures()
        for sync in SyncRun.objects.filter(pk__in=self._settled_runs):
            sync.count_results()

    def _add_change(self, tag: Tag, how: How, digest: str, **fields: Any) -> None:
        self._changes.append(TagChange(tag=tag, at=self._now, how=how, digest=digest, **fields))

    def _close_failures(self) -> None:
        for start in range(0, len(self._in_place), CHUNK):
            tags = self._in_place[start : start + CHUNK]
            for registry_id in {tag.registry_id for tag in tags}:
                paths = [tag.path for tag in tags if tag.registry_id == registry_id]
                OpenFailure.objects.filter(registry=registry_id, path__in=paths).delete()


def _set_state(tag: Tag) -> None:
    if not tag.digest:
        tag.state = State.UNKNOWN if tag.found_digest else UNLISTED
    elif tag.found_digest not in ("", tag.digest):
        tag.state = State.CHANGED
    else:
        tag.state = State.IN_PLACE if tag.found_digest and not tag.damage else State.MISSING


def _values(tag: Tag) -> tuple[Any, ...]:
    return tuple(tag.serializable_value(name) for name in CHANGING)
