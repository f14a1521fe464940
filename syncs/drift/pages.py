from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest

from portal.jobs.pages import RunPage
from syncs.drift.job import FINDINGS_KEPT
from syncs.models import PreviewImage, Verification

ROWS_A_PAGE = 100


class VerifyPage(RunPage):
    label = "Verification"
    permission = "syncs.view_tag"
    template = "inventory/findings.html"
    buttons = "inventory/verify_buttons.html"
    results_first = True
    unit = "tags"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        findings = PreviewImage.objects.filter(run=self.run).order_by("outcome", "destination")
        return {
            "region": Verification.objects.get(pk=self.run.pk).region,
            "findings": Paginator(findings, ROWS_A_PAGE).get_page(request.GET.get("page")),
            "findings_kept": FINDINGS_KEPT,
            "left_out": self.run.left_out.order_by("pk")[:ROWS_A_PAGE],
        }


class SettlePage(RunPage):
    label = "Settlement"
    permission = "syncs.view_tag"
    unit = "tags"
