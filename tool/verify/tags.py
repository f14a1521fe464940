"""Reports the digest under each of a job's tags, and under any other tag beside them."""

from tool.errors import NotFoundError, ToolError
from tool.oci.reference import Location, Reference, is_referrers_tag
from tool.protocol.events import Emit, Finished, Progress, TagFound, Unlisted
from tool.protocol.spec import JobSpec
from tool.stores.base import Repository
from tool.stores.graph import find_damage
from tool.stores.pool import StorePool
from tool.tasks import Once, gather_all, map_bounded
from tool.units import count

REPOSITORIES_AT_ONCE = 64
TAGS_AT_ONCE = 512  # over all repositories
REPORT_EVERY = 50  # tags


class TagVerifier:
    def __init__(self, job: JobSpec, stores: StorePool, emit: Emit) -> None:
        self._job = job
        self._stores = stores
        self._emit = emit
        self._done, self._total = 0, sum(map(len, job.tags.values()))
        self._at_once = TAGS_AT_ONCE // max(1, min(len(job.tags), REPOSITORIES_AT_ONCE))
        self._damage = Once[tuple[Repository, str], str](lambda key: find_damage(*key))

    async def verify(self) -> Finished:
        for location in self._job.tags:
            self._stores.repository(location).expect_reads()
        await map_bounded(self._job.tags, self._verify_repository, REPOSITORIES_AT_ONCE)
        self._report_progress()
        return Finished(f"Read {count(self._done, 'tag')}.")

    async def _verify_repository(self, location: Location) -> None:
        repository, names = self._stores.repository(location), self._job.tags[location]
        others = [self._read_others(repository, set(names))] if self._job.other_tags else []
        await gather_all([*others, self._read_all(repository, names, self._job.deep)])

    async def _read_others(self, repository: Repository, known: set[str]) -> None:
        try:
            listed = await repository.tags()
        except NotFoundError:
            return  # the repository is gone, as each of its tags will show
        except ToolError as error:
            self._emit(Unlisted(str(repository.location), str(error)))
            return
        names = [name for name in listed if name not in known and not is_referrers_tag(name)]
        self._total += len(names)
        await self._read_all(repository, names, deep=False)

    async def _read_all(self, repository: Repository, names: list[str], deep: bool) -> None:
        await map_bounded(names, lambda name: self._read(repository, name, deep), self._at_once)

    async def _read(self, repository: Repository, name: str, deep: bool) -> None:
        reference = str(Reference(repository.location, name))
        try:
            digest = await self._digest(repository, name)
            damage = await self._damage((repository, digest)) if digest and deep else None
            self._emit(TagFound(reference, digest, damage))
        except ToolError as error:
            self._emit(TagFound(reference, None, error=str(error)))
        self._done += 1
        if self._done % REPORT_EVERY == 0:
            self._report_progress()

    async def _digest(self, repository: Repository, name: str) -> str:
        """By HEAD, unless that is denied by a tag list which has the tag, as on Nexus."""
        found = await repository.head_manifest(name, trust_not_found=True)
        if not (found or await repository.is_known_missing(name)):
            found = await repository.head_manifest(name)
        return found.digest if found else ""

    def _report_progress(self) -> None:
        self._emit(Progress(self._done, self._total, 0, 0, 0, 0))
