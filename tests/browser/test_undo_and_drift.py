from playwright.sync_api import expect

from tests.browser.steps import open_menu, sign_in
from tests.site.setup import sync_release
from tests.syncs.shipping import API, build


def test_ship_a_bad_release_undo_it_then_find_and_restore_drift(start_server, east, west, page):
    sync_release()
    good, bad = east.release[API], build(east, "bad")
    sign_in(page, start_server(), "Operator")
    open_menu(page, "Sync a release")
    page.get_by_role("button", name="shop/1.4").click()
    page.get_by_role("checkbox", name="west").check()
    page.get_by_role("button", name="Sync", exact=True).click()
    expect(page.locator("#summary")).to_contain_text("1 copied")
    assert west.digest(API, "v1") == bad.digest

    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Put back this 1 image").click()
    expect(page.locator("#summary")).to_contain_text("1 copied")
    assert west.digest(API, "v1") == good.digest

    build(west, "tampered")
    open_menu(page, "Overview")
    page.get_by_role("button", name="Verify west now").click()
    expect(page.locator("#summary")).to_contain_text("1 changed")
    open_menu(page, "Overview")
    expect(page.locator("#regions .badge")).to_have_text("≠Drifted")
    page.locator("#regions").get_by_role("link", name="west").click()
    page.get_by_role("button", name="Restore the ticked tags").click()
    expect(page.locator("#summary")).to_contain_text("1 copied")
    west.assert_whole(API, "v1", good.digest)
    open_menu(page, "Overview")
    expect(page.locator("#regions .badge")).to_have_text("✓In place")
