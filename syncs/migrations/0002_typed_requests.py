"""Gives stored requests their typed form, and links runs to plans and to each other by key."""

from itertools import takewhile
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

OLD_INDEX = "syncs_syncr_plan_76972e_idx"
CHUNK = 1000
SET_NULL = django.db.models.deletion.SET_NULL


class Converter:
    def __init__(self, apps: Any) -> None:
        registries = apps.get_model("syncs", "Registry").objects
        self.registries = {each.host: each for each in registries.select_related("region")}
        self.plans = dict(apps.get_model("syncs", "SyncPlan").objects.values_list("name", "pk"))

    def endpoint(self, text: str, regions: dict[str, str]) -> dict[str, Any]:
        host, _, path = text.partition("/")
        registry = self.registries.get(host)
        region = regions.get(host) or (registry.region.name if registry else "")
        return {
            "registry_id": registry and registry.pk,
            "host": host,
            "region": region,
            "path": path,
        }

    def request(self, kind: str, old: Any, key: str | None, origin_id: int | None) -> Any:
        if kind == "inspect":
            return {"version": 2, "registry": self.endpoint(old["host"], {})}
        rules = old["job"]["rules"]
        # A plan's named repositories were a rule each. They differ in nothing but those names.
        sources = [rule["source"].split("/") for rule in rules]
        segments = zip(*(each[:-1] for each in sources), strict=False)
        shared = (
            len(list(takewhile(lambda each: len(set(each)) == 1, segments))) if rules[1:] else 0
        )
        names = ["/".join(each[shared:]) for each in sources] if shared else []
        source, *destinations = (
            self.endpoint(text.removesuffix(f"/{names[0]}") if names else text, old["regions"])
            for text in (rules[0]["source"], *rules[0]["destinations"])
        )
        selection = {name: rules[0][name] for name in ("include", "exclude", "tags")}
        new: Any = {
            "version": 2,
            "mode": kind,
            "source": source,
            "destinations": destinations,
            "selection": selection
            | {"prefix": rules[0]["prefix"] or bool(names), "repositories": names},
            "options": {name: value for name, value in old["job"].items() if name != "rules"},
            "timeout": old["timeout"],
        }
        if old["plan"]:
            new["plan"] = {"id": self.plans.get(old["plan"]), "name": old["plan"]}
        if pinned := old["pinned"]:
            relation = "retry" if pinned["kind"] == "retry" else "confirm"
            new["follows"] = {"run_id": pinned["run"], "relation": relation}
        elif origin_id:
            new["follows"] = {"run_id": origin_id, "relation": "again"}
        match (key or "").split(":", 2):
            case ["taskid", _, taskid]:
                new["taskid"] = taskid
            case ["schedule", plan_id, due_at]:
                new["plan"]["id"], new["due_at"] = int(plan_id), due_at
        return new


def convert(apps: Any, schema_editor: Any) -> None:
    TaskRun, SyncRun = apps.get_model("jobs", "TaskRun"), apps.get_model("syncs", "SyncRun")
    checks = apps.get_model("syncs", "ReleaseCheck").objects
    converter, connection = Converter(apps), schema_editor.connection
    plans = set(converter.plans.values())
    runs = TaskRun.objects.filter(kind__in=["sync", "preview", "check", "inspect"]).order_by("pk")
    columns = runs.values_list("pk", "kind", "request", "key", "origin_id")

    def stored(model: Any, name: str, value: Any) -> Any:
        return model._meta.get_field(name).get_db_prep_save(value, connection)

    last = 0
    while chunk := list(columns.filter(pk__gt=last)[:CHUNK]):
        requests, links, last = [], [], chunk[-1][0]
        for pk, kind, *old in chunk:
            new = converter.request(kind, *old)
            requests.append((stored(TaskRun, "request", new), pk))
            if kind == "check":
                checks.filter(pk=pk).update(registry=new["source"]["registry_id"])
            elif kind == "sync" and new.keys() & {"plan", "follows"}:
                plan, follows = new.get("plan", {}).get("id"), new.get("follows", {}).get("run_id")
                due_at = stored(SyncRun, "due_at", new.get("due_at"))
                links.append((plan if plan in plans else None, follows, due_at, pk))
        with connection.cursor() as cursor:  # bulk_update takes twenty times as long
            cursor.executemany("UPDATE jobs_taskrun SET request = %s WHERE id = %s", requests)
            cursor.executemany(
                "UPDATE syncs_syncrun SET plan_id = %s, follows_id = %s, due_at = %s WHERE taskrun_ptr_id = %s",
                links,
            )
    if connection.vendor == "postgresql":  # or it refuses to index the tables in this transaction
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_plain_names"), ("syncs", "0001_initial")]
    run_before = [("jobs", "0003_remove_taskrun_key")]

    operations = [
        # Databases from before the release have other indexes.
        migrations.RunSQL(
            f"DROP INDEX IF EXISTS {OLD_INDEX}",
            state_operations=[migrations.RemoveIndex("syncrun", OLD_INDEX)],
        ),
        migrations.RenameField("syncrun", "plan", "plan_name"),
        migrations.AddField(
            "syncrun",
            "plan",
            models.ForeignKey("syncs.syncplan", SET_NULL, "runs", null=True, db_index=False),
        ),
        migrations.AddField(
            "syncrun",
            "follows",
            models.ForeignKey(
                "jobs.taskrun", django.db.models.deletion.PROTECT, "followers", null=True
            ),
        ),
        migrations.AddField("syncrun", "due_at", models.DateTimeField(null=True)),
        migrations.AddField(
            "releasecheck",
            "registry",
            models.ForeignKey("syncs.registry", SET_NULL, "+", null=True),
        ),
        migrations.RemoveField("releasecheck", "region"),
        migrations.RunPython(convert),
        migrations.AddIndex(
            "syncrun", models.Index(fields=["plan_name", "-taskrun_ptr"], name="runs_by_plan_name")
        ),
        migrations.AddIndex(
            "syncrun", models.Index(fields=["plan", "-taskrun_ptr"], name="runs_by_plan")
        ),
        migrations.AddIndex("syncrun", models.Index(fields=["taskid"], name="runs_by_taskid")),
        migrations.AddConstraint(
            "syncrun", models.UniqueConstraint(fields=["due_at", "plan"], name="one_run_a_due_time")
        ),
    ]
