"""Keeps plans that mirror each other from sending an image back to where it came from.

A registry reports Transship's own writes as pushes too. By the time that such a push is acted on,
the tag that it was copied from may have a newer image, which the echo must not replace.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from syncs.inventory.update import CHUNK, tags_at
from syncs.models import ImageResult, Registry, Tag, TagChange
from syncs.models.request import SyncRequest


class Write(NamedTuple):
    at: datetime
    digest: str
    source: str


def echoes(request: SyncRequest) -> list[tuple[str, str]]:
    """Each tag that an image now at the source came from, directly or not, with its digest.

    A tag that Transship has written since is not among them: its image is the newer one.
    """
    tags = Tag.objects.filter(registry=request.source.registry_id or 0)
    references = [
        f"{request.source.host}/{path}"
        for name in request.pushed
        for path in tags.filter(path_key__prefix=f"{name}:").values_list("path", flat=True)
    ]
    found = []
    steps = [(write.digest, write) for write in _last_writes(references).values()]
    while steps:
        earlier = _last_writes({write.source for _, write in steps})
        further = []
        for digest, write in steps:
            before = earlier.get(write.source)
            if not before or before.at < write.at:
                found.append((write.source, digest))
            if before and before.at < write.at and before.digest == write.digest:
                further.append((digest, before))
        steps = further
    return found


def _last_writes(references: Collection[str]) -> dict[str, Write]:
    """When Transship last wrote each of these tags, with what, and from where."""
    ids = dict(Registry.objects.values_list("host", "pk"))
    places = (each.partition("/") for each in references)
    keys = {(ids[host], path): f"{host}/{path}" for host, _, path in places if host in ids}
    names = {tag.pk: keys[key] for key, tag in tags_at(keys).items()}
    writes, tag_ids = {}, list(names)
    for start in range(0, len(tag_ids), CHUNK):
        some = tag_ids[start : start + CHUNK]
        written = TagChange.objects.filter(tag__in=some, how=TagChange.How.WRITTEN)
        latest = written.values("tag").annotate(last=Max("pk")).values("last")
        changes = {(c.run_id, names[c.tag_id]): c for c in TagChange.objects.filter(pk__in=latest)}
        rows = ImageResult.objects.filter(
            run__in={run for run, _ in changes}, destination__in=[name for _, name in changes]
        )
        for run, name, source in rows.values_list("run", "destination", "source"):
            if change := changes.get((run, name)):
                writes[name] = Write(change.at, change.digest, source)
    return writes
