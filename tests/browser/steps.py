from playwright.sync_api import expect

from portal.ui.navigation import MENU
from tests.site.setup import make_user

PASSWORD = "tram-Otter-9921"


def sign_in(page, server, role):
    user = make_user(role)
    user.set_password(PASSWORD)
    user.save()
    page.goto(server.url)
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def open_menu(page, name):
    [section] = [key for key, links in MENU.items() if name in [link.label for link in links]]
    for label in (section, name):
        menu = page.get_by_role("navigation", name="Main")
        menu.get_by_role("link", name=label, exact=True).click()
