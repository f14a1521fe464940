from django.core.exceptions import ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from ninja import Body, Field, Router, Schema, Status
from ninja.errors import HttpError

from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.drift.resolving import MAX_TAGS, Seen, accept, restore
from syncs.drift.verifications import verify_region
from syncs.history.schemas import RunDetail
from syncs.models import Region

router = Router(tags=["Inventory"])


class VerifyIn(Schema, extra="forbid"):
    deep: bool = Field(default=False, description="Also check that every blob is there.")


class TagSeen(Schema, extra="forbid"):
    id: int = Field(ge=1, lt=2**63)
    found_digest: str = Field(
        description="As `GET tags` gave it. A tag that has changed is refused."
    )


class RestoreIn(Schema, extra="forbid"):
    tags: list[TagSeen] = Field(min_length=1, max_length=MAX_TAGS)

    def seen(self) -> Seen:
        return {tag.id: tag.found_digest for tag in self.tags}


class AcceptIn(RestoreIn):
    reason: str = Field(max_length=500)


@router.post("regions/{name}/verify", response={202: RunDetail}, summary="Verify a region")
def verify(
    request: UserRequest,
    name: str,
    body: Body[VerifyIn] = VerifyIn(),  # noqa: B008
) -> Status[TaskRun]:
    caller = api_starter(request.user)
    try:
        region = Region.named(name)
    except ValidationError as error:
        raise HttpError(404, error.messages[0]) from None
    return Status(202, verify_region(region, caller, deep=body.deep))


@router.post("tags/restore", response={202: RunDetail}, summary="Restore recorded digests")
def restore_tags(request: UserRequest, body: RestoreIn) -> Status[TaskRun]:
    return Status(202, restore(body.seen(), api_starter(request.user)))


@router.post("tags/accept", response={204: None}, summary="Accept what is there")
def accept_tags(request: UserRequest, body: AcceptIn) -> Status[None]:
    caller = api_starter(request.user)
    ProhibitNullCharactersValidator()(body.reason)
    accept(body.seen(), body.reason, caller)
    return Status(204, None)
