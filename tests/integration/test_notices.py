"""A webhook and mail from real workers, over TLS with a private authority."""

from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from syncs.models.notices import Notice
from tests.site.forms import send
from tests.site.setup import finished, output_of
from tests.support.certificates import Certificates
from tests.support.waiting import free_port
from tests.syncs.notices.receiving import SECRET, Receiver

PASSWORD = "mail-s3cret"
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(
            (envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default))
        )
        return "250 OK"


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)


@pytest.fixture(params=["starttls", "ssl"])
def mail(request, certificates):
    """A server that takes mail only after TLS and a sign-in: `url(password)`, and its `box`."""

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"ops", PASSWORD.encode()), handled=False)

    tls = certificates.server_context()
    options = {"tls_context": tls, "require_starttls": True}
    if request.param == "ssl":
        options = {"ssl_context": tls, "auth_require_tls": False}
    box, port = Mailbox(), free_port()
    server = Controller(
        box,
        "127.0.0.1",
        port,
        authenticator=check,
        auth_required=True,
        server_hostname="mail",
        **options,
    )
    query = f"mode={request.param}&from=transship@example.com&to=ops@example.com"
    server.url = lambda password: f"mailtos://ops:{password}@localhost:{port}?{query}"
    server.box = box
    server.start()
    yield server
    server.stop()


def send_test(client, name, **fields):
    send(client, "/admin/syncs/noticetarget/add/", name=name, _action="send_test", **fields)
    return finished(Notice.objects.get(target_name=name))


def test_a_webhook_arrives_signed(admin_client, start_server, certificates):
    start_server("workers", "short", SSL_CERT_FILE=certificates.ca_file)
    with Receiver(tls=certificates.server_context()) as receiver:
        notice = send_test(admin_client, "deploy", new_url=receiver.url, new_secret=SECRET)
    assert notice.status == "succeeded", notice.message
    assert [body["type"] for body in receiver.verified()] == ["test"]


def test_mail_needs_a_trusted_server_and_the_right_password(
    admin_client, start_server, certificates, mail
):
    def attempt(name, password):
        return send_test(admin_client, name, kind="apprise", new_url=mail.url(password))

    untrusting = start_server("workers", "short")
    notices = [attempt("untrusted", PASSWORD)]
    untrusting.stop()
    server = start_server("workers", "short", SSL_CERT_FILE=certificates.ca_file)
    notices += [attempt("wrong", "wrong"), attempt("right", PASSWORD)]
    assert [notice.status for notice in notices] == ["failed", "failed", "succeeded"]
    [(recipients, message)] = mail.box
    assert (recipients, "Transship" in message["Subject"]) == (["ops@example.com"], True)
    assert PASSWORD not in repr([*map(output_of, notices), server.log.read_text()])
