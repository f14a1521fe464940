"""The pages of syncs and previews."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Case, Count, F, Q, QuerySet, Sum, When
from django.http import HttpRequest
from django.template.loader import render_to_string

from portal.jobs.models import Batch, Status, TaskRun
from portal.jobs.pages import RunPage
from syncs.models import PreviewImage, SyncRun
from syncs.models.images import IN_PLACE, Cause, Outcome
from syncs.models.request import Relation, SyncRequest
from syncs.rules.access import Access
from syncs.rules.approvers import decidable_by, pending, why_not_decide, why_not_skip
from syncs.runs.chains import promotion_chain
from syncs.runs.follow_ups import unconfirmed
from tool.protocol.events import UNREADABLE

ROWS_A_PAGE = 100
LEFT_OUT_SHOWN = 200
ORDER = ["failed", "unsettled", "pending", "skipped", "changed", "new", "copied"]


class RequestPage(RunPage):
    """A team's members may do with a run what their grants would have let them start."""

    def may_start(self, user: User) -> bool:
        if not (self.run.pk and user.has_perm("syncs.start_sync")):  # a blank run stands for a kind
            return False
        access = Access.of_user(user)
        return access.is_site_wide or access.allows(SyncRequest.of(self.run))

    def may_view(self, user: User) -> bool:
        return super().may_view(user) or self.may_start(user)

    def may_cancel(self, user: User) -> bool:
        return super().may_cancel(user) or self.may_start(user)


class SyncPage(RequestPage):
    label = "Sync"
    permission = "syncs.view_syncrun"
    template = "syncs/run_results.html"
    buttons = "syncs/run_buttons.html"
    unit = "images"

    def context(self, request: HttpRequest) -> dict[str, Any]:
        sync, asked = SyncRun.objects.get(pk=self.run.pk), SyncRequest.of(self.run)
        context = {"sync": sync, "asked": asked, **_listing(self.run, sync.results(), request)}
        context["chain"] = promotion_chain(sync)
        if sync.attempts and (approvals := list(sync.approvals.all())):
            context["approvals"] = approvals
        if sync.is_finished:
            context |= _next_steps(sync, asked)
            context["may_start"] = self.may_start(cast(User, request.user))
        return context

    def prompt(self, request: HttpRequest) -> str:
        if not self.run.is_held:
            return ""
        user, asked = cast(User, request.user), SyncRequest.of(self.run)
        context = {
            **_listing(self.run, PreviewImage.objects.filter(run=self.run), request),
            "run": self.run,
            "asked": asked,
            "counts": PreviewImage.objects.filter(run=self.run).counts(),
            "pending": pending().filter(run=self.run.pk).prefetch_related("region__approvers"),
            "mine": decidable_by(user).filter(run=self.run.pk),
            "why_not": why_not_decide(user, self.run),
            "may_skip": not why_not_skip(user, asked),
        }
        return render_to_string("approvals/prompt.html", context, request)


class PreviewPage(RequestPage):
    label = "Preview"
    permission = "syncs.view_registry"
    template = "syncs/preview_results.html"
    results_first = True
    buttons = "syncs/preview_buttons.html"
    batch_buttons = "syncs/previews_buttons.html"
    unit = "images"

    def batch_context(self, batch: Batch) -> dict[str, Any]:
        confirmed = SyncRun.objects.filter(follows__batch=batch).defer("request").last()
        return {"unconfirmed": len(unconfirmed(batch)), "confirmed": confirmed}

    def context(self, request: HttpRequest) -> dict[str, Any]:
        images = PreviewImage.objects.filter(run=self.run)
        return {
            **_listing(self.run, images, request),
            "asked": SyncRequest.of(self.run),
            "counts": images.counts(),
            "to_send": images.aggregate(total=Sum("bytes_sent", default=0))["total"],
            "to_confirm": PreviewImage.objects.to_confirm(self.run).count(),
            "confirmed": self.run.followers.first(),
            "may_start": self.may_start(cast(User, request.user)),
        }


def _listing(run: TaskRun, rows: QuerySet[Any], request: HttpRequest) -> dict[str, Any]:
    """A page of its images, failures first, and what it left out."""
    rank = Case(*(When(outcome=name, then=n) for n, name in enumerate(ORDER)), default=len(ORDER))
    pages = Paginator(rows.order_by(rank, "destination"), ROWS_A_PAGE)
    left_out = list(run.left_out.order_by("-pinned", "pk")[: LEFT_OUT_SHOWN + 1])
    return {
        "images": pages.get_page(request.GET.get("page")),
        "left_out": left_out[:LEFT_OUT_SHOWN],
        "more_left_out": len(left_out) > LEFT_OUT_SHOWN,
    }


def _next_steps(sync: SyncRun, asked: SyncRequest) -> dict[str, Any]:
    """What became of a finished sync, and which of its buttons can help."""
    unplaced = ~Q(outcome__in=IN_PLACE)
    known = ~Q(previous_digest__in=["", UNREADABLE])
    replaced = Q(outcome=Outcome.COPIED) & known & ~Q(previous_digest=F("digest"))
    counts = sync.images.aggregate(
        replaced=Count("pk", filter=replaced),
        retriable=Count("pk", filter=unplaced & (Q(cause=None) | Q(cause=Cause.TRANSIENT))),
        **{cause: Count("pk", filter=unplaced & Q(cause=cause)) for cause in Cause.values},
    )
    later = SyncRun.objects.filter(Q(follows=sync.pk) | Q(undoes=sync.pk)).defer("request")
    followers = list(later.order_by("pk")[:LEFT_OUT_SHOWN])
    undos = [each for each in followers if each.undoes_id == sync.pk]
    return {
        "counts": counts,
        "followers": followers,
        "retry": next((each for each in followers if each.relation == Relation.RETRY), None),
        "undone": any(each.status not in (Status.FAILED, Status.CANCELLED) for each in undos),
        "plan_changed": sync.status != Status.SUCCEEDED and _plan_changed(sync, asked),
    }


def _plan_changed(sync: SyncRun, asked: SyncRequest) -> bool:
    if not sync.plan or asked.pushed:
        return False
    now = sync.plan.request()
    what = ("selection", "options", "timeout", "in_order")
    return now.route_keys != asked.route_keys or any(
        getattr(now, k) != getattr(asked, k) for k in what
    )
