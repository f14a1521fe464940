from playwright.sync_api import expect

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
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name, exact=True).click()
