"""What is copied, from where to where, against which peer, and how much faster we aim to be."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tests.benchmarks.engine.contenders import Crane, Peer, Skopeo
from tests.support.images import Image, image, layer
from tests.support.relay import Link

KB, MB = 1000, 1000_000
NEAR, FAR, SAME = "near", "far", "the source itself"
USUAL_LINK = Link()
RESUMING = "far, and keeps what arrived of a cut upload"


class Repository(NamedTuple):
    """With one tag, contenders are asked for that tag; with several, for all tags."""

    name: str
    images: dict[str, Image]  # by tag
    new_name: str = ""
    newest: str = ""  # if set, contenders must find this tag by build time, and copy it alone

    @property
    def wanted(self):
        return {self.newest: self.images[self.newest]} if self.newest else self.images

    @property
    def destination(self):
        return self.new_name or self.name


@dataclass(frozen=True)
class Workload:
    """`content` makes repositories from a seed. The same contender syncs `warm_up` untimed."""

    name: str
    summary: str
    content: Callable[[str], list[Repository]]
    peers: tuple[Peer, ...]  # each at its best concurrency; the fastest counts
    target: float = 1
    source: str = NEAR
    destinations: tuple[str, ...] = (FAR,)
    warm_up: Callable[[str], list[Repository]] | None = None
    link: Link = USUAL_LINK  # to each far registry
    max_link_bytes: float = 0  # a target
    source_quirk: str = ""
    quirk: str = ""  # of the destinations' gateway
    http2: bool = True  # whether gateways speak it


def release(seed, version="1.0", count=30):
    """A shared base and three runtime stacks: 125 MB in all, or 1.4 GB image by image."""
    base = layer((seed, "base"), 28 * MB)
    stacks = [
        [layer((seed, "runtime", size), size * MB), layer((seed, "settings", size), 200 * KB)]
        for size in (12, 18, 24)
    ]

    def service(number):
        own = [
            layer((seed, number, "libraries"), 1 * MB),
            layer((seed, number, "code", version), 400 * KB),
            layer((seed, number, "script", version), 2 * KB),
        ]
        built = image((seed, number, version), [base, *stacks[number % 3], *own])
        return Repository(f"shop/{version}/service-{number:02}", {"v1": built})

    return [service(number) for number in range(count)]


def promotion(seed):
    return [each._replace(new_name=f"production/{each.name}") for each in release(seed)]


def histories(seed, count):
    """Repositories of 20 tags, each tag 20 kB on top of its repository's 3 MB base."""

    def history(name):
        base = layer((seed, name), 3 * MB)
        tops = {f"v{n}": layer((seed, name, n), 20 * KB) for n in range(20)}
        return Repository(name, {tag: image(tag, [base, top]) for tag, top in tops.items()})

    return [history(f"apps/app-{number:02}") for number in range(count)]


def one_image(seed, sizes):
    layers = [layer((seed, number), size) for number, size in enumerate(sizes)]
    return [Repository("apps/app", {"v1": image(seed, layers)})]


WORKLOADS = [
    Workload(
        "release", "30 images, near to an empty far registry", release, (Skopeo(8),), target=5
    ),
    Workload(
        "next-release",
        "the next release, with two small layers new in each image",
        partial(release, version="1.1"),
        (Skopeo(30),),
        target=3,
        warm_up=release,
    ),
    Workload(
        "three-regions",
        "12 images, far to three far registries",
        partial(release, count=12),
        (Skopeo(12),),
        target=5.5,
        source=FAR,
        destinations=(FAR, FAR, FAR),
    ),
    Workload(
        "promotion",
        "the release, within one far registry",
        promotion,
        (Crane(30),),
        target=1.4,
        source=FAR,
        destinations=(SAME,),
    ),
    Workload(
        "many-tags",
        "10 repositories of 20 tags, near to far",
        partial(histories, count=10),
        (Crane(10),),
        target=1.6,
    ),
    Workload(
        "unchanged",
        "25 repositories of 20 tags, with nothing to send",
        partial(histories, count=25),
        (Crane(25),),
        target=1.1,
        warm_up=partial(histories, count=25),
    ),
    Workload(
        "small-image",
        "one 3 MB image, near to far",
        partial(one_image, sizes=[3 * MB]),
        (Crane(),),
        target=1.15,
    ),
    Workload(
        "large-layers",
        "one image of two 400 MB layers, near to near",
        partial(one_image, sizes=[400 * MB, 400 * MB]),
        (Skopeo(),),
        target=1.25,
        destinations=(NEAR,),
    ),
]
