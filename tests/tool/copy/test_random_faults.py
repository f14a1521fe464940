"""Under random faults, an image is either complete or has no tag."""

import random
from dataclasses import replace

import pytest

from tests.support.images import artifact, image, index, layer
from tests.tool.faulty import error
from tests.tool.running import mirror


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
