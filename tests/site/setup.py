"""Puts users, regions and runs in the database, and works the queue in the test's own process."""

import uuid
from datetime import timedelta
from unittest.mock import patch

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.urls import reverse
from django.utils import timezone
from django_q.conf import Conf
from django_q.models import OrmQ
from django_q.signing import SignedPackage

from portal.jobs.broker import LeaseBroker
from portal.jobs.models import Cluster, TaskRun
from portal.jobs.runner import execute
from syncs.callers import HOST_COMMAND
from syncs.models import Credential, Destination, Region, Registry, SyncPlan
from syncs.models.request import Mode
from syncs.releases.forms import ReleaseForm
from syncs.runs.submit import submit
from tests.support.waiting import wait_for

COMMAND = HOST_COMMAND
HTMX = {"HX-Request": "true"}
RELEASE = {
    "source_region": "east",
    "source_product": "shop",
    "source_version": "1.4",
    "dst_region": "west",
}


def make_user(role, name=None):
    user = User.objects.create(username=name or role.lower(), is_staff=role != "Viewer")
    user.groups.add(Group.objects.get(name=role))
    return user


def add_region(name, server=None, **fields):
    """A region whose registry is a running DockerRegistry, or a host that is never contacted."""
    if server:
        fields = {"host": server.host, "ca_bundle": server.ca_pem, **fields}
        fields.setdefault("plain_http", not server.tls)
    password = fields.pop("password", server.password if server else "")
    registry = Registry(
        region=Region.objects.create(name=name), **{"host": f"{name}.test", **fields}
    )
    if password:
        registry.credential = Credential(name=name, host=registry.host, username="ops")
        registry.credential.enter_secret(password, registry.trust)
        registry.credential.save()
    registry.save()
    return registry


def add_plan(name="nightly", source="east", to=("west",), path="shop/1.4", **fields):
    registry = Registry.objects.get(region__name=source)
    plan = SyncPlan.objects.create(name=name, source=registry, source_path=path, **fields)
    for region in to:
        Destination.objects.create(plan=plan, registry=Registry.objects.get(region__name=region))
    return plan


def add_cluster(lane="sync", **fields):
    """The record of three workers that do not exist."""
    return Cluster.objects.create(id=uuid.uuid4(), lane=lane, pid=1, workers=3, **fields)


def act(client, action, *records, query="", **more):
    """Picks an action on the admin's list, with these records ticked."""
    meta = records[0]._meta
    url = reverse(f"admin:{meta.app_label}_{meta.model_name}_changelist")
    ticked = [record.pk for record in records]
    return client.post(url + query, {"action": action, "_selected_action": ticked, **more})


def start_release(caller=COMMAND, **changes):
    data = RELEASE | changes
    form = ReleaseForm(data | {"dst_region": data["dst_region"].split()})
    assert form.is_valid(), form.errors
    return submit([form.request], caller)[0]


def start_plan(plan, caller=COMMAND):
    return submit([plan.request()], caller)[0]


def start_preview(plan, caller=COMMAND):
    return submit([plan.request(mode=Mode.PREVIEW)], caller)[0]


def sync_release(caller=COMMAND, **changes):
    """Runs a release sync to its end with the real tool."""
    return worked(start_release(caller, **changes))


def hand_out(lane="sync"):
    """The run id and lease_token that the broker gives a worker next, or None."""
    broker = LeaseBroker(lane)
    with patch.object(Conf, "POLL", 0):
        while True:
            lapsed = TaskRun.objects.queued(lane).exclude(lease_token="")
            lapsed = lapsed.exclude(pk__in=TaskRun.objects.leased()).exists()
            for _, message in broker.dequeue():
                return SignedPackage.loads(message)["args"]
            if not lapsed:  # taking a lapsed lease back uses up a call
                return None


def work(*lanes):
    """Runs all that is due, one job after the other."""
    while job := next(filter(None, map(hand_out, lanes or settings.JOB_LANES)), None):
        execute(*job)


def worked(run):
    """Runs all that is due, and refreshes this run."""
    work()
    run.refresh_from_db()
    return run


def lapse(run):
    """Ends the lease of a worker that is gone, in place of waiting for that."""
    OrmQ.objects.filter(taskrun=run).update(lock=timezone.now() - timedelta(seconds=1))


def finished(run):
    """Waits for real workers to finish a run, and refreshes it."""
    wait_for(lambda: TaskRun.objects.get(pk=run.pk).is_finished, timeout=120)
    run.refresh_from_db()
    return run


def output_of(run):
    return list(run.lines.order_by("number").values_list("text", flat=True))
