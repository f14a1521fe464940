from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from portal.jobs.redirects import submit_and_redirect
from portal.ui.pages import UserRequest
from syncs.drift.resolving import accept, restore
from syncs.drift.verifications import verify_region
from syncs.inventory.filters import TagFilter
from syncs.models import Region, Tag
from syncs.models.inventory import DRIFT
from syncs.rules.access import Access

SHOWN = 200


class ResolveForm(forms.Form):
    reason = forms.CharField(
        label="Reason, to accept",
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "Such as the registry's own clean-up"}),
    )

    def seen(self) -> dict[int, str]:
        """Each ticked tag's id, with the digest that the page showed for it."""
        pairs = (text.partition(" ") for text in self.data.getlist("seen"))  # type: ignore[attr-defined]
        return {int(id): digest for id, _, digest in pairs if id.isdecimal() and len(id) < 18}


@requires("syncs.start_sync")
def resolve_drift(request: UserRequest) -> HttpResponse:
    """Lists the drifted tags that the query string's filter finds, to be restored or accepted."""
    form = ResolveForm(request.POST or None)

    def page() -> HttpResponse:
        wanted = TagFilter(request.GET)
        tags = wanted.rows().filter(state__in=DRIFT) if wanted.is_valid() else Tag.objects.none()
        found = tags.select_related("registry__region").order_by("path").iterator()
        shown = list(islice(filter(Access.of_user(request.user).may_change, found), SHOWN + 1))
        context: dict[str, Any] = {"title": "Resolve drift", "form": form, "filter": wanted}
        context |= {"tags": shown[:SHOWN], "more": len(shown) > SHOWN}
        context["ticked"] = form.seen() if form.is_bound else {tag.pk for tag in shown}
        return render(request, "inventory/resolve.html", context)

    if not form.is_valid():
        return page()
    if "accept" not in request.POST:
        return submit_and_redirect(request, lambda caller: [restore(form.seen(), caller)], page)
    try:
        accept(form.seen(), form.cleaned_data["reason"], Caller(request.user, Trigger.ADMIN))
    except ValidationError as error:
        form.add_error(None, error)
        return page()
    messages.success(request, f"Tags accepted as they are: {len(form.seen())}.")
    return redirect(request.get_full_path())


@requires("syncs.start_sync")
@require_POST
def verify(request: UserRequest, region_id: int) -> HttpResponse:
    region, deep = get_object_or_404(Region, pk=region_id), "deep" in request.POST
    return submit_and_redirect(
        request, lambda caller: [verify_region(region, caller, deep=deep)], lambda: redirect("home")
    )
