import html
import re

from portal.jobs.models import TaskRun
from syncs.models import PreviewImage, Registry, ReleaseCheck, SyncRun
from tests.benchmarks.portal.other_jobs import add_large_release
from tests.site.setup import add_region, sync_release, work
from tests.support import images

PAGE = "/releases/?source_region=east&source_product=shop&source_version=1.4"


def check(client):
    client.post(PAGE)
    work()
    return client.get(PAGE)


def states(page):
    return {line.name: [state for state, _ in line.cells] for line in page.context["lines"]}


def sync_what_is_behind(client, page):
    client.post(f"/runs/{page.context['check'].pk}/confirm/", {"picked": "", "regions": "west"})
    work()
    return SyncRun.objects.latest("pk")


def test_each_cell_says_how_an_image_stands_in_a_region(east, west, start_registry, signed_in):
    add_region("north", start_registry(auth="basic"), password="wrong-password")
    west.push("shop/1.4/api", "v1", east.release["shop/1.4/api"])
    west.push("shop/1.4/cart", "v1", images.image("other"))
    client = signed_in("Operator")
    page = check(client)
    assert states(page) == {
        "api:v1": ["unreachable", "in sync"],
        "cart:v1": ["unreachable", "different"],
        "web:v1": ["unreachable", "missing"],
    }
    assert "password" in page.context["troubles"]["north"]
    assert not page.context["stale"]

    run = sync_what_is_behind(client, page)
    assert (run.status, run.images.count()) == ("succeeded", 2)
    assert (run.title, run.locked_paths) == (
        "shop/1.4 from east to west",
        [f"{west.host}/shop/1.4"],
    )
    assert client.get(PAGE).context["stale"]
    assert {cells[1] for cells in states(check(client)).values()} == {"in sync"}


def test_an_old_check_does_not_undo_a_later_sync(east, west, signed_in):
    client = signed_in("Operator")
    page = check(client)
    newer = east.push("shop/1.4/api", "v1", images.image("built later"))
    sync_release()
    assert sync_what_is_behind(client, page).failed == 1
    assert west.digest("shop/1.4/api", "v1") == newer.digest


def test_checks_neither_pile_up_nor_keep_old_findings(east, west, signed_in):
    client = signed_in("Operator")
    client.post(PAGE)
    check(client)
    assert ReleaseCheck.objects.count() == 1
    latest = check(client).context["check"]
    assert set(PreviewImage.objects.values_list("run", flat=True)) == {latest.pk}


def test_an_auditor_sees_the_last_check_but_starts_none(east, west, signed_in):
    check(signed_in("Operator"))
    auditor = signed_in("Auditor")
    assert len(states(auditor.get(PAGE))) == 3
    assert auditor.post(PAGE).status_code == 403


def test_suggestions_come_from_a_job_and_no_page_waits_for_the_registry(east, signed_in):
    east.push("shop/1.10/api", "v1", images.image("api"))
    east.push("pay/2/api", "v1", images.image("api"))
    client = signed_in("Operator")

    def suggestions(product=""):
        typed = {"source_region": "east", "source_product": product}
        return client.post("/releases/suggestions/", typed).context

    assert [suggestions()["looking"] for _ in range(2)] == [True, True]
    assert (east.requests(), TaskRun.objects.count()) == ([], 1)
    work()
    assert suggestions()["releases"] == [("pay", "2"), ("shop", "1.10"), ("shop", "1.4")]
    assert (suggestions("Shop")["versions"], suggestions()["looking"]) == (["1.10", "1.4"], False)


def test_a_look_that_cannot_start_is_not_repeated_for_ever(east, signed_in):
    Registry.objects.update(skip_verify=True)  # weaker than its credential allows
    client, typed = signed_in("Operator"), {"source_region": "east"}
    client.post("/releases/suggestions/", typed)
    work()
    assert not client.post("/releases/suggestions/", typed).context["looking"]


def test_only_regions_that_the_product_has_gone_to_are_ticked(
    east, west, start_registry, signed_in, api
):
    add_region("upstream", upstream := start_registry())
    sync_release()
    east.push("shop/1.4/api", "v1", images.image("built later"))
    client = signed_in("Operator")
    page = check(client)
    assert page.context["behind"] == {"upstream": False, "west": True}
    url = f"runs/{page.context['check'].pk}/confirm"
    assert "Choose at least one region" in client.post(f"/{url}/", {"picked": ""}, follow=True).text
    assert api("Operator", "robot")(url, {}).json()["title"] == "shop/1.4 from east to west"
    work()
    assert {request.method for request in upstream.requests()} <= {"GET", "HEAD"}


def test_every_tag_that_was_shipped_is_compared(east, west, signed_in):
    builds = [images.image(n, created=f"2030-0{n}-01T00:00:00Z") for n in (1, 2)]
    for number, build in enumerate(builds):
        for tag in (f"2.0.{number}", "stable"):
            east.push("shop/1.4/api", tag, build)
        sync_release()
    east.push("shop/1.4/api", "stable", builds[0])
    west.push("shop/1.4/api", "2.0.0", images.image("overwritten"))
    east.delete_manifest("shop/1.4/web", east.release["shop/1.4/web"].digest)
    east.push("shop/1.4/web", "v2", images.image("v2"))
    page = check(signed_in("Operator"))
    assert states(page) == {
        "api:2.0.0": ["different"],
        "api:2.0.1": ["in sync"],
        "api:stable": ["different"],
        "cart:v1": ["in sync"],
        "web:v2": ["missing"],
    }
    assert page.context["check"].left_out.filter(source__endswith="web:v1").exists()


def test_it_is_paged_with_what_is_behind_first(east, west, signed_in, monkeypatch):
    monkeypatch.setattr("syncs.releases.matrix.LINES_A_PAGE", 2)
    sync_release()
    west.push("shop/1.4/web", "v1", images.image("other"))
    client = signed_in("Operator")
    page = check(client)
    assert list(states(page)) == ["web:v1", "api:v1"]
    following = html.unescape(re.search(r'href="([^"]*page=2)"', page.text)[1])
    assert list(states(client.get(f"/releases/{following}"))) == ["cart:v1"]


def test_a_large_release_makes_a_small_page(regions, signed_in):
    add_large_release(60)
    page = signed_in("Operator").get(PAGE.replace("1.4", "9"))
    assert len(page.content) < 300_000
    assert "1 to 12 of 60" in page.text
