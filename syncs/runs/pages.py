"""The pages of syncs and previews."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Case, QuerySet, Sum, When
from django.http import HttpRequest

from portal.jobs.pages import RunPage
from syncs.models import PreviewImage, SyncRun
from syncs.models.request import SyncRequest

ROWS_A_PAGE = 100
LEFT_OUT_SHOWN = 200
ORDER = ["failed", "pending", "changed", "new", "copied"]


class SyncPage(RunPage):
    label = "Sync"
    permission = "syncs.view_syncrun"
    template = "syncs/run_results.html"
    buttons = "syncs/run_buttons.html"
    unit = "images"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        sync = SyncRun.objects.defer("request").get(pk=self.run.pk)
        images = _failures_first(sync.images.all(), request)
        return {"sync": sync, "asked": SyncRequest.of(self.run), "images": images}


class PreviewPage(RunPage):
    label = "Preview"
    permission = "syncs.view_registry"
    template = "syncs/preview_results.html"
    results_first = True
    buttons = "syncs/preview_buttons.html"
    unit = "images"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        images = PreviewImage.objects.filter(run=self.run)
        return {
            "images": _failures_first(images, request),
            "counts": images.counts(),
            "to_send": images.aggregate(total=Sum("bytes_sent", default=0))["total"],
            "left_out": self.run.left_out.order_by("pk")[:LEFT_OUT_SHOWN],
            "left_out_shown": LEFT_OUT_SHOWN,
            "to_confirm": PreviewImage.objects.to_confirm(self.run).count(),
        }


def _failures_first(rows: QuerySet[Any], request: HttpRequest) -> Page[Any]:
    rank = Case(*(When(outcome=name, then=n) for n, name in enumerate(ORDER)), default=len(ORDER))
    pages = Paginator(rows.order_by(rank, "destination"), ROWS_A_PAGE)
    return pages.get_page(request.GET.get("page"))
