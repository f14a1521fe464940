from typing import Any

from django.http import HttpResponse

from portal.accounts.roles import requires
from portal.jobs.lanes import lane_states
from portal.ui.pages import UserRequest, render_live
from syncs.dashboard import charts, overview
from syncs.dashboard.regions import region_states
from syncs.rules.members import plans_for
from tool.units import format_size


@requires("syncs.view_syncrun")
def home(request: UserRequest) -> HttpResponse:
    runs, more = overview.unfinished()
    context: dict[str, Any] = {
        "title": "Overview",
        "steps": overview.first_steps(),
        "runs": runs,
        "more": more,
        "awaiting": overview.awaiting_approval(request.user),
        "failures": overview.open_failures(request.GET.get("page")),
        "regions": [each for each in region_states() if each.is_written],
        "lanes": lane_states(),
        "plans": plans_for(request.user, "view").exclude(next_due=None).order_by("next_due")[:5],
        "charts": _charts(overview.recent_days()),
    }
    return render_live(request, "syncs/home.html", "syncs/overview.html", context)


def _charts(days: list[overview.Day]) -> list[charts.Chart]:
    runs = [(day.date, day.succeeded, day.failed) for day in days]
    traffic = [(day.date, day.sent, day.saved) for day in days]
    return [
        charts.stacked("Runs a day", ("succeeded", "failed"), runs, "{:,.0f}".format),
        charts.stacked("Bytes a day", ("sent", "saved"), traffic, format_size),
    ]
