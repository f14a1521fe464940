"""The same actions through each interface. One that an interface lacks is no method of it."""

import json
import subprocess

from portal.accounts.tokens import ApiToken
from syncs.models import Region
from tests.benchmarks.portal.visitor import Visitor, credentials_of
from tests.site.server import TRANSSHIP, environment


class Interface:
    def __init__(self, server, user, folder):
        self.name = type(self).__name__
        self.server, self.user, self.folder = server, user, folder
        self.post = Visitor(server, credentials_of(user)).post


class API(Interface):
    def ship(self, images, regions, path, dry_run=False):
        body = {"source_region": "east", "dst_region": regions, "dst_path": path}
        self.post("/api/v1/syncs", body | {"images": images, "dry_run": dry_run})

    def confirm(self, run):
        self.post(f"/api/v1/runs/{run}/confirm", {})

    def undo(self, run):
        self.post(f"/api/v1/runs/{run}/undo", {})

    def promote(self, run, source, regions):
        self.post(
            "/api/v1/syncs", {"from_run": run, "source_region": source, "dst_region": regions}
        )

    def approve(self, run):
        self.post(f"/api/v1/runs/{run}/approve", {})

    def verify(self, region):
        self.post(f"/api/v1/regions/{region}/verify", {})

    def resolve(self, tags, action):
        body = {"tags": [{"id": tag.pk, "found_digest": tag.found_digest} for tag in tags]}
        self.post(f"/api/v1/tags/{action}", body | ({"reason": "ok"} if action == "accept" else {}))

    def start_in_order(self, plans):
        self.post("/api/v1/batches", {"plans": [plan.name for plan in plans], "in_order": True})

    def cancel(self, run):
        self.post(f"/api/v1/runs/{run}/cancel", {})

    def export(self):
        self.post("/api/v1/exports", {"log_type": "inventory"})


class Pages(Interface):
    def ship(self, images, regions, path, dry_run=False):
        form = {"source_region": "east", "dst_region": regions, "dst_path": path}
        button = {"preview": ""} if dry_run else {}
        self.post("/sync-images/", form | button | {"images": "\n".join(images)})

    def confirm(self, run):
        self.post(f"/runs/{run}/confirm/", {})

    def preview_undo(self, run):
        self.post(f"/runs/{run}/undo/", {})

    def promote(self, run, source, regions):
        self.post(f"/runs/{run}/promote/", {"source_region": source, "dst_region": regions})

    def approve(self, run):
        self.post(f"/runs/{run}/approve/", {})

    def verify(self, region):
        self.post(f"/regions/{Region.named(region).pk}/verify/", {})

    def resolve(self, tags, action):
        seen = [f"{tag.pk} {tag.found_digest}" for tag in tags]
        self.post("/inventory/resolve/", {"seen": seen, "reason": "ok", action: ""})

    def check_release(self):
        self.post("/releases/?source_region=east&source_product=shop&source_version=1", {})

    def start_in_order(self, plans):
        every = {"select_across": 1, "_selected_action": plans[0].pk}
        self.post("/admin/syncs/syncplan/", every | {"action": "sync_until_failure"})

    def cancel(self, run):
        self.post(f"/runs/{run}/cancel/", {})

    def export(self):
        self.post("/exports/", {"log_type": "inventory", "format": "xlsx"})


class Command(Interface):
    def ship(self, images, regions, path, dry_run=False):
        options = ["--from=east", f"--to={','.join(regions)}", f"--as={path}"]
        self._run("ship", *options, *(["--dry-run"] * dry_run), *images)

    def start_in_order(self, plans):
        self._run("sync", "--in-order", *(plan.name for plan in plans))

    def apply(self, document):
        (self.folder / "site.json").write_text(json.dumps(document))
        self._run("apply", self.folder / "site.json")

    def back_up(self):
        self._run("backup", self.folder / "backup")

    def _run(self, *arguments):
        portal = {"TRANSSHIP_URL": self.server.url, "TRANSSHIP_TOKEN": ApiToken.issue(self.user)}
        command, env = [*TRANSSHIP, *arguments], environment(portal)
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
