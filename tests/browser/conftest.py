import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def page(transactional_db, monkeypatch):
    """A page in the system's Chromium. A console error or CSP violation fails the test."""
    # Playwright runs an event loop in this thread, which Django would take for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    expect.set_options(timeout=60_000)
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=QUIET)
        page = browser.new_page(timezone_id="Asia/Shanghai")
        page.set_default_timeout(60_000)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.errors = errors
        yield page
        browser.close()
        connections.close_all()  # under that event loop, Django keeps connections of their own
    assert errors == []
