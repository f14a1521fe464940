"""`transship import_config`, from image-syncer's files to registries and plans."""

import io
import json
from contextlib import nullcontext

import pytest
from django.core.management import CommandError, call_command

from syncs.models import Credential, Region, Registry, SyncPlan
from syncs.runs.submit import submit
from tests.site.setup import COMMAND, add_region, work
from tests.support.images import image as make_image
from tool import config
from tool.protocol.spec import JobSpec

pytestmark = pytest.mark.django_db(transaction=True)
PASSWORD = " 007: $ecret "
AUTH = {"a.test": {"username": "ops", "password": PASSWORD}}
IMAGES = {"a.test/shop/api": "b.test:5000/shop/api"}


@pytest.fixture
def run_import(tmp_path):
    def run(*options, auth=AUTH, images=IMAGES):
        path, output = tmp_path / "config.json", io.StringIO()
        path.write_text(json.dumps({"auth": auth, "images": images}))
        call_command("import_config", "--config", str(path), *options, stdout=output)
        return output.getvalue()

    return run


def nothing_is_stored():
    return not any(model.objects.exists() for model in (Region, Credential, SyncPlan))


def test_renamed_tags_and_pinned_digests_become_lists(run_import, tmp_path):
    digest = f"sha256:{'0' * 64}"
    images = {
        "a.test/one/web:1,2": "b.test/web:old,latest",
        f"a.test/one/db@{digest}": ["b.test/db", "b.test/my.team/db:pinned"],
    }
    run_import("--yes", images=images)
    asked = [image for plan in SyncPlan.objects.all() for image in plan.request().listed_images]
    in_the_file = JobSpec.parse(config.read(config=str(tmp_path / "config.json"))).images
    assert set(JobSpec.parse({"images": asked}).images) == set(in_the_file)
    assert len(asked) == 4


def test_plans_ask_the_tool_for_what_the_file_did(run_import, tmp_path):
    images = {
        "a.test/shop/api": ["b.test/shop/api", "c.test/other/api"],
        "a.test/shop/web:1.0,007": "b.test/shop/web",
        "a.test/shop/web:/^v[0-9]{1,2}$/": "b.test/shop/web",
        "nginx:1.25": "b.test/library/nginx",
        "a.test/base/*": {
            "destinations": "b.test/base",
            "exclude": "*-debug",
            "tags": {"globs": ["v*"], "exclude": ["*-rc"], "versions": ">=1 <3", "highest": "2"},
        },
    }
    run_import("--yes", images=images)
    jobs = [
        JobSpec.parse({"rules": plan.request().rules}) for plan in SyncPlan.objects.order_by("pk")
    ]
    asked = JobSpec.parse(config.read(config=tmp_path / "config.json"))
    assert tuple(rule for job in jobs for rule in job.rules) == asked.rules
    settings = Registry.objects.get(host="a.test").tool_settings()
    assert (settings["username"], settings["password"]) == ("ops", PASSWORD)


def test_an_imported_plan_syncs(start_registry, tmp_path, monkeypatch):
    source, target = start_registry(tls=True, auth="token"), start_registry(auth="basic")
    image = source.push("shop/api", "v1", make_image("api"))
    monkeypatch.setenv("TARGET_PASSWORD", target.password)
    (tmp_path / "auth.yaml").write_text(
        f"\ufeff{source.host}: {{username: ops, password: '{source.password}', insecure: true}}\r\n"
        f"{target.host}:\r\n  Username: ops\r\n  password: ${{TARGET_PASSWORD}}\r\n  insecure: true"
    )
    (tmp_path / "images.yaml").write_text(f"{source.host}/shop/api:v1: {target.host}/prod/api:v1")
    files = {name: str(tmp_path / f"{name}.yaml") for name in ("auth", "images")}
    call_command("import_config", yes=True, plain_http=[target.host], **files)
    submit([plan.request() for plan in SyncPlan.objects.all()], COMMAND)
    work()
    target.assert_whole("prod/api", "v1", image.digest)


@pytest.mark.parametrize(("answer", "agreed"), [(" Y \n", True), ("\n", False), ("", False)])
def test_it_shows_what_it_will_create_and_asks(tmp_path, monkeypatch, capsys, answer, agreed):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    (tmp_path / "c.json").write_text(json.dumps({"auth": AUTH, "images": IMAGES}))
    with nullcontext() if agreed else pytest.raises(CommandError, match="--yes"):
        call_command("import_config", config=str(tmp_path / "c.json"))
    shown = capsys.readouterr().out.partition("Make these changes?")[0]
    for line in ("create region b.test-5000", "create registry a.test", "plan a.test/shop/api"):
        assert line in shown
    assert PASSWORD.strip() not in shown
    assert nothing_is_stored() != agreed


def test_a_dry_run_stores_nothing(run_import):
    assert "create plan" in run_import("--dry-run")
    assert nothing_is_stored()


def test_a_second_import_changes_only_what_the_file_did(run_import):
    run_import("--yes")
    assert "There is nothing to change." in run_import()
    assert "update plan" in run_import("--yes", images={"a.test/shop/api": "a.test/prod/api"})
    assert str(SyncPlan.objects.get().destinations.get()) == "a.test/prod/api"


def test_regions_can_be_named_and_shared(run_import):
    add_region("east")
    run_import("--yes", "--region", "a.test=East", "--region", "https://b.test:5000/=east")
    assert Region.objects.get().default_registry().host == "east.test"
    assert Registry.objects.count() == 3


@pytest.mark.parametrize(
    ("options", "trust", "said"),
    [((), "unverified", "NOT VERIFIED"), (("--plain-http", "a.test"), "plain", "PLAIN HTTP")],
)
def test_insecure_keeps_tls_unless_told_otherwise(run_import, options, trust, said):
    assert said in run_import("--yes", *options, auth={"a.test": {"insecure": True}})
    assert [each.trust for each in Registry.objects.order_by("host")] == [trust, ""]


def test_a_registry_that_is_set_up_keeps_its_password_and_tls(run_import):
    add_region("a", password="newer")
    shown = run_import("--yes", auth={"a.test": AUTH["a.test"] | {"insecure": True}})
    registry = Registry.objects.get(host="a.test")
    assert (registry.trust, registry.tool_settings()["password"]) == ("", "newer")
    assert "set up already" in shown


def test_a_namespace_s_account_is_said_to_serve_its_host(run_import):
    assert "serves the whole host" in run_import("--yes", auth={"a.test/shop": {"helper": "ecr"}})
    assert Registry.objects.get(host="a.test").credential.helper == "ecr"


def test_all_that_the_portal_cannot_express_is_named_and_nothing_is_stored(run_import):
    auth = {
        "a.test/one": AUTH["a.test"],
        "a.test/two": {"username": "other", "password": "x"},
        "c.test": {"identity_token": "x"},
    }
    images = IMAGES | {
        "a.test/two/*": "b.test/",
        "a.test/two/cart": "oci:/srv/layout",
        "a.test/two/ui": {"destinations": "b.test/ui", "tags": {"globs": ["v[1, 2]"]}},
    }
    with pytest.raises(CommandError) as refusal:
        run_import("--yes", "--plain-http=b.test", "--region=z.test=z", auth=auth, images=images)
    for cause in (
        "a.test/one, a.test/two: a host has one account",
        "c.test: the portal stores no identity token",
        "a.test/two/*: a plan cannot copy a path to the root",
        "oci:/srv/layout: the portal reads no directory",
        "would split 'v[1, 2]'",
        "b.test: --plain-http is for hosts that are marked insecure",
        "z.test: an option names it",
    ):
        assert cause in str(refusal.value)
    assert nothing_is_stored()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"images": IMAGES | {"a.test/x": "a.test/x"}}, "both the source and a destination"),
        ({"auth": {"a.test": {"password": PASSWORD}}}, "Give the user name"),
        ({"auth": {"a.test": {"pasword": PASSWORD}}}, "no key 'pasword'"),
        ({"auth": {}, "images": {}}, "no registry and no image"),
    ],
)
def test_a_wrong_entry_is_named_and_nothing_is_stored(run_import, files, cause):
    with pytest.raises(CommandError, match=cause) as refusal:
        run_import("--yes", **files)
    assert PASSWORD.strip() not in str(refusal.value)
    assert nothing_is_stored()
