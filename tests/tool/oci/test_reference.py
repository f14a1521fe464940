"""A reference parses back from its own text."""

from hypothesis import given

from tests.tool.strategies import digests, hosts, paths, seeded, tags
from tool.oci.reference import Location, Reference, normalize_host


@seeded
@given(hosts, paths, tags | digests)
def test_a_reference_reads_back_as_it_was_written(host, path, name):
    reference = Reference(Location(host, path), name)
    assert Reference.parse(str(reference)) == reference
    assert normalize_host(f" HTTPS://{host.upper()}/v2/ ") == host
