"""Manifests, indexes and descriptors. Input is validated, and its exact bytes are kept."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from tool.errors import ContentError
from tool.oci.reference import is_digest

OCI_INDEX = "application/vnd.oci.image.index.v1+json"
OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
DOCKER_INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
MANIFEST_TYPES = (OCI_INDEX, OCI_MANIFEST, DOCKER_INDEX, DOCKER_MANIFEST)
IMAGE_CONFIG_TYPES = (
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
)

MAX_MANIFEST_SIZE = 4 * 2**20
MAX_INDEX_DEPTH = 8


class Hasher:
    """Computes a digest with the same algorithm as a given digest."""

    def __init__(self, like: str) -> None:
        self._hash = hashlib.new(like.partition(":")[0])

    def add(self, data: bytes) -> Self:
        self._hash.update(data)
        return self

    def copy(self) -> "Hasher":
        other = Hasher(self._hash.name)
        other._hash = self._hash.copy()
        return other

    @property
    def digest(self) -> str:
        return f"{self._hash.name}:{self._hash.hexdigest()}"


def short(digest: str) -> str:
    return digest[:19]


def parse_object(data: bytes, what: str) -> dict[str, Any]:
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ContentError(f"{what} is not a JSON object.")
    return fields


def encode(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()


def _annotation(fields: dict[str, Any], key: str) -> str:
    annotations = fields.get("annotations")
    return str(annotations.get(key) or "") if isinstance(annotations, dict) else ""


class Descriptor(NamedTuple):
    """A pointer to a blob or a manifest, and the JSON that it was read from."""

    digest: str
    size: int
    media_type: str
    fields: dict[str, Any]

    @classmethod
    def parse(cls, fields: object) -> Self:
        if not isinstance(fields, dict) or not is_digest(fields.get("digest")):
            raise ContentError("A manifest has an entry without a legal sha256 or sha512 digest.")
        size = fields.get("size")
        if type(size) is not int or not 0 <= size < 2**63:
            raise ContentError(f"A manifest gives no legal size for {fields['digest']}.")
        return cls(fields["digest"], size, str(fields.get("mediaType", "")), fields)

    @classmethod
    def parse_all(cls, entries: object) -> list[Self]:
        if not isinstance(entries, list | None):
            raise ContentError("A manifest has something other than a list for its entries.")
        return [cls.parse(entry) for entry in entries or []]

    @property
    def is_foreign(self) -> bool:
        """Whether it is a non-distributable layer, which may be stored outside the registry."""
        return ".foreign." in self.media_type or ".nondistributable." in self.media_type

    @property
    def is_small(self) -> bool:
        """Whether it is so small that its cost is round trips, not bandwidth or memory."""
        return self.size <= 2**17

    @property
    def is_attestation(self) -> bool:
        platform = self.fields.get("platform")
        return isinstance(platform, dict) and platform.get("os") == "unknown"

    @property
    def is_manifest(self) -> bool:
        """For an index's entry. BuildKit's cache is an index whose entries are blobs."""
        return not self.media_type or "manifest" in self.media_type or "index" in self.media_type

    @property
    def may_be_index(self) -> bool:
        return self.media_type not in (OCI_MANIFEST, DOCKER_MANIFEST)

    def annotation(self, key: str) -> str:
        return _annotation(self.fields, key)


class Manifest:
    """An image manifest or an index: its exact bytes, and what they point to."""

    __slots__ = ("blobs", "children", "config", "digest", "fields", "media_type", "raw")

    def __init__(self, raw: bytes, content_type: str = "", digest: str = "") -> None:
        """Checks the bytes against the digest, if one is expected."""
        self.raw = raw
        self.digest = Hasher(digest or "sha256").add(raw).digest
        self.fields = fields = parse_object(raw, "The manifest")
        if fields.get("schemaVersion") == 1:
            raise ContentError("Schema 1 manifests are not supported. Push the image again.")
        if digest and digest != self.digest:
            raise ContentError(f"The manifest {digest} arrived with the digest {self.digest}.")
        if self.is_index == ("config" in fields or "layers" in fields or "blobs" in fields):
            raise ContentError(f"{self.digest} is not clearly an image manifest or an index.")
        self.media_type = self._type(content_type)
        listed = Descriptor.parse_all(fields.get("manifests"))
        self.children = [entry for entry in listed if entry.is_manifest]
        self.config = Descriptor.parse(fields["config"]) if fields.get("config") else None
        layers = Descriptor.parse_all(fields.get("layers") or fields.get("blobs"))
        layers += [entry for entry in listed if not entry.is_manifest]
        self.blobs = [self.config, *layers] if self.config else layers

    @classmethod
    def index(cls, entries: Iterable[Descriptor]) -> "Manifest":
        empty = encode({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": []})
        return cls(empty).with_entries(entries)

    @property
    def is_index(self) -> bool:
        return "manifests" in self.fields

    @property
    def entries(self) -> list[Descriptor]:
        """An index's children, or a manifest's layers."""
        return Descriptor.parse_all(self.fields.get(self._entries_key))

    @property
    def subject(self) -> str:
        subject = self.fields.get("subject")
        return Descriptor.parse(subject).digest if subject else ""

    def with_entries(self, entries: Iterable[Descriptor]) -> "Manifest":
        """Returns a copy with other entries. The same entries always give the same bytes."""
        fields = self.fields | {self._entries_key: [entry.fields for entry in entries]}
        return Manifest(encode(fields), self.media_type)

    def descriptor(self, **more: Any) -> Descriptor:
        own = {"mediaType": self.media_type, "digest": self.digest, "size": len(self.raw)}
        return Descriptor.parse(own | {key: more[key] for key in more if key not in own})

    def as_referrer(self) -> Descriptor:
        """Returns the descriptor that lists this manifest among its subject's referrers."""
        kind = self.fields.get("artifactType") or (self.config and self.config.media_type)
        more = {"artifactType": kind, "annotations": self.fields.get("annotations")}
        return self.descriptor(**{key: value for key, value in more.items() if value})

    def annotation(self, key: str) -> str:
        return _annotation(self.fields, key)

    @property
    def _entries_key(self) -> str:
        return "manifests" if self.is_index else "layers"

    def _type(self, content_type: str) -> str:
        declared = self.fields.get("mediaType")
        if not declared:
            guess = OCI_INDEX if self.is_index else OCI_MANIFEST
            return content_type if content_type in MANIFEST_TYPES else guess
        if not (isinstance(declared, str) and declared.isascii() and declared.isprintable()):
            raise ContentError(f"{self.digest} has an illegal media type.")
        return declared
