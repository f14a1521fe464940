"""Downloads a blob, resumes after failures, and checks its digest before the last chunk."""

import copy
from collections.abc import AsyncGenerator

from tool.errors import ContentError, TransientError
from tool.http.retry import Attempts
from tool.oci.manifest import Descriptor, Hasher
from tool.stores.base import Repository

PROGRESS_RESETS_RETRIES = 2**18  # after this many more bytes, the retry count starts again


class Download:
    def __init__(self, blob: Descriptor) -> None:
        self.blob = blob
        self.offset = 0
        self.finished = False
        self._hash = Hasher(blob.digest)
        self._chunks: AsyncGenerator[bytes] | None = None
        self._attempts: Attempts | None = None
        self._failed_at = 0

    async def read(self, source: Repository) -> bytes:
        """The next bytes, from any repository that has the blob."""
        chunk = await self._next(source) if self.offset < self.blob.size else b""
        if self.offset + len(chunk) >= self.blob.size:
            await self.close()
        self._hash.add(chunk)
        self.offset += len(chunk)
        if self.offset >= self.blob.size:
            self._verify(source)
            self.finished = True
        return chunk

    def fork(self) -> "Download":
        """Returns an independent download that continues from the same offset."""
        other = copy.copy(self)
        other._hash, other._chunks, other._attempts = self._hash.copy(), None, None
        return other

    async def close(self) -> None:
        if chunks := self._chunks:
            self._chunks = None
            await chunks.aclose()

    async def _next(self, source: Repository) -> bytes:
        while True:
            # Unset during the read: a generator that fails or is cancelled can't be used again.
            chunks, self._chunks = self._chunks or source.read_blob(self.blob, self.offset), None
            try:
                if chunk := await anext(chunks, b""):
                    self._chunks = chunks
                    return chunk
                raise TransientError(
                    f"{source.location} sent {self.offset:,} of the {self.blob.size:,} bytes "
                    f"of {self.blob.digest}."
                )
            except TransientError as error:
                if not self._attempts or self.offset - self._failed_at >= PROGRESS_RESETS_RETRIES:
                    self._attempts, self._failed_at = Attempts(source.store.retries), self.offset
                await self._attempts.failed(error)

    def _verify(self, source: Repository) -> None:
        found = self._hash.digest
        if found != self.blob.digest or self.offset != self.blob.size:
            raise ContentError(
                f"{source.location} serves a corrupt blob: {self.blob.digest} of "
                f"{self.blob.size:,} bytes arrived as {self.offset:,} with the digest {found}."
            )


async def read_whole(source: Repository, blob: Descriptor) -> bytes:
    download, chunks = Download(blob), []
    try:
        while not download.finished:
            chunks.append(await download.read(source))
    finally:
        await download.close()
    return b"".join(chunks)
