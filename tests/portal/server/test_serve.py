"""`transship serve` with no configuration."""

import re
import socket
import urllib.error
import urllib.request

import pytest

from tests.site.server import Server, transship


def refusal(request):
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(request)
    with caught.value as reply:
        return reply.status, reply.read().decode()


def test_a_new_site_is_safe_and_prints_its_password_once(tmp_path):
    data = tmp_path / "data"
    with Server(tmp_path / "first.log", ["serve"], {"TRANSSHIP_DATA_DIR": data}) as server:
        password = server.wait_to_say(r"password: (\S{20,})")[1]
        with urllib.request.urlopen(server.url) as page:
            assert "/login/" in page.url
            assert "default-src 'self'" in page.headers["Content-Security-Policy"]
            assets = re.findall(r'(?:src|href)="([^"#]+)"', page.read().decode())
        for asset in assets:
            assert asset.startswith("/static/")
            urllib.request.urlopen(server.url + asset).close()
        assert refusal(urllib.request.Request(f"{server.url}/login/", b"username=x"))[0] == 403
        assert "URLconf" not in refusal(f"{server.url}/nothing/")[1]
        elsewhere = urllib.request.Request(server.url, headers={"Host": "other.test"})
        assert "TRANSSHIP_URL" in refusal(elsewhere)[1]
        token = transship("token", "admin", TRANSSHIP_DATA_DIR=data).stdout
        assert re.fullmatch(r"\S+\n", token)
        assert server.api(token.strip(), "runs/1")[0] == 404
        assert server.api("tsp_wrong", "runs/1")[0] == 401
    assert server.process.returncode == 0
    assert data.stat().st_mode & 0o777 == 0o700
    modes = {file.name: file.stat().st_mode & 0o777 for file in data.iterdir()}
    assert modes["secret.key"] == modes["encryption.key"] == modes["transship.sqlite3"] == 0o600
    with Server(tmp_path / "second.log", ["serve"], {"TRANSSHIP_DATA_DIR": data}) as server:
        assert "password" not in server.log.read_text()
    assert not any(password.encode() in file.read_bytes() for file in data.glob("*.*"))


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bind = f"127.0.0.1:{taken.getsockname()[1]}"
        result = transship("serve", "--bind", bind, TRANSSHIP_DATA_DIR=tmp_path)
    assert result.returncode == 1
    assert f"Cannot listen on {bind}" in result.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TRANSSHIP_SYNC_WORKERS", "0"),
        ("TRANSSHIP_SYNC_WORKERS", "five"),
        ("TRANSSHIP_ENCRYPTION_KEY", "short"),
        ("TRANSSHIP_URL", "transship.example.com"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, name, value):
    result = transship("check", TRANSSHIP_DATA_DIR=tmp_path, **{name: value})
    assert result.returncode == 1
    assert name in result.stderr
    assert "Traceback" not in result.stderr


def test_the_migrations_match_the_models(tmp_path):
    result = transship("makemigrations", "--check", TRANSSHIP_DATA_DIR=tmp_path)
    assert result.returncode == 0, result.stdout
