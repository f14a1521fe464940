"""Django looks for an app's admin here. Each feature registers its own."""

import syncs.drift.admin
import syncs.history.admin
import syncs.notices.admin
import syncs.plans.admin
import syncs.registries.admin
import syncs.teams.admin  # noqa: F401
