"""Creates or updates the set-up from plain data, through the same forms as the admin."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from django.db import models

from portal.ui.validation import messages_by_field
from syncs.config.teams import save_service_account, save_team
from syncs.models import Credential, Region, Registry, SyncPlan, Team
from syncs.plans.entries import save_entry, save_plan
from syncs.plans.forms import PlanForm
from syncs.registries.forms import CredentialForm, RegionForm, RegistryForm
from syncs.teams.forms import TeamForm
from syncs.validation import at_field, clean_public_keys
from tool.config.auth import PEM_FILES
from tool.errors import ConfigError
from tool.oci.reference import normalize_host
from tool.protocol.fields import Fields

SECTIONS = ("credentials", "regions", "service_accounts", "teams", "plans")
PASSWORD_KEYS = ("password", "password_env", "password_file")
EVENTS_KEYS = ("events_secret", "events_secret_env", "events_secret_file")


@dataclass
class Change:
    action: str = "keep"  # or "create" or "update"
    consequences: list[str] = field(default_factory=list)


Changes = dict[str, Change]  # by subject


class Applier:
    """Saves entries, and notes what became of each. The caller provides the transaction."""

    def __init__(self, read: Callable[[str], str], *, confirmed: bool) -> None:
        self.changes: Changes = {}
        self._read, self._confirmed = read, confirmed
        self._unasked: list[str] = []  # consequences that the file does not itself ask for
        self._entered: dict[tuple[int, str], str] = {}  # passwords, by credential and host

    def again(self) -> "Applier":
        """For another pass over the same file."""
        return Applier(self._read, confirmed=self._confirmed)

    def all_but_plans(self, sections: Fields) -> None:
        for entry in sections.items("credentials"):
            self.credential(entry)
        for entry in sections.items("regions"):
            self.region(entry)
        for entry in sections.items("service_accounts"):
            self.service_account(entry)
        for entry in sections.items("teams"):
            self.team(entry)
        if self._unasked and not self._confirmed:
            raise ConfigError(" ".join([*self._unasked, "If you want that, add --yes."]))

    def credential(self, entry: Any) -> None:
        with _entry("credential", entry, "name", CredentialForm, *PASSWORD_KEYS) as (name, fields):
            stored = Credential.objects.filter(name=name).first() or Credential()
            with self._noting(f"credential {name}", stored):
                password = self._secret(fields)
                save_entry(CredentialForm, stored, entry, password=password)
            self._entered[stored.pk, stored.host] = password

    def region(self, entry: Any) -> None:
        with _entry("region", entry, "name", RegionForm, "registries") as (name, fields):
            region = Region.objects.filter(name__iexact=name).first() or Region()
            with self._noting(f"region {region.name or name}", region):
                values = {"name": region.name or name}
                if "signed_by" in entry:
                    values["signed_by"] = "".join(map(self._keys, fields.texts("signed_by")))
                save_entry(RegionForm, region, entry, **values)
            registries = fields.items("registries")
            if sum(_default_first(each) == 0 for each in registries) > 1:
                raise ConfigError("Only one of its registries can be the default.")
            for registry in sorted(registries, key=_default_first):
                self.registry(registry, region)

    def registry(self, entry: Any, region: Region) -> None:
        more = (*PASSWORD_KEYS, *EVENTS_KEYS, *PEM_FILES)
        with _entry("registry", entry, "host", RegistryForm, *more) as (host, fields):
            host = normalize_host(host)
            stored = Registry.objects.filter(host=host).first() or Registry()
            values: dict[str, Any] = {"region": region.pk, "password": self._secret(fields)}
            values["events_secret"] = self._secret(fields, EVENTS_KEYS)
            if stored.pk or "plain_http" in entry:  # then an http:// before it decides nothing
                values["host"] = host
            if stored.pk and stored.region != region:  # it was the default of another region
                values["is_default"] = fields.flag("is_default", False)
            for key, setting in PEM_FILES.items():
                if file := fields.text(key).strip():
                    values[setting] = self._read(file)
            if name := fields.text("credential").strip():
                if not (credential := Credential.objects.filter(name=name).first()):
                    raise ConfigError(f"There is no credential named {name!r}.")
                values["credential"] = credential.pk
            in_use: Any = values.get("credential", stored.credential_id)
            values["password"] = values["password"] or self._entered.get((in_use, host), "")
            with self._noting(f"registry {host}", stored) as change:
                found = save_entry(RegistryForm, stored, entry, **values)
            change.consequences = list(found.values())
            self._unasked += [text for cause, text in found.items() if cause != "is_default"]

    def service_account(self, entry: Any) -> None:
        with _entry("service account", entry, "name", forms.Form, "name", "roles") as (name, _):
            user = User.objects.filter(username__iexact=name).first() or User(username=name)
            with self._noting(f"service account {user}", user):
                save_service_account(user, entry)

    def team(self, entry: Any) -> None:
        with _entry("team", entry, "name", TeamForm, "grants") as (name, _):
            team = Team.objects.filter(name__iexact=name).first() or Team()
            with self._noting(f"team {team.name or name}", team):
                save_team(team, entry)

    def plan(self, entry: Any) -> Change:
        with _entry("plan", entry, "name", PlanForm, "destinations") as (name, _):
            plan = SyncPlan.objects.filter(name=name).first() or SyncPlan()
            with self._noting(f"plan {name}", plan) as change:
                save_plan(plan, entry)
        return change

    def _keys(self, file: str) -> str:
        with at_field(f"signed_by {file}"):
            if keys := clean_public_keys(self._read(file)):
                return keys
            raise ValidationError("The file is empty.")

    def _secret(self, fields: Fields, keys: tuple[str, str, str] = PASSWORD_KEYS) -> str:
        as_text, in_variable, in_file = keys
        if sum(bool(fields.text(key)) for key in keys) > 1:
            raise ConfigError(f"Give just one of {', '.join(keys)}.")
        if variable := fields.text(in_variable).strip():
            if not os.environ.get(variable):
                raise ConfigError(f"The variable that {in_variable} names is not set.")
            return os.environ[variable]
        if path := fields.text(in_file).strip():
            return self._read(path).rstrip("\n")
        return fields.text(as_text)

    @contextmanager
    def _noting(self, subject: str, record: models.Model) -> Iterator[Change]:
        if subject in self.changes:
            raise ConfigError("It is in the file twice.")
        before = _state(record) if record.pk else None
        change = self.changes[subject] = Change()
        yield change
        if before != _state(record):
            change.action = "update" if before else "create"


def _default_first(entry: Any) -> int:
    """A region's new default goes first, as the old one cannot step down until there is one."""
    if not isinstance(entry, dict):
        return 1
    given = Fields(entry, "It", entry)
    return 0 if given.flag("is_default", False) else 1 if given.flag("is_default", True) else 2


@contextmanager
def _entry(
    kind: str, entry: Any, key: str, form: type[forms.Form | forms.ModelForm[Any]], *more_keys: str
) -> Iterator[tuple[str, Fields]]:
    """Checks an entry's keys, and names the entry in any error from the block."""
    name = str(entry.get(key) or "").strip() if isinstance(entry, dict) else ""
    known = dict.fromkeys([*(each for each in form.base_fields if each != "region"), *more_keys])
    try:
        fields = Fields(entry, "It", known)
        if not name:
            raise ConfigError(f"It needs a {key}.")
        ProhibitNullCharactersValidator()(name)
        yield name, fields
    except (ConfigError, ValidationError) as error:
        shown = name.rpartition("@")[2] if kind == "registry" else name  # never user:password@
        raise ConfigError(f"{kind} {shown or 'entry'}: {_explain(error)}") from None


def _explain(error: ConfigError | ValidationError) -> str:
    if isinstance(error, ConfigError):
        return str(error)
    return " ".join(
        message if key == NON_FIELD_ERRORS else f"{key}: {message}"
        for key, messages in messages_by_field(error).items()
        for message in messages
    )


def _state(record: models.Model) -> list[Any]:
    """All that is stored of a record and its parts, to tell whether it changed."""
    parts: list[models.QuerySet[Any]] = [type(record)._default_manager.filter(pk=record.pk)]
    if isinstance(record, Registry):
        parts.append(Credential.objects.filter(registry=record))
    if isinstance(record, SyncPlan):
        parts.append(record.destinations.all())
    if isinstance(record, Team):
        parts += [record.grants.all(), record.members.order_by("pk"), record.approves.all()]
    if isinstance(record, User):
        parts.append(record.groups.order_by("pk"))
    return [list(part.values()) for part in parts]
