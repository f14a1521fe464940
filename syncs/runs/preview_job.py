"""Dry runs: a preview of a sync, and a check of a release across the regions."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import CharField, Count, Exists, OuterRef, QuerySet, Sum, Value
from django.db.models.functions import Cast, Concat
from django.http import HttpRequest

from portal.jobs.kinds import Event, Verdict
from portal.jobs.models import Status, TaskRun
from syncs.models import LeftOut, PreviewImage, ReleaseCheck
from syncs.runs.pages import image_table
from syncs.runs.results import first_failure, record_results
from syncs.tool_job import OrderJob

CONFIRMED = "confirm:"  # and the dry run's id, as the key of the sync that confirms it
LEFT_OUT_SHOWN = 200


class PreviewJob(OrderJob):
    label = "Preview"
    lane = "short"
    audited_as = "preview"
    template = "syncs/preview_results.html"
    results_first = True
    buttons = "syncs/preview_buttons.html"
    only_behind = False  # whether confirming leaves out what was already in place
    _is_whole = False

    @property
    def images(self) -> QuerySet[PreviewImage]:
        return PreviewImage.objects.filter(run=self.run.pk)

    def prepare(self) -> dict[str, Any]:
        _forget([self.run.pk])
        return super().prepare() | {"dry_run": True}

    def record(self, events: list[Event]) -> None:
        record_results(self.run, events, PreviewImage)
        LeftOut.objects.bulk_create(
            LeftOut(run=self.run, source=event["source"], reason=event["reason"])
            for event in events
            if event["event"] == "left_out"
        )

    def conclude(self, closing: Event, exit_status: int) -> Verdict:
        if closing.get("error"):
            return Verdict(Status.FAILED, closing["error"])
        self._is_whole = True
        counts = self._counts()
        summary = "{new} new, {changed} to overwrite, {unchanged} unchanged".format_map(counts)
        if failure := first_failure(self.images):
            return Verdict(Status.FAILED, f"{summary}, {counts['failed']} failed. {failure}")
        return Verdict(Status.SUCCEEDED, f"{summary}. Nothing was written.")

    def on_finished(self) -> None:
        if not self._is_whole:  # so that half a choice is never confirmed
            _forget([self.run.pk])

    def may_view(self, user: User) -> bool:
        return user.has_perm("syncs.view_registry")

    def context(self, request: HttpRequest) -> dict[str, Any]:
        return {
            **image_table(self.images, request),
            "counts": self._counts(),
            "to_send": self.images.aggregate(total=Sum("bytes_sent", default=0))["total"],
            "left_out": self.run.left_out.order_by("pk")[:LEFT_OUT_SHOWN],
            "left_out_shown": LEFT_OUT_SHOWN,
            "to_confirm": PreviewImage.objects.to_confirm(self.run.pk, self.only_behind).count(),
        }

    def _counts(self) -> dict[str, int]:
        found = dict(self.images.values_list("outcome").annotate(Count("pk")))
        return dict.fromkeys(("new", "changed", "unchanged", "failed"), 0) | found


class CheckJob(PreviewJob):
    label = "Release check"
    audited_as = "check"
    only_behind = True

    def on_finished(self) -> None:
        """Checks are many: each keeps its findings until the next, unless a sync uses them."""
        super().on_finished()
        this = ReleaseCheck.objects.get(pk=self.run.pk)
        earlier = ReleaseCheck.objects.filter(
            release=this.release, region=this.region, pk__lt=this.pk
        )
        key = Concat(Value(CONFIRMED), Cast(OuterRef("pk"), CharField()))
        unused = earlier.exclude(Exists(TaskRun.objects.filter(key=key)))
        _forget(list(unused.order_by("-pk").values_list("pk", flat=True)[:1]))


def _forget(run_ids: list[int]) -> None:
    PreviewImage.objects.filter(run__in=run_ids).delete()
    LeftOut.objects.filter(run__in=run_ids).delete()
