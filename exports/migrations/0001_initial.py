import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Export",
            fields=[
                (
                    "taskrun_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="jobs.taskrun",
                    ),
                ),
                ("log_type", models.CharField(max_length=20)),
                ("format", models.CharField(max_length=10)),
                ("time_zone", models.CharField(max_length=100)),
                ("rows", models.PositiveBigIntegerField(null=True)),
                ("size", models.PositiveBigIntegerField(null=True)),
                ("sha256", models.CharField(blank=True, max_length=64, verbose_name="SHA-256")),
                (
                    "stem",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Starts the names of its files."
                    ),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "removed",
                    models.BooleanField(
                        default=False, help_text="The storage holds nothing of it."
                    ),
                ),
            ],
            options={
                "default_permissions": ["view"],
                "indexes": [
                    models.Index(
                        fields=["removed", "expires_at"], name="exports_exp_removed_fe5092_idx"
                    )
                ],
            },
            bases=("jobs.taskrun",),
        ),
    ]
