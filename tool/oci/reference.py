"""Hosts, repositories, tags and digests, checked before they reach a URL or a path."""

import re
from typing import NamedTuple, Self

from tool.errors import ConfigError

DOCKER_HUB = "docker.io"
LAYOUT = "oci:"
COSIGN_SUFFIXES = (".sig", ".att", ".sbom")
COSIGN_SIGNATURE = "dev.cosignproject.cosign/signature"  # the annotation of a layer

_HUB_ALIASES = {"index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}
_LABEL = r"[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9a-f:.]{{2,45}}\])(?::([0-9]{{1,5}}))?")
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REPOSITORY = re.compile(rf"{_PART}(?:/{_PART})*")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_REFERRERS_TAG = re.compile(
    rf"sha(256|512)-[0-9a-f]{{64}}({'|'.join(map(re.escape, COSIGN_SUFFIXES))})?"
)


def is_repository(name: object) -> bool:
    return isinstance(name, str) and len(name) <= 255 and bool(_REPOSITORY.fullmatch(name))


def is_tag(name: object) -> bool:
    return isinstance(name, str) and bool(_TAG.fullmatch(name))


def is_digest(text: object) -> bool:
    return isinstance(text, str) and bool(_DIGEST.fullmatch(text))


def referrers_tag(digest: str, suffix: str = "") -> str:
    """Returns the referrers tag of a digest, "sha256-<hex>", with cosign's suffix if given."""
    algorithm, _, digits = digest.partition(":")
    return f"{algorithm}-{digits[:64]}{suffix}"


def is_referrers_tag(tag: str) -> bool:
    return bool(_REFERRERS_TAG.fullmatch(tag))


def looks_like_host(word: str) -> bool:
    return "/" not in word and ("." in word or ":" in word or word.lower() == "localhost")


def normalize_host(text: str) -> str:
    """Returns the canonical form of a host or pasted URL: "registry.example.com:5000"."""
    if "@" in text:
        raise ConfigError("A host must not hold a user name or password. Give them apart.", "host")
    host = re.sub(r"^https?://|(/v[12])?/*$", "", text.strip().lower())
    if host.startswith(LAYOUT):
        if not re.fullmatch(_LABEL, host.removeprefix(LAYOUT)):
            raise ConfigError(f"{text!r} is not a layout's name. Write it like oci:east.", "host")
        return host
    match = _HOST.fullmatch(host) if len(host) <= 260 else None
    if not match or not 0 < int(match[1] or 443) < 65536:
        raise ConfigError(
            f"{text.strip()!r} is not a host. Write it like registry.example.com:5000, "
            "with no path.",
            "host",
        )
    return DOCKER_HUB if host in _HUB_ALIASES else host


def check_repository(name: str) -> str:
    if not is_repository(name):
        raise ConfigError(
            f"{name!r} is not a legal repository name. Use up to 255 lower-case letters and "
            "digits, joined by '.', '_', '-' or '/'.",
            "repository",
        )
    return name


def check_tag(name: str) -> str:
    if not is_tag(name):
        raise ConfigError(
            f"{name!r} is not a legal tag. Use up to 128 letters, digits, '_', '.' and '-', "
            "starting with neither of the last two.",
            "names",
        )
    return name


def check_digest(text: str) -> str:
    if not is_digest(text):
        raise ConfigError(
            f"{text!r} is not a digest. Write sha256: and 64 lower-case hex digits.", "digest"
        )
    return text


class Location(NamedTuple):
    """A repository, or a prefix of repositories. The path is empty for a whole host."""

    host: str
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parses "host/path". For "oci:/a/directory", the whole text counts as the host."""
        text = re.sub(r"^https?://", "", text.strip(), flags=re.IGNORECASE).rstrip("/")
        if text.startswith(LAYOUT + "/"):
            return cls(text)
        host, _, path = text.partition("/")
        return cls(normalize_host(text if "@" in text else host), path and check_repository(path))

    @property
    def is_repository(self) -> bool:
        return bool(self.path) or self.host.startswith(LAYOUT + "/")

    @property
    def is_legal(self) -> bool:
        return is_repository(self.path)

    def join(self, name: str) -> "Location":
        return Location(self.host, "/".join(filter(None, (self.path, name))))

    def below(self, path: str) -> str | None:
        """The rest of a repository's name, if it lies under this prefix."""
        start = f"{self.path}/" if self.path else ""
        return path.removeprefix(start) if path.startswith(start) else None

    def __str__(self) -> str:
        return f"{self.host}/{self.path}" if self.path else self.host


class Reference(NamedTuple):
    """An image: a repository and a tag or a digest."""

    location: Location
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        repository, tag, digest = split_reference(text)
        location = Location.parse(repository)
        if not location.is_repository or not (tag or digest):
            raise ConfigError(f"{text!r} is not an image. Write it like host/repository:tag.")
        return cls(location, check_digest(digest) if digest else check_tag(tag))

    @property
    def tag(self) -> str:
        return "" if ":" in self.name else self.name

    def __str__(self) -> str:
        return f"{self.location}{':' if self.tag else '@'}{self.name}"


def split_reference(text: str) -> tuple[str, str, str]:
    """The repository, tag and digest of "host:5000/name:tag@digest", unchecked."""
    text, digest = text.strip(), ""
    if match := re.search(r"@(sha\d+:[^/@]*)$", text):
        text, digest = text[: match.start()], match[1]
    if "@" in text and not text.startswith(LAYOUT):
        raise ConfigError(
            "An @ must be followed by a digest, such as sha256:... "
            "A user name or password does not belong in an image's name."
        )
    repository, colon, tag = text.rpartition(":")
    if not colon or "/" in tag or (looks_like_host(repository) and tag.isdigit()):
        return text, "", digest
    return repository, tag, digest
