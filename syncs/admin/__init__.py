from syncs.admin import history, plans, registries
from syncs.notices import admin as notices

__all__ = ["history", "notices", "plans", "registries"]
