"""What can be done with a whole batch."""

from portal.jobs.models import Batch
from syncs.models import SyncRun
from tests.site.setup import HTMX, act, add_plan, work


def test_cancel_ends_every_unfinished_run(regions, signed_in):
    client = signed_in("Operator")
    url = act(client, "sync_now", add_plan("a"), add_plan("b")).url
    assert "Cancel all" in client.get(url).text
    assert "Cancel all" not in signed_in("Viewer").get(url).text
    assert "Runs cancelled: 2." in client.post(f"{url}cancel/", follow=True).text
    assert set(SyncRun.objects.values_list("status", flat=True)) == {"cancelled"}
    assert "nothing left to cancel" in client.post(f"{url}cancel/", follow=True).text


def test_its_previews_are_confirmed_together_and_once(east, west, signed_in):
    client = signed_in("Operator")
    plans = [add_plan(name, include=name) for name in ("api", "web", "nothing")]
    url = act(client, "preview", *plans).url
    work()
    assert "Sync what 2 previews showed" in client.get(url, headers=HTMX).text
    synced = client.post(f"{url}confirm/").url
    assert "anything left to sync" in client.post(f"{url}confirm/", follow=True).text
    assert synced in client.get(url).text
    work()
    runs = SyncRun.objects.filter(batch=Batch.objects.latest("pk")).order_by("pk")
    assert list(runs.values_list("plan_name", "copied")) == [("api", 1), ("web", 1)]
