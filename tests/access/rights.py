"""Who may use each URL. A new URL needs a line here, or test_every_url.py fails."""

from tests.site.setup import RELEASE

ADMINISTRATORS = {"Administrator"}
OPERATORS = ADMINISTRATORS | {"Operator"}
AUDITORS = ADMINISTRATORS | {"Auditor"}
STAFF = OPERATORS | AUDITORS
MEMBER = {"Member"}  # has no role, and a team whose grant covers none of the things in braces
STARTERS = OPERATORS | MEMBER
IN_ADMIN = STAFF | MEMBER
USERS = IN_ADMIN | {"Viewer"}
ANYONE = USERS | {"stranger"}
NOBODY = set()

# "METHOD path": who. The export and the token in braces belong to none of those who ask.
PAGES = {
    "GET /": USERS,
    "GET /login/": ANYONE,
    "GET /login/oidc/": NOBODY,  # unless single sign-on is set up
    "GET /login/oidc/callback/": NOBODY,
    "POST /logout/": ANYONE,
    "GET /password/": USERS,
    "GET /tokens/": USERS,
    "POST /tokens/": USERS,
    "POST /tokens/{token}/revoke/": ADMINISTRATORS,
    "GET /healthz": ANYONE,
    "GET /metrics": NOBODY,  # it has a token of its own
    # Syncing
    "GET /sync/": STARTERS,
    "POST /sync/": STARTERS,
    "GET /sync-images/": STARTERS,
    "POST /sync-images/": STARTERS,
    "GET /runs/{failure}/promote/": STARTERS,
    "POST /runs/{failure}/promote/": STARTERS,
    "GET /releases/": IN_ADMIN,
    "POST /releases/?source_region=east&source_product=shop&source_version=1.4": OPERATORS,
    "POST /releases/suggestions/": STARTERS,
    "GET /runs/{preview}/": STAFF,
    "POST /runs/{preview}/confirm/": OPERATORS,
    "GET /runs/{run}/notices/": USERS,
    "GET /workers/": STAFF,
    "POST /workers/sync/": OPERATORS,
    "GET /batches/{batch}/": USERS,
    "POST /batches/{batch}/cancel/": STARTERS,
    "POST /batches/{batch}/confirm/": STARTERS,
    "GET /runs/{run}/": USERS,
    "POST /runs/{run}/cancel/": OPERATORS,
    "POST /runs/{failure}/repeat/": OPERATORS,
    "GET /runs/{inspection}/": STAFF,
    "GET /runs/{export}/": ADMINISTRATORS,
    "POST /runs/{export}/cancel/": ADMINISTRATORS,
    "POST /runs/{failure}/undo/": OPERATORS,
    "POST /runs/{failure}/dismiss/": OPERATORS,
    "POST /runs/{held}/approve/": ADMINISTRATORS,
    "POST /runs/{held}/reject/": ADMINISTRATORS,
    "POST /runs/{held}/skip-approval/": OPERATORS,
    "POST /runs/{held}/reason/": NOBODY,  # but whoever asked
    # The inventory
    "GET /inventory/": USERS,
    "GET /inventory/{tag}/": USERS,
    "GET /inventory/blocks/": USERS,
    "POST /inventory/blocks/lift/": STARTERS,
    "GET /inventory/resolve/": STARTERS,
    "POST /inventory/resolve/": STARTERS,
    "POST /regions/{region}/verify/": OPERATORS,
    # History
    "GET /runs/": USERS,
    "GET /images/": USERS,
    "GET /trace/": USERS,
    "GET /runs/{run}/log/": USERS,
    "GET /runs/{run}/log/raw/": USERS,
    "GET /runs/{inspection}/log/": STAFF,
    "GET /runs/{export}/log/": ADMINISTRATORS,
    "GET /runs/{export}/log/raw/": ADMINISTRATORS,
    "GET /audit/": AUDITORS,
    "GET /access/": AUDITORS,
    "GET /sign-ins/": AUDITORS,
    # Exports
    "GET /exports/": USERS,
    "GET /exports/all/": ADMINISTRATORS,
    "GET /exports/{export}/": ADMINISTRATORS,
    "GET /exports/{export}/download/": ADMINISTRATORS,
    "POST /exports/{export}/cancel/": ADMINISTRATORS,
    # The API
    "GET /api/v1/": NOBODY,
    "GET /api/v1/docs": ANYONE,
    "GET /api/v1/openapi.json": ANYONE,
    "POST /api/v1/syncs": OPERATORS,
    "GET /api/v1/runs/{run}": USERS,
    "GET /api/v1/runs/{export}": NOBODY,
    "POST /api/v1/runs/{run}/cancel": OPERATORS,
    "GET /api/v1/runs": USERS,
    "GET /api/v1/runs/{run}/output": USERS,
    "GET /api/v1/runs/{export}/output": NOBODY,
    "GET /api/v1/runs/{run}/images": USERS,
    "POST /api/v1/runs/{failure}/again": OPERATORS,
    "POST /api/v1/runs/{failure}/retry": OPERATORS,
    "POST /api/v1/runs/{failure}/undo": OPERATORS,
    "GET /api/v1/runs/{preview}": STAFF,
    "POST /api/v1/runs/{preview}/confirm": OPERATORS,
    "POST /api/v1/runs/{held}/approve": ADMINISTRATORS,
    "POST /api/v1/runs/{held}/reject": ADMINISTRATORS,
    "POST /api/v1/runs/{held}/skip-approval": OPERATORS,
    "GET /api/v1/tags": USERS,
    "GET /api/v1/tags/{tag}/timeline": USERS,
    "POST /api/v1/tags/restore": OPERATORS,
    "POST /api/v1/tags/accept": OPERATORS,
    "GET /api/v1/blocks": USERS,
    "DELETE /api/v1/blocks/{block}": OPERATORS,
    "POST /api/v1/regions/west/verify": OPERATORS,
    "POST /api/v1/registries/east.test/events": NOBODY,  # it has a secret of its own
    "GET /api/v1/plans": IN_ADMIN,
    "POST /api/v1/plans": OPERATORS,
    "GET /api/v1/plans/{syncplan}": STAFF,
    "PATCH /api/v1/plans/{syncplan}": OPERATORS,
    "DELETE /api/v1/plans/{syncplan}": OPERATORS,
    "POST /api/v1/plans/{syncplan}/sync": OPERATORS,
    "POST /api/v1/batches": OPERATORS,
    "GET /api/v1/batches/{batch}": USERS,
    "GET /api/v1/exports": USERS,
    "POST /api/v1/exports": AUDITORS,  # of the audit trail: see BODIES
    "GET /api/v1/exports/{export}": ADMINISTRATORS,
    "GET /api/v1/exports/{export}/download": ADMINISTRATORS,
    "POST /api/v1/exports/{export}/cancel": ADMINISTRATORS,
    # The admin's own
    "GET /admin/": IN_ADMIN,
    "GET /admin/login/": ANYONE - {"Viewer"},
    "POST /admin/logout/": ANYONE,
    "GET /admin/password_change/": IN_ADMIN,
    "GET /admin/password_change/done/": IN_ADMIN,
    "GET /admin/jsi18n/": IN_ADMIN,
    "GET /admin/syncs/syncplan/next-times/": IN_ADMIN,
    "GET /admin/autocomplete/?app_label=syncs&model_name=registry&field_name=credential": (
        ADMINISTRATORS
    ),
    "GET /admin/r/{run_type}/{run}/": IN_ADMIN,  # only redirects, to a page that checks for itself
    "GET /admin/auth/": ADMINISTRATORS,
    "GET /admin/auth/user/{user}/password/": ADMINISTRATORS,
    "GET /admin/anything/else/": NOBODY,
}

# Each model in the admin: who reads it, and who adds, changes and deletes.
MODELS = {
    "auth.user": (ADMINISTRATORS, ADMINISTRATORS),
    "jobs.taskrun": (IN_ADMIN, NOBODY),
    "syncs.imageresult": (IN_ADMIN, NOBODY),
    "syncs.syncplan": (STAFF, OPERATORS),
    "syncs.region": (STAFF, ADMINISTRATORS),
    "syncs.registry": (STAFF, ADMINISTRATORS),
    "syncs.team": (ADMINISTRATORS, ADMINISTRATORS),
    "syncs.credential": (ADMINISTRATORS, ADMINISTRATORS),
    "syncs.noticetarget": (ADMINISTRATORS, ADMINISTRATORS),
}

# The admin's actions, but for "delete selected", which goes with the right to delete.
ACTIONS = {
    "export_csv": STAFF,
    "export_jsonl": STAFF,
    "export_xlsx": STAFF,
    "preview": OPERATORS,
    "send_test": ADMINISTRATORS,
    "sync_now": OPERATORS,
    "sync_until_failure": OPERATORS,
    "test_connection": OPERATORS,
    "verify": OPERATORS,
    "verify_blobs": OPERATORS,
}

# What the API needs to get as far as checking rights.
TAGS = {"tags": [{"id": 1_000_000, "found_digest": ""}]}
BODIES = {
    "/api/v1/tags/restore": TAGS,
    "/api/v1/tags/accept": TAGS | {"reason": "A clean-up"},
    "/api/v1/syncs": RELEASE,
    "/api/v1/plans": {"name": "new", "team": None, "source": "east/shop", "destinations": ["west"]},
    "/api/v1/batches": {"plans": ["nightly"]},
    "/api/v1/exports": {"log_type": "audit", "format": "csv"},
}


def body_for(path):
    return {"reason": "An outage"} if path.endswith("/skip-approval") else BODIES.get(path, {})


def requests():
    """Every "METHOD path", with who may make it."""
    yield from PAGES.items()
    for label, (readers, writers) in MODELS.items():
        app, model = label.split(".")
        base = f"/admin/{app}/{model}/"
        one = f"{base}{{{model}}}/"
        own_only = MEMBER if model == "syncplan" else set()
        yield f"GET {base}", readers | own_only
        yield f"GET {base}add/", writers | own_only
        yield from dict.fromkeys([f"GET {one}change/", f"GET {one}history/"], readers).items()
        yield f"GET {one}", IN_ADMIN  # only redirects
        yield from dict.fromkeys([f"POST {one}change/", f"POST {one}delete/"], writers).items()
