"""Small valid images, built in memory. The same arguments always give the same digest."""

import gzip
import hashlib
import io
import json
import random
import tarfile
from dataclasses import dataclass, field
from functools import cached_property

OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
OCI_INDEX = "application/vnd.oci.image.index.v1+json"
OCI_CONFIG = "application/vnd.oci.image.config.v1+json"
OCI_LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
OCI_EMPTY = "application/vnd.oci.empty.v1+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
DOCKER_INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_CONFIG = "application/vnd.docker.container.image.v1+json"
DOCKER_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip"
MANIFEST_TYPES = (OCI_MANIFEST, OCI_INDEX, DOCKER_MANIFEST, DOCKER_INDEX)

CREATED = "2024-01-01T00:00:00Z"


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Blob:
    data: bytes = field(repr=False)
    media_type: str

    @cached_property
    def digest(self):
        return digest_of(self.data)

    @property
    def size(self):
        return len(self.data)

    @property
    def descriptor(self):
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size}


@dataclass(frozen=True)
class Layer(Blob):
    diff_id: str


@dataclass(frozen=True)
class Image(Blob):
    """A manifest, with what it names: `blobs` (the config first) or an index's `children`.

    `listing` is what an index says of it beside its descriptor, such as its platform.
    """

    blobs: tuple = ()
    children: tuple = ()
    listing: dict = field(default_factory=dict, compare=False)

    @property
    def document(self):
        return json.loads(self.data)

    @property
    def entry(self):
        return self.descriptor | self.listing

    @property
    def all_blobs(self):
        """The set of its blobs and those of every manifest below it."""
        return set(self.blobs).union(*(child.all_blobs for child in self.children))


def layer(seed, size=1000):
    """A gzipped tar of one file of `size` random bytes. The tar adds 1.5 to 2 kB."""
    generator = random.Random(str(seed))
    member = tarfile.TarInfo(f"data-{generator.getrandbits(32):08x}")
    member.size = size
    archive = io.BytesIO()
    archive.write(member.tobuf())
    for start in range(0, size, 1 << 20):
        archive.write(generator.randbytes(min(1 << 20, size - start)))
    archive.write(bytes(-size % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE))
    tar = archive.getvalue()
    return Layer(gzip.compress(tar, compresslevel=0, mtime=0), OCI_LAYER, digest_of(tar))


def image(seed, layers=None, *, created=CREATED, platform="linux/amd64", docker=False):
    """An image of these layers, or of one small layer of its own. OCI unless `docker`."""
    layers = [layer(f"{seed} {platform}")] if layers is None else layers
    runs_on = dict(zip(("os", "architecture", "variant"), platform.split("/"), strict=False))
    settings = {
        **runs_on,
        **({"created": created} if created else {}),
        "config": {"Labels": {"seed": str(seed)}},
        "rootfs": {"type": "layers", "diff_ids": [each.diff_id for each in layers]},
    }
    config = Blob(json.dumps(settings).encode(), DOCKER_CONFIG if docker else OCI_CONFIG)
    retyped = {"mediaType": DOCKER_LAYER} if docker else {}
    return _manifest(
        DOCKER_MANIFEST if docker else OCI_MANIFEST,
        {"config": config.descriptor, "layers": [each.descriptor | retyped for each in layers]},
        blobs=(config, *layers),
        listing={"platform": runs_on},
    )


def index(children, *, docker=False):
    """An index of images, attestations or other indexes."""
    entries = [child.entry for child in children]
    media_type = DOCKER_INDEX if docker else OCI_INDEX
    return _manifest(media_type, {"manifests": entries}, children=tuple(children))


def artifact(seed, subject=None, *, artifact_type="application/spdx+json"):
    """An artifact with an empty config, such as an SBOM or a signature of `subject`."""
    config = Blob(b"{}", OCI_EMPTY)
    content = Blob(json.dumps({"seed": str(seed)}).encode(), artifact_type)
    listing = {"artifactType": artifact_type}
    fields = {**listing, "config": config.descriptor, "layers": [content.descriptor]}
    if subject:
        fields["subject"] = subject.descriptor
    return _manifest(OCI_MANIFEST, fields, blobs=(config, content), listing=listing)


def attestation(subject):
    """What BuildKit puts beside an image in an index."""
    statement = json.dumps({"subject": subject.digest}).encode()
    content = Layer(statement, "application/vnd.in-toto+json", digest_of(statement))
    result = image(subject.digest, [content], created=None, platform="unknown/unknown")
    result.listing["annotations"] = {
        "vnd.docker.reference.type": "attestation-manifest",
        "vnd.docker.reference.digest": subject.digest,
    }
    return result


def build_cache(seed):
    """What BuildKit exports as its cache: an index whose entries are blobs."""
    blobs = layer(seed), Blob(b'{"layers":[]}', "application/vnd.buildkit.cacheconfig.v0")
    return _manifest(OCI_INDEX, {"manifests": [blob.descriptor for blob in blobs]}, blobs=blobs)


def _manifest(media_type, fields, **parts):
    # Indented, so that a copier which writes the JSON anew changes the digest.
    document = {"schemaVersion": 2, "mediaType": media_type, **fields}
    return Image(json.dumps(document, indent=3).encode(), media_type, **parts)
