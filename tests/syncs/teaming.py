"""Teams and rules, set up as `transship apply` does it."""

from django.contrib.auth.models import User
from django.test import Client

from portal.accounts.tokens import ApiToken
from portal.audit.models import AuditEntry
from syncs.config.apply import apply
from syncs.models import Region, Team


def add_team(name="shop", members=(), source="east/shop", to=("west/shop",), **more):
    for member in members:
        User.objects.get_or_create(username=member)
    grants = [{"from": source, "to": list(to)}] if to else []
    apply({"teams": [{"name": name, "members": list(members), "grants": grants, **more}]}, None)
    return Team.named(name)


def protect(region="west", **rules):
    assert Region.objects.filter(name=region).update(**rules)


class Person(Client):
    """Is signed in, and has a token for the API."""

    def __init__(self, name):
        self.user = User.objects.get(username=name)
        token = ApiToken.issue(self.user, "laptop")
        super().__init__(headers={"Authorization": f"Bearer {token}"})
        self.force_login(self.user)

    def api(self, path, body=None, method="post"):
        return getattr(self, method)(f"/api/v1/{path}", body or {}, content_type="application/json")

    def read(self, path):
        return self.get(f"/api/v1/{path}").json()


def refusals():
    entries = AuditEntry.objects.filter(action="refuse").order_by("pk")
    return [entry.details["reason"] for entry in entries]
