from django.core.exceptions import ValidationError
from ninja import Field, Router, Status

from portal.jobs.models import TaskRun
from portal.ui.pages import UserRequest
from syncs.callers import api_starter
from syncs.history.schemas import RunDetail
from syncs.lists.forms import ListForm, PromotionForm
from syncs.models import SyncPlan, SyncRun
from syncs.models.request import SyncRequest
from syncs.releases.forms import ReleaseForm
from syncs.runs.forms import SyncForm
from syncs.runs.schemas import Keyed, Previewable, Rename
from syncs.runs.submit import submit
from syncs.validation import at_field, clean_reason

router = Router(tags=["Runs"])


class SyncIn(Keyed):
    """Give a release (`source_product`), `images`, `from_run` or `plan`."""

    source_region: str | None = None
    source_product: str | None = None
    source_version: str | None = Field(None, description="Optional with `tags`.")
    tags: list[str] | None = Field(None, min_length=1, description="In place of the newest.")
    images: list[str | Rename] | None = Field(
        None, description="Each repository:tag, repository:tag@digest, or a rename."
    )
    from_run: int | None = Field(
        None, ge=1, lt=2**63, description="Send on the digests that it put in `source_region`."
    )
    plan: str | None = Field(None, description="A plan's name.")
    dst_region: str | list[str] | None = Field(None, description="One region, or several.")
    dst_product: str | None = Field(None, description="By default the source's.")
    dst_version: str | None = Field(None, description="By default the source's.")
    dst_path: str | None = Field(None, description="Where `images` or `from_run`'s go.")
    in_order: bool = Field(
        False, description="The other regions get nothing unless the first gets everything."
    )
    timeout: int | None = Field(None, description="Seconds; by default one hour.")

    def request(self) -> SyncRequest:
        if self.plan is not None:
            self._allow_only("a plan", "plan")
            with at_field("plan"):
                request = SyncPlan.named(self.plan).request()
            return request.changed(taskid=self.key(), reason=clean_reason(self.reason))
        form = self._form()
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        return form.request.changed(taskid=self.key())

    def _form(self) -> SyncForm:
        regions = [self.dst_region] if isinstance(self.dst_region, str) else self.dst_region or []
        data = self.model_dump() | {"dst_region": regions}
        data["first_region"] = regions[0] if self.in_order and regions else ""
        if self.from_run:
            self._allow_only("a promotion", "from_run", "in_order", *PromotionForm.base_fields)
            if not (run := SyncRun.objects.filter(pk=self.from_run).first()):
                raise ValidationError({"from_run": f"Run {self.from_run} is not a sync."})
            return PromotionForm(data, run=run)
        if self.images is not None:
            self._allow_only("a list of images", "in_order", *ListForm.base_fields)
            return ListForm(data | {"images": "\n".join(map(str, self.images))})
        self._allow_only("a release", "in_order", *ReleaseForm.base_fields)
        return ReleaseForm(data | {"tags": ",".join(["", *self.tags]) if self.tags else ""})

    def _allow_only(self, what: str, *names: str) -> None:
        for name in self.model_dump(
            exclude_defaults=True, exclude={*names, *Keyed.model_fields, "dry_run"}
        ):
            raise ValidationError({name: f"This does not go with {what}."})


class OneSyncIn(SyncIn, Previewable):
    pass


@router.post("syncs", response={202: RunDetail}, summary="Start a sync")
def start_sync(request: UserRequest, body: OneSyncIn) -> Status[TaskRun]:
    """Replies 429 when the queue is full, and 409 when `taskid` belongs to another sync."""
    caller = api_starter(request.user)
    return Status(202, submit([body.request().changed(mode=body.mode())], caller)[0])
