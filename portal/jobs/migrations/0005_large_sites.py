from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_q", "0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more"),
        ("jobs", "0004_teams_and_rules"),
    ]

    operations = [
        migrations.AddField(
            model_name="taskrun",
            name="pruned",
            field=models.BooleanField(
                default=False, help_text="Its output was removed for its age."
            ),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(
                condition=models.Q(("pruned", False)), fields=["created_at"], name="runs_to_prune"
            ),
        ),
    ]
