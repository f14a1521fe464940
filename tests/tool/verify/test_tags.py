from tests.support.images import image
from tests.tool.faulty import error
from tests.tool.running import job_for, run


def verify(registry, *tags):
    spec = job_for([registry], action="verify", other_tags=True)
    result = run(spec | {"tags": {f"{registry.host}/app": list(tags)}})
    result.found = {e["reference"].rpartition(":")[2]: e["digest"] for e in result.of("tag_found")}
    return result


def test_a_registry_that_denies_every_head_is_not_taken_to_be_empty(target):
    there = target.push("app", "v1", image("v1"))
    target.fault("HEAD ", lambda call: error(404))
    assert verify(target, "v1", "gone").found == {"v1": there.digest, "gone": ""}


def test_a_list_that_fails_is_reported_and_the_tags_are_still_read(target):
    there = target.push("app", "v1", image("v1"))
    target.fault("GET .*/tags/list", lambda call: error(403))
    result = verify(target, "v1")
    assert result.found == {"v1": there.digest}
    assert "403" in result.of("unlisted")[0]["error"]
