from django.db import transaction

from portal.audit.trail import record
from portal.jobs.callers import Caller
from syncs.models import Block
from syncs.rules.access import Access


@transaction.atomic
def lift(block: Block, caller: Caller) -> None:
    """Lets syncs put an undone digest on its tag again."""
    caller.require("syncs.start_sync", "lift blocks")
    Access.of(caller).require_tags([block.tag])
    details = {"digest": block.digest, "undo": f"Run {block.run_id}"}
    if Block.objects.filter(pk=block.pk).delete()[0]:
        record("unblock", block.tag, actor=caller.user, details=details)
