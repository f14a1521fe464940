"""Tokens are shared where the server allows it, renewed in time, and shown to nobody else."""

import json
import os
from urllib.parse import parse_qs

import pytest

from tests.support.images import image, layer
from tests.support.registry import PASSWORD, USERNAME
from tests.support.tokens import basic_authorization
from tests.tool.faulty import Reply, error
from tests.tool.running import mirror
from tool.http.auth import Challenge

APP = image("app", [layer("app", 300_000)])


def push_repositories(registry, count):
    built = image("shared")
    for n in range(count):
        registry.push(f"x/app-{n}", "v1", built)


def cap_headers(limit):
    return lambda call: len(str(call.headers)) > limit and Reply(431)


def test_a_token_serves_several_repositories(source, faulty):
    target = faulty(token_life=60)
    push_repositories(source, 20)
    assert mirror(source, target, name="x", prefix=True).counts == (20, 0, 0, 0)
    assert len(target.tokens) <= 10  # to read, to write and to mount would be 59 without sharing


def test_a_token_server_that_reads_one_scope_behind_a_header_cap(faulty):
    source, target = (faulty(token_life=60, scopes_read=1) for _ in range(2))
    push_repositories(source, 300)
    for registry in (source, target):
        registry.fault("", cap_headers(8192))
    assert mirror(source, target, name="x", prefix=True).counts == (300, 0, 0, 0)


@pytest.mark.parametrize(
    "fault",
    [
        cap_headers(8192),
        cap_headers(2000),
        lambda call: len(call.query.get("scope", [])) > 2 and error(400),
        lambda call: len(call.headers.get("Authorization", "")) > 1000 and error(403),
    ],
    ids=["8 kB cap", "2 kB cap", "many scopes refused", "403 with no challenge"],
)
def test_a_server_that_objects_to_shared_tokens_gets_single_ones(source, faulty, fault):
    target = faulty(token_life=60)
    push_repositories(source, 40)
    target.fault("", fault)
    assert mirror(source, target, name="x", prefix=True).counts == (40, 0, 0, 0)


def test_one_forbidden_repository_is_not_taken_for_a_wrong_password(source, faulty):
    target = faulty(token_life=60)
    push_repositories(source, 4)
    target.fault("/token.*app-0", error(401, "DENIED", "not your project"))
    run = mirror(source, target, name="x", prefix=True)
    assert run.counts == (3, 0, 1, 0)
    assert "not your project" in run.error


def test_tokens_that_grant_nothing_are_not_asked_for_without_end(source, faulty):
    target = faulty(token_life=60, scopes_read=0)
    for n in range(30):
        source.push("app", f"v{n}", image(n))
    assert mirror(source, target).counts == (0, 0, 30, 0)
    assert len(target.tokens) <= 5


def test_an_upload_may_outlast_its_token(source, faulty):
    target = faulty(token_life=60)
    source.push("app", "v1", APP)

    def expire_tokens(call):
        target.tokens[:] = [(0, [])] * len(target.tokens)

    target.fault(f"PUT .*digest={APP.blobs[1].digest}", expire_tokens, times=1)
    target.fault("PUT .*/manifests/", expire_tokens, times=1)
    mirror(source, target).succeeded()
    target.assert_whole("app", "v1", APP.digest)


def test_short_tokens_are_renewed_during_a_long_upload(source, west, ns, monkeypatch):
    source.push(ns, "v1", APP)
    monkeypatch.setattr(west.tokens, "lifetime", 1)
    mirror(source, (west, {"bandwidth": 140_000}), name=ns).succeeded()
    assert west.sign_ins >= 2
    west.assert_whole(ns, "v1", APP.digest)


def test_no_credential_follows_a_redirect_to_another_origin(faulty, target):
    source, storage = faulty(token_life=60), faulty()
    for registry in (source, storage):
        registry.push("app", "v1", APP)
    signed = "?signature=a%2Fb+c%3D"

    def redirect(call):
        return Reply(307, headers={"Location": f"http://{storage.host}{call.route}{signed}"})

    source.fault("GET .*/blobs/", redirect)
    storage.fault("", lambda call: not call.path.endswith(signed) and error(403))
    mirror(source, target).succeeded()
    assert [headers["Authorization"] for _, _, headers in storage.seen] == [None, None]

    storage.fault("", lambda call: error(403, message=f"bad: http://storage{call.path}"))
    source.push("app", "v2", image("another"))
    assert "signature" not in mirror(source, target).error


def test_secrets_that_a_registry_echoes_are_masked(source, faulty):
    target = faulty(token_life=60)
    source.push("app", "v1", APP)
    basic = basic_authorization(USERNAME, PASSWORD)

    def echo(call):
        return error(400, message=f"\x1b[2J{call.headers['Authorization']} {PASSWORD} {basic}")

    target.fault("POST", echo)
    assert mirror(source, target).error.endswith("?[2JBearer *** *** Basic ***")


def test_a_tls_registry_is_not_signed_in_to_over_plain_http(west, source, target, ns, monkeypatch):
    honest = Challenge.of
    plain = f"http://{source.host}/token"
    monkeypatch.setattr(Challenge, "of", lambda reply: honest(reply)._replace(realm=plain))
    assert "without TLS" in mirror(west, target, name=ns).error
    assert source.seen == []


def test_an_identity_token_is_posted(source, faulty):
    target = faulty(token_life=60)
    source.push("app", "v1", APP)

    def oauth(call):
        form = parse_qs(call.body().decode())
        assert form["refresh_token"] == ["refresh-me"]
        return target.grant(form["scope"][0].split())

    target.fault("POST /token", oauth)
    account = {"username": "", "password": "", "identity_token": "refresh-me"}
    mirror(source, (target, account)).succeeded()


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Installs docker-credential-test, and gives the settings that use it."""

    def install(script):
        program = tmp_path / "docker-credential-test"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return {"username": "", "password": "", "helper": "test"}

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return install


def test_a_credential_helper_is_asked_for_the_host(source, east, ns, helper):
    source.push(ns, "v1", APP)
    answer = json.dumps({"Username": USERNAME, "Secret": PASSWORD})
    settings = helper(f"test \"$1 $(cat)\" = 'get {east.host}' && echo '{answer}'")
    mirror(source, (east, settings), name=ns).succeeded()


def test_a_failing_credential_helper_is_quoted(source, east, ns, helper):
    source.push(ns, "v1", APP)
    run = mirror(source, (east, helper("echo no AWS profile >&2; exit 1")), name=ns)
    assert "docker-credential-test failed: no AWS profile" in run.error
