import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models

import portal.encryption
import syncs.models.runs
import syncs.validation


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300, unique=True)),
                (
                    "host",
                    models.CharField(
                        help_text="The one registry host that it may be sent to.", max_length=300
                    ),
                ),
                (
                    "username",
                    models.CharField(blank=True, max_length=300, verbose_name="user name"),
                ),
                ("secret", portal.encryption.CiphertextField(blank=True, editable=False)),
                ("trust", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "helper",
                    models.CharField(
                        blank=True,
                        help_text="Instead of a password: a Docker credential helper on the workers' PATH, such as ecr-login for docker-credential-ecr-login.",
                        max_length=100,
                        validators=[syncs.validation.validate_helper],
                        verbose_name="credential helper",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ImageResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        choices=[
                            ("image", "Image"),
                            ("repository", "Repository"),
                            ("prefix", "Prefix"),
                        ],
                        default="image",
                        max_length=10,
                    ),
                ),
                ("source", models.CharField(max_length=700)),
                ("destination", models.CharField(max_length=700)),
                ("source_region", models.CharField(max_length=60)),
                ("destination_region", models.CharField(max_length=60)),
                ("source_digest", models.CharField(blank=True, max_length=135)),
                (
                    "digest",
                    models.CharField(
                        blank=True,
                        help_text="Differs from the source's under a platform filter.",
                        max_length=135,
                    ),
                ),
                (
                    "previous_digest",
                    models.CharField(
                        blank=True,
                        help_text="What the destination's tag pointed to before.",
                        max_length=135,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("copied", "Copied"),
                            ("unchanged", "Unchanged"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "writing",
                    models.BooleanField(
                        default=False, help_text="An attempt set out to write its tag."
                    ),
                ),
                ("bytes_sent", models.PositiveBigIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("at", models.DateTimeField(verbose_name="time")),
                (
                    "source_path",
                    syncs.models.runs.ReferencePart(editable=False, max_length=400, of="source"),
                ),
                (
                    "source_name",
                    syncs.models.runs.LastReferencePart(
                        editable=False, max_length=400, of="source"
                    ),
                ),
                (
                    "destination_path",
                    syncs.models.runs.ReferencePart(
                        editable=False, max_length=400, of="destination"
                    ),
                ),
                (
                    "destination_name",
                    syncs.models.runs.LastReferencePart(
                        editable=False, max_length=400, of="destination"
                    ),
                ),
            ],
            options={
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Registry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "host",
                    models.CharField(
                        help_text="Such as registry.example.com:5000; a pasted URL is fine. oci:NAME is an OCI layout directory inside the data directory.",
                        max_length=300,
                        unique=True,
                    ),
                ),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Where the region's releases are read and written. Its first registry is.",
                        verbose_name="default for its region",
                    ),
                ),
                (
                    "ca_bundle",
                    models.TextField(
                        blank=True,
                        help_text="Certificates in PEM form, if a private authority signed the registry's.",
                        validators=[syncs.validation.validate_ca_bundle],
                        verbose_name="CA bundle",
                    ),
                ),
                (
                    "plain_http",
                    models.BooleanField(
                        default=False,
                        help_text="No TLS: passwords and images travel in the clear.",
                        verbose_name="plain HTTP",
                    ),
                ),
                (
                    "skip_verify",
                    models.BooleanField(
                        default=False,
                        help_text="Accept any certificate. A CA bundle is the safer way.",
                        verbose_name="skip TLS verification",
                    ),
                ),
                (
                    "bandwidth",
                    models.CharField(
                        blank=True,
                        help_text="The most that one run moves in a second, such as 20 MB. Empty: no limit.",
                        max_length=20,
                        validators=[syncs.validation.validate_size],
                    ),
                ),
                (
                    "connections",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The most that one run opens at once. Empty: the tool's default.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "chunk_size",
                    models.CharField(
                        blank=True,
                        help_text="Upload in pieces of this size, for a proxy that caps request bodies.",
                        max_length=20,
                        validators=[syncs.validation.validate_size],
                    ),
                ),
                (
                    "credential",
                    models.OneToOneField(
                        blank=True,
                        help_text="Leave empty to enter a user name and password below, or to be anonymous.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="syncs.credential",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "registries",
                "ordering": ["region__name", "host"],
            },
        ),
        migrations.CreateModel(
            name="Notice",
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
                ("target_name", models.CharField(max_length=200)),
                ("target_id", models.BigIntegerField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
            bases=("jobs.taskrun",),
        ),
        migrations.CreateModel(
            name="NoticeTarget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Shown on each run, in place of the URL.",
                        max_length=200,
                        unique=True,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("webhook", "Webhook (signed JSON)"),
                            ("apprise", "Chat or mail (Apprise)"),
                        ],
                        default="webhook",
                        max_length=10,
                    ),
                ),
                (
                    "url",
                    portal.encryption.CiphertextField(
                        blank=True, editable=False, verbose_name="URL"
                    ),
                ),
                (
                    "secret",
                    portal.encryption.CiphertextField(
                        blank=True, editable=False, verbose_name="signing secret"
                    ),
                ),
                (
                    "when",
                    models.CharField(
                        choices=[
                            ("always", "Whenever a sync ends"),
                            ("failure", "Only when a sync fails"),
                        ],
                        default="always",
                        max_length=10,
                        verbose_name="send",
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                (
                    "portal_url",
                    models.TextField(
                        blank=True,
                        editable=False,
                        help_text="For links, where TRANSSHIP_URL is not set.",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Region",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="The name that people use, such as east or cn-shanghai.",
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w[\\w .-]*\\Z", "Use letters, digits, spaces, '.', '_' and '-'."
                            )
                        ],
                    ),
                ),
                ("description", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ReleaseCheck",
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
                ("region", models.CharField(max_length=60)),
                ("release", models.CharField(db_index=True, max_length=255)),
            ],
            options={
                "default_permissions": (),
            },
            bases=("jobs.taskrun",),
        ),
        migrations.CreateModel(
            name="RunRegion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SyncPlan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "source_path",
                    models.CharField(
                        blank=True,
                        help_text="Such as shop/1.4. Empty: the whole registry.",
                        max_length=255,
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("prefix", "The repositories under this path"),
                            ("repository", "The one repository of this name"),
                        ],
                        default="prefix",
                        max_length=10,
                        verbose_name="copy",
                    ),
                ),
                (
                    "repositories",
                    models.TextField(
                        blank=True,
                        help_text="Just these names under the path, such as api, web. Needed for a registry that has no catalog, such as Docker Hub.",
                    ),
                ),
                (
                    "include",
                    models.TextField(blank=True, help_text="Only names that match, such as api-*."),
                ),
                (
                    "exclude",
                    models.TextField(blank=True, help_text="No names that match, such as *-debug."),
                ),
                (
                    "tags",
                    models.TextField(
                        blank=True,
                        help_text="Names or patterns, such as latest, v1.*. Empty: all tags.",
                    ),
                ),
                (
                    "tag_regex",
                    models.CharField(
                        blank=True,
                        help_text="Also tags that match this regex.",
                        max_length=500,
                        verbose_name="tag expression",
                    ),
                ),
                (
                    "exclude_tags",
                    models.TextField(blank=True, help_text="Names or patterns, such as *-rc*."),
                ),
                (
                    "versions",
                    models.CharField(
                        blank=True,
                        help_text="Such as >=1.4 <2.",
                        max_length=200,
                        verbose_name="version range",
                    ),
                ),
                (
                    "highest",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Only this many versions of each repository, from the highest down.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "newest",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Only this many images of each repository, by build time. 1 syncs a release.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "platforms",
                    models.TextField(
                        blank=True,
                        help_text="Such as linux/amd64, linux/arm64. Empty: all, which keeps digests.",
                    ),
                ),
                (
                    "referrers",
                    models.BooleanField(
                        default=True,
                        help_text="Also SBOMs and attestations.",
                        verbose_name="copy signatures",
                    ),
                ),
                (
                    "overwrite",
                    models.BooleanField(
                        default=True,
                        help_text="Off: a destination tag that points elsewhere is a conflict, and stays.",
                        verbose_name="move tags",
                    ),
                ),
                (
                    "deep",
                    models.BooleanField(
                        default=False,
                        help_text="Confirm every manifest and blob of unchanged images too, and repair holes.",
                        verbose_name="deep check",
                    ),
                ),
                (
                    "timeout",
                    models.PositiveIntegerField(
                        default=3600,
                        help_text="Seconds after which a run is stopped and fails.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(604800),
                        ],
                    ),
                ),
                (
                    "schedule",
                    models.CharField(
                        blank=True,
                        help_text="A cron line, such as 30 2 * * mon-fri. Empty: it runs only when asked.",
                        max_length=200,
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        blank=True,
                        help_text="The schedule's, such as Asia/Shanghai. Empty: the site's.",
                        max_length=60,
                    ),
                ),
                ("next_due", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SyncRun",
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
                ("plan", models.CharField(blank=True, max_length=200)),
                ("source_region", models.CharField(max_length=60)),
                ("destination_regions", models.TextField()),
                (
                    "taskid",
                    models.CharField(blank=True, help_text="The caller's own key.", max_length=200),
                ),
                (
                    "selected",
                    models.BooleanField(
                        default=False, help_text="Its images and digests are chosen."
                    ),
                ),
                ("copied", models.PositiveIntegerField(default=0)),
                ("unchanged", models.PositiveIntegerField(default=0)),
                ("failed", models.PositiveIntegerField(default=0)),
                ("bytes_sent", models.PositiveBigIntegerField(default=0)),
                ("bytes_saved", models.PositiveBigIntegerField(default=0)),
            ],
            options={
                "permissions": [("start_sync", "Can start syncs")],
                "default_permissions": ["view"],
            },
            bases=("jobs.taskrun",),
        ),
        migrations.CreateModel(
            name="Inspection",
            fields=[
                (
                    "registry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="syncs.registry",
                    ),
                ),
                ("at", models.DateTimeField(auto_now=True)),
                ("result", models.CharField(max_length=20)),
                ("message", models.TextField()),
                ("releases", models.JSONField(default=dict, help_text="Each product's versions.")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "path",
                    models.CharField(
                        blank=True,
                        help_text="Empty: the same path as at the source.",
                        max_length=255,
                    ),
                ),
                (
                    "registry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="syncs.registry",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="LeftOut",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.TextField()),
                ("reason", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="left_out",
                        to="jobs.taskrun",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PreviewImage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        choices=[
                            ("image", "Image"),
                            ("repository", "Repository"),
                            ("prefix", "Prefix"),
                        ],
                        default="image",
                        max_length=10,
                    ),
                ),
                ("source", models.CharField(max_length=700)),
                ("destination", models.CharField(max_length=700)),
                ("source_region", models.CharField(max_length=60)),
                ("destination_region", models.CharField(max_length=60)),
                ("source_digest", models.CharField(blank=True, max_length=135)),
                (
                    "digest",
                    models.CharField(
                        blank=True,
                        help_text="Differs from the source's under a platform filter.",
                        max_length=135,
                    ),
                ),
                (
                    "previous_digest",
                    models.CharField(
                        blank=True,
                        help_text="What the destination's tag pointed to before.",
                        max_length=135,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("copied", "Copied"),
                            ("unchanged", "Unchanged"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "writing",
                    models.BooleanField(
                        default=False, help_text="An attempt set out to write its tag."
                    ),
                ),
                ("bytes_sent", models.PositiveBigIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("at", models.DateTimeField(verbose_name="time")),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="previewed",
                        to="jobs.taskrun",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="registry",
            name="region",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="registries",
                to="syncs.region",
            ),
        ),
        migrations.AddConstraint(
            model_name="region",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="one_region_a_name",
                violation_error_message="There is already a region of that name.",
            ),
        ),
        migrations.AddField(
            model_name="syncplan",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="syncs.registry"
            ),
        ),
        migrations.AddField(
            model_name="destination",
            name="plan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="destinations",
                to="syncs.syncplan",
            ),
        ),
        migrations.AddIndex(
            model_name="syncrun",
            index=models.Index(fields=["plan", "-taskrun_ptr"], name="syncs_syncr_plan_76972e_idx"),
        ),
        migrations.AddField(
            model_name="runregion",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="regions",
                to="syncs.syncrun",
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="sync",
            field=models.ForeignKey(
                help_text="None for a test.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="notices",
                to="syncs.syncrun",
            ),
        ),
        migrations.AddField(
            model_name="imageresult",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="images",
                to="syncs.syncrun",
            ),
        ),
        migrations.AddConstraint(
            model_name="previewimage",
            constraint=models.UniqueConstraint(
                fields=("run", "destination"), name="one_preview_a_destination"
            ),
        ),
        migrations.AddIndex(
            model_name="runregion",
            index=models.Index(fields=["name", "-run"], name="syncs_runre_name_db3c47_idx"),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(fields=["destination"], name="syncs_image_destina_2052c0_idx"),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(fields=["at", "id"], name="syncs_image_at_a655e1_idx"),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                fields=["destination_region", "at", "id"], name="syncs_image_destina_000d92_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                fields=["outcome", "at", "id"], name="syncs_image_outcome_609894_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                fields=["destination_region", "outcome", "at", "id"],
                name="syncs_image_destina_db5cc1_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                fields=["outcome", "source_digest", "at", "id", "destination_region"],
                name="source_digest_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                condition=models.Q(("digest", models.F("source_digest")), _negated=True),
                fields=["outcome", "digest", "at", "id", "destination_region"],
                name="digest_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                condition=models.Q(("previous_digest", models.F("digest")), _negated=True),
                fields=["outcome", "previous_digest", "at", "id", "destination_region"],
                name="previous_digest_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                fields=["outcome", "source_path", "at", "id", "destination_region"],
                name="source_path_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                condition=models.Q(("destination_path", models.F("source_path")), _negated=True),
                fields=["outcome", "destination_path", "at", "id", "destination_region"],
                name="destination_path_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                fields=["outcome", "source_name", "at", "id", "destination_region"],
                name="source_name_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="imageresult",
            index=models.Index(
                condition=models.Q(("destination_name", models.F("source_name")), _negated=True),
                fields=["outcome", "destination_name", "at", "id", "destination_region"],
                name="destination_name_prefix",
                opclasses=[
                    "text_ops",
                    "text_pattern_ops",
                    "timestamptz_ops",
                    "int8_ops",
                    "text_ops",
                ],
            ),
        ),
        migrations.AddConstraint(
            model_name="imageresult",
            constraint=models.UniqueConstraint(
                fields=("run", "destination"), name="one_result_a_destination"
            ),
        ),
    ]
