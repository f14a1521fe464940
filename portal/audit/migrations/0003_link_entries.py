"""Ties the entries of 0.1.0, which hold only names, to their records, following renames back."""

from collections import defaultdict
from typing import Any

from django.db import migrations

KINDS = {  # each with its model, and the field that names it
    "user": ("auth.user", "username"),
    "region": ("syncs.region", "name"),
    "registry": ("syncs.registry", "host"),
    "credential": ("syncs.credential", "name"),
    "sync plan": ("syncs.syncplan", "name"),
    "notice target": ("syncs.noticetarget", "name"),
}


def link(apps: Any, schema_editor: Any) -> None:
    entries, subjects = (apps.get_model("audit", name) for name in ("AuditEntry", "Subject"))
    keys = {  # by kind and name, at the time of the entry that has been reached
        (kind, name): f"{label}:{pk}"
        for kind, (label, field) in KINDS.items()
        for pk, name in apps.get_model(label).objects.values_list("pk", field)
    }
    found = defaultdict(list)
    for entry in entries.objects.exclude(kind="run").order_by("-pk").iterator():
        kind, name = (
            entry.kind,
            entry.subject.rpartition(" · ")[2] if entry.kind == "registry" else entry.subject,
        )
        if kind == "destination" and isinstance(plan := entry.details.get("plan"), str):
            kind, name = "sync plan", plan
        key = keys.setdefault((kind, name), f"entry:{entry.pk}")
        found[key].append((entry.pk, (entry.subject if kind == entry.kind else name).lower()))
        renamed = entry.details.get(KINDS[kind][1]) if kind in KINDS else None
        if isinstance(renamed, dict):
            keys[kind, renamed["from"]] = keys.pop((kind, name))
        elif entry.action == "create" and kind == entry.kind:
            del keys[kind, name]
    links = entries.about.through
    for key, rows in found.items():
        subject = subjects.objects.create(key=key, names="\n".join({name for _, name in rows}))
        links.objects.bulk_create(links(auditentry_id=pk, subject=subject) for pk, _ in rows)


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_subjects"), ("syncs", "0001_initial")]
    operations = [migrations.RunPython(link, migrations.RunPython.noop)]
