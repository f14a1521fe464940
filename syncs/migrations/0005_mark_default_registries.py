"""Where a region had no marked default, its oldest registry was used. That one is now marked."""

from typing import Any

from django.db import migrations


def mark(apps: Any, schema_editor: Any) -> None:
    for region in apps.get_model("syncs", "Region").objects.all():
        if registry := region.registries.order_by("-is_default", "pk").first():
            region.registries.filter(pk=registry.pk).update(is_default=True)


class Migration(migrations.Migration):
    dependencies = [("syncs", "0004_inventory_from_history")]
    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
