"""Connections, HTTP/2 and proxies."""

import math
import select
import socket
import socketserver
import threading

import pytest

from tests.support.images import image, layer
from tests.support.relay import Relay
from tests.support.tokens import basic_authorization
from tests.support.waiting import free_port
from tests.tool.running import child, job_for, mirror, rule, run
from tool.http.preconnect import Preconnector
from tool.http.urls import Url
from tool.protocol.spec import JobSpec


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


def test_nothing_is_sent_that_was_not_asked_for(source, target, set_variable):
    set_variable("all_proxy", f"127.0.0.1:{free_port()}")
    source.push("app", "v1", image("app", [layer("large", 2_000_000)]))
    mirror(source, target).succeeded()
    for method, _, headers in target.seen:
        assert not {"Authorization", "Expect", "Transfer-Encoding"} & set(headers)
        assert ("Content-Type" in headers) == (method == "PUT")
        assert ("Content-Length" in headers) == (method in ("PUT", "POST"))


def test_a_refusal_in_the_middle_of_an_upload_is_quoted(source, target):
    def refuse(call):
        call.wfile.write(b"HTTP/1.1 413 Too Large\r\nContent-Length: 7\r\n\r\ntoo big")
        call.hang()

    big = layer("refused", 30_000_000)
    source.push("app", "v1", image("app", [big]))
    target.fault(f"PUT .*{big.digest}", refuse)
    assert "HTTP 413, too big" in mirror(source, target).error


class Tunnel(socketserver.StreamRequestHandler):
    """Once a connection has carried `server.dies_after` bytes, it swallows them without a word."""

    rbufsize = 0

    def handle(self):
        head = "".join(line.decode() for line in iter(self.rfile.readline, b"\r\n"))
        self.server.heads.append(head)
        left = self.server.dies_after if len(self.server.heads) == 1 else math.inf
        with socket.create_connection(("127.0.0.1", head.split()[1].split(":")[1])) as upstream:
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {self.request: upstream, upstream: self.request}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                if (left := left - len(data)) > 0:
                    other[ready].sendall(data)


@pytest.fixture
def set_variable(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch.setenv


@pytest.fixture
def tunnel(set_variable, monkeypatch):
    """The proxy for TLS. Its `heads` hold a request for each connection."""
    monkeypatch.setattr("tool.http.client.EARLY_CONNECTIONS", 0)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.heads, proxy.dies_after, proxy.handle_error = [], math.inf, lambda *arguments: None
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        set_variable("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}")
        yield proxy
        proxy.shutdown()


def test_tls_goes_through_a_proxys_tunnel(source, west, ns, tunnel):
    built = source.push(ns, "v1", image(ns))
    mirror(source, west, name=ns).succeeded()
    west.assert_whole(ns, "v1", built.digest)
    assert tunnel.heads[0].startswith(f"CONNECT {west.host} ")
    assert basic_authorization("me", "p@ss") in tunnel.heads[0]


@pytest.mark.parametrize(("layer_size", "connections"), [(1000, 1), (1_000_000, 2)])
def test_only_large_blobs_leave_the_shared_connection(
    source, west, ns, tunnel, layer_size, connections
):
    for n in range(20):
        source.push(ns, f"v{n}", image((ns, n), [layer(ns, layer_size)]))
    mirror(source, west, name=ns).succeeded()
    assert sum(head.startswith(f"CONNECT {west.host} ") for head in tunnel.heads) == connections


def test_a_limit_on_connections_holds_where_the_host_multiplexes(source, west, ns, tunnel):
    source.push(ns, "v1", image(ns, [layer((ns, n), 1_000_000) for n in range(6)]))
    mirror(source, (west, {"connections": 2}), name=ns).succeeded()
    assert sum(head.startswith(f"CONNECT {west.host} ") for head in tunnel.heads) <= 2


def test_a_shared_connection_that_dies_unseen_is_left(source, west, ns, tunnel):
    tunnel.dies_after = 20_000
    for n in range(20):
        source.push(ns, f"v{n}", image((ns, n)))
    result = mirror(source, west, name=ns, idle_timeout=1).succeeded()
    assert any("Timed out" in event["text"] for event in result.of("log"))
    assert len(west.tags(ns)) == 20


def test_a_proxy_that_refuses_or_is_gone_is_named(source, west, faulty, ns, set_variable):
    source.push(ns, "v1", image(ns))
    for proxy, cause in [
        (faulty().host, "The proxy answered HTTP 501"),
        (
            f"me:plum-Secret@127.0.0.1:{free_port()}",
            "The proxy is unreachable (Connection refused)",
        ),
        ("me:plum-Secret@127.0.0.1:port", "The proxy's address is illegal"),
    ]:
        set_variable("https_proxy", proxy)
        error = mirror(source, west, name=ns, retries=0).error
        assert cause in error
        assert "plum-Secret" not in error


def test_the_connection_opened_at_start_up_is_the_one_that_is_used(source, west, ns):
    source.push(ns, "v1", image(ns))
    with Relay(round_trip=0) as relay:
        host = f"localhost:{relay.forward(west.host.split(':')[1])}"
        job = job_for([source], rule(f"{source.host}/{ns}", f"{host}/{ns}"))
        job["registries"][host] = west.settings | {"connections": 1}
        with child(job) as tool:
            assert tool.read_until("finished")["copied"] == 1
        assert relay.traffic().connections == 1


def test_the_last_runs_token_service_is_connected_to_but_told_nothing(source, west, ns, tmp_path):
    source.push(ns, "v1", image(ns))
    both = rule(f"{source.host}/{ns}", f"{west.host}/{ns}")
    job = job_for([source, west], both, cache=str(tmp_path))
    run(job).succeeded()
    west.forget_requests()

    preconnector = Preconnector()
    preconnector.start(JobSpec.parse(job))

    origins = (
        f"http://{source.host}",
        f"https://{west.host}",
        f"https://{west.host.split(':')[0]}:{west.tokens.port}",
    )
    ports = set()
    for origin in origins:
        (thread := preconnector.take(Url.parse(origin))).join()
        with thread.connection:
            ports.add(str(thread.connection.getpeername()[1]))
    assert ports == {source.host.split(":")[1], west.host.split(":")[1], str(west.tokens.port)}
    assert west.sign_ins == 0


def test_plain_http_goes_to_the_proxy_unless_it_is_exempt(source, target, faulty, set_variable):
    proxy = faulty()
    source.push("app", "v1", image("app"))
    set_variable("http_proxy", proxy.host)
    set_variable("no_proxy", source.host)
    mirror(source, target).succeeded()
    assert target.seen == []
    assert all(path.startswith(f"http://{target.host}/") for _, path, _ in proxy.seen)
    assert proxy.tags("app") == ["v1"]
