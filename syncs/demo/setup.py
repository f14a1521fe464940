import secrets

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group, User

from syncs.callers import HOST_COMMAND
from syncs.config.apply import apply
from syncs.demo import history
from syncs.demo.images import layer, write_repository
from syncs.models import SyncPlan
from syncs.runs.submit import submit

USERS = {"admin": "Administrator", "operator": "Operator", "auditor": "Auditor", "viewer": "Viewer"}
SERVICES = ["api", "cart", "catalog", "checkout", "gateway", "payments", "search", "web"]
RELEASES = {"1.4": "2026-09", "1.5": "2026-11"}  # and the month of their builds
REGIONS = {"east": "Where releases are built", "west": "Production", "south": "Production"}
PLANS = [
    {"name": history.PLAN, "source": "east/pay/2.0", "destinations": ["west", "south"]},
    {"name": "shop 1.4 to west", "source": "east/shop/1.4", "destinations": ["west"]},
    {
        "name": "shop 1.5 everywhere",
        "source": "east/shop/1.5",
        "destinations": ["west", "south"],
        "schedule": "30 2 * * *",
    },
]


def create_samples() -> None:
    """Three regions, two releases in the first, and some plans."""
    _build_releases()
    regions = [
        {
            "name": name,
            "description": about,
            # Slow enough to be watched.
            "registries": [{"host": f"oci:{name}", "bandwidth": "" if name == "east" else "1 MB"}],
        }
        for name, about in REGIONS.items()
    ]
    apply(
        {"regions": regions, "plans": [plan | {"newest": 1} for plan in PLANS]}, settings.DATA_DIR
    )


def start_samples() -> None:
    """Some history, and one sync on its way."""
    history.make_history()
    submit([SyncPlan.named("shop 1.4 to west").request()], HOST_COMMAND)


def reset_users() -> str:
    """A user for each role. Returns their new password."""
    password = secrets.token_urlsafe(9)
    hashed = make_password(password)
    for name, role in USERS.items():
        user, _ = User.objects.update_or_create(username=name, defaults={"password": hashed})
        user.groups.set([Group.objects.get(name=role)])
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
