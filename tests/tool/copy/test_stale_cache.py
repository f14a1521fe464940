"""The cache may name a repository that no longer has the blob."""

from tests.support.images import image, layer
from tests.tool.running import rule, sync


def test_a_shared_layer_is_sent_once_to_a_destination_that_was_emptied(east, west, ns, tmp_path):
    base = layer("base")
    release = {f"{ns}/app-{n}": image(n, [base]) for n in range(6)}
    for repository, built in release.items():
        east.push(repository, "v1", built)
    everything = rule(f"{east.host}/{ns}", f"{west.host}/{ns}", prefix=True)
    sync([east, west], everything, cache=str(tmp_path)).succeeded()
    for _ in range(3):  # whichever repository the cache names may be the first to get it again
        for repository, built in release.items():
            west.delete_manifest(repository, built.digest)
            west.delete_blob(repository, base.digest)
        west.forget_requests()
        sync([east, west], everything, cache=str(tmp_path)).succeeded()
        assert west.uploads().count(base.digest) == 1
