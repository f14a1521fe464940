"""Parses sources and destinations as users write them into a job's rules and images."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from tool.config.variables import expand_all
from tool.errors import ConfigError
from tool.oci.reference import (
    DOCKER_HUB,
    LAYOUT,
    Location,
    looks_like_host,
    normalize_host,
    split_reference,
)
from tool.protocol.fields import Fields
from tool.protocol.spec import ImageSpec, Rule


class ImagePattern(NamedTuple):
    """One of repo, repo:tag, repo:a,b, repo@digest, repo:/regex/ or prefix/*."""

    location: Location
    tags: tuple[str, ...] = ()
    digest: str = ""
    regex: str = ""
    prefix: bool = False

    @classmethod
    def parse(cls, text: str) -> "ImagePattern":
        text = re.sub(r"^(https?|docker)://", "", text.strip(), flags=re.IGNORECASE)
        scheme = LAYOUT if text.startswith(LAYOUT) else ""
        rest, regex = text.removeprefix(scheme), ""
        if match := re.fullmatch(r"(.+?):/(.+)/", rest):
            rest, regex = match.groups()
        if scheme:
            try:
                rest = str(Path(rest).expanduser().absolute())
            except RuntimeError:
                raise ConfigError(f"{rest.partition('/')[0]} is nobody's home folder.") from None
        name, tags, digest = split_reference(scheme + rest)
        if rest.endswith(":") or (regex and (tags or digest)):
            raise ConfigError("Write one of repo, repo:tag, repo:a,b, repo@digest or repo:/regex/.")
        prefix = name.endswith(("/*", "/"))
        name = name.removesuffix("*") if prefix else name
        if "*" in name:
            raise ConfigError("A * stands only at the end, after a /. For patterns, use include.")
        listed = tuple(filter(None, map(str.strip, tags.split(","))))
        return cls(
            Location.parse(name if scheme else _with_host(name)), listed, digest, regex, prefix
        )

    def references(self) -> list[str]:
        if self.digest and not self.tags:
            return [f"{self.location}@{self.digest}"]
        return [f"{self.location}:{tag}" for tag in self.tags]


class JobDraft:
    """Collects entries. The `defaults` are rule keys that apply where an entry has none.

    An entry with no destination goes to `registry`, and into `namespace` if that is given.
    """

    def __init__(
        self, defaults: dict[str, Any] | None = None, registry: str = "", namespace: str = ""
    ) -> None:
        self.warnings: list[str] = []
        self._registry, self._namespace = registry.strip(), namespace.strip(" /")
        self.registries: dict[str, dict[str, Any]] = {}
        self.rules: list[dict[str, Any]] = []
        self.images: list[dict[str, Any]] = []
        self.hosts: set[str] = set()
        self._defaults = defaults or {}

    def add(self, text: str, entry: object) -> None:
        """Adds a source. `entry` is a destination, a list of them, or a mapping with options."""
        entry = entry if isinstance(entry, dict) else {"destinations": entry}
        fields = Fields(entry, "An entry", ("destinations", "tags", "include", "exclude"))
        source = self._pattern(text)
        texts = fields.texts("destinations") or [self._default_destination(source.location)]
        destinations = [self._pattern(expand_all(each)) for each in texts]
        if any(each.regex or (each.prefix and not source.prefix) for each in destinations):
            raise ConfigError("A destination must name a repository, as its source does.")
        renamed = [each for each in destinations if each.tags or each.digest or source.digest]
        for destination in renamed:
            self._add_images(source, destination)
        if plain := [each.location for each in destinations if each not in renamed]:
            self._add_rule(source, plain, fields)

    def as_job(self) -> dict[str, Any]:
        layouts = [host for host in sorted(self.hosts) if host.startswith(LAYOUT)]
        directories = {host: {"directory": host.removeprefix(LAYOUT)} for host in layouts}
        return {
            "registries": self.registries | directories,
            "rules": self.rules,
            "images": self.images,
        }

    def _default_destination(self, source: Location) -> str:
        if not self._registry:
            raise ConfigError("It has no destination. Give one, or a list.", "destinations")
        path = source.path.split("/", 1)[-1] if self._namespace else source.path
        return "/".join(filter(None, (normalize_host(self._registry), self._namespace, path)))

    def _pattern(self, text: str) -> ImagePattern:
        pattern = ImagePattern.parse(text)
        self.hosts.add(pattern.location.host)
        return pattern

    def _add_rule(self, source: ImagePattern, destinations: list[Location], fields: Fields) -> None:
        tags = self._defaults.get("tags", {}) | fields.mapping("tags")
        if source.tags or source.regex:
            tags |= {"names": list(source.tags), "globs": [], "regex": source.regex}
        rule: dict[str, Any] = {
            "source": str(source.location),
            "prefix": source.prefix,
            "tags": {key: value for key, value in tags.items() if value},
            "destinations": list(map(str, destinations)),
        }
        for key in ("include", "exclude"):
            if globs := fields.texts(key) or (source.prefix and self._defaults.get(key)):
                rule[key] = list(globs)
        Rule.parse(rule)
        self.rules.append(rule)

    def _add_images(self, source: ImagePattern, destination: ImagePattern) -> None:
        """Pairs the source's tags with the destination's by position."""
        if not (destination.tags or destination.digest):
            destination = destination._replace(tags=source.tags, digest=source.digest)
        sources, destinations = source.references(), destination.references()
        if source.prefix or len(sources) != len(destinations) or (source.digest and sources[1:]):
            raise ConfigError(
                f"{destination.location} must name as many tags as its source does "
                f"({len(sources)}), or none."
            )
        for one, other in zip(sources, destinations, strict=True):
            image = {"source": one, "source_digest": source.digest, "destination": other}
            ImageSpec.parse(image)
            self.images.append(image)


def _with_host(name: str) -> str:
    """Adds Docker Hub's host to a name that does not start with a host, as Docker does."""
    first, slash, _ = name.partition("/")
    if looks_like_host(first):
        return name
    return f"{DOCKER_HUB}/{name}" if slash else f"{DOCKER_HUB}/library/{name}"
