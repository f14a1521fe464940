"""From the provider's claims to a user, with the roles and teams that their groups give."""

import re
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.dispatch import Signal

from portal.accounts.identities import Identity
from portal.accounts.openid import SignOnRefused
from portal.audit.changes import one_change

groups_received = Signal()  # with `user` and `groups`; a receiver keeps the teams in step
PERSON = {"first_name": "given_name", "last_name": "family_name", "email": "email"}
NO_ACCESS = "None of your groups has a role or a team here. Ask an administrator."


def user_for(claims: dict[str, Any]) -> User:
    """Somebody who has lost their groups loses their roles, and is then refused."""
    subject = claims["sub"]
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise SignOnRefused("The sign-on provider did not say who you are.")
    key = {"issuer": claims["iss"], "subject": subject}
    with one_change():
        known = Identity.objects.filter(**key).first()
        user = known.user if known else User.objects.create_user(_free_name(claims))
        if not known:
            Identity.objects.create(user=user, **key)
        _update(user, claims)
        has_access = bool(User.objects.get(pk=user.pk).get_all_permissions())
        if not (known or has_access):
            raise SignOnRefused(NO_ACCESS)  # and the new user is rolled back
    if not user.is_active:
        raise SignOnRefused("Your account here is deactivated. Ask an administrator.")
    if not has_access:
        raise SignOnRefused(NO_ACCESS)
    return user


def _update(user: User, claims: dict[str, Any]) -> None:
    for field, claim in PERSON.items():
        setattr(user, field, "".join(filter(str.isprintable, str(claims.get(claim) or "")))[:150])
    user.save()
    given = claims.get(settings.OIDC_GROUPS_CLAIM)
    listed = given if isinstance(given, list) else [given]
    groups = {each for each in listed if isinstance(each, str) and each}
    roles = {role for group, role in settings.OIDC_ROLES if group in groups}
    user.groups.set(Group.objects.filter(name__in=roles))
    groups_received.send(None, user=user, groups=groups)


def _free_name(claims: dict[str, Any]) -> str:
    """A name that is taken gets a number: having the same name makes nobody the same person."""
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]", "-", User.normalize_username(wanted))[:140]
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(each for each in names if not _is_taken(each))


def _is_taken(name: str) -> bool:
    is_reserved = name.lower() == settings.EMERGENCY_ADMIN.lower()
    return is_reserved or User.objects.filter(username__iexact=name).exists()
