"""Connections and proxies."""

import select
import socket
import socketserver
import threading

import pytest

from tests.support.images import image
from tests.support.tokens import basic_authorization
from tests.tool.running import mirror
from tool.http import routes


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}", "was cut"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
    ],
)
def test_a_broken_answer_is_named(source, target, raw, cause):
    source.fault("tags/list", lambda call: call.wfile.write(raw) and call.cut())
    assert cause in mirror(source, target, retries=0).error


def test_connections_are_kept(source, target):
    ports = set()
    for n in range(10):
        source.push("app", f"v{n}", image(n))
    target.fault("", lambda call: ports.add(call.client_address))
    mirror(source, (target, {"connections": 2})).succeeded()
    assert len(ports) <= 2


class Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = "".join(line.decode() for line in iter(self.rfile.readline, b"\r\n"))
        self.server.heads.append(head)
        with socket.create_connection(("127.0.0.1", head.split()[1].split(":")[1])) as upstream:
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {self.request: upstream, upstream: self.request}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def set_variable(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    routes._proxy.cache_clear()
    yield monkeypatch.setenv
    routes._proxy.cache_clear()


def test_tls_goes_through_a_proxys_tunnel(source, west, ns, set_variable):
    built = source.push(ns, "v1", image(ns))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.heads, proxy.handle_error = [], lambda *arguments: None
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        set_variable("https_proxy", f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}")
        try:
            mirror(source, west, name=ns).succeeded()
        finally:
            proxy.shutdown()
    west.assert_whole(ns, "v1", built.digest)
    assert proxy.heads[0].startswith(f"CONNECT {west.host} ")
    assert basic_authorization("me", "p@ss") in proxy.heads[0]


def test_plain_http_goes_to_the_proxy_unless_it_is_exempt(source, target, faulty, set_variable):
    proxy = faulty()
    source.push("app", "v1", image("app"))
    set_variable("http_proxy", proxy.host)
    set_variable("no_proxy", source.host)
    mirror(source, target).succeeded()
    assert target.seen == []
    assert all(path.startswith(f"http://{target.host}/") for _, path, _ in proxy.seen)
    assert proxy.tags("app") == ["v1"]
