"""Service accounts and teams from plain data. A list in an entry replaces the stored one."""

from typing import Any

from django.contrib.auth.models import Group, User
from django.core.validators import ProhibitNullCharactersValidator

from portal.accounts.identities import ServiceAccount, is_service_account
from portal.accounts.roles import ROLES
from syncs.models import Grant, Region, Team
from syncs.plans.entries import save_entry
from syncs.teams.forms import TeamForm
from syncs.validation import at_field, clean_path
from tool.errors import ConfigError
from tool.protocol.fields import Fields


def save_service_account(user: User, entry: dict[str, Any]) -> None:
    if not user.pk:
        user.set_unusable_password()
        user.full_clean()
        user.save()
        ServiceAccount.objects.create(user=user)
    elif not is_service_account(user):
        raise ConfigError("A person has that name.")
    if "roles" in entry:
        roles = {name.capitalize() for name in Fields(entry, "It", entry).texts("roles")}
        if unknown := roles - ROLES.keys():
            raise ConfigError(f"There is no role {min(unknown)!r}. Use: {', '.join(ROLES)}.")
        user.groups.set(Group.objects.filter(name__in=roles))


def save_team(team: Team, entry: dict[str, Any]) -> None:
    given = Fields(entry, "It", entry)
    ready: dict[str, Any] = {"name": team.name} if team.pk else {}
    if "members" in entry:
        ready["members"] = [_user(name).pk for name in given.texts("members")]
    if "approves" in entry:
        with at_field("approves"):
            ready["approves"] = [Region.named(name).pk for name in given.texts("approves")]
    save_entry(TeamForm, team, entry, **ready)
    if "grants" in entry:
        with at_field("grants"):
            _set_grants(team, given.items("grants"))


def _set_grants(team: Team, entries: list[Any]) -> None:
    kept = []
    for entry in entries:
        given = Fields(entry, "A grant", ("from", "to"))
        if not (given.text("from").strip() and given.texts("to")):
            raise ConfigError("A grant needs `from` and `to`, each as REGION/path.")
        for to in given.texts("to"):
            ends = _end("source", given.text("from")) | _end("destination", to)
            grant = team.grants.filter(**ends).first() or Grant(team=team, **ends)
            grant.full_clean()
            grant.save()
            kept.append(grant.pk)
    team.grants.exclude(pk__in=kept).delete()


def _end(side: str, text: str) -> dict[str, Any]:
    region, _, path = text.partition("/")
    return {f"{side}_region": Region.named(region), f"{side}_path": clean_path(path)}


def _user(name: str) -> User:
    ProhibitNullCharactersValidator()(name)
    found = User.objects.filter(username=name) or User.objects.filter(username__iexact=name)
    if len(found) != 1:
        raise ConfigError(f"members: There is no user or service account named {name[:150]!r}.")
    return found[0]
