"""Which repositories, tags and platforms are chosen."""

import pytest

from tests.support.images import artifact, attestation, image, index
from tests.tool.running import mirror, rule, sync
from tool.errors import ConfigError, SelectionError
from tool.protocol.spec import JobSpec
from tool.protocol.tags import TagSelection

TAGS = ["1.9.0", "1.10.0", "v1.11.0", "2.0.0-rc.1", "latest", "1.2", "1.2-alpine", "20240131"]


def select(tags, **selection):
    return set(TagSelection.parse(selection).apply(tags, lambda tags, why: None))


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ({}, set(TAGS)),
        ({"names": ["latest"], "globs": ["1.?.0"]}, {"latest", "1.9.0"}),
        ({"regex": "rc|alp"}, {"2.0.0-rc.1", "1.2-alpine"}),
        ({"globs": ["1.*"], "exclude": ["*-*", "1.9.0"]}, {"1.10.0", "1.2"}),
        ({"highest": 2}, {"v1.11.0", "1.10.0"}),
        ({"versions": ">= 1.2, <1.11"}, {"1.2", "1.9.0", "1.10.0"}),
        ({"versions": ">=v1.10"}, {"1.10.0", "v1.11.0"}),
        ({"versions": "1.9.x || ^1.11"}, {"1.9.0", "v1.11.0"}),
        ({"versions": ">=2.0.0-rc.0", "highest": 1}, {"2.0.0-rc.1"}),
        ({"globs": ["*-alpine"], "highest": 1}, {"1.2-alpine"}),
    ],
)
def test_tags(selection, chosen):
    assert select(TAGS, **selection) == chosen


FLAVOURS = ["4.6-slim", "4.7-slim", "4.8-slim", "4.8", "4.9-rc1-slim", "4.9-rc9", "4.9-rc10"]
BUILDS = ["1.1.0_b1", "1.3.0_b7", "v1.3.0", "1.4.0-rc.1_b8", "2024_01_31"]
REVISIONS = ["1.2.3-debian-12-r9", "1.2.3-debian-12-r10", "1.2.2-debian-12-r30"]


@pytest.mark.parametrize(
    ("tags", "selection", "chosen"),
    [
        (FLAVOURS, {"globs": ["*-slim"], "versions": ">=4.7"}, {"4.7-slim", "4.8-slim"}),
        (FLAVOURS, {"regex": "slim$", "versions": "4.7.x"}, {"4.7-slim"}),
        (FLAVOURS, {"globs": ["*-slim"], "highest": 1}, {"4.8-slim"}),
        (FLAVOURS, {"globs": ["*-slim", "4.?"], "versions": ">4.7"}, {"4.8-slim", "4.8"}),
        (FLAVOURS, {"globs": ["4.*"], "versions": ">=4.7"}, {"4.8"}),
        (FLAVOURS, {"globs": ["*-rc*"], "versions": ">=4", "highest": 1}, {"4.9-rc10"}),
        (BUILDS, {"versions": ">=1.2"}, {"1.3.0_b7", "v1.3.0"}),
        (BUILDS, {"highest": 1}, {"1.3.0_b7", "v1.3.0"}),
        (REVISIONS, {"globs": ["*-debian-*"], "highest": 1}, {"1.2.3-debian-12-r10"}),
    ],
)
def test_versions_as_people_tag_them(tags, selection, chosen):
    assert select(tags, **selection) == chosen


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("regex", "("),
        ("versions", "banana"),
        ("versions", ">>1"),
        ("newest", 0),
        ("names", ["a b"]),
    ],
)
def test_a_bad_selection_names_its_field(key, value):
    with pytest.raises(ConfigError) as refusal:
        JobSpec.parse({"rules": [rule("a.io/app", "b.io/app", **{key: value})]})
    assert refusal.value.field == key


@pytest.mark.parametrize(
    "pattern",
    [
        "((a{1000}){1000}){1000}",
        "a{999999999}",
        "(?x)(a{1 000} #\n) {1#\n000}",
        "(" * 30 + "a" + ")+" * 30,
        r"(?fi)[\w-]{9000}",
        "a" * 10_001,
    ],
    ids=["nested", "one count", "verbose", "plus", "folding", "long"],
)
def test_a_regex_that_would_fill_the_memory_is_refused_uncompiled(pattern, monkeypatch):
    monkeypatch.setattr("regex.compile", None)
    with pytest.raises(ConfigError, match=r"repeats too much|at most 10,000 characters"):
        select([], regex=pattern)


def test_a_regex_may_have_the_repeats_that_real_tags_need():
    tag = f"1.2.3-20270102-{'ab' * 20}"
    pattern = r"^(\d{1,3}\.){2}\d+(-rc\d+)*-\d{4}\d{2}\d{2}-([0-9a-f]{2}){20}(-\w{1,128})?$"
    assert set(select([tag, "latest"], regex=pattern)) == {tag}


def test_a_runaway_regex_is_stopped(monkeypatch):
    monkeypatch.setattr("tool.protocol.tags.REGEX_SECONDS", 0.01)
    with pytest.raises(SelectionError, match="takes too long"):
        select(["a" * 100 + "-"], regex=r"^(a|aa)+$")


def test_repositories_under_a_prefix_and_what_a_preview_leaves_out(source, target):
    for name in ("api", "api-test", "web/ui", "db"):
        source.push(f"shop/{name}", "v1", image(name))
    source.push("shop/api", "v2", image("v2")), source.push("shop/web/old", "v0", image("v0"))
    chosen = rule(f"{source.host}/shop", f"{target.host}", prefix=True, names=["v1"])
    chosen |= {"include": ["api*", "web/*"], "exclude": ["*-test"]}

    run = sync([source, target], chosen, dry_run=True).succeeded()

    destinations = {event["destination"] for event in run.of("chosen")}
    assert destinations == {f"{target.host}/api:v1", f"{target.host}/web/ui:v1"}
    assert {event["reason"] for event in run.of("left_out")} == {
        "2 repositories not matching: api-test, db",
        "1 tag not matching: v2",
        "1 tag not matching: v0",
        "1 tag not there: v1",
    }


class TestPlatforms:
    ALL = ("amd64", "arm64", "arm/v6", "arm/v7", "s390x", "ppc64le")

    def test_two_of_six_make_a_stable_index_with_their_attestations(self, east, west, ns):
        images = [image(ns, platform=f"linux/{each}") for each in self.ALL]
        whole = east.push(ns, "v1", index([*images, *map(attestation, images)]))
        two = {"name": ns, "platforms": ["linux/arm64/v8", "linux/arm/v7"]}

        first = mirror(east, west, **two).image

        kept = [images[1], images[3], attestation(images[1]), attestation(images[3])]
        assert west.manifest(ns, "v1")["manifests"] == [each.entry for each in kept]
        assert first["source_digest"] == whole.digest != first["digest"]
        west.assert_whole(ns, "v1", first["digest"])
        west.forget_requests()
        assert mirror(east, west, **two).image["outcome"] == "unchanged"
        assert west.requests("PUT") == west.requests("POST") == []

    def test_an_index_that_loses_nothing_and_an_artifact_keep_their_digests(self, source, target):
        kept = {"all": index([image("a")]), "chart": artifact("chart"), "plain": image("plain")}
        for tag, each in (kept | {"other": image("other", platform="linux/s390x")}).items():
            source.push("app", tag, each)
        run = mirror(source, target, platforms=["linux/amd64"]).succeeded()
        assert target.tagged["app"] == {tag: each.digest for tag, each in kept.items()}
        assert any(
            "not built for linux/amd64: other" in each["text"] for each in run.of("left_out")
        )

    def test_a_nested_index_is_narrowed_too(self, source, target):
        amd, arm = image("n"), image("n", platform="linux/arm64")
        source.push("app", "v1", index([index([amd, arm]), index([arm])]))
        result = mirror(source, target, platforms=["linux/amd64"]).image
        target.assert_whole("app", "v1", result["digest"])
        (inner,) = target.manifest("app", "v1")["manifests"]
        assert target.manifest("app", inner["digest"])["manifests"] == [amd.entry]

    def test_a_platform_that_nothing_has_fails_the_rule(self, source, target):
        source.push("app", "v1", index([image("a"), attestation(image("a"))]))
        assert "No images found" in mirror(source, target, platforms=["plan9/mips"]).error
