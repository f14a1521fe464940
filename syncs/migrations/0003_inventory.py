import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import portal.history.indexes
import syncs.models.runs


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_remove_taskrun_key"),
        ("syncs", "0002_typed_requests"),
    ]

    operations = [
        migrations.AddField(
            model_name="imageresult",
            name="cause",
            field=models.CharField(
                choices=[("conflict", "Conflict"), ("blocked", "Blocked"), ("gone", "Gone")],
                max_length=10,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="imageresult",
            name="expected_digest",
            field=models.CharField(max_length=135, null=True),
        ),
        migrations.AddField(
            model_name="imageresult",
            name="pinned",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="imageresult",
            name="referrers_sent",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="imageresult",
            name="replaced_foreign",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="leftout",
            name="pinned",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="noticetarget",
            name="drift",
            field=models.BooleanField(
                default=False,
                help_text="Also when a verification finds new drift, or cannot read a region.",
                verbose_name="report drift",
            ),
        ),
        migrations.AddField(
            model_name="previewimage",
            name="cause",
            field=models.CharField(
                choices=[("conflict", "Conflict"), ("blocked", "Blocked"), ("gone", "Gone")],
                max_length=10,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="previewimage",
            name="expected_digest",
            field=models.CharField(max_length=135, null=True),
        ),
        migrations.AddField(
            model_name="previewimage",
            name="pinned",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="region",
            name="verify_due",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="region",
            name="verify_schedule",
            field=models.CharField(
                blank=True,
                default="0 3 * * *",
                help_text="When it is compared with the inventory: a cron line in the site's time zone. Empty: only when asked.",
                max_length=200,
            ),
        ),
        migrations.AddField(
            model_name="syncrun",
            name="relation",
            field=models.CharField(blank=True, max_length=10),
        ),
        migrations.AddField(
            model_name="syncrun",
            name="skipped",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="syncrun",
            name="undoes",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="undos",
                to="syncs.syncrun",
            ),
        ),
        migrations.AddField(
            model_name="syncrun",
            name="unsettled",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="imageresult",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("copied", "Copied"),
                    ("unchanged", "Unchanged"),
                    ("failed", "Failed"),
                    ("skipped", "Skipped"),
                    ("unsettled", "Unsettled"),
                ],
                default="pending",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="noticetarget",
            name="when",
            field=models.CharField(
                choices=[
                    ("always", "Whenever a sync ends"),
                    ("failure", "Only when a sync fails"),
                    ("never", "For no sync"),
                ],
                default="always",
                max_length=10,
                verbose_name="send",
            ),
        ),
        migrations.AlterField(
            model_name="previewimage",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("copied", "Copied"),
                    ("unchanged", "Unchanged"),
                    ("failed", "Failed"),
                    ("skipped", "Skipped"),
                    ("unsettled", "Unsettled"),
                ],
                default="pending",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(help_text="Such as shop/1.4/api:v7.", max_length=400)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("in_place", "In place"),
                            ("changed", "Changed"),
                            ("missing", "Missing"),
                            ("unreachable", "Unreachable"),
                            ("unknown", "Unknown"),
                        ],
                        default="",
                        max_length=12,
                    ),
                ),
                (
                    "digest",
                    models.CharField(blank=True, help_text="What it should have.", max_length=135),
                ),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="since"),
                ),
                ("actor", models.CharField(blank=True, max_length=150, verbose_name="set by")),
                ("found_digest", models.CharField(blank=True, max_length=135)),
                ("checked_at", models.DateTimeField(null=True)),
                (
                    "damage",
                    models.TextField(
                        blank=True, help_text="What a check of its blobs found missing."
                    ),
                ),
                ("error", models.TextField(blank=True, help_text="Why it could not be read.")),
                (
                    "reported",
                    models.BooleanField(
                        default=False, help_text="A notice has told of this drift."
                    ),
                ),
                (
                    "path_key",
                    portal.history.indexes.SearchField(editable=False, max_length=400, of="path"),
                ),
                (
                    "name_key",
                    syncs.models.runs.LastReferencePart(editable=False, max_length=400, of="path"),
                ),
                (
                    "open_write",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="syncs.imageresult",
                    ),
                ),
                (
                    "registry",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="syncs.registry",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="syncs.syncrun",
                    ),
                ),
            ],
            options={
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=135)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="blocks",
                        to="syncs.syncrun",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocks",
                        to="syncs.tag",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TagChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "how",
                    models.CharField(
                        choices=[
                            ("written", "Written"),
                            ("confirmed", "Confirmed"),
                            ("found", "Found"),
                            ("accepted", "Accepted"),
                        ],
                        max_length=10,
                    ),
                ),
                ("digest", models.CharField(blank=True, db_index=True, max_length=135)),
                ("actor", models.CharField(blank=True, max_length=150)),
                ("reason", models.TextField(blank=True)),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.taskrun",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="syncs.tag",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Verification",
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
                (
                    "counts",
                    models.JSONField(
                        default=dict, help_text="The region's tags by state, at its end."
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="verifications",
                        to="syncs.region",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
            bases=("jobs.taskrun",),
        ),
        migrations.AddField(
            model_name="notice",
            name="verify_run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="notices",
                to="syncs.verification",
            ),
        ),
        migrations.CreateModel(
            name="ImagePart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=135)),
                ("is_referrer", models.BooleanField()),
                (
                    "result",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="syncs.imageresult",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        fields=["digest", "result"],
                        name="part_digest_prefix",
                        opclasses=["text_pattern_ops", "int8_ops"],
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("result", "digest"), name="one_part_a_digest")
                ],
            },
        ),
        migrations.CreateModel(
            name="OpenFailure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "path",
                    models.CharField(help_text="A tag, a repository or a prefix.", max_length=400),
                ),
                (
                    "registry",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="syncs.registry",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="open_failures",
                        to="syncs.syncrun",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("registry", "path"), name="one_failure_a_path")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(fields=["at", "id"], name="syncs_tag_at_6e7cca_idx"),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                fields=["registry", "at", "id"], name="syncs_tag_registr_84460a_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(fields=["state", "at", "id"], name="syncs_tag_state_b6345a_idx"),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                fields=["registry", "state", "at", "id"], name="syncs_tag_registr_f67841_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                fields=["path_key", "at", "id", "registry", "state"],
                name="tag_path_key_prefix",
                opclasses=[
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                fields=["name_key", "at", "id", "registry", "state"],
                name="tag_name_key_prefix",
                opclasses=[
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                fields=["digest", "at", "id", "registry", "state"],
                name="tag_digest_prefix",
                opclasses=[
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                condition=models.Q(("found_digest", models.F("digest")), _negated=True),
                fields=["found_digest", "at", "id", "registry", "state"],
                name="tag_found_digest_prefix",
                opclasses=[
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(fields=("registry", "path"), name="one_tag_a_path"),
        ),
        migrations.AddConstraint(
            model_name="block",
            constraint=models.UniqueConstraint(fields=("tag", "digest"), name="one_block_a_digest"),
        ),
    ]
