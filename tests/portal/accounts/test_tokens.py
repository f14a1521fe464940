import re
from datetime import timedelta

import pytest
from django.core import serializers
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from portal.accounts.tokens import ApiToken
from portal.audit.models import AuditEntry
from tests.site.setup import make_user


def works(token):
    reply = Client().get("/api/v1/exports", headers={"Authorization": f"Bearer {token}"})
    return {200: True, 401: False}[reply.status_code]


def make(client, **fields):
    page = client.post("/tokens/", {"name": "pipeline", **fields})
    assert "no-store" in page["Cache-Control"]
    found = re.search(r"tsp_[\w-]+", page.text)
    return found and found[0]


def test_a_token_is_shown_once_and_only_its_hash_is_kept(signed_in):
    client = signed_in("Viewer")
    token = make(client)
    assert works(token)
    assert token not in client.get("/tokens/").text
    assert token not in serializers.serialize("json", ApiToken.objects.all())
    assert ApiToken.objects.get().last_used_on == timezone.now().date()
    assert make(client) is None  # a reload makes no second one


def test_a_token_expires(signed_in):
    client = signed_in("Viewer")
    token = make(client, days=7)
    assert round((ApiToken.objects.get().expires_at - timezone.now()) / timedelta(1)) == 7
    assert works(token)
    ApiToken.objects.update(expires_at=timezone.now())
    assert not works(token)
    assert "Expired" in client.get("/tokens/").text


def test_revoking_ends_it_and_both_are_audited(signed_in):
    client = signed_in("Viewer")
    token = make(client)
    stored = ApiToken.objects.get()
    client.post(f"/tokens/{stored.pk}/revoke/")
    assert not works(token)
    entries = AuditEntry.objects.filter(kind="API token").order_by("pk")
    assert [(e.actor, e.action, e.subject) for e in entries] == [
        ("viewer", action, "pipeline of viewer") for action in ("create", "delete")
    ]
    assert stored.digest not in serializers.serialize("json", entries)


def test_only_administrators_see_the_tokens_of_others(signed_in):
    make(signed_in("Viewer"))
    assert "pipeline" not in signed_in("Auditor").get("/tokens/").text
    assert "pipeline" in signed_in("Administrator").get("/tokens/").text


def test_the_command_prints_the_token_alone(db, capsys):
    make_user("Viewer")
    call_command("token", "viewer", "--name", "cron", "--days", "30")
    assert works(capsys.readouterr().out.removesuffix("\n"))
    assert ApiToken.objects.filter(name="cron", expires_at__isnull=False).exists()
    with pytest.raises(CommandError, match="--days takes"):
        call_command("token", "viewer", "--days", "0")
