import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0005_large_sites"),
        ("syncs", "0008_teams_and_rules"),
    ]

    operations = [
        migrations.CreateModel(
            name="PrunedTotals",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("totals", models.JSONField(default=dict)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.CreateModel(
            name="ReleaseLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=700)),
                ("is_behind", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="UnchangedResult",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("syncs.imageresult",),
        ),
        migrations.AddField(
            model_name="releasecheck",
            name="regions_behind",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="releasecheck",
            name="troubles",
            field=models.JSONField(default=dict, help_text="Why each region could not be read."),
        ),
        migrations.AddField(
            model_name="syncrun",
            name="fingerprint",
            field=models.CharField(db_index=True, max_length=64, null=True),
        ),
        migrations.AddField(
            model_name="syncrun",
            name="listed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="syncs.syncrun",
            ),
        ),
        migrations.AddIndex(
            model_name="previewimage",
            index=models.Index(fields=["run", "source"], name="syncs_previ_run_id_68a3ca_idx"),
        ),
        migrations.AddField(
            model_name="releaseline",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="release_lines",
                to="jobs.taskrun",
            ),
        ),
        migrations.AddConstraint(
            model_name="releaseline",
            constraint=models.UniqueConstraint(fields=("run", "source"), name="one_line_an_image"),
        ),
    ]
