"""Downloads a blob, resumes after failures, and checks its digest before the last chunk."""

from collections.abc import AsyncGenerator

from tool.errors import ContentError, TransientError
from tool.http.retry import Attempts
from tool.oci.manifest import Descriptor, Hasher
from tool.stores.base import Repository

MIN_CHECKPOINT_GAP = 2**20
MAX_CHECKPOINTS = 1000


class Download:
    def __init__(self, blob: Descriptor) -> None:
        self.blob = blob
        self.offset = 0
        self.finished = False
        self._hash = Hasher(blob.digest)
        self._checkpoints = [(0, self._hash.copy())]  # offsets, each with the hash up to there
        self._checkpoint_gap = max(MIN_CHECKPOINT_GAP, blob.size // MAX_CHECKPOINTS)
        self._chunks: AsyncGenerator[bytes] | None = None
        self._attempts: Attempts | None = None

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
        elif self.offset >= self._checkpoints[-1][0] + self._checkpoint_gap:
            self._checkpoints.append((self.offset, self._hash.copy()))
        return chunk

    def fork(self, offset: int) -> "Download":
        """Returns an independent download from this offset, or from the checkpoint before it."""
        other = Download(self.blob)
        known = [*self._checkpoints, (self.offset, self._hash.copy())]
        other._checkpoints = [each for each in known if each[0] <= offset]
        other.offset, other._hash = other._checkpoints[-1][0], other._checkpoints[-1][1].copy()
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
                self._attempts = self._attempts or Attempts(source.store.retries)
                self._attempts.reached(self.offset)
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
