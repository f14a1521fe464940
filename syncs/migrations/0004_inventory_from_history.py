"""Builds the inventory by replaying every image result, and gives stored digests what they expect."""

import sys
from datetime import timedelta
from itertools import islice
from typing import Any

from django.conf import settings
from django.db import migrations
from django.utils import timezone

from syncs import cron

CHUNK = 20_000
TAG = "id registry_id path path_key name_key state digest found_digest at checked_at run_id actor open_write_id"
CHANGE = "tag_id at how digest run_id actor"


class Replay:
    def __init__(self, apps: Any, connection: Any) -> None:
        self.apps, self.connection = apps, connection
        self.registries = dict(self.objects("Registry").values_list("host", "pk"))
        runs = self.objects("SyncRun").values_list("pk", "actor", "trigger")
        self.actors = {pk: actor or trigger for pk, actor, trigger in runs.iterator()}
        self.tags: dict[str, dict[str, Any]] = {}  # by reference

    def objects(self, model: str) -> Any:
        return self.apps.get_model("syncs", model).objects

    def execute(self, sql: str, rows: Any) -> None:
        rows = iter(rows)
        with self.connection.cursor() as cursor:
            while chunk := list(islice(rows, CHUNK)):
                cursor.executemany(sql, chunk)

    def insert(self, table: str, columns: str, constants: dict[str, str], rows: Any) -> None:
        """The ORM would take ten times as long."""
        names, values = (
            [*columns.split(), *constants],
            [*["%s"] * len(columns.split()), *constants.values()],
        )
        self.execute(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join(values)})", rows)

    def tag_at(self, reference: str, at: Any) -> dict[str, Any] | None:
        host, _, path = reference.partition("/")
        if reference not in self.tags and host in self.registries:
            self.tags[reference] = dict.fromkeys(TAG.split()) | {
                "id": len(self.tags) + 1,
                "registry_id": self.registries[host],
                "path": path,
                "path_key": path.lower(),
                "name_key": path.rpartition("/")[2].lower(),
                "at": at,
                **dict.fromkeys(("state", "digest", "found_digest", "actor"), ""),
            }
        return self.tags.get(reference)

    def results(self) -> None:
        """Runs that write one tag never overlap, so its rows are in the order of time."""
        results = self.objects("ImageResult").filter(subject="image").order_by("pk")
        names = ("destination", "run", "outcome", "source_digest", "digest", "previous_digest")
        columns, total = results.values_list("pk", *names, "writing", "at"), results.count()
        last = done = 0
        while chunk := list(columns.filter(pk__gt=last)[:CHUNK]):
            changes: list[Any] = []
            unplaced = [row for row in (self.result(*each, changes) for each in chunk) if row]
            self.insert("syncs_tagchange", CHANGE, {"reason": "''"}, changes)
            self.execute(
                "UPDATE syncs_imageresult SET expected_digest = %s, digest = %s WHERE id = %s",
                unplaced,
            )
            last, done = chunk[-1][0], done + len(chunk)
            if total > CHUNK and (done == total or done % (5 * CHUNK) == 0):
                print(
                    f"Building the inventory: {done:,} of {total:,} image results.", file=sys.stderr
                )
        constants = {"damage": "''", "error": "''", "reported": "false"}
        self.insert(
            "syncs_tag", TAG, constants, (tuple(tag.values()) for tag in self.tags.values())
        )
        if self.connection.vendor == "postgresql" and self.tags:
            self.execute(
                "SELECT setval(pg_get_serial_sequence('syncs_tag', 'id'), %s)", [[len(self.tags)]]
            )

    def result(self, *row: Any) -> tuple[str, str, int] | None:
        """For a result that is not in place, returns what a retry is to expect."""
        pk, reference, run, outcome, wanted, digest, previous, writing, at, changes = row
        at = self.connection.ops.adapt_datetimefield_value(at)
        if outcome not in ("copied", "unchanged"):
            if outcome == "pending" and writing and (tag := self.tag_at(reference, at)):
                tag["open_write_id"], digest = pk, wanted
            held = self.tags.get(reference, {}).get("digest", "")
            return previous if writing or previous else held, digest, pk
        if not (tag := self.tag_at(reference, at)):
            return None
        if previous != tag["digest"] and (previous != digest or tag["digest"]):
            changes.append((tag["id"], at, "found", previous, run, ""))
        if previous != digest or digest != tag["digest"]:
            how = "confirmed" if previous == digest else "written"
            changes.append((tag["id"], at, how, digest, run, self.actors[run]))
            tag |= {"at": at, "run_id": run, "actor": self.actors[run]}
        tag |= {"state": "in_place", "digest": digest, "found_digest": digest, "checked_at": at}
        return None

    def previews(self) -> None:
        self.execute("UPDATE syncs_previewimage SET expected_digest = previous_digest", [[]])
        for row in self.objects("PreviewImage").filter(outcome="failed", previous_digest=""):
            changes = self.objects("TagChange").filter(at__lte=row.at).exclude(how="found")
            tag_id = self.tags.get(row.destination, {}).get("id", 0)
            if held := changes.filter(tag=tag_id).order_by("pk").last():
                row.expected_digest = held.digest
                row.save(update_fields=["expected_digest"])

    def follow_ups(self) -> None:
        """One that has yet to start gets the rows that it would have taken from the run before it."""
        results, syncs = self.objects("ImageResult"), self.objects("SyncRun")
        for relation in ("again", "retry", "confirm"):
            ids = syncs.exclude(follows=None).filter(request__follows__relation=relation)
            syncs.filter(pk__in=list(ids.values_list("pk", flat=True))).update(relation=relation)
        waiting = syncs.filter(status__in=["waiting", "running"], selected=False)
        for run in waiting.filter(relation__in=["retry", "confirm"]):
            rows = results.filter(run=run.follows_id, outcome="failed")
            if run.relation == "confirm":
                rows = (
                    self.objects("PreviewImage")
                    .filter(run=run.follows_id)
                    .exclude(source_digest="")
                )
                rows = (
                    rows.filter(outcome__in=["new", "changed"])
                    if run.follows.kind == "check"
                    else rows
                )
            kept = ("subject", "source", "source_region", "source_digest", "destination")
            copies = list(
                rows.order_by("pk").values(*kept, "destination_region", "expected_digest")
            )
            results.filter(run=run).delete()
            results.bulk_create(
                results.model(run=run, pinned=True, at=run.created_at, **each) for each in copies
            )
            syncs.filter(pk=run.pk).update(
                selected=all(each["subject"] == "image" for each in copies)
            )

    def failures(self) -> None:
        """Those of the last week, which is as far back as the Overview looked."""
        recent = self.objects("SyncRun").filter(created_at__gte=timezone.now() - timedelta(days=7))
        still_open: dict[str, Any] = {}
        for run in recent.filter(status__in=["failed", "succeeded"]).order_by("pk").iterator():
            paths = [
                f"{each['host']}/{each.get('path', '')}" for each in run.request["destinations"]
            ]
            if run.status == "succeeded":
                still_open |= dict.fromkeys(paths)
            elif not run.selected:
                still_open |= dict.fromkeys(paths, run)
            else:
                still_open |= dict.fromkeys(
                    run.images.filter(outcome="failed").values_list("destination", flat=True), run
                )
        for reference, run in still_open.items():
            host, _, path = reference.partition("/")
            if not run or host not in self.registries:
                continue
            tags = self.objects("Tag").filter(
                registry=self.registries[host], checked_at__gt=run.finished_at
            )
            if not tags.filter(
                **{
                    "path" if ":" in path else "path__startswith": path
                    if ":" in path
                    else f"{path}:"
                }
            ).exists():
                self.objects("OpenFailure").create(
                    registry_id=self.registries[host], path=path, run=run
                )


def build(apps: Any, schema_editor: Any) -> None:
    replay = Replay(apps, schema_editor.connection)
    replay.results()
    replay.previews()
    replay.follow_ups()
    replay.failures()
    due = cron.next_times("0 3 * * *", settings.TIME_ZONE, timezone.now(), 1)[0]
    replay.objects("Region").update(verify_due=due)


class Migration(migrations.Migration):
    dependencies = [("syncs", "0003_inventory")]

    operations = [migrations.RunPython(build)]
