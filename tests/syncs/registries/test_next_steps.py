import pytest

from tests.site.forms import url_of
from tests.site.setup import act, add_region, work


@pytest.mark.parametrize("password", ["right", "wrong"])
def test_a_connection_test_links_back_and_on(start_registry, admin_client, password):
    server = start_registry(auth="basic")
    registry = add_region("east", server, password={"right": server.password}.get(password, "no"))
    url = act(admin_client, "test_connection", registry).url
    work()
    page = admin_client.get(url).text
    assert url_of(registry) in page
    assert ("Add another registry" in page) == (password == "right")
