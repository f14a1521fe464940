"""What a run put in a region, as a list to send on from there."""

from posixpath import commonpath

from django.core.exceptions import ValidationError

from syncs.models import Block, Registry, SyncRun
from syncs.models.image_list import Entry
from syncs.models.images import IN_PLACE
from syncs.models.request import Endpoint, Purpose, SyncRequest
from syncs.runs.chains import with_retries
from tool.oci.reference import split_reference
from tool.units import count


def placed_by(run: SyncRun, region: str) -> tuple[Endpoint, tuple[Entry, ...]]:
    """Refuses unless the run and its retries put all of their images there."""
    asked = SyncRequest.of(run)
    if asked.purpose != Purpose.COPY:
        raise ValidationError(f"{run} put digests back, so it has nothing to promote.")
    source = _destination_in(run, asked, region)
    digests = _digests(with_retries(run), source)
    blocks = Block.objects.filter(tag__registry=source.registry_id or 0).select_related("tag")
    if undone := next((each for each in blocks if digests.get(each.tag.path) == each.digest), None):
        raise ValidationError(
            f"Run {undone.run_id} undid {undone.tag.path} in {source.region}. "
            "To promote it all the same, lift its block first."
        )
    entries = []
    for path, digest in sorted(digests.items()):
        repository, tag, _ = split_reference(f"/{path}")
        name = repository.removeprefix(f"/{source.path}").lstrip("/")
        entries.append(Entry(name, tag, digest, name, tag or digest))
    return source, tuple(entries)


def _destination_in(run: SyncRun, asked: SyncRequest, region: str) -> Endpoint:
    """A region that has been renamed since goes by either name."""
    registries = Registry.objects.select_related("region").in_bulk()
    found = [
        Endpoint.at(registry, each.path)
        for each in asked.destinations
        if (registry := registries.get(each.registry_id))
        and region.lower() in ("", each.region.lower(), registry.region.name.lower())
    ]
    if len({each.registry_id for each in found}) != 1:
        written = ", ".join(asked.destination_regions)
        message = f"Name a region in which run {run.pk} wrote one registry. It wrote to {written}."
        raise ValidationError({"source_region": message})
    return found[0].changed(path=commonpath([each.path for each in found]))


def _digests(runs: list[SyncRun], source: Endpoint) -> dict[str, str]:
    """By path and tag. Each retry took over all that the run before it had not put in place."""
    first, last = runs[0], runs[-1]
    if not last.is_finished:
        raise ValidationError(f"{last} is still {last.status}. Let it finish first.")
    digests, lacking = {}, 0
    for run in runs:
        asked = SyncRequest.of(run)
        rows = run.results().values_list("destination", "digest", "outcome")
        for destination, digest, outcome in rows:
            registry_id, path = asked.key_of(destination)
            if registry_id != source.registry_id:
                continue
            if outcome in IN_PLACE:
                digests[path] = digest
            elif run == last:
                lacking += 1
    if lacking:
        raise ValidationError(
            f"{last} did not put {count(lacking, 'image')} in {source.region}, "
            "and a promotion sends all or none. Retry it or run it again first."
        )
    if not digests:
        raise ValidationError(f"{first} put no image in {source.region}.")
    return digests
