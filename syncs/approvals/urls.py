from django.urls import path

from syncs.approvals import decisions
from syncs.approvals.views import decide

urlpatterns = [
    path(f"runs/<id:run_id>/{slug}/", decide, {"decision": decision}, name=name)
    for slug, decision, name in (
        ("approve", decisions.approve, "approve_run"),
        ("reject", decisions.reject, "reject_run"),
        ("skip-approval", decisions.skip, "skip_approval"),
        ("reason", decisions.give_reason, "give_reason"),
    )
]
