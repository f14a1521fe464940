"""What is stored of an audited record, and how two such states differ."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Field, Model, TextField

from portal.audit.models import Subject
from portal.encryption import CiphertextField, WrongKey, decrypt

AnyField = Field[Any, Any]
LABELS = {"groups": "roles", "user_permissions": "permissions"}


@dataclass(frozen=True)
class Value:
    stored: Hashable
    shown: Any
    names: dict[str, str]  # of the other records that it refers to, by their keys
    is_secret: bool = False


@dataclass(frozen=True)
class Snapshot:
    record: Model
    names: dict[str, str]  # its own, by its key
    values: dict[str, Value]  # by label
    lists: dict[str, dict[Hashable, Value]]  # its links and its parts


Difference = tuple[str, Any, list[Value]]  # a label, what the entry says, and the values in it


def owner_of(record: Model) -> Model:
    """The record that a person would name: a destination is a part of its plan."""
    field = settings.AUDITED_PARTS.get(record._meta.label)
    return getattr(record, field) if field else record


def snapshot(model: type[Model], pk: Any) -> Snapshot | None:
    """As it is in the database, which a form's edits to an instance have not reached."""
    if not (record := model._base_manager.filter(pk=pk).first()):
        return None
    ignored = settings.AUDITED_MODELS[model._meta.label]
    values = {_label(field): _value(record, field) for field in _fields(model, ignored)}
    lists = {label: {each.stored: each for each in items} for label, items in _lists(record)}
    return Snapshot(record, Subject.names_of(record), values, lists)


def contents(state: Snapshot) -> Iterator[Difference]:
    """All that is set. A switch that is off counts as set."""
    for label, value in state.values.items():
        if value.stored not in (None, ""):
            yield label, value.shown, [value]
    for label, items in state.lists.items():
        yield from _listed(label, items.values())


def differences(before: Snapshot, after: Snapshot) -> Iterator[Difference]:
    for label, new in after.values.items():
        if (old := before.values[label]).stored != new.stored:
            said = "changed" if new.is_secret else {"from": old.shown, "to": new.shown}
            yield label, said, [old, new]
    for label, now in after.lists.items():
        then = before.lists[label]
        yield from _listed(f"{label} added", [now[key] for key in now.keys() - then])
        yield from _listed(f"{label} removed", [then[key] for key in then.keys() - now])


def _listed(label: str, items: Iterable[Value]) -> Iterator[Difference]:
    if values := list(items):
        yield label, sorted(value.shown for value in values), values


def _lists(record: Model) -> Iterator[tuple[str, list[Value]]]:
    for field in record._meta.many_to_many:
        linked = getattr(record, field.name).all()
        yield _label(field), [Value(each.pk, str(each), Subject.names_of(each)) for each in linked]
    for label, owner in settings.AUDITED_PARTS.items():
        model = apps.get_model(label)
        if model._meta.get_field(owner).related_model is type(record):
            parts = model._base_manager.filter(**{owner: record}).select_related()
            yield str(model._meta.verbose_name_plural), [_part(each, owner) for each in parts]


def _part(part: Model, owner: str) -> Value:
    """Known by its values, so that one which is deleted and made again has not changed."""
    values = [_value(part, field) for field in _fields(type(part), [owner])]
    names = {key: name for value in values for key, name in value.names.items()}
    return Value(tuple(value.stored for value in values), str(part), names)


def _fields(model: type[Model], ignored: list[str]) -> list[AnyField]:
    return [f for f in model._meta.concrete_fields if not f.primary_key and f.name not in ignored]


def _value(record: Model, field: AnyField) -> Value:
    value = getattr(record, field.name)
    if isinstance(value, Model):
        return Value(value.pk, str(value), Subject.names_of(value))
    if isinstance(field, CiphertextField):
        with suppress(WrongKey):  # the same secret is another ciphertext each time
            value = value and hash(decrypt(value))
        return Value(value, "set", {}, is_secret=True)
    if field is User._meta.get_field("password"):
        return Value(value, "set", {}, is_secret=True)
    is_text = isinstance(field, TextField)  # whose line ends a browser changes
    return Value("\n".join(value.strip().splitlines()) if is_text else value, value, {})


def _label(field: AnyField) -> str:
    return LABELS.get(field.name, str(field.verbose_name))
