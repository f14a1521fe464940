"""A viewer downloads exports, in a real browser from a real server."""

import hashlib

from playwright.sync_api import expect

from tests.browser.steps import open_menu, sign_in
from tests.exports.making import add_history
from tests.exports.readers import read_csv, read_xlsx
from tests.syncs.history.records import add_image


def press_export(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    return download.value.path().read_bytes()


def test_a_viewer_exports_a_range_and_comes_back_for_the_file(page, start_server):
    add_history()
    sign_in(page, start_server(), "Viewer")
    open_menu(page, "Exports")
    expect(page.get_by_label("Audit trail")).to_have_count(0)
    page.get_by_label("Run output").check()
    page.get_by_label("From", exact=True).fill("2026-03-10")
    page.get_by_label("To", exact=True).fill("2026-03-10")
    content = press_export(page)
    (row,) = read_xlsx(content)
    assert (str(row["Time (Asia/Shanghai)"]), row["Text"]) == ("2026-03-10 20:00:00", "复制 api")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)

    open_menu(page, "Exports")
    expect(page.locator("#exports")).to_contain_text(hashlib.sha256(content).hexdigest())
    with page.expect_download() as again:
        page.get_by_role("link", name="Download").click()
    assert again.value.path().read_bytes() == content


def test_a_viewer_exports_a_filtered_list_and_then_a_selection(page, start_server):
    run = add_history()
    add_image(run, "web", outcome="failed")
    cart = add_image(run, "cart", outcome="failed")
    sign_in(page, start_server(), "Viewer")
    open_menu(page, "Images")
    failures = f"{page.url}?outcome=failed"

    page.goto(failures)
    page.get_by_label("File format").select_option("CSV")
    assert [row["Outcome"] for row in read_csv(press_export(page))] == ["failed"] * 2

    page.goto(failures)
    page.locator(f'[name="ids"][value="{cart.pk}"]').check()
    assert [row["Destination"] for row in read_xlsx(press_export(page))] == [cart.destination]
