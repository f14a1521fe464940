import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("django_q", "0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more"),
    ]

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stop_on_failure", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("lane", models.CharField(max_length=20)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("workers", models.PositiveIntegerField()),
                ("draining", models.BooleanField(default=False)),
                (
                    "started_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "seen_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("lane", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("actor", models.CharField(max_length=150)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TaskRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=20)),
                ("title", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                (
                    "message",
                    models.TextField(
                        blank=True, help_text="The result, or the reason for a failure."
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("admin", "Admin"),
                            ("api", "API"),
                            ("command", "Command"),
                            ("schedule", "Schedule"),
                            ("system", "System"),
                        ],
                        max_length=10,
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=150, verbose_name="started by")),
                ("actor_id", models.BigIntegerField(null=True)),
                ("cancelled_by", models.CharField(blank=True, max_length=150)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "timeout",
                    models.PositiveIntegerField(help_text="Seconds that one attempt may take."),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                (
                    "deaths",
                    models.PositiveIntegerField(
                        default=0, help_text="Attempts that were cut short."
                    ),
                ),
                ("key", models.TextField(blank=True, null=True, unique=True)),
                (
                    "ticket",
                    models.CharField(
                        blank=True, help_text="Names the lease's holder.", max_length=32
                    ),
                ),
                (
                    "cluster",
                    models.UUIDField(
                        help_text="The cluster that it was last handed to.", null=True
                    ),
                ),
                (
                    "claims",
                    models.JSONField(
                        default=list, help_text="Paths that no other run writes meanwhile."
                    ),
                ),
                ("progress", models.JSONField(default=dict)),
                ("line_count", models.PositiveIntegerField(default=0)),
                (
                    "revision",
                    models.PositiveIntegerField(default=0, help_text="Rises when results change."),
                ),
                (
                    "request",
                    models.JSONField(
                        default=dict, help_text="What it was asked to do. No secrets."
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="jobs.batch",
                    ),
                ),
                (
                    "origin",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="repeats",
                        to="jobs.taskrun",
                    ),
                ),
                (
                    "queue_entry",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="django_q.ormq",
                    ),
                ),
            ],
            options={
                "verbose_name": "run",
                "permissions": [("manage_queue", "Can pause lanes and cancel runs")],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="OutputLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "level",
                    models.CharField(
                        choices=[
                            ("info", "Info"),
                            ("warning", "Warning"),
                            ("error", "Error"),
                            ("stderr", "stderr"),
                            ("note", "Note"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lines",
                        to="jobs.taskrun",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(fields=["kind", "-id"], name="jobs_taskru_kind_31e7b1_idx"),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(fields=["status", "-id"], name="jobs_taskru_status_88ab5e_idx"),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(fields=["trigger", "-id"], name="jobs_taskru_trigger_e892b4_idx"),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(fields=["actor", "-id"], name="jobs_taskru_actor_31eb22_idx"),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(
                fields=["kind", "status", "-id"], name="jobs_taskru_kind_ce9de2_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(
                fields=["kind", "trigger", "-id"], name="jobs_taskru_kind_a88c90_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(fields=["kind", "actor", "-id"], name="jobs_taskru_kind_1eac20_idx"),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(
                fields=["status", "trigger", "-id"], name="jobs_taskru_status_7e3a7c_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(
                fields=["status", "actor", "-id"], name="jobs_taskru_status_dd6a66_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(
                fields=["trigger", "actor", "-id"], name="jobs_taskru_trigger_6f69e8_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="outputline",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_line_a_number"),
        ),
    ]
