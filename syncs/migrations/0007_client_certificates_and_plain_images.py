from django.db import migrations, models

import portal.encryption
import syncs.validation


class Migration(migrations.Migration):
    dependencies = [
        ("syncs", "0006_runs_by_direction"),
    ]

    operations = [
        migrations.AddField(
            model_name="registry",
            name="client_certificate",
            field=models.TextField(
                blank=True,
                help_text="In PEM form, if the registry asks for one (mutual TLS).",
                validators=[syncs.validation.validate_ca_bundle],
            ),
        ),
        migrations.AddField(
            model_name="registry",
            name="encrypted_client_key",
            field=portal.encryption.CiphertextField(
                blank=True, editable=False, verbose_name="client key"
            ),
        ),
        migrations.AddField(
            model_name="syncplan",
            name="no_index",
            field=models.BooleanField(
                default=False,
                help_text="Send the one chosen platform as a plain image, for a registry that refuses indexes.",
                verbose_name="send without an index",
            ),
        ),
        migrations.AlterField(
            model_name="syncplan",
            name="repositories",
            field=models.TextField(
                blank=True,
                help_text="Just these names under the path, such as api, web. Needed for a registry that lists no repositories, such as GitLab.",
            ),
        ),
    ]
