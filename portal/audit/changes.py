"""Records each save and delete of the models in settings.AUDITED_MODELS, by whatever route.

Django sends no signal for `QuerySet.update` or `bulk_create`: on these models, use them only
for bookkeeping.
"""

from functools import partial
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Field, ManyToManyField, Model, signals

from portal.audit.trail import record
from portal.encryption import CiphertextField

AnyField = Field[Any, Any]
State = dict[AnyField, tuple[Any, Any]]  # each field's stored value, and how people read it
LABELS = {"groups": "roles", "user_permissions": "permissions"}


def watch_models() -> None:
    for label in settings.AUDITED_MODELS:
        model = apps.get_model(label)
        signals.pre_save.connect(_before_save, model)
        signals.post_save.connect(_after_save, model)
        signals.pre_delete.connect(_before_delete, model)
        for field in model._meta.many_to_many:
            through = field.remote_field.through
            signals.m2m_changed.connect(partial(_links_change, field), through, weak=False)


def _before_save(instance: Model, update_fields: Any, **kwargs: Any) -> None:
    # At sign-in, Django saves the same password again if its hash is of an older kind.
    rehashed = update_fields == {"password"} and vars(instance).get("_password") is None
    vars(instance)["_audited"] = None if rehashed else _state(instance)


def _after_save(instance: Model, created: bool, **kwargs: Any) -> None:
    if (before := vars(instance).pop("_audited")) is None:
        return
    after = _state(instance)
    if created:
        record("create", instance, details=_values(after))
    elif changed := [field for field in after if after[field][0] != before[field][0]]:
        details = {
            _label(field): "changed"
            if _is_secret(field)
            else {"from": before[field][1], "to": after[field][1]}
            for field in changed
        }
        record("change", instance, details=details)


def _before_delete(instance: Model, **kwargs: Any) -> None:
    record("delete", instance, details=_values(_state(instance)))


def _state(instance: Model) -> State:
    """As it is in the database, which a form's edits to the instance have not reached."""
    model = type(instance)
    if not (stored := model._base_manager.filter(pk=instance.pk).first() if instance.pk else None):
        return {}
    ignored = settings.AUDITED_MODELS[model._meta.label]
    return {
        field: (field.value_from_object(stored), _shown(field, getattr(stored, field.name)))
        for field in model._meta.concrete_fields
        if not field.primary_key and field.name not in ignored
    }


def _values(state: State) -> dict[str, Any]:
    return {_label(field): shown for field, (value, shown) in state.items() if value}


def _shown(field: AnyField, value: Any) -> Any:
    if _is_secret(field):
        return "set"
    return str(value) if isinstance(value, Model) else value


def _is_secret(field: AnyField) -> bool:
    return isinstance(field, CiphertextField) or field is User._meta.get_field("password")


def _label(field: AnyField) -> str:
    return LABELS.get(field.name, str(field.verbose_name))


def _links_change(
    field: ManyToManyField[Any, Any],
    sender: type[Model],
    instance: Model,
    action: str,
    reverse: bool,
    **kwargs: Any,
) -> None:
    """From whichever end the link is changed, the entry is about the model that has the field."""
    owner, target = field.m2m_field_name(), field.m2m_reverse_field_name()
    rows = sender._base_manager.filter(**{target if reverse else owner: instance})
    links = {(getattr(row, owner), getattr(row, target)) for row in rows.select_related()}
    if action.startswith("pre_"):
        vars(instance)["_audited_links"] = links
        return
    changed = links ^ vars(instance).pop("_audited_links")
    label = f"{_label(field)} {'added' if action == 'post_add' else 'removed'}"
    for subject in {subject for subject, _ in changed}:
        names = sorted(str(linked) for each, linked in changed if each == subject)
        record("change", subject, details={label: names})
