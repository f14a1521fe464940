"""Between continents: the link is wide, but each connection is slow and may be cut."""

from dataclasses import replace
from functools import partial

from tests.benchmarks.engine.contenders import Skopeo
from tests.benchmarks.engine.gateway import EXPIRING_STORAGE, IGNORES_RANGES, TEN_AT_ONCE
from tests.benchmarks.engine.workloads import FAR, MB, NEAR, RESUMING, Workload, one_image, release
from tests.support.relay import Link

LONG = Link(round_trip=0.15, connection_rate=4 * MB)
CUT = LONG._replace(cut_after=60 * MB)

LONG_HAUL = Workload(
    "long-haul",
    "one image with layers of 28 and 300 MB, read over the long link",
    partial(one_image, sizes=[28 * MB, 300 * MB]),
    (Skopeo(),),
    target=8,
    source=FAR,
    destinations=(NEAR,),
    link=LONG,
)


def like_long_haul(name, summary, **changes):
    return replace(LONG_HAUL, name=name, summary=summary, **{"target": 1} | changes)


LONG_LINK = [
    LONG_HAUL,
    like_long_haul(
        "long-haul-cut",
        "that image, with every connection cut after 60 MB, in 1.3 times the uncut time at most",
        link=CUT,
        peers=(),
    ),
    like_long_haul(
        "upload-cut",
        "that image, written with those cuts to a registry that keeps what arrived",
        source=NEAR,
        destinations=(RESUMING,),
        link=CUT,
        peers=(),
        max_link_bytes=1.15 * 328 * MB,
    ),
    like_long_haul(
        "release-read",
        "the release, read over the long link",
        content=release,
        peers=(Skopeo(15),),
        target=4,
    ),
    like_long_haul(
        "release-written",
        "the release, written over the long link",
        content=release,
        peers=(Skopeo(15),),
        source=NEAR,
        destinations=(FAR,),
    ),
]

untuned = partial(like_long_haul, content=partial(one_image, sizes=[100 * MB]))

LONG_LINK_UNTUNED = [
    untuned(
        "ignores-ranges", "100 MB from a server that ignores ranges", source_quirk=IGNORES_RANGES
    ),
    untuned(
        "expiring-storage",
        "100 MB behind redirects to storage, which stop working",
        source_quirk=EXPIRING_STORAGE,
    ),
    untuned(
        "stalled-connection",
        "100 MB, with one connection that goes silent",
        link=LONG._replace(stall_at=40 * MB),
    ),
    untuned(
        "limited-reads", "100 MB, with 429 above ten requests at once", source_quirk=TEN_AT_ONCE
    ),
    untuned(
        "often-cut",
        "100 MB, with every connection cut after 5 MB",
        link=LONG._replace(cut_after=5 * MB),
    ),
    untuned(
        "narrow-link",
        "100 MB over a link of 5 MB/s, which one connection fills",
        link=Link(round_trip=0.15, bandwidth=5 * MB),
    ),
    untuned(
        "five-layers",
        "five layers of 100 MB at once",
        content=partial(one_image, sizes=[100 * MB] * 5),
    ),
    untuned(
        "five-regions",
        "100 MB, to five registries",
        destinations=(NEAR,) * 5,
        peers=(Skopeo(5),),
    ),
]
