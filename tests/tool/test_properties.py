"""What holds for any input."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.images import artifact, image, index, layer
from tests.tool.faulty import error
from tests.tool.running import mirror
from tool.config.images import JobDraft
from tool.errors import ConfigError
from tool.oci.reference import Location, Reference, normalize_host
from tool.protocol.spec import JobSpec
from tool.protocol.tags import TagSelection
from tool.select.newest import pick_newest
from tool.units import format_duration, format_size, parse_size

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def matching(pattern):
    return st.from_regex(pattern, fullmatch=True)


hosts = matching(r"[a-z]{1,5}\.[a-z]{2,3}(:[1-9][0-9]{0,3})?|\[::1\]:5000|localhost")
paths = matching(r"[a-z0-9]{1,3}([._/-][a-z0-9]{1,3}){0,3}")
tags = matching(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,8}")
digests = st.binary(min_size=32, max_size=32).map(lambda raw: f"sha256:{raw.hex()}")
pieces = [*"ab1./:@,*$ {}\\\n\0É", "oci:", "https://", "sha256:", "..", "a.io/"]
noise = st.lists(st.sampled_from(pieces), max_size=12).map("".join)
versions = st.lists(st.tuples(*[st.integers(0, 120)] * 3), min_size=1, max_size=12, unique=True)


@seeded
@given(hosts, paths, tags | digests)
def test_a_reference_reads_back_as_it_was_written(host, path, name):
    reference = Reference(Location(host, path), name)
    assert Reference.parse(str(reference)) == reference
    assert normalize_host(f" HTTPS://{host.upper()}/v2/ ") == host


@seeded
@given(hosts, paths, st.lists(tags, min_size=1, max_size=4, unique=True))
def test_listed_tags_pair_by_position(host, path, names):
    draft = JobDraft()
    draft.add(f"{host}/{path}:{','.join(names)}", f"b.io/copy:{','.join(reversed(names))}")
    pairs = [(each.source, each.destination.name) for each in JobSpec.parse(draft.as_job()).images]
    sources = [Reference(Location(host, path), name) for name in names]
    assert pairs == list(zip(sources, reversed(names), strict=True))


@settings(seeded, max_examples=400)
@given(noise, noise)
def test_any_rule_is_refused_or_holds_only_safe_names(source, destination):
    draft = JobDraft()
    with suppress(ConfigError):
        draft.add(f"a.io/{source}", destination)
        job = JobSpec.parse(draft.as_job())
        for location in job.sources() | job.destinations():
            assert not {"..", "."} & set(location.path.split("/"))
            assert not set(location.path) & set(":@ \\\n\0*")
            assert str(location).isprintable()


@seeded
@given(versions, st.integers(1, 4), st.randoms(use_true_random=False))
def test_versions_order_by_number_in_any_listing_order(numbers, most, chance):
    def tag(version):
        return "v" + ".".join(map(str, version))

    best = set(map(tag, sorted(numbers)[-most:]))
    listed = [*map(tag, numbers)]
    chance.shuffle(listed)
    selection = TagSelection(highest=most)
    assert set(selection.apply([*listed, "latest", "999.0.0-rc.1"], lambda *why: None)) == best
    epoch = datetime.fromtimestamp(0, UTC)
    assert set(pick_newest([(epoch, [name]) for name in listed], most)) == best


@seeded
@given(st.integers(0, 10**15))
def test_a_size_reads_back_nearly_as_it_was(size):
    assert parse_size(format_size(size)) == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.42, "0.4 s"), (59.7, "1 min"), (185, "3 min 5 s"), (21600, "6 h")]
)
def test_durations(seconds, text):
    assert format_duration(seconds) == text


def random_image(chance, layers, depth=0):
    if depth < 3 and chance.random() < 0.4:
        return index([random_image(chance, layers, depth + 1) for _ in range(chance.randint(1, 3))])
    return image(chance.randrange(8), chance.sample(layers, chance.randint(0, 3)))


def random_faults(seed, rate):
    def spoiled(reply):
        return replace(reply, body=reply.body[:-1] + b"?") if reply.body else reply

    chance = random.Random(seed)
    faults = [
        lambda call: error(500),
        lambda call: error(429),
        lambda call: error(400),
        lambda call: call.cut(),
        lambda call: call.body(share=0.5) and call.cut(),
        lambda call: call.usual() and call.cut(),  # done, but the answer is lost
        lambda call: replace(reply := call.usual(), stop_at=len(reply.body) // 2),
        lambda call: spoiled(call.usual()),
    ]
    return lambda call: chance.choice(faults)(call) if chance.random() < rate else None


@pytest.mark.parametrize("seed", range(15))
def test_random_images_under_random_faults_end_whole_or_untagged(faulty, seed):
    chance = random.Random(seed)
    source, *targets = registries = [
        faulty(mounts=chance.random() < 0.7, referrers=chance.random() < 0.5) for _ in range(3)
    ]
    layers = [layer((seed, n), chance.choice([10, 1000, 300_000, 3_000_000])) for n in range(5)]
    images = {(f"x/app-{n % 3}", f"v{n}"): random_image(chance, layers) for n in range(6)}
    for (name, tag), each in images.items():
        source.push(name, tag, each)
        if chance.random() < 0.3:
            source.attach(name, artifact(tag, each))
    for registry in registries:
        registry.fault("", random_faults(chance.random(), rate=0.08))
    limits = [{"connections": chance.choice([1, 3, None])} for _ in registries]

    def copy():
        return mirror(*zip(registries, limits, strict=True), name="x", prefix=True, retries=1)

    done = {e["destination"] for e in copy().of("image") if e["outcome"] != "failed"}
    for target in targets:
        for (name, tag), each in images.items():
            if target.digest(name, tag) or f"{target.host}/{name}:{tag}" in done:
                target.assert_whole(name, tag, each.digest)

    for registry in registries:
        registry.faults.clear()
    copy().succeeded()
    for target in targets:
        target.log.clear()
    assert copy().counts == (0, 12, 0, 0)
    assert not any(target.writes() for target in targets)
