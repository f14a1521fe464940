"""Shapes that the defaults were not tuned to. On none may we be slower than the best peer."""

from functools import partial

from tests.benchmarks.engine.contenders import Crane, CraneNewest, Skopeo
from tests.benchmarks.engine.gateway import NEVER_MOUNTS, TEN_AT_ONCE
from tests.benchmarks.engine.workloads import (
    FAR,
    KB,
    MB,
    NEAR,
    Repository,
    Workload,
    histories,
    release,
)
from tests.support.images import image, index, layer
from tests.support.relay import Link


def multi_platform(seed):
    def built(number, platform):
        layers = [layer((seed, number, platform, size), size) for size in (2 * MB, MB, 50 * KB)]
        return image((seed, number), layers, platform=f"linux/{platform}")

    platforms = ("amd64", "arm64", "s390x", "ppc64le")
    return [
        Repository(f"apps/app-{n}", {"v1": index([built(n, each) for each in platforms])})
        for n in range(10)
    ]


def many_repositories(seed):
    base = layer((seed, "base"), 100 * KB)
    return [
        Repository(f"apps/app-{n}", {"v1": image((seed, n), [base, layer((seed, n), 5 * KB)])})
        for n in range(1000)
    ]


def builds(seed):
    """Ten repositories of 50 builds, whose names don't tell their order."""

    def history(name):
        base = layer((seed, name), MB)
        images = {
            f"build-{n * 37 % 50}": image(
                (seed, name, n), [base], created=f"2024-01-01T00:{n:02}:00Z"
            )
            for n in range(50)
        }
        return Repository(name, images, newest=list(images)[-1])

    return [history(f"shop/1.0/app-{n}") for n in range(10)]


UNTUNED = [
    Workload(
        "multi-platform",
        "10 images of 4 platforms with no shared layer, near to far",
        multi_platform,
        (Skopeo(10), Crane(10)),
    ),
    Workload(
        "slow-link",
        "the release, over 200 ms round trips",
        release,
        (Skopeo(8), Crane(30)),
        link=Link(round_trip=0.2),
    ),
    Workload(
        "many-repositories",
        "1,000 repositories of one small image, near to far",
        many_repositories,
        (Skopeo(64), Crane(64)),
    ),
    Workload(
        "never-mounts",
        "12 images of the release, to a far registry that never mounts",
        partial(release, count=12),
        (Skopeo(12), Crane(12)),
        quirk=NEVER_MOUNTS,
    ),
    Workload(
        "rate-limited",
        "the release, to a far registry that answers 429 above ten requests at once",
        release,
        (Skopeo(2), Crane(2)),
        quirk=TEN_AT_ONCE,
    ),
    Workload(
        "newest-of-50",
        "the newest of 50 tags in each of 10 repositories, far to near",
        builds,
        (CraneNewest(10),),
        source=FAR,
        destinations=(NEAR,),
    ),
    Workload(
        "no-http2",
        "15 repositories of 20 tags, with nothing to send, where only HTTP/1.1 is spoken",
        partial(histories, count=15),
        (Crane(15),),
        warm_up=partial(histories, count=15),
        http2=False,
    ),
]
