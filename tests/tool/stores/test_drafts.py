"""A file that a killed writer left is removed by a later one, and a living writer's is not."""

from dataclasses import replace

from tests.support.images import image, layer
from tests.support.waiting import wait_for
from tests.tool.running import child, rule, run

BIG = layer("draft", 1_000_000)


def test_a_draft_is_removed_only_once_its_writer_is_dead(source, tmp_path):
    def job(name):
        registries = {source.host: source.settings, "oci:disk": {"directory": str(tmp_path)}}
        return {"registries": registries, "rules": [rule(f"{source.host}/{name}", "oci:disk/app")]}

    def drafts():
        return list(tmp_path.rglob(".draft-*"))

    config = source.push("stuck", "v1", image("stuck", [BIG])).blobs[0].digest.partition(":")[2]
    source.push("other", "v2", image("other"))
    source.push("later", "v3", image("later"))
    source.fault(BIG.digest, lambda call: replace(call.usual(), stop_at=500_000, then_hang=True))

    with child(job("stuck")) as killed:
        killed.tell({"stored": killed.read_until("checkpoint")["n"]})
        wait_for(lambda: list(tmp_path.rglob(config)))  # so that the layer's is the only draft
        wait_for(lambda: any(draft.stat().st_size for draft in drafts()))
        with child(job("other")) as other:
            assert other.read_until("finished")["copied"] == 1
        assert drafts()

    run(job("later")).succeeded()
    assert not drafts()
