"""Which certificates are trusted."""

import socketserver
import ssl
import threading

import pytest

from tests.support.certificates import unrelated_key
from tests.support.images import image, layer
from tests.tool.running import inspect, mirror
from tool.http import trust


@pytest.fixture(autouse=True)
def no_system_authorities(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "absent"))


def test_without_authorities_nothing_is_trusted(west):
    verdict = inspect(west.host, west.settings | {"ca_bundle": ""})
    assert verdict["result"] == "tls"
    assert "no authorities" in verdict["text"]


def test_the_systems_folders_count_as_well_as_its_file(west, tmp_path, monkeypatch):
    (tmp_path / "0123abcd.0").write_text(west.ca_pem)
    monkeypatch.setenv("SSL_CERT_DIR", f"{tmp_path / 'absent'}:{tmp_path}")
    assert inspect(west.host, west.settings | {"ca_bundle": ""})["result"] == "ok"


@pytest.mark.parametrize(
    "path",
    [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    ],
    ids=["Debian", "RHEL", "SUSE", "macOS"],
)
def test_the_systems_file_is_found_where_python_knows_none(west, tmp_path, monkeypatch, path):
    file = tmp_path / path[1:]
    file.parent.mkdir(parents=True)
    file.write_text(west.ca_pem)
    monkeypatch.setattr(trust, "SYSTEM_BUNDLES", [f"{tmp_path}{p}" for p in trust.SYSTEM_BUNDLES])
    assert inspect(west.host, west.settings | {"ca_bundle": ""})["result"] == "tls"
    paths = ssl.get_default_verify_paths()
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert inspect(west.host, west.settings | {"ca_bundle": ""})["result"] == "ok"


def test_mutual_tls(start_registry, source):
    registry = start_registry(tls=True, mutual_tls=True)
    built = source.push("app", "v1", image("app", [layer("large", 600_000)]))
    mirror(source, registry).succeeded()
    registry.assert_whole("app", "v1", built.digest)
    for change, cause in [
        ({"client_certificate": "", "client_key": ""}, "wants a client certificate"),
        ({"client_key": ""}, "Give the client certificate's key"),
        ({"client_key": unrelated_key()}, "not the key of the client certificate"),
        ({"client_key": unrelated_key(b"secret")}, "has a passphrase"),
    ]:
        assert cause in inspect(registry.host, registry.settings | change)["text"]


def test_a_bundle_may_be_saved_on_windows_with_words_around_it(west):
    bundle = f"\ufeffOur authority:\n{west.ca_pem}-- the end --\n".replace("\n", "\r\n")
    assert inspect(west.host, west.settings | {"ca_bundle": bundle})["result"] == "ok"


def test_a_certificate_for_another_name_is_refused(west):
    host = west.host.replace("127.0.0.1", "other.localhost")  # libcurl takes it for loopback
    verdict = inspect(host, west.settings)
    assert verdict["result"] == "tls"
    assert "other.localhost is not trusted" in verdict["text"]


class HangsUp(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(65536)


def test_a_handshake_that_is_cut_is_a_passing_fault_and_not_one_of_trust(west):
    with socketserver.TCPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.handle_request).start()
        verdict = inspect(f"127.0.0.1:{server.server_address[1]}", west.settings)
    assert "was cut" in verdict["text"]
