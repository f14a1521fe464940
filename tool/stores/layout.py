"""OCI layout directories. Repository R of a store is the layout at its directory/R."""

import asyncio
import hashlib
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from pathlib import Path

from tool.errors import ContentError, NotFoundError, ToolError
from tool.http.limits import Bandwidth
from tool.http.retry import Retries
from tool.oci.manifest import MAX_MANIFEST_SIZE, Descriptor, Manifest
from tool.oci.reference import is_digest, is_repository
from tool.protocol.events import LeftOut
from tool.protocol.spec import RegistrySettings
from tool.stores.base import OnSend, Repository, Store, TagRead, Upload
from tool.stores.disk import disk_errors, new_file, write_file
from tool.stores.graph import list_digests
from tool.stores.layout_index import MARKER, LayoutIndex
from tool.stores.layout_names import check_one_image, split_directory

CHUNK_SIZE = 2**18


class LayoutStore(Store):
    def __init__(self, host: str, settings: RegistrySettings, retries: Retries, deep: bool) -> None:
        super().__init__(host, settings.directory, retries)
        self.directory, self.image = split_directory(settings.directory)
        self.deep = deep
        self.bandwidth = Bandwidth(settings.bandwidth)

    def _open(self, name: str) -> Repository:
        return LayoutRepository(self, name)

    async def check(self) -> str:
        with disk_errors(f"open {self.host}"), suppress(FileNotFoundError):  # made when written to
            os.scandir(self.directory).close()
        return f"Connected to {self.host}, a directory of OCI layouts."

    async def catalog(self, prefix: str = "") -> list[str]:
        def fail(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        names = []
        with disk_errors(f"list the repositories of {self.host}"):
            for folder, folders, _ in os.walk(self.directory, onerror=fail):
                # A damaged or misnamed layout is listed too, so that it fails and is not skipped.
                paths = (Path(folder, name) for name in folders if not name.startswith("."))
                names += [p.relative_to(self.directory).as_posix() for p in paths if _is_layout(p)]
                folders[:] = filter(is_repository, folders)
        return sorted(names)


class LayoutRepository(Repository):
    def __init__(self, layouts: LayoutStore, name: str) -> None:
        super().__init__(layouts, name)
        self._layouts = layouts
        self._index = LayoutIndex(layouts.directory / name, str(self.location), layouts.image)

    async def _list_tags(self) -> list[str]:
        if not self._index.exists:
            raise NotFoundError(f"There is no OCI layout at {self.location}: no index.json.")
        check_one_image(self._index.tagged, str(self.location))
        return list(self._index.tagged)

    async def untagged_images(self) -> list[str]:
        digests = [entry.digest for entry in await self.referrers("")]
        for some in self._index.tagged.values() if digests else ():
            with suppress(ToolError):  # the copy of that tag reports it
                parts = await list_digests(self, some[0].entry.digest)
                digests = [digest for digest in digests if digest not in parts]
        return digests

    async def _list_one_page(self) -> tuple[frozenset[str], float]:
        self._index.refresh()
        return frozenset(self._index.tagged), self._index.read_at

    async def read_tag(self, reference: str) -> TagRead:
        self._index.refresh()
        found = await self.head_manifest(reference)
        return TagRead(found.digest if found else "", self._index.read_at)

    async def head_manifest(
        self, reference: str, *, trust_not_found: bool = False
    ) -> Descriptor | None:
        if not is_digest(reference):
            return self._index.find(reference)
        try:
            return self._read_manifest(reference).descriptor()
        except (NotFoundError, ContentError):
            return None

    async def get_manifest(self, reference: str) -> Manifest:
        if is_digest(reference):
            return self._read_manifest(reference)
        if entry := self._index.find(reference):
            return self._read_manifest(entry.digest, entry.media_type)
        if not self._index.exists:
            await self._list_tags()
        raise NotFoundError(f"{self.location} has no tag {reference}.")

    async def put_manifest(
        self, manifest: Manifest, reference: str = "", on_send: OnSend | None = None
    ) -> bool:
        with disk_errors(f"write to {self.location}"):
            await asyncio.to_thread(write_file, self._file(manifest.digest), manifest.raw)
            if on_send:
                on_send(time.monotonic())
            if reference:
                await self._index.add(manifest, "" if is_digest(reference) else reference)
            if manifest.subject and await self.head_manifest(manifest.subject):
                # oras finds a subject by its digest only in index.json.
                await self._index.add(self._read_manifest(manifest.subject), "")
        return False

    async def supports_referrers(self, digest: str) -> bool:
        return bool(self._index.untagged)

    async def referrers(self, digest: str) -> list[Descriptor]:
        """Reads untagged index.json entries, as other tools write. We write the referrers tag."""
        return self._index.referrers(self._read_untagged).get(digest, [])

    async def blob_exists(self, blob: Descriptor) -> bool:
        return await self._holds(self._file(blob.digest), blob)

    async def read_blob(self, blob: Descriptor, offset: int) -> AsyncGenerator[bytes]:
        async for chunk in self._layouts.bandwidth.pace(self._read(blob, offset)):
            yield chunk

    async def start_upload(self, blob: Descriptor, mount_from: str) -> Upload | None:
        if await self.blob_exists(blob):
            return None
        target, other = self._file(blob.digest), self._file(blob.digest, mount_from)
        if other != target and await self._holds(other, blob):
            with suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.hardlink_to(other)
                return None
        return _FileUpload(target, self._layouts.bandwidth, f"write to {self.location}")

    async def _holds(self, path: Path, blob: Descriptor) -> bool:
        try:
            if path.stat().st_size != blob.size:
                return False
            return not self._layouts.deep or await asyncio.to_thread(_has_digest, path, blob.digest)
        except OSError:
            return False

    def _read_untagged(self, digest: str) -> Manifest | None:
        try:
            return self._read_manifest(digest)
        except ToolError as error:
            reason = f"an untagged entry. {error}"
            self.store.retries.emit(LeftOut.of(str(self.location), reason, "warning"))
            return None

    async def _read(self, blob: Descriptor, offset: int) -> AsyncGenerator[bytes]:
        while True:  # opened for each chunk, so that an abandoned read holds no file
            with disk_errors(f"read the blob {blob.digest} of {self.location}"):
                with self._file(blob.digest).open("rb", buffering=0) as file:
                    chunk = os.pread(file.fileno(), CHUNK_SIZE, offset)
                if not chunk:
                    raise ContentError("The file is cut short.")
            offset += len(chunk)
            yield chunk
            await asyncio.sleep(0)

    def _read_manifest(self, digest: str, media_type: str = "") -> Manifest:
        with disk_errors(f"read {self.location}@{digest}"), self._file(digest).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_MANIFEST_SIZE:
                raise ContentError(f"It is larger than the limit of {MAX_MANIFEST_SIZE:,} bytes.")
            return Manifest(file.read(), media_type, digest)

    def _file(self, digest: str, name: str | None = None) -> Path:
        folder = self._layouts.directory / (self.name if name is None else name)
        return folder.joinpath("blobs", *digest.split(":"))


class _FileUpload:
    def __init__(self, path: Path, bandwidth: Bandwidth, purpose: str) -> None:
        self._path = path
        self._bandwidth = bandwidth
        self._purpose = purpose

    async def send(self, chunks: AsyncIterator[bytes]) -> None:
        with disk_errors(self._purpose), new_file(self._path) as file:
            async for chunk in self._bandwidth.pace(chunks):
                file.write(chunk)
            file.flush()
            await asyncio.to_thread(os.fsync, file.fileno())

    async def resume(self) -> int:
        return 0

    async def cancel(self) -> None:
        """Nothing is on disk until it is sent."""


def _is_layout(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in ("index.json", MARKER))


def _has_digest(path: Path, digest: str) -> bool:
    algorithm, _, digits = digest.partition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digits
