from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_plain_names")]

    operations = [migrations.RemoveField("taskrun", "key")]
