from playwright.sync_api import expect

from tests.browser.steps import open_menu, sign_in
from tests.support import images


def test_preview_then_confirm(start_server, east, west, page):
    sign_in(page, start_server(), "Operator")
    open_menu(page, "Sync a release")
    page.get_by_role("button", name="shop/1.4").click()
    page.get_by_role("checkbox", name="west").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#images .badge")).to_have_text(["+New"] * 3)
    assert west.tags("shop/1.4/api") == []
    east.push("shop/1.4/api", "v1", images.image("moved since"))
    page.get_by_role("button", name="Sync these 3 images").click()
    expect(page.locator("#summary")).to_contain_text("3 copied")
    west.assert_whole("shop/1.4/api", "v1", east.release["shop/1.4/api"].digest)


def test_the_release_page_then_sync(start_server, east, west, page):
    west.push("shop/1.4/api", "v1", east.release["shop/1.4/api"])
    west.push("shop/1.4/cart", "v1", images.image("other"))
    sign_in(page, start_server(), "Operator")
    open_menu(page, "Releases")
    page.get_by_role("button", name="shop/1.4").click()
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#matrix .badge")).to_have_text(["≠Different", "!Missing", "✓In sync"])
    page.get_by_role("checkbox", name="west").check()
    page.get_by_role("button", name="Sync what is behind").click()
    expect(page.locator("#summary")).to_contain_text("2 copied, 0 unchanged")
    open_menu(page, "Releases")
    page.get_by_role("link", name="shop/1.4 from east").click()
    expect(page.locator("#matrix .badge")).to_have_text(["✓In sync"] * 3)
