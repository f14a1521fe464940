"""Turns a job's rules into selected images. It writes to no registry."""

from collections.abc import Iterable

from tool.cache import Cache
from tool.errors import SelectionError, ToolError
from tool.oci.manifest import Descriptor
from tool.oci.reference import Location, Reference, check_repository
from tool.protocol.spec import ImageSpec, JobSpec, Rule
from tool.protocol.tags import matches
from tool.select.duplicates import deduplicate
from tool.select.newest import newest_tags, unreadable
from tool.select.reporter import SelectionReporter
from tool.select.resolver import Resolver
from tool.select.tag_names import choose_tags
from tool.selected import ResolvedSource, SelectedImage
from tool.stores.pool import StorePool
from tool.stores.prefetch import TagPrefetcher
from tool.tasks import gather_all, map_bounded
from tool.units import count

REPOSITORIES_AT_ONCE = 96
TAGS_AT_ONCE = 1024  # over all repositories
REQUESTS_PER_IMAGE = 3  # about how many are under way at once
MAX_RULES_LOGGED = 10


class Selector:
    def __init__(
        self,
        job: JobSpec,
        stores: StorePool,
        cache: Cache,
        reporter: SelectionReporter,
        prefetcher: TagPrefetcher,
    ) -> None:
        self._job = job
        self._stores = stores
        self._cache = cache
        self._reporter = reporter
        self._prefetcher = prefetcher
        self._repositories = 0

    async def select(self) -> list[SelectedImage]:
        job = self._job
        for rule in job.rules[:MAX_RULES_LOGGED]:
            self._reporter.log(f"Looking at {rule.source}{'/' if rule.prefix else ''}")
        for rule in job.rules:
            if not rule.prefix:
                self._expect(rule.source, rule.destinations)
        sources: dict[Reference, list[ImageSpec]] = {}
        for image in job.images:
            self._expect(image.source.location, [image.destination.location])
            name = image.source_digest or image.source.name
            sources.setdefault(Reference(image.source.location, name), []).append(image)
        by_rule = map_bounded(job.rules, self._by_rule, REPOSITORIES_AT_ONCE)
        by_name = map_bounded(sources.items(), lambda item: self._by_name(*item), TAGS_AT_ONCE // 4)
        found = await gather_all([by_rule, by_name])
        self._reporter.finish()
        return deduplicate([item for part in found for some in part for item in some])

    async def _by_name(self, source: Reference, images: list[ImageSpec]) -> list[SelectedImage]:
        resolver = self._resolver(source.location, [i.destination.location for i in images])
        for image in images:
            self._prefetcher.start(image.destination)
        resolved = await resolver.resolve(source.name)
        if not (resolved.root or resolved.error):
            resolved = resolved._replace(error=SelectionError(f"It is {self._not_for_platforms}."))
        return [SelectedImage(image, resolved) for image in images]

    async def _by_rule(self, rule: Rule) -> list[SelectedImage]:
        try:
            if rule.prefix:
                return await self._under_prefix(rule)
            if rule.optional:
                return await self._in_repository(rule, missing=set())
            if selected := await self._in_repository(rule):
                return selected
            raise SelectionError(f"No images found: no tag of {rule.source} matches.")
        except ToolError as error:
            self._reporter.unresolved(rule, error)
            return []

    async def _under_prefix(self, rule: Rule) -> list[SelectedImage]:
        failures, missing = 0, set(rule.tags.names)

        async def attempt(part: Rule) -> list[SelectedImage]:
            nonlocal failures
            try:
                for location in (part.source, *part.destinations):
                    check_repository(location.path)
                return await self._in_repository(part, missing)
            except ToolError as error:
                failures += 1
                self._reporter.unresolved(part, error)
                return []

        parts = await self._split(rule)
        found = await map_bounded(parts, attempt, REPOSITORIES_AT_ONCE)
        if not (any(found) or failures):
            why = "no tag matches in any repository" if parts else "there is no matching repository"
            raise SelectionError(f"No images found: {why} under {rule.source}/.")
        if missing and not failures:
            why = f"No repository under {rule.source}/ has the tag {' or '.join(sorted(missing))}."
            self._reporter.unresolved(rule, SelectionError(why))
        return [item for some in found for item in some]

    async def _split(self, rule: Rule) -> list[Rule]:
        """Returns one rule for each matching repository under the prefix."""
        catalog = await self._stores.store(rule.source).catalog(rule.source.path)
        names = sorted(filter(None, map(rule.source.below, catalog)))
        wanted = {
            name
            for name in names
            if matches(name, rule.include or ["*"]) and not matches(name, rule.exclude)
        }
        noun = "repository", "repositories"
        self._reporter.log(f"Found {count(len(wanted), *noun)} under {rule.source}/")
        passed_over = [name for name in names if name not in wanted]
        self._reporter.left_out(rule.source, passed_over, "not matching", *noun)
        parts = [
            Rule(
                rule.source.join(name),
                tuple(d.join(name) for d in rule.destinations),
                tags=rule.tags,
            )
            for name in sorted(wanted)
        ]
        for part in parts:
            if part.source.is_legal and all(target.is_legal for target in part.destinations):
                self._expect(part.source, part.destinations)
        return parts

    async def _in_repository(
        self, rule: Rule, missing: set[str] | None = None
    ) -> list[SelectedImage]:
        resolver = self._resolver(rule.source, rule.destinations)
        tags = await choose_tags(resolver.source, rule, self._reporter, missing)
        found: dict[str, Descriptor] = {}
        if rule.tags.newest and len(tags) > rule.tags.newest:
            found = await self._newest(resolver, tags, rule.tags.newest)
            self._reporter.left_out(rule.source, [t for t in tags if t not in found], "older")
            tags = list(found)
        for location in rule.destinations:
            self._stores.repository(location).store.expect_requests(max(0, len(tags) - 1))
            for tag in tags:
                self._prefetcher.start(Reference(location, tag))
        await resolver.wait_for_targets()
        results = await map_bounded(
            tags, lambda t: resolver.resolve(t, found.get(t)), self._tags_at_once
        )
        return self._selected_images(rule, dict(zip(tags, results, strict=True)))

    async def _newest(
        self, resolver: Resolver, tags: list[str], limit: int
    ) -> dict[str, Descriptor]:
        # If an earlier run cached this repository's build times, HEAD requests are enough.
        seen = f"dated {resolver.source.location}"
        to_read = not self._cache.get(seen)

        async def head(tag: str) -> Descriptor:
            try:
                return await (resolver.get if to_read else resolver.head)(tag)
            except ToolError as error:
                raise unreadable(resolver.source, tag, error) from None

        found = dict(zip(tags, await map_bounded(tags, head, self._tags_at_once), strict=True))
        digests = {tag: entry.digest for tag, entry in found.items()}
        winners = await newest_tags(resolver.source, digests, limit, self._cache)
        self._cache.set(seen, "yes")
        return {tag: found[tag] for tag in sorted(winners)}

    def _selected_images(
        self, rule: Rule, results: dict[str, ResolvedSource]
    ) -> list[SelectedImage]:
        foreign = [tag for tag, result in results.items() if not (result.root or result.error)]
        self._reporter.left_out(rule.source, foreign, self._not_for_platforms, warn=True)
        return [
            SelectedImage(
                ImageSpec(Reference(rule.source, tag), Reference(to, tag)),
                result,
            )
            for tag, result in results.items()
            if result.root or result.error
            for to in rule.destinations
        ]

    def _expect(self, source: Location, destinations: Iterable[Location]) -> None:
        """Declares the coming requests, so that tokens and connections can be prepared."""
        self._repositories += 1
        for repository in map(self._stores.repository, (*destinations, source)):
            repository.expect_reads()
            repository.store.expect_requests(REQUESTS_PER_IMAGE)

    def _resolver(self, source: Location, destinations: Iterable[Location]) -> Resolver:
        targets = [self._stores.repository(location) for location in destinations]
        return Resolver(self._stores.repository(source), targets, self._job, self._prefetcher)

    @property
    def _tags_at_once(self) -> int:
        return TAGS_AT_ONCE // max(4, min(self._repositories, REPOSITORIES_AT_ONCE))

    @property
    def _not_for_platforms(self) -> str:
        return f"not built for {' or '.join(map(str, self._job.platforms))}"
