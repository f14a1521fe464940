"""Records each save and delete of the models in settings.AUDITED_MODELS, by whatever route.

Django sends no signal for `QuerySet.update` or `bulk_create`: on these models, use them only
for bookkeeping.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import ManyToManyField, Model, signals

from portal.audit.snapshots import Snapshot, contents, differences, owner_of, snapshot
from portal.audit.trail import record

Touched = dict[tuple[type[Model], Any], Snapshot | None]  # each record as it was; None if new

_touched: ContextVar[Touched | None] = ContextVar("touched", default=None)


@contextmanager
def one_change() -> Iterator[None]:
    """A transaction that leaves one entry for each record: how it differs at the end."""
    if _touched.get() is not None:
        yield
        return
    token = _touched.set({})
    try:
        with transaction.atomic():
            yield
            record_changes()
    finally:
        _touched.reset(token)


def record_changes() -> None:
    """Writes the entries of `one_change` so far, so that they come before what follows."""
    _write(_touched.get() or {})


def watch_models() -> None:
    for label in (*settings.AUDITED_MODELS, *settings.AUDITED_PARTS):
        model = apps.get_model(label)
        signals.pre_save.connect(_before_save, model)
        signals.post_save.connect(_after, model)
        signals.pre_delete.connect(_before_delete, model)
        signals.post_delete.connect(_after, model)
        for field in model._meta.many_to_many:
            through = field.remote_field.through
            signals.m2m_changed.connect(partial(_links_change, field), through, weak=False)


def _before_save(instance: Model, update_fields: Any, **kwargs: Any) -> None:
    # At sign-in, Django saves the same password again if its hash is of an older kind.
    rehashed = update_fields == {"password"} and vars(instance).get("_password") is None
    _remember(instance, [] if rehashed else [owner_of(instance)])


def _before_delete(instance: Model, origin: Any, **kwargs: Any) -> None:
    owner = owner_of(instance)
    goes_with_owner = owner is not instance and getattr(origin, "model", type(origin)) is type(
        owner
    )
    _remember(instance, [] if goes_with_owner else [owner])


def _links_change(
    field: ManyToManyField[Any, Any],
    instance: Model,
    action: str,
    reverse: bool,
    pk_set: set[Any] | None,
    **kwargs: Any,
) -> None:
    """From whichever end the link is changed, the entry is about the model that has the field."""
    if action.startswith("post_"):
        _after(instance)
    elif reverse:
        linked = {field.name: instance} if pk_set is None else {"pk__in": pk_set}
        _remember(instance, map(owner_of, field.model._base_manager.filter(**linked)))
    else:
        _remember(instance, [owner_of(instance)])


def _remember(instance: Model, records: Iterable[Model]) -> None:
    if (touched := _touched.get()) is None:
        touched = vars(instance)["_touched"] = {}  # this save is a change by itself
    for each in records:
        if each.pk and (key := (each._meta.model, each.pk)) not in touched:
            touched[key] = snapshot(*key)


def _after(instance: Model, created: bool = False, **kwargs: Any) -> None:
    alone = _touched.get() is None
    touched: Any = vars(instance).pop("_touched", {}) if alone else _touched.get()
    if created and owner_of(instance) is instance:
        touched[instance._meta.model, instance.pk] = None
    if alone:
        _write(touched)


def _write(touched: Touched) -> None:
    for key, before in touched.items():
        after = snapshot(*key)
        if not (state := after or before):
            continue
        if found := list(differences(before, after) if before and after else contents(state)):
            action = "change" if before and after else "create" if after else "delete"
            named = [(before or state).names, *(v.names for _, _, values in found for v in values)]
            details = {label: said for label, said, _ in found}
            record(action, state.record, details=details, also_about=named)
    touched.clear()
