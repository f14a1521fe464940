import secrets

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group, User

from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from syncs.callers import HOST_COMMAND
from syncs.config.apply import apply
from syncs.demo import history
from syncs.demo.images import layer, write_repository
from syncs.models import SyncPlan
from syncs.runs.submit import submit

USERS = {"admin": "Administrator", "operator": "Operator", "auditor": "Auditor", "viewer": "Viewer"}
TEAM_USERS = ["developer", "approver"]  # they have no role
SERVICES = ["api", "cart", "catalog", "checkout", "gateway", "payments", "search", "web"]
RELEASES = {"1.4": "2026-09", "1.5": "2026-11"}  # and the month of their builds
REGIONS = {"east": "Where releases are built", "west": "Production", "south": "Production"}
PROD = {
    "name": "prod",
    "description": "Protected: a second person approves each change",
    "registries": [{"host": "oci:prod"}],
    "approval": True,
    "immutable_tags": True,
}
TEAMS = [
    {
        "name": "shop",
        "members": ["developer", "ci-shop"],
        "grants": [{"from": "east/shop", "to": ["west/shop", "south/shop", "prod/shop"]}],
    },
    {"name": "release managers", "members": ["approver"], "approves": ["prod"]},
]
TO_PROD = "shop 1.4 to prod"
PLANS = [
    {"name": TO_PROD, "team": "shop", "source": "east/shop/1.4", "destinations": ["prod"]},
    {"name": history.PLAN, "source": "east/pay/2.0", "destinations": ["west", "south"]},
    {
        "name": "shop 1.4 to west",
        "team": "shop",
        "source": "east/shop/1.4",
        "destinations": ["west"],
    },
    {
        "name": "shop 1.5 everywhere",
        "source": "east/shop/1.5",
        "destinations": ["west", "south"],
        "schedule": "30 2 * * *",
    },
]


def create_samples() -> None:
    """Four regions, two releases in the first, two teams and some plans. Needs the users."""
    _build_releases()
    regions = [
        {
            "name": name,
            "description": about,
            "source_only": name == "east",
            # Slow enough to be watched.
            "registries": [{"host": f"oci:{name}", "bandwidth": "" if name == "east" else "1 MB"}],
        }
        for name, about in REGIONS.items()
    ]
    document = {
        "regions": [*regions, PROD],
        "service_accounts": [{"name": "ci-shop"}],
        "teams": TEAMS,
        "plans": [plan | {"newest": 1} for plan in PLANS],
    }
    apply(document, settings.DATA_DIR)


def start_samples() -> None:
    """Some history, one sync on its way, and one that asks for approval."""
    history.make_history()
    submit([SyncPlan.named("shop 1.4 to west").request()], HOST_COMMAND)
    developer = Caller(User.objects.get(username="developer"), Trigger.ADMIN)
    submit([SyncPlan.named(TO_PROD).request(reason="CHG-1042: the autumn release")], developer)


def reset_users() -> str:
    """A user for each role, and one for each team. Returns their new password."""
    password = secrets.token_urlsafe(9)
    hashed = make_password(password)
    for name in (*USERS, *TEAM_USERS):
        user, _ = User.objects.update_or_create(username=name, defaults={"password": hashed})
        user.groups.set(Group.objects.filter(name=USERS.get(name, "")))
    return password


def _build_releases() -> None:
    base = layer("base", 2_000_000)
    for version, month in RELEASES.items():
        for number, service in enumerate(SERVICES):
            libraries = layer(f"{service}-libraries", 300_000 + 60_000 * number)
            tags = {
                tag: (
                    f"{month}-{day}T09:00:00Z",
                    [base, libraries, layer(f"{service}-{tag}", 600_000)],
                )
                for tag, day in ((f"{version}.0", 10), (f"{version}.{number % 3 + 1}", 20))
            }
            write_repository(settings.DATA_DIR / "layouts/east/shop" / version / service, tags)
