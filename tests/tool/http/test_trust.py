"""Which certificates are trusted."""

import socketserver
import threading

import pytest

from tests.tool.running import inspect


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
