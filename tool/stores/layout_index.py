"""A layout's index.json, which holds its tags. Several processes may add to it at once."""

import asyncio
import fcntl
import os
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from tool.oci.manifest import Descriptor, Manifest
from tool.stores.disk import disk_errors, write_file
from tool.stores.layout_names import REF_NAME, NamedEntry, by_tag, only_entry

MARKER = "oci-layout"
REFRESH_SECONDS = 0.25


class LayoutIndex:
    def __init__(self, folder: Path, name: str, image: str) -> None:
        self._folder = folder
        self._image = image  # if set, only the entries of this name count
        self._name = name
        self._file = folder / "index.json"
        self._unsaved: list[Descriptor] = []
        self._saving = asyncio.Lock()
        self.read_at = float("-inf")  # time.monotonic() when `tagged` was read from the file
        self._referrers: dict[str, list[Descriptor]] | None = None

    @property
    def exists(self) -> bool:
        return os.path.lexists(self._file)

    @cached_property
    def tagged(self) -> dict[str, list[NamedEntry]]:
        self.read_at = time.monotonic()
        return by_tag(self._read().children, self._image)

    def refresh(self) -> None:
        """Has `tagged` read again, though not for each of many tags in a row."""
        if time.monotonic() - self.read_at > REFRESH_SECONDS:
            vars(self).pop("tagged", None)

    @cached_property
    def untagged(self) -> list[Descriptor]:
        return [entry for entry in self._read().children if not NamedEntry.of(entry).tag]

    def find(self, tag: str) -> Descriptor | None:
        return only_entry(self.tagged[tag], self._name) if tag in self.tagged else None

    def referrers(self, read: Callable[[str], Manifest | None]) -> dict[str, list[Descriptor]]:
        """The untagged entries, by subject. Those that have none are under ""."""
        if self._referrers is None:
            found: dict[str, list[Descriptor]] = {}
            for manifest in filter(None, (read(entry.digest) for entry in self.untagged)):
                found.setdefault(manifest.subject, []).append(manifest.as_referrer())
            self._referrers = found
        return self._referrers

    async def add(self, manifest: Manifest, tag: str) -> None:
        """Entries that arrive while the file is being written share the next write."""
        name = f"{self._image}:{tag}" if self._image else tag
        entry = manifest.descriptor(annotations={REF_NAME: name}) if tag else manifest.descriptor()
        self._unsaved.append(entry)
        try:
            async with self._saving:
                if entry in self._unsaved:
                    batch = list(self._unsaved)
                    await asyncio.to_thread(self._save, batch)
                    self._unsaved = [other for other in self._unsaved if other not in batch]
        except BaseException:
            self._unsaved = [other for other in self._unsaved if other is not entry]
            raise
        if tag:
            self.tagged[tag] = [NamedEntry.of(entry)]

    def _read(self) -> Manifest:
        with disk_errors(f"read the index.json of {self._name}"):
            return Manifest(self._file.read_bytes()) if self.exists else Manifest.index([])

    def _save(self, batch: list[Descriptor]) -> None:
        lock = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (marker := self._folder / MARKER).exists():
                write_file(marker, b'{"imageLayoutVersion":"1.0.0"}')
            index, new = self._read(), {_key(entry): entry for entry in batch}
            kept = [entry for entry in index.entries if _key(entry) not in new]
            write_file(self._file, index.with_entries([*kept, *new.values()]).raw)
        finally:
            os.close(lock)


def _key(entry: Descriptor) -> str:
    return entry.annotation(REF_NAME) or entry.digest
