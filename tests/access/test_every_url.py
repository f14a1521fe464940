import json
from copy import deepcopy
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.test import Client, RequestFactory
from django.urls import URLResolver, get_resolver, resolve
from django.utils.timezone import now

from portal.accounts.tokens import ApiToken
from portal.jobs.kinds import job_for
from portal.jobs.models import Batch, TaskRun
from portal.ui.navigation import menu_for
from syncs.models import Block, Registry, SyncRun, Tag
from syncs.models.notices import NoticeTarget
from syncs.models.request import Purpose, PutBack, SyncRequest
from syncs.registries.inspection import inspect_registries
from syncs.runs.submit import submit
from tests.access import rights
from tests.site.setup import COMMAND, add_plan, add_region, make_user, start_preview
from tests.syncs.history.records import add_image, digest_of
from tests.syncs.teaming import add_team, refusals
from tool.protocol.events import Chosen


@pytest.fixture
def things(db, api):
    """One of everything, by the names that rights.py has in braces."""
    owner = api("Auditor", "owner")
    add_region("east", password="not-a-real-one")
    add_region("west")
    plan = add_plan()
    run, failure = submit([plan.request()] * 2, COMMAND, Batch())
    add_image(failure, outcome="failed")
    SyncRun.objects.filter(pk=failure.pk).update(status="failed", selected=True, failed=1)
    add_image(failure, "shop/1.4/web:v1", previous_digest=digest_of("before"))
    NoticeTarget.objects.create(name="chat")
    west = Registry.objects.get(host="west.test")
    tag = Tag.objects.create(
        pk=1_000_000, registry=west, path="a:1", state="missing", digest=digest_of("a")
    )
    preview = start_preview(plan)
    job_for(preview).record([Chosen("east.test/a:1", "west.test/a:1", tag.digest)])
    TaskRun.objects.filter(pk=preview.pk).update(status="succeeded")
    add_team("pay", ["member"], "east/pay", [add_region("south").region.name])
    undo = SyncRequest.putting_back([PutBack(west, "a:1", tag.digest, "")], Purpose.UNDO)
    held = SyncRun.objects.create(kind="sync", trigger="api", timeout=1, request=undo.stored())
    held.approvals.create(region=west.region, state="pending", expires_at=now() + timedelta(1))
    found = {
        "held": held.pk,
        "run": run.pk,
        "failure": failure.pk,
        "preview": preview.pk,
        "tag": tag.pk,
        "block": Block.objects.create(tag=tag, digest=tag.digest, run=run).pk,
        "batch": run.batch_id,
        "run_type": ContentType.objects.get_for_model(TaskRun).pk,
        "token": ApiToken.objects.get().pk,
        "inspection": inspect_registries(Registry.objects.all()[:1], COMMAND)[0].pk,
        "export": owner("exports", rights.BODIES["/api/v1/exports"]).json()["id"],
    }
    for label in rights.MODELS:
        found[label.split(".")[1]] = apps.get_model(label).objects.order_by("pk")[0].pk
    return found


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route


def user_with(role):
    return User.objects.get(username="member") if role == "Member" else make_user(role)


def visitor(role):
    """Makes `ask(method, path, headers)`, whose effects are undone."""
    client, token = Client(), {}
    if role != "stranger":
        client.force_login(user := user_with(role))
        token = {"Authorization": f"Bearer {ApiToken.issue(user)}"}  # which only the API heeds
    cookies = client.cookies

    def ask(method, path, headers):
        client.cookies = deepcopy(cookies)
        body = json.dumps(rights.body_for(path) if method == "POST" else {})
        with transaction.atomic():
            reply = client.generic(method, path, body, "application/json", headers=headers | token)
            reply.is_recorded_refusal = bool(refusals())
            transaction.set_rollback(True)
        return reply

    return ask


def is_refusal(path, response):
    assert response.status_code not in (400, 405, 422), f"{path} was not asked properly"
    if path.endswith("/logout/"):
        return False
    to_sign_in = urlsplit(response.get("Location", "")).path.endswith("/login/")
    no_such_record = "/admin/" in path and response.get("Location") == "/admin/"
    told = to_sign_in or response.is_recorded_refusal or (no_such_record and "/login/" not in path)
    return told or response.status_code in (401, 403, 404)


def test_the_table_knows_every_url(things):
    paths = [urlsplit(line.split()[1].format(**things)).path for line, _ in rights.requests()]
    assert set(routes(get_resolver().url_patterns)) == {resolve(path).route for path in paths}


@pytest.mark.parametrize("role", sorted(rights.ANYONE))
def test_each_url_lets_in_just_those_who_may(things, role):
    ask, wrong = visitor(role), []
    for line, who in rights.requests():
        method, path = line.format(**things).split()
        page = ask(method, path, {})
        if is_refusal(path, page) == (role in who):
            wrong.append(f"{line}: {page.status_code}")
        if role not in who:
            fragment = ask(method, path, {"HX-Request": "true"})
            if not (is_refusal(path, fragment) or "HX-Refresh" in fragment):
                wrong.append(f"{line} by HTMX: {fragment.status_code}")
    assert wrong == []


@pytest.mark.parametrize("role", sorted(rights.STAFF))
def test_each_admin_action_is_for_just_those_who_may(db, role):
    request = RequestFactory().get("/")
    request.user = make_user(role)
    for model, model_admin in admin.site._registry.items():
        readers, writers = rights.MODELS[model._meta.label_lower]
        table = rights.ACTIONS | {"delete_selected": writers}
        names = [name for _, name, _ in model_admin._get_base_actions()]
        if role in readers:  # the admin runs only the actions that it offers
            assert set(model_admin.get_actions(request)) == {n for n in names if role in table[n]}


@pytest.mark.parametrize("role", sorted(rights.USERS))
def test_the_menu_leads_only_where_one_may_go(regions, client, role):
    add_team(members=["member"])
    client.force_login(user_with(role))
    sections = menu_for(client.get("/runs/").wsgi_request)
    opened = [
        each for first in sections for each in menu_for(client.get(first["url"]).wsgi_request)
    ]
    urls = {link["url"] for section in opened for link in (section, *section["pages"])}
    assert {url: client.get(url).status_code for url in urls} == dict.fromkeys(urls, 200)
    assert any(url.startswith("/admin/") for url in urls) == (role != "Viewer")


def test_a_session_does_not_open_the_api_nor_a_token_a_page(signed_in, api):
    assert signed_in("Administrator").get("/api/v1/exports").status_code == 401
    assert api("Administrator", "other").client.get("/audit/").status_code == 302
