import csv
from pathlib import Path

from playwright.sync_api import expect

from portal.jobs.callers import Caller
from portal.jobs.models import Trigger
from tests.browser.steps import open_menu, sign_in
from tests.site.setup import make_user, sync_release
from tests.support import images
from tests.syncs.history.records import add_run
from tests.syncs.history.test_log import run_saying


def test_an_auditor_traces_a_digest_to_its_line_in_the_log(page, start_server, east, west):
    old, sent = images.image("old", [images.layer("old")]), east.release["shop/1.4/api"]
    west.push("shop/1.4/api", "v1", old)
    run = sync_release(Caller(make_user("Operator", "ann"), Trigger.ADMIN))
    sign_in(page, start_server(), "Auditor")

    open_menu(page, "Where did this go?")
    page.get_by_label("Digest or image name").fill(sent.digest[7:15])
    page.get_by_role("button", name="Trace").click()
    row = page.locator("table.history tbody tr")
    for fact in ("Copied", "east shop/1.4/api:v1", "west shop/1.4/api:v1", old.digest[7:19], "ann"):
        expect(row).to_contain_text(fact)

    row.get_by_role("link", name=str(run)).click()
    expect(page.locator("#request")).to_contain_text("The newest image, by build time")
    page.get_by_role("link", name="Search or download").click()
    page.get_by_label("Search the whole log").fill("1.4/CART")
    page.keyboard.press("Enter")
    expect(page.locator("mark").first).to_have_text("1.4/cart")
    page.locator(".log a").last.click()
    expect(page.locator(".log p:target")).to_contain_text("shop/1.4/cart")

    open_menu(page, "Audit trail")
    expect(page.get_by_role("row", name="Start run")).to_contain_text("ann")


def test_a_link_to_a_line_scrolls_to_it(page, start_server):
    run, server = run_saying([f"line {n}" for n in range(1, 2001)]), start_server()
    sign_in(page, server, "Viewer")
    page.goto(f"{server.url}/runs/{run.pk}/log/?line=1400#L1400")
    expect(page.get_by_text("line 1400")).to_be_in_viewport()


def test_a_viewer_exports_the_ticked_rows_of_a_filtered_list(page, start_server):
    failed = [add_run(status="failed", title=f"Failure {n}") for n in range(3)]
    add_run()
    sign_in(page, start_server(), "Viewer")
    open_menu(page, "Runs")
    page.get_by_label("Status").select_option("failed")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("table.history tbody tr")).to_have_count(3)
    page.get_by_label(f"Select {failed[1]}").check()
    page.get_by_label("File format").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    _, *rows = csv.reader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert ["Failure 1" in row for row in rows] == [True]


def test_a_new_token_works_in_the_api_reference_which_loads_nothing_foreign(page, start_server):
    server, requested = start_server(), []
    page.on("request", lambda request: requested.append(request.url))
    sign_in(page, server, "Viewer")
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("pipeline")
    page.get_by_role("button", name="Make a token").click()
    token = page.locator("#new-token").inner_text()

    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").click()
    page.locator(".opblock-get [data-path='/api/v1/runs']").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table .response .response-col_status")).to_have_text("200")
    assert [url for url in requested if not url.startswith((server.url, "data:"))] == []
