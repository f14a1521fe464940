from typing import Any

from django.db import migrations


def rename_periodic_task(apps: Any, schema_editor: Any) -> None:
    """django-q2 stores the dotted path of the function that a schedule calls."""
    schedules = apps.get_model("django_q", "Schedule").objects
    schedules.filter(func="portal.jobs.chores.do_all").update(func="portal.jobs.periodic.run_all")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RenameField("taskrun", "ticket", "lease_token"),
        migrations.RenameField("taskrun", "claims", "locked_paths"),
        migrations.RenameField("taskrun", "deaths", "crashes"),
        migrations.RunPython(rename_periodic_task),
    ]
