"""Against a provider that can answer wrongly. tests/browser signs in through a real one."""

import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core import checks
from django.test import Client
from django.utils import timezone
from joserfc import jwt
from joserfc.jwk import ECKey

from portal.accounts.tokens import ApiToken
from portal.audit.models import SignIn
from syncs.config.apply import apply
from tests.site.setup import make_user
from tests.support.waiting import free_port
from tests.syncs.teaming import add_team

KEY, OTHER_KEY = (ECKey.generate_key("P-256", {"kid": "one"}) for _ in range(2))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps(self.server.replies[self.path]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def sign_on(db, settings):
    """Gives the signed-in user or None, and the last reply."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings.OIDC_ISSUER = url = f"http://127.0.0.1:{server.server_port}"
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "transship", "secret"
    settings.OIDC_ROLES = [("ops", "Operator")]
    addresses = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
    server.replies = {
        "/.well-known/openid-configuration": {
            "issuer": url,
            "id_token_signing_alg_values_supported": ["ES256"],
            **{name: f"{url}/{name}" for name in addresses},
        },
        "/jwks_uri": {"keys": [KEY.as_dict(private=False)]},
    }

    def run(key=KEY, state=None, tokens=None, userinfo=None, to="/runs/", **changes):
        client = Client()
        asked = dict(parse_qsl(urlsplit(client.get("/login/oidc/", {"next": to}).url).query))
        now = int(time.time())
        claims = {"iss": url, "aud": "transship", "iat": now, "exp": now + 60, "sub": "1"}
        claims |= {"nonce": asked["nonce"], "preferred_username": "ann", "groups": ["ops"]}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        token = jwt.encode({"alg": "ES256", "kid": "one"}, claims, key)
        access = {"access_token": "a", "token_type": "Bearer"}
        server.replies["/token_endpoint"] = access | (tokens or {"id_token": token})
        server.replies["/userinfo_endpoint"] = userinfo
        reply = client.get("/login/oidc/callback/", {"code": "c", "state": state or asked["state"]})
        user = get_user(client)
        return user if user.is_authenticated else None, reply

    yield run
    server.shutdown()
    server.server_close()


def test_people_are_matched_by_subject_and_never_by_name_or_mail(sign_on):
    local = make_user("Administrator", "Ann")
    User.objects.update(email="ann@example.com")
    first, reply = sign_on(email="ann@example.com")
    assert (first.username, first != local, reply.url) == ("ann-2", True, "/runs/")
    assert sign_on(preferred_username="renamed")[0] == first
    assert sign_on(sub="2", email="ann@example.com")[0] not in (first, local, None)
    assert sign_on(to="https://elsewhere.example/")[1].url == "/"


def test_groups_decide_roles_and_teams_at_each_sign_in(sign_on, regions):
    add_team(group="shop-devs")
    user, _ = sign_on(groups=["ops", "shop-devs"])
    assert (str(user.groups.get()), str(user.teams.get())) == ("Operator", "shop")
    sign_on(groups=None, userinfo={"sub": "1", "groups": "shop-devs"})
    assert (user.groups.count(), user.teams.count()) == (0, 1)
    refused, reply = sign_on(groups=[])
    assert (refused, "None of your groups" in reply.text, user.teams.count()) == (None, True, 0)
    add_team("by hand", ["ann"])
    assert sign_on(groups=[])[0] == user
    User.objects.update(is_active=False)
    assert "deactivated" in sign_on()[1].text


@pytest.mark.parametrize(
    "wrong",
    [
        {"key": OTHER_KEY},
        {"iss": "https://other.example"},
        {"aud": "another"},
        {"nonce": "replayed"},
        {"exp": 1},
        {"sub": None},
        {"state": "forged"},
        {"groups": ["strangers"]},
        {"groups": None, "userinfo": {"sub": "2", "groups": ["ops"]}},
        {"tokens": {"userinfo": {"iss": "x", "sub": "1", "groups": ["ops"]}}},
        {"tokens": {"id_token": "garbage"}},
        {"tokens": {"error": "invalid_client"}},
    ],
    ids=lambda wrong: "-".join(wrong),
)
def test_a_wrong_answer_lets_nobody_in(sign_on, wrong):
    user, reply = sign_on(**wrong)
    assert (user, reply.status_code, User.objects.count()) == (None, 403, 0)
    assert (bool(reply.context["refusal"]), SignIn.objects.get().outcome) == (True, "failed")


def test_a_provider_that_is_down_is_named(sign_on, settings, client):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "provider cannot be reached" in client.get("/login/oidc/").text


def test_personal_tokens_sleep_while_their_owner_does_not_sign_in(sign_on):
    apply({"service_accounts": [{"name": "ci"}]}, None)
    tokens = [ApiToken.issue(user) for user in (sign_on()[0], User.objects.get(username="ci"))]
    long_ago = timezone.now() - timedelta(31)
    User.objects.update(last_login=long_ago, date_joined=long_ago)
    assert [bool(ApiToken.user_of(each)) for each in tokens] == [False, True]
    sign_on()
    assert ApiToken.user_of(tokens[0])


@pytest.mark.parametrize(("only", "let_in"), [("", {"root", "olga"}), ("Root", {"root"})])
def test_who_may_use_a_password(sign_on, settings, only, let_in):
    settings.EMERGENCY_ADMIN = only
    users = [sign_on()[0], make_user("Administrator", "root"), make_user("Operator", "olga")]
    for user in users:
        user.set_password("tram-Otter-9921")
        user.save()
        reply = Client().post("/login/", {"username": user.username, "password": "tram-Otter-9921"})
        assert (reply.status_code == 302) == (user.username in let_in)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("OIDC_ISSUER", "", "ISSUER is not set"),
        ("OIDC_ISSUER", "http://id.example.com", "not an HTTPS address"),
        ("OIDC_CLIENT_SECRET", "", "SECRET is not set"),
        ("OIDC_ROLES", [("ops", "Boss")], "ROLES cannot be read"),
        ("OIDC_ROLES", [("ops=Operator,all", "Viewer")], "ROLES cannot be read"),
    ],
)
def test_a_wrong_setting_is_reported_at_start(sign_on, settings, name, value, message):
    setattr(settings, name, value)
    [mistake] = checks.run_checks()
    assert message in mistake.msg
