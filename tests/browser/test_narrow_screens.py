from playwright.sync_api import expect

from portal.accounts.tokens import ApiToken
from tests.browser.steps import sign_in
from tests.exports.making import start
from tests.site.setup import make_user
from tests.syncs.history.records import add_image, add_run

LONG = "cn-shanghai_finance_production_zone_b_disaster_recovery_site"
LABELS = """cells => cells.map(cell => getComputedStyle(cell, "::before").content).join()"""
OVERFLOWS = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"


def test_tables_fit_and_label_their_cells_on_a_phone(page, start_server):
    run = add_run(plan_name="nightly", source_region=LONG, destination_regions=LONG)
    add_image(
        run, source_region=LONG, destination_region=LONG, previous_digest="sha256:" + "1" * 64
    )
    other = make_user("Viewer")
    ApiToken.issue(other), start(other)
    server = start_server("web")
    sign_in(page, server, "Administrator")
    for path, labels in {
        "/trace/?q=api": ["From", "To", "Digest", "Replaced"],
        "/images/": ["Digest", "Replaced"],
        "/runs/": [],
        f"/runs/{run.pk}/": ["From", "To"],
        "/tokens/": ["Made", "Expires", "Last used"],
        "/exports/all/": ["Export"],
    }.items():
        page.goto(server.url + path)
        expect(page.locator("table.data td").first).to_be_visible()
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.locator("html, .scroll").evaluate_all(OVERFLOWS) == 0, (path, width)
        shown = page.locator("table.data td").evaluate_all(LABELS)
        assert [label for label in labels if f'"{label}' not in shown] == [], path
