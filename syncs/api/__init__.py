from ninja import Router

from syncs.api import batches, plans, runs

router = Router()
for part in (runs, batches, plans):
    router.add_router("", part.router)
