from playwright.sync_api import expect

from tests.browser.steps import open_menu
from tests.support.registry import PASSWORD
from tests.support.waiting import free_port
from tests.syncs.shipping import API
from tests.syncs.teaming import add_team, protect


def sign_on(page, server, name):
    page.goto("about:blank")  # or a live page would go to sign in by itself
    page.context.clear_cookies()
    page.goto(server.url)
    page.get_by_role("link", name="Use single sign-on").click()
    page.locator("#user_name").fill(name)
    page.locator("#password").fill(PASSWORD)
    page.locator("#password").press("Enter")
    page.locator("#authorize-app").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_one_person_asks_for_a_release_and_another_approves_it(
    start_server, east, west, gitea, page
):
    for name, group in (("ann", "shop-devs"), ("rita", "release-managers")):
        gitea.add_user(name)
        gitea.api("POST", f"admin/users/{name}/orgs", {"username": group})
    add_team(group="shop-devs")
    add_team("release", to=(), approves=["west"], group="release-managers")
    protect(approval=True)
    address = f"127.0.0.1:{free_port()}"
    application = {
        "name": "Transship",
        "redirect_uris": [f"http://{address}/login/oidc/callback/"],
        "confidential_client": True,
    }
    client = gitea.api("POST", "user/applications/oauth2", application)
    server = start_server(
        *("serve", "--bind", address),
        TRANSSHIP_OIDC_ISSUER=gitea.url,
        TRANSSHIP_OIDC_CLIENT_ID=client["client_id"],
        TRANSSHIP_OIDC_CLIENT_SECRET=client["client_secret"],
        TRANSSHIP_OIDC_SCOPES="openid profile email groups",
    )

    sign_on(page, server, "ann")
    open_menu(page, "Sync a release")
    page.get_by_role("button", name="shop/1.4").click()
    page.get_by_role("checkbox", name="west").check()
    page.get_by_label("Reason or ticket").fill("CHG-1042")
    page.get_by_role("button", name="Sync", exact=True).click()
    expect(page.locator("#decision")).to_contain_text("another person must decide")
    assert west.writes() == []

    sign_on(page, server, "rita")
    page.locator("#awaiting").get_by_role("link", name="Review").click()
    expect(page.locator("#decision")).to_contain_text("CHG-1042")
    page.get_by_label("Comment").fill("Looks right")
    page.get_by_role("button", name="Approve for west").click()
    expect(page.locator("#summary")).to_contain_text("3 copied")
    expect(page.locator("#approvals")).to_contain_text("Looks right")
    west.assert_whole(API, "v1", east.release[API].digest)
