"""A second click, a second page, and a server that goes away."""

from playwright.sync_api import expect

from exports.models import Export
from exports.selection import matching_rows
from portal.accounts.tokens import ApiToken
from tests.browser.steps import open_menu, sign_in
from tests.site.setup import add_cluster
from tests.syncs.history.records import add_run


def test_a_double_click_shows_its_one_token(page, start_server):
    sign_in(page, start_server("web"), "Viewer")
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("pipeline")
    page.get_by_role("button", name="Make a token").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 5); }"
    )
    assert ApiToken.user_of(page.locator("#new-token").inner_text())
    assert ApiToken.objects.count() == 1


def test_export_takes_ticks_from_every_page_and_a_filter_that_is_not_applied(page, start_server):
    runs = [add_run(status="failed"), *(add_run() for _ in range(51))]
    sign_in(page, start_server("web"), "Viewer")

    def exported():
        page.get_by_role("button", name="Export", exact=True).click()
        page.wait_for_url("**/exports/*/")
        return set(matching_rows(Export.objects.latest("pk")))

    open_menu(page, "Runs")
    page.get_by_label(f"Select {runs[-1]}", exact=True).check()
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_text("1 ticked on other pages")).to_be_visible()
    page.get_by_label(f"Select {runs[1]}", exact=True).check()
    page.get_by_role("link", name="Newest").click()
    expect(page.get_by_label(f"Select {runs[-1]}", exact=True)).to_be_checked()
    assert exported() == {runs[1], runs[-1]}

    open_menu(page, "Runs")
    page.get_by_label("Status").select_option("failed")
    assert exported() == {runs[0]}


def test_a_live_page_says_that_it_has_lost_touch_and_recovers(page, start_server):
    add_cluster()
    server = start_server("web")
    sign_in(page, server, "Operator")
    open_menu(page, "Workers")
    banner = page.get_by_text("This page has lost touch")
    expect(banner).to_be_hidden()
    server.kill()
    expect(banner).to_be_visible()
    start_server("web", "--bind", server.url.removeprefix("http://"))
    expect(banner).to_be_hidden()
    page.errors.clear()  # the browser reports each request that failed
