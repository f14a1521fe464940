from ninja import Router

router = Router()
for feature in (
    "starting",
    "releases",
    "pushes",
    "history",
    "runs",
    "approvals",
    "inventory",
    "drift",
    "batches",
    "plans",
):
    router.add_router("", f"syncs.{feature}.api.router")
