"""Selects a repository's newest images by build time, and fails if the order is ambiguous."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from tool.cache import Cache
from tool.errors import SelectionError, ToolError
from tool.oci.manifest import Manifest
from tool.select.config_blob import read_config
from tool.stores.base import Repository
from tool.stores.graph import load_graph
from tool.tasks import gather_all, map_bounded
from tool.units import sample

CREATED = "org.opencontainers.image.created"
AT_ONCE = 32


async def newest_tags(
    source: Repository, digests: dict[str, str], limit: int, cache: Cache
) -> list[str]:
    """Returns the tags on the `limit` newest digests. `digests` maps each tag to its digest."""
    tags: dict[str, list[str]] = {}
    for tag, digest in digests.items():
        tags.setdefault(digest, []).append(tag)
    if len(tags) <= limit:
        return list(digests)

    async def candidate(digest: str) -> tuple[datetime, list[str]]:
        try:
            return await _build_time(source, digest, cache), tags[digest]
        except ToolError as error:
            raise unreadable(source, tags[digest][0], error) from None

    return pick_newest(await map_bounded(tags, candidate, AT_ONCE), limit)


def unreadable(source: Repository, tag: str, error: ToolError) -> SelectionError:
    failure = SelectionError(
        f"The newest tag of {source.name} can't be told without {tag}. {error}"
    )
    failure.cause = error.cause
    return failure


def pick_newest(candidates: list[tuple[datetime, list[str]]], limit: int) -> list[str]:
    """Returns the tags of the newest candidates, each of which is a build time and tags."""
    cutoff = sorted((time for time, _ in candidates), reverse=True)[:limit][-1]
    winners = [tags for time, tags in candidates if time > cutoff]
    tied = [tags for time, tags in candidates if time == cutoff]
    room = limit - len(winners)
    highest = tied if len(tied) <= room else _highest(tied, room)
    if not highest:
        raise SelectionError(
            f"The tags {sample(sorted(tags[0] for tags in tied), 5)} are different images with "
            f"the same build time, {cutoff:%Y-%m-%d %H:%M:%S} UTC, and their numbers do not "
            "tell which is newest. Name the tags."
        )
    return [tag for tags in winners + highest for tag in tags]


def _highest(tied: list[list[str]], room: int) -> list[list[str]]:
    """Breaks a tie by tags that differ only in their numbers. Returns [] if they disagree."""
    numbered = [_numbers_by_shape(tags) for tags in tied]
    results = set()
    for shape in set(numbered[0]).intersection(*numbered):
        order = sorted(((numbers[shape], at) for at, numbers in enumerate(numbered)), reverse=True)
        if order[room - 1][0] != order[room][0]:
            results.add(frozenset(at for _, at in order[:room]))
    return [tied[at] for at in sorted(results.pop())] if len(results) == 1 else []


def _numbers_by_shape(tags: list[str]) -> dict[str, list[int]]:
    """["v1.10", "latest"] -> {"v#.#": [1, 10], "latest": []}."""
    shapes: dict[str, list[int]] = {}
    for tag in tags:
        shape, numbers = re.sub(r"\d+", "#", tag), list(map(int, re.findall(r"\d+", tag)))
        shapes[shape] = max(numbers, shapes.get(shape, []))
    return shapes


async def _build_time(source: Repository, digest: str, cache: Cache) -> datetime:
    key = f"created {digest}"  # never stale: the digest covers the config
    if time := _parse_time(cache.get(key)):
        return time
    graph = await load_graph(source, digest)
    images = [m for m in graph.manifests if not m.is_index and m.digest not in graph.attestations]
    times = list(filter(None, await gather_all(_image_time(source, image) for image in images)))
    time = max(times) if times else _parse_time(graph.root.annotation(CREATED))
    if not time:
        raise SelectionError("It has no build time.")
    cache.set(key, time.isoformat())
    return time


async def _image_time(source: Repository, image: Manifest) -> datetime | None:
    config = await read_config(source, image)
    return _parse_time(config.get("created") or image.annotation(CREATED))


def _parse_time(text: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(str(text).upper())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None
