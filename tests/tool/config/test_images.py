"""Any source and destination is either refused or read into safe names."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tool.strategies import hosts, noise, paths, seeded, tags
from tool.config.images import JobDraft
from tool.errors import ConfigError
from tool.oci.reference import Location, Reference
from tool.protocol.spec import JobSpec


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
