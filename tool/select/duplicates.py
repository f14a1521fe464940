"""The check that no two different images are selected for one destination tag."""

from tool.errors import ConfigError
from tool.oci.reference import Reference
from tool.selected import SelectedImage


def deduplicate(selected: list[SelectedImage]) -> list[SelectedImage]:
    """Keeps one image for each destination. Raises ConfigError if two for one differ."""
    unique: dict[Reference, SelectedImage] = {}
    for item in selected:
        image = item.image
        first = unique.setdefault(image.destination, item)
        digests = {first.resolved.source_digest, item.resolved.source_digest}
        if len(digests) > 1 or (digests == {""} and first.image.source != image.source):
            one, other = first.image.source, image.source
            raise ConfigError(
                f"Both {one} and {other} would be copied to {image.destination}. "
                "Give one of them another destination. Nothing was written.",
                "destinations",
            )
    return list(unique.values())
