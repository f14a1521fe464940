from playwright.sync_api import expect

from tests.browser.steps import open_menu, sign_in
from tests.portal.jobs.scripts import submit_script
from tests.support import images
from tests.support.skopeo import skopeo_digest


def add_region(page, name, registry):
    open_menu(page, "Regions")
    page.get_by_role("link", name="Add region").click()
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Save", exact=True).click()
    open_menu(page, "Registries")
    page.get_by_role("link", name="Add registry").click()
    page.get_by_label("Region:").select_option(label=name)
    page.get_by_label("Host").fill(f" {registry.url}/ ")
    page.get_by_label("User name").fill(registry.username)
    page.get_by_label("Password or token").fill(registry.password)
    page.get_by_label("CA bundle").fill(registry.ca_pem)
    page.get_by_label("Plain HTTP").set_checked(not registry.tls)
    page.get_by_role("button", name="Save and test connection").click()
    expect(page.locator("#summary")).to_contain_text("Succeeded")


def test_an_administrator_adds_two_registries_and_syncs_a_release(
    start_server, start_registry, start_relay, page
):
    east = start_registry(tls=True, auth="token")
    west = start_registry(auth="basic", relay=start_relay(round_trip=0, bandwidth=2_000_000))
    base = images.layer("base", 8_000_000)
    platforms = [images.image("web", platform=name) for name in ("linux/amd64", "linux/arm64")]
    release = {"api": images.image("api", [base]), "web": images.index(platforms)}
    for name, image in release.items():
        east.push(f"shop/1.4/{name}", "old", images.image(name, created="2020-01-01T00:00:00Z"))
        east.push(f"shop/1.4/{name}", "v7", image)
    sign_in(page, start_server(), "Administrator")
    add_region(page, "east", east)
    add_region(page, "west", west)

    open_menu(page, "Sync a release")
    page.locator("[name=source_region]").select_option("east")
    page.locator("[name=source_product]").fill("shop")
    page.locator("[name=source_version]").fill("1.4")
    page.get_by_role("checkbox", name="west").check()
    page.get_by_role("button", name="Sync", exact=True).click()

    while_running = page.locator("body", has=page.locator("#summary", has_text="Running"))
    expect(while_running.locator("#output")).to_contain_text("shop/1.4")
    expect(page.locator("#summary")).to_contain_text("2 copied, 0 unchanged, 0 failed.")
    expect(page.locator("#images .badge")).to_have_text(["✓Copied"] * 2)
    expect(page.locator("#poll")).to_have_count(0)
    for name, image in release.items():
        assert west.tags(f"shop/1.4/{name}") == ["v7"]
        assert skopeo_digest(west, f"shop/1.4/{name}", "v7") == image.digest


def test_output_follows_only_while_scrolled_to_the_bottom(start_server, page, tmp_path):
    server = start_server()
    sign_in(page, server, "Operator")
    run = submit_script(f"""
        for part in "abc":
            wait_for("{tmp_path}/" + part)
            for n in range(100): print(part, n, flush=True)
        time.sleep(600)
    """)
    page.goto(server.url + run.get_absolute_url())
    output = page.locator("#output")

    def scroll_after(part):
        (tmp_path / part).touch()
        expect(output).to_contain_text(f"{part} 99")
        return output.evaluate("o => [o.scrollTop, o.scrollHeight - o.clientHeight - o.scrollTop]")

    assert scroll_after("a")[1] < 2
    output.evaluate("o => o.scrollTo(0, 40)")
    assert scroll_after("b")[0] == 40
    output.evaluate("o => o.scrollTo(0, o.scrollHeight)")
    assert scroll_after("c")[1] < 2
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#summary")).to_contain_text("Cancelled by operator.")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
