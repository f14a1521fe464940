import django.utils.timezone
from django.db import migrations, models

import portal.history.indexes


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="time"),
                ),
                (
                    "actor",
                    models.CharField(
                        blank=True, help_text="Empty: nobody was signed in.", max_length=150
                    ),
                ),
                ("address", models.CharField(blank=True, max_length=45)),
                (
                    "via",
                    models.CharField(
                        blank=True, help_text="page, API, or the command.", max_length=60
                    ),
                ),
                ("action", models.CharField(max_length=40)),
                (
                    "kind",
                    models.CharField(
                        blank=True, help_text="Such as region, user or run.", max_length=60
                    ),
                ),
                ("subject", models.TextField()),
                (
                    "subject_key",
                    portal.history.indexes.SearchField(
                        editable=False, max_length=300, of="subject"
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True, help_text="The subject's own page.", max_length=200
                    ),
                ),
                (
                    "details",
                    models.JSONField(
                        default=dict, help_text='A change is {"from": ..., "to": ...}.'
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "default_permissions": ["view"],
                "indexes": [
                    models.Index(fields=["at", "id"], name="audit_audit_at_88c474_idx"),
                    models.Index(fields=["actor", "at", "id"], name="audit_audit_actor_e38fdb_idx"),
                    models.Index(
                        fields=["action", "at", "id"], name="audit_audit_action_edc35b_idx"
                    ),
                    models.Index(fields=["kind", "at", "id"], name="audit_audit_kind_930021_idx"),
                    models.Index(
                        fields=["actor", "action", "at", "id"], name="audit_audit_actor_3c23ef_idx"
                    ),
                    models.Index(
                        fields=["actor", "kind", "at", "id"], name="audit_audit_actor_ffd494_idx"
                    ),
                    models.Index(
                        fields=["action", "kind", "at", "id"], name="audit_audit_action_45e743_idx"
                    ),
                    models.Index(
                        fields=["subject_key", "at", "id"], name="audit_audit_subject_d9a687_idx"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="time"),
                ),
                (
                    "username",
                    models.CharField(
                        blank=True,
                        help_text="Empty if no user has the name that was typed, which may have been a password.",
                        max_length=150,
                        verbose_name="user",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("throttled", "Throttled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("address", models.CharField(blank=True, max_length=45)),
                (
                    "user_agent",
                    models.CharField(blank=True, max_length=300, verbose_name="browser"),
                ),
            ],
            options={
                "verbose_name": "sign-in",
                "default_permissions": ["view"],
                "indexes": [
                    models.Index(fields=["at", "id"], name="audit_signi_at_8eb8d2_idx"),
                    models.Index(
                        fields=["username", "at", "id"], name="audit_signi_usernam_801fff_idx"
                    ),
                    models.Index(
                        fields=["outcome", "at", "id"], name="audit_signi_outcome_aa4a81_idx"
                    ),
                    models.Index(
                        fields=["address", "at", "id"], name="audit_signi_address_6d50eb_idx"
                    ),
                    models.Index(
                        fields=["username", "outcome", "at", "id"],
                        name="audit_signi_usernam_6d4fba_idx",
                    ),
                    models.Index(
                        fields=["username", "address", "at", "id"],
                        name="audit_signi_usernam_1fb7ec_idx",
                    ),
                    models.Index(
                        fields=["outcome", "address", "at", "id"],
                        name="audit_signi_outcome_334dc3_idx",
                    ),
                ],
            },
        ),
    ]
