"""Jobs that send digests which were chosen before, whatever the source's tags say now."""

from typing import Any

from django.db.models import Q, QuerySet

from portal.jobs.models import TaskRun
from syncs.models import ImageResult, PreviewImage
from syncs.models.images import Outcome
from syncs.models.request import Mode, Relation, SyncRequest

IN_PLACE = (Outcome.COPIED, Outcome.UNCHANGED)
CHUNK = 500


def first_attempt(request: SyncRequest) -> dict[str, Any]:
    """The rules and images of a run that has selected nothing itself yet."""
    if not request.follows or request.follows.relation == Relation.AGAIN:
        return {"rules": request.rules}
    earlier = TaskRun.objects.get(pk=request.follows.run_id)
    if request.follows.relation == Relation.CONFIRM:
        return {"rules": [], "images": _images(PreviewImage.objects.to_confirm(earlier), request)}
    failed = ImageResult.objects.filter(run=earlier.pk, outcome=Outcome.FAILED)
    return {
        "rules": [_rule_for(row, request.rules[0]) for row in failed.exclude(subject="image")],
        "images": _images(failed.filter(subject="image"), request),
    }


def later_attempt(request: SyncRequest, results: QuerySet[ImageResult]) -> dict[str, Any]:
    unsent = results.filter(subject="image").exclude(outcome__in=IN_PLACE)
    return {"rules": [], "images": _images(unsent, request)}


def _chosen_by(request: SyncRequest) -> int | None:
    """The run after which no other may have set a tag that this one sends."""
    if not request.follows or request.follows.relation == Relation.AGAIN:
        return None
    earlier = TaskRun.objects.get(pk=request.follows.run_id)
    if earlier.kind == Mode.PREVIEW:
        return None
    return _chosen_by(SyncRequest.of(earlier)) or earlier.pk


def _rule_for(row: ImageResult, model: dict[str, Any]) -> dict[str, Any]:
    """Chooses again where nothing could be chosen. A run's rules differ only in their names."""
    rule = model | {"source": row.source, "destinations": [row.destination]}
    return (
        rule if row.subject == "prefix" else rule | {"prefix": False, "include": [], "exclude": []}
    )


def _images(rows: QuerySet[Any], request: SyncRequest) -> list[dict[str, Any]]:
    images = list(rows.order_by("pk").values("source", "source_digest", "destination"))
    if chosen_by := _chosen_by(request):
        for start in range(0, len(images), CHUNK):
            _yield_to_later_runs(images[start : start + CHUNK], chosen_by)
    return images


def _yield_to_later_runs(images: list[dict[str, Any]], chosen_by: int) -> None:
    """A tag that a later run has set is a conflict for a retry, which never moves it back."""
    by_destination = {image["destination"]: image for image in images}
    later = ImageResult.objects.filter(
        Q(outcome__in=IN_PLACE) | Q(writing=True, digest=""),
        destination__in=by_destination,
        run__gt=chosen_by,
    )
    for destination, digest in later.values_list("destination", "source_digest"):
        if digest and digest != by_destination[destination]["source_digest"]:
            by_destination[destination]["overwrite"] = False
