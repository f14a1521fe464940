import os
from io import StringIO
from textwrap import dedent

import pytest
from django.core.management import CommandError, call_command

from syncs.models import Credential, Region, Registry, SyncPlan

SETUP = """
credentials:
  - {name: cloud, host: west.test, helper: ecr-login}
regions:
  - name: east
    registries:
      - host: https://East.test/
        username: ops
        password_env: EAST_PASSWORD
  - name: west
    registries:
      - {host: west.test, credential: cloud, plain_http: no, bandwidth: 20 MB}
plans:
  - name: nightly
    source: east/shop/1.10
    destinations: [west, west.test/copy]
    tags: [1.10, "v*"]
    overwrite: off
"""


@pytest.fixture
def apply(db, tmp_path, monkeypatch):
    monkeypatch.setenv("EAST_PASSWORD", "s3cret")

    def run(text, *flags):
        (tmp_path / "setup.yaml").write_bytes(dedent(text).encode())
        output = StringIO()
        call_command("apply", tmp_path / "setup.yaml", *flags, stdout=output)
        return [" ".join(line.split()) for line in output.getvalue().splitlines()]

    return run


@pytest.mark.parametrize("text", [SETUP, "\ufeff" + SETUP.replace("\n", "\r\n")])
def test_it_creates_everything(apply, text):
    assert len(apply(text)) == 6
    east, west = (registry.tool_settings() for registry in Registry.objects.all())
    assert (east["username"], east["password"]) == ("ops", "s3cret")
    assert (west["helper"], west["plain_http"], west["bandwidth"]) == ("ecr-login", False, "20 MB")
    request = SyncPlan.objects.get().request()
    assert request.rules[0]["destinations"] == ["west.test/shop/1.10", "west.test/copy"]
    assert request.rules[0]["tags"] == {"names": ["1.10"], "globs": ["v*"]}
    assert (request.options.overwrite, request.options.referrers) == (False, True)


def test_it_is_repeatable_and_names_what_changed(apply, monkeypatch):
    apply(SETUP)
    assert {line.split()[0] for line in apply(SETUP)} == {"keep"}
    monkeypatch.setenv("EAST_PASSWORD", "rotated")
    changed = [line for line in apply(SETUP.replace("/copy", "/b")) if "keep" not in line]
    assert changed == ["update registry east.test", "update plan nightly"]


def test_a_key_left_out_keeps_its_value(apply):
    apply(SETUP)
    apply("plans: [{name: nightly, deep: yes, referrers: }]")
    plan = SyncPlan.objects.get()
    assert plan.referrers
    assert (plan.deep, plan.overwrite, plan.source_path) == (True, False, "shop/1.10")


def test_a_dry_run_changes_nothing(apply):
    assert "create plan nightly" in apply(SETUP, "--dry-run")
    assert not Region.objects.exists()


@pytest.mark.parametrize("password", ["007", "no"])
def test_a_password_stays_the_text_that_it_is(apply, password):
    apply(SETUP.replace("password_env: EAST_PASSWORD", f"password: {password}"))
    assert Credential.objects.get(host="east.test").reveal()["password"] == password


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "EAST_PASSWORD",
            "UNSET_VARIABLE",
            "region east: registry .*password_env names is not set",
        ),
        ("username", "user", "has no key 'user'"),
        ("[west, ", "[mars, ", "plan nightly: destinations: There is no region named 'mars'"),
        ("overwrite: off", "overwrite: maybe", "plan nightly: 'overwrite' must be true or false"),
        ("overwrite: off", "tag_regex: (", "plan nightly: tag_regex: .* not a regular expression"),
        ("overwrite: off", "name: again", "line 18"),
        ("name: west", "name: EAST", "in the file twice"),
        ("credential: cloud", "credential: nobody", "no credential named 'nobody'"),
        ("- name: nightly", "- nightly\n  - name: x", "plan entry: It must be a mapping"),
    ],
)
def test_a_mistake_names_its_entry_and_changes_nothing(apply, old, new, cause):
    with pytest.raises(CommandError, match=f"setup.yaml.*{cause}"):
        apply(SETUP.replace(old, new))
    assert not Region.objects.exists()
    assert not Credential.objects.exists()


def test_it_cannot_weaken_tls_under_a_stored_password(apply):
    apply(SETUP)
    with pytest.raises(CommandError, match="password again"):
        apply("regions: [{name: east, registries: [{host: east.test, plain_http: true}]}]")


def test_a_credential_in_the_same_file_counts_as_entered_for_its_registry(apply):
    text = SETUP.replace("helper: ecr-login", "username: ops, password: pw")
    text = text.replace("plain_http: no", "plain_http: yes")
    apply(text)
    assert Registry.objects.get(host="west.test").tool_settings()["password"] == "pw"
    assert {line.split()[0] for line in apply(text)} == {"keep"}


def with_plans(count, last_to="west"):
    """SETUP, with more plans."""
    places = ["west"] * (count - 1) + [last_to]
    plan = "  - {{name: p{0}, source: east/p{0}, destinations: [{1}]}}\n"
    return SETUP + "".join(plan.format(*each) for each in enumerate(places))


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr("syncs.config.apply.PLANS_A_STEP", 2)


def test_many_plans_are_applied_in_steps(apply, small_steps):
    assert sum(line.startswith("create plan") for line in apply(with_plans(6))) == 7
    assert SyncPlan.objects.count() == 7
    changed = [line for line in apply(with_plans(6, "west/new")) if not line.startswith("keep")]
    assert changed == ["update plan p5"]
    assert SyncPlan.objects.get(name="p5").destinations.get().path == "new"


@pytest.mark.parametrize(
    ("text", "cause"),
    [(with_plans(6, "south"), "south"), (with_plans(6).replace("p5,", "p0,"), "twice")],
)
def test_a_mistake_in_the_last_step_changes_nothing(apply, small_steps, text, cause):
    with pytest.raises(CommandError, match=f"{cause}.*Nothing was changed"):
        apply(text)
    assert not Region.objects.exists()


def test_an_edit_between_the_steps_is_reported(apply, small_steps, monkeypatch):
    def rename_once_written(steps):
        Region.objects.filter(name="west").update(name="south")
        return steps

    monkeypatch.setattr("syncs.config.apply.paced", rename_once_written)
    with pytest.raises(CommandError, match=r"west.*only a part of the file is applied\.$"):
        apply(with_plans(6))
    assert SyncPlan.objects.count() == 2


def test_a_password_may_come_from_a_pipe(apply):
    reading, writing = os.pipe()
    os.write(writing, b"piped")
    os.close(writing)
    with os.fdopen(reading):
        apply(SETUP.replace("password_env: EAST_PASSWORD", f"password_file: /dev/fd/{reading}"))
    assert Registry.objects.first().tool_settings()["password"] == "piped"
