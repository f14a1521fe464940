"""The portal behind the very server block that docs/deploy.md gives."""

import re
from contextlib import suppress

import pytest
import requests

from portal.accounts.tokens import ApiToken
from portal.audit.models import SignIn
from tests.site.server import ROOT
from tests.site.setup import make_user
from tests.support.certificates import Certificates
from tests.support.programs import require, running
from tests.support.waiting import free_port, wait_for
from tests.syncs.history.records import add_run


@pytest.fixture
def browser(start_server, tmp_path):
    """A session that trusts the proxy at its `url`."""
    port, certificates = free_port(), Certificates(tmp_path)
    url = f"https://localhost:{port}"
    server = start_server("web", TRANSSHIP_URL=url, TRANSSHIP_TRUSTED_PROXIES=1)
    block = re.search(r"```nginx\n(server .*?)```", (ROOT / "docs/deploy.md").read_text(), re.S)[1]
    for documented, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "transship.example.com": "localhost",
        "/etc/ssl/transship.pem": certificates.certificate_file,
        "/etc/ssl/private/transship.key": certificates.key_file,
        "http://127.0.0.1:8000": server.url,
    }.items():
        assert documented in block
        block = block.replace(documented, str(ours))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = "daemon off; master_process off; pid nginx.pid; events {}"
    (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log off; {folders} {block} }}")
    command = [require("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with running(command), requests.Session() as session:
        session.url, session.verify, session.trust_env = url, str(certificates.ca_file), False

        def answers():
            with suppress(requests.ConnectionError):
                return session.get(f"{url}/login/").ok
            return False

        wait_for(answers)
        yield session


def test_signing_in_paging_and_a_large_batch(browser):
    user = make_user("Operator")
    user.set_password("tram-Otter-9921")
    user.save()
    form = {"username": "operator", "password": "tram-Otter-9921"}
    form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
    headers = {"Origin": browser.url, "X-Forwarded-For": "192.0.2.9"}
    home = browser.post(f"{browser.url}/login/", form, headers=headers)
    assert (home.url, "Sign out" in home.text) == (f"{browser.url}/", True)
    assert "max-age" in home.headers["Strict-Transport-Security"]
    assert [cookie.secure for cookie in browser.cookies] == [True, True]
    assert SignIn.objects.get().address == "127.0.0.1"
    assert browser.get(f"{browser.url}/static/transship/site.js").ok

    add_run(), add_run()
    browser.headers["Authorization"] = f"Bearer {ApiToken.issue(user)}"
    page = browser.get(f"{browser.url}/api/v1/runs?page_size=1").json()
    assert page["next"].startswith(f"{browser.url}/api/v1/runs?")
    large = browser.post(f"{browser.url}/api/v1/batches", json={"plans": ["x" * 2000] * 1000})
    assert "no plan named" in large.text  # our own answer, not the proxy's 413
