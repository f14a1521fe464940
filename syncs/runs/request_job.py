"""What a sync and its dry run share."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from portal.jobs.kinds import CannotStart
from portal.jobs.models import Trigger
from syncs.models import Block
from syncs.models.images import Outcome, Subject
from syncs.models.request import Purpose, SyncRequest
from syncs.rules.checks import check_again, record_refused_start, rules_for_tool
from syncs.runs.echoes import echoes
from syncs.runs.stored_images import other_holders, work_left
from syncs.tool_job import ToolJob


class SyncRequestJob(ToolJob):
    @cached_property
    def request(self) -> SyncRequest:
        return SyncRequest.of(self.run)

    @property
    def rows(self) -> QuerySet[Any]:
        raise NotImplementedError

    def spec(self, *, selected: bool) -> dict[str, Any]:
        request = self.request
        if request.storing:
            raise CannotStart("The portal was stopped while it stored the images. Start anew.")
        registries = self.registries(request.endpoints)
        check_again(self.run, request)
        if not selected:
            self.run.left_out.filter(pinned=False).delete()
        spec = {
            **request.options.stored(),
            "registries": registries,
            **rules_for_tool(request),
            **work_left(request, self.rows, selected=selected),
            "blocks": self._blocks(),
            "skip_blocked": self.run.trigger in (Trigger.SCHEDULE, Trigger.PUSH),
            "first": request.destinations[0].host if request.in_order else "",
            "echoes": echoes(request) if request.two_way else [],
            "cache": str(settings.DATA_DIR / "cache"),
        }
        if request.purpose != Purpose.COPY:
            _add_fallbacks(spec)
        return spec

    def on_finished(self, concluded: bool) -> None:
        record_refused_start(self.run)

    def drop_paths_now_selected(self) -> None:
        """A path that a retry selects from again has a row only until its images have theirs."""
        self.rows.filter(outcome=Outcome.PENDING).exclude(subject=Subject.IMAGE).delete()

    def _blocks(self) -> list[tuple[str, str, str]]:
        registries = {each.registry_id for each in self.request.destinations}
        blocks = Block.objects.filter(tag__registry__in=registries).select_related("tag__registry")
        return [(block.tag.reference, block.digest, block.reason) for block in blocks]


def _add_fallbacks(spec: dict[str, Any]) -> None:
    """A digest that is put back may have been collected from the destination's own repository."""
    holders = other_holders(list({image["source_digest"] for image in spec["images"]}))
    for image in spec["images"]:
        image["fallbacks"] = []
        for registry, repository in holders.get(image["source_digest"], []):
            with suppress(ValidationError):  # one whose credential is unusable is passed over
                if registry.host not in spec["registries"]:
                    spec["registries"][registry.host] = registry.tool_settings()
                image["fallbacks"].append(f"{registry.host}/{repository}")
