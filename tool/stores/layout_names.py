"""The names in a layout's index.json: a tag alone, or an image's whole name and tag."""

import os
from pathlib import Path
from typing import NamedTuple

from tool.errors import SelectionError
from tool.oci.manifest import Descriptor
from tool.oci.reference import is_referrers_tag, is_tag
from tool.units import sample

REF_NAME = "org.opencontainers.image.ref.name"
CONTAINERD_NAME = "io.containerd.image.name"  # `docker save` has the whole name here


class NamedEntry(NamedTuple):
    image: str  # empty if it has a tag alone
    tag: str  # empty if it has no name
    entry: Descriptor

    @classmethod
    def of(cls, entry: Descriptor) -> "NamedEntry":
        (image, tag), (whole_image, whole_tag) = (
            entry.annotation(key).partition("@")[0].rpartition(":")[::2]
            for key in (REF_NAME, CONTAINERD_NAME)
        )
        tag = tag or whole_tag
        return cls(image or whole_image, tag if is_tag(tag) else "", entry)


def split_directory(text: str) -> tuple[Path, str]:
    """Reads DIRECTORY:IMAGE as skopeo does, but only where DIRECTORY is a layout."""
    if not os.path.lexists(text):
        for at in (at for at, char in enumerate(text) if char == ":"):
            if os.path.lexists(Path(text[:at], "index.json")):
                return Path(text[:at]), text[at + 1 :]
    return Path(text), ""


def by_tag(entries: list[Descriptor], image: str) -> dict[str, list[NamedEntry]]:
    """The entries of one image, which may be named by its last parts, or else of all."""
    named = [each for each in map(NamedEntry.of, entries) if each.tag]
    if image:
        exact = [each for each in named if each.image == image]
        shared = [each for each in named if not each.image and is_referrers_tag(each.tag)]
        named = (exact or [each for each in named if each.image.endswith(f"/{image}")]) + shared
    found: dict[str, list[NamedEntry]] = {}
    for each in named:
        found.setdefault(each.tag, []).append(each)
    return found


def only_entry(candidates: list[NamedEntry], layout: str) -> Descriptor:
    """The entry that a tag means. One that has this tag as its whole name wins."""
    candidates = [each for each in candidates if not each.image] or candidates
    if len({each.entry.digest for each in candidates}) > 1:
        names = [f"{e.image}:{e.tag}" if e.image else e.entry.digest for e in candidates]
        raise SelectionError(
            f"{layout} has several images with the tag {candidates[0].tag}: {sample(names)}. "
            "Name one whole, as oci:PATH:NAME:TAG or oci:PATH@DIGEST."
        )
    return candidates[0].entry


def check_one_image(tagged: dict[str, list[NamedEntry]], layout: str) -> None:
    """Raises if listing all the tags would mix different images into one repository."""
    digests: dict[str, set[str]] = {}
    for each in (each for some in tagged.values() for each in some if each.image):
        digests.setdefault(each.image, set()).add(each.entry.digest)
    if len(set(map(frozenset, digests.values()))) > 1:
        raise SelectionError(
            f"{layout} holds several images: {sample(sorted(digests))}. "
            "Name one whole, as oci:PATH:NAME:TAG."
        )
