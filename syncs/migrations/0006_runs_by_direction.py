from typing import Any

from django.db import migrations, models
from django.db.models import F, Value
from django.db.models.functions import Concat


def mark_destinations(apps: Any, schema_editor: Any) -> None:
    regions = apps.get_model("syncs", "RunRegion").objects.alias(
        listed=Concat(
            Value(", "), "run__destination_regions", Value(","), output_field=models.TextField()
        )
    )
    regions.filter(listed__contains=Concat(Value(", "), "name", Value(","))).update(
        written=F("name")
    )


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_remove_taskrun_key"),
        ("syncs", "0005_mark_default_registries"),
    ]

    operations = [
        migrations.AddField(
            model_name="runregion",
            name="written",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AddIndex(
            model_name="runregion",
            index=models.Index(fields=["written", "-run"], name="syncs_runre_written_b80150_idx"),
        ),
        migrations.AddIndex(
            model_name="syncrun",
            index=models.Index(
                fields=["source_region", "-taskrun_ptr"], name="runs_by_source_region"
            ),
        ),
        migrations.RunPython(mark_destinations, migrations.RunPython.noop),
    ]
