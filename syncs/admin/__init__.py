from syncs.admin import history, plans, registries

__all__ = ["history", "plans", "registries"]
