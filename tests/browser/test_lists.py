from playwright.sync_api import expect

from tests.browser.steps import open_menu, sign_in
from tests.syncs.shipping import API, build


def test_ship_a_pasted_list_and_promote_it(start_server, east, west, prod, page):
    sign_in(page, start_server(), "Operator")
    open_menu(page, "Sync images")
    pasted = f"# The release\n\n{east.host}/{API}:v1,\nshop/1.4/web"
    page.get_by_label("Images", exact=True).fill(pasted)
    page.get_by_role("checkbox", name="west").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".errorlist")).to_contain_text("Line 4: 'shop/1.4/web' has no tag")
    page.get_by_label("Images", exact=True).fill(f"{pasted}:v1 -> shop/front:stable")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Sync these 2 images").click()
    expect(page.locator("#summary")).to_contain_text("2 copied")

    build(west, "moved since")
    page.get_by_role("link", name="Promote").click()
    page.get_by_role("checkbox", name="prod").check()
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#summary")).to_contain_text("2 copied")
    expect(page.locator("#chain li")).to_contain_text(["east → west", "west → prod"])
    prod.assert_whole(API, "v1", east.release[API].digest)
    prod.assert_whole("shop/front", "stable", east.release["shop/1.4/web"].digest)
