from typing import Any

from django.db import migrations, transaction


def summarise(apps: Any, schema_editor: object) -> None:
    """Only the last check of each release has findings, and each is done in a step of its own."""
    checks, findings, lines = (
        apps.get_model("syncs", name).objects
        for name in ("ReleaseCheck", "PreviewImage", "ReleaseLine")
    )
    for pk in list(checks.filter(pk__in=findings.values("run")).values_list("pk", flat=True)):
        rows = findings.filter(run=pk)
        ended = rows.exclude(outcome__in=["pending", "unchanged"])
        behind = set(ended.values_list("source", flat=True))
        regions = ended.exclude(outcome="failed").values_list("destination_region", flat=True)
        unread = ended.filter(cause="").exclude(source_digest="").exclude(error="")
        with transaction.atomic():
            lines.bulk_create(
                (
                    lines.model(run_id=pk, source=source, is_behind=source in behind)
                    for source in set(rows.values_list("source", flat=True))
                ),
                ignore_conflicts=True,
            )
            checks.filter(pk=pk).update(
                regions_behind=sorted(set(regions)),
                troubles=dict(unread.values_list("destination_region", "error")),
            )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("syncs", "0009_large_sites")]
    operations = [migrations.RunPython(summarise, migrations.RunPython.noop)]
