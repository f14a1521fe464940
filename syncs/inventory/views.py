from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.accounts.roles import requires
from portal.history.lists import render_list
from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from portal.ui.pages import UserRequest
from syncs.inventory.blocks import lift
from syncs.inventory.failures import dismiss
from syncs.inventory.filters import TagFilter
from syncs.models import Block, SyncRun, Tag
from syncs.rules.access import Access

ROWS_A_PAGE = 100


@requires("syncs.view_tag")
def inventory(request: UserRequest) -> HttpResponse:
    return render_list(request, "inventory/tags.html", TagFilter, "Inventory")


@requires("syncs.view_tag")
def tag_page(request: UserRequest, tag_id: int) -> HttpResponse:
    tag = get_object_or_404(Tag.objects.select_related("registry__region"), pk=tag_id)
    changes = Paginator(tag.changes.order_by("-pk"), ROWS_A_PAGE).get_page(request.GET.get("page"))
    context = {"title": tag.path, "tag": tag, "changes": changes, "blocks": tag.blocks.all()}
    context["may_change"] = Access.of_user(request.user).may_change(tag)
    return render(request, "inventory/tag.html", context)


@requires("syncs.view_tag")
def blocks_page(request: UserRequest) -> HttpResponse:
    blocks = Block.objects.select_related("tag__registry__region").order_by("-pk")
    page = Paginator(blocks, ROWS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "inventory/blocks.html", {"title": "Blocked digests", "blocks": page})


@requires("syncs.start_sync")
@require_POST
def lift_blocks(request: UserRequest) -> HttpResponse:
    ids = [text for text in request.POST.getlist("ids") if text.isdecimal() and len(text) < 18]
    blocks = Block.objects.filter(pk__in=ids).select_related("tag__registry")
    with transaction.atomic():
        for block in blocks:
            lift(block, Caller(request.user, Trigger.ADMIN))
    if blocks:
        messages.success(request, f"Blocks lifted: {len(blocks)}.")
    else:
        messages.warning(request, "No block was ticked, or it has been lifted already.")
    return redirect("blocks")


@requires("syncs.start_sync")
@require_POST
def dismiss_failure(request: UserRequest, run_id: int) -> HttpResponse:
    dismiss(get_object_or_404(SyncRun, pk=run_id), Caller(request.user, Trigger.ADMIN))
    return redirect("home")
