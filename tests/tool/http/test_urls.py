"""Where a registry's links lead."""

import pytest

from tool.errors import StoreError
from tool.http.proxy import proxy_for
from tool.http.urls import Url

BASE = Url.parse("https://Registry.test/v2/app/blobs/uploads/?old=1")


@pytest.mark.parametrize(
    ("link", "origin", "target"),
    [
        ("7?state=a%2fb%3D", "https://registry.test:443", "/v2/app/blobs/uploads/7?state=a%2fb%3D"),
        ("?last=v1#part", "https://registry.test:443", "/v2/app/blobs/uploads/?last=v1"),
        ("//store.test:8443", "https://store.test:8443", "/"),
        ("https://store.test/a//../b?x=+~", "https://store.test:443", "/a//../b?x=+~"),
        ("/caf\u00e9 1", "https://registry.test:443", "/caf%C3%A9%201"),
        ("http://[::1]:5000/v2/", "http://[::1]:5000", "/v2/"),
        ("https://registry.test\\@other.test/x", "https://other.test:443", "/x"),
        ("https://registry.test:pw@other.test/x", "https://other.test:443", "/x"),
    ],
)
def test_a_link_is_resolved_and_otherwise_left_as_it_is(link, origin, target):
    url = BASE.join(link)
    assert (url.origin, url.target) == (origin, target)


@pytest.mark.parametrize(
    "link", ["ftp://host/", "https://ho%73t/", "https://a\\b/", "https://host:70000/", "/a\r\nb: c"]
)
def test_a_link_that_could_be_read_in_two_ways_is_refused(link):
    with pytest.raises(StoreError, match="not legal"):
        BASE.join(link)


def test_a_query_is_never_shown():
    assert f"{BASE} {BASE!r}" == " ".join(["https://registry.test:443/v2/app/blobs/uploads/"] * 2)


@pytest.mark.parametrize(
    ("host", "direct"),
    [
        ("10.1.2.3", True),
        ("11.1.2.3", False),
        ("[fd00::1]", True),
        ("a.corp", True),
        ("a.io", False),
    ],
)
def test_no_proxy_takes_networks(monkeypatch, host, direct):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", ".corp, 10.0.0.0/8,fd00::/8")
    assert (proxy_for(Url.parse(f"https://{host}:5000/v2/")) == "") == direct
