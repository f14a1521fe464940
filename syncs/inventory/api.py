from datetime import datetime

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.pagination import CursorPagination, paginate

from portal.history.api_paging import FilterPages
from portal.jobs.callers import require
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.inventory.blocks import lift
from syncs.inventory.filters import TagFilter
from syncs.models import Block, Tag, TagChange
from syncs.models.inventory import State

router = Router(tags=["Inventory"])


class TagQuery(Schema):
    region: str = ""
    state: str = Field("", description=f"One of {', '.join(State.values)}.")
    q: str = Field("", description="The beginning of a path, a name or a digest.")
    start: str = Field("", description="Set on this day or later, in the site's time zone.")
    end: str = Field("", description="Set on this day or earlier.")


class TagOut(Schema):
    id: int
    region: str = Field(alias="registry.region.name")
    reference: str
    state: State
    digest: str = Field(description="What it should have. Empty for an unknown tag.")
    since: datetime = Field(alias="at")
    run_id: int | None = Field(description="The run that set it. Null if somebody accepted it.")
    set_by: str = Field(alias="actor")
    found_digest: str = Field(description="What it had when it was last read.")
    checked_at: datetime | None
    error: str = Field(description="Why it could not be read, or what its image lacks.")

    @staticmethod
    def resolve_error(tag: Tag) -> str:
        return tag.error or tag.damage


class ChangeOut(Schema):
    at: datetime
    how: TagChange.How
    digest: str = Field(description="Empty if the tag was absent.")
    run_id: int | None
    actor: str
    reason: str


class BlockOut(Schema):
    id: int
    tag_id: int
    reference: str = Field(alias="tag.reference")
    digest: str
    run_id: int = Field(description="The undo.")


@router.get("tags", response=list[TagOut])
@paginate(FilterPages)
def list_tags(request: UserRequest, query: Query[TagQuery]) -> TagFilter:
    """The inventory, the tags that were set last first."""
    require(request.user, "syncs.view_tag", "see the inventory")
    wanted = TagFilter(query.model_dump())
    if not wanted.is_valid():
        raise ValidationError(wanted.errors.as_data())
    return wanted


@router.get("tags/{id:tag_id}/timeline", response=list[ChangeOut])
@paginate(CursorPagination, ordering=("-pk",))
def get_timeline(request: UserRequest, tag_id: int) -> QuerySet[TagChange]:
    require(request.user, "syncs.view_tag", "see the inventory")
    return get_object_or_404(Tag, pk=tag_id).changes.all()


@router.get("blocks", response=list[BlockOut])
@paginate(CursorPagination, ordering=("-pk",))
def list_blocks(request: UserRequest) -> QuerySet[Block]:
    """Digests that were undone, and that no sync may put back."""
    require(request.user, "syncs.view_tag", "see the inventory")
    return Block.objects.select_related("tag__registry")


@router.delete("blocks/{id:block_id}", response={204: None})
def lift_block(request: UserRequest, block_id: int) -> Status[None]:
    caller = api_starter(request.user)
    lift(get_object_or_404(Block, pk=block_id), caller)
    return Status(204, None)
