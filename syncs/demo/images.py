"""Small valid images, written as OCI layouts."""

import gzip
import io
import random
import tarfile
from pathlib import Path
from typing import Any

from tool.oci.manifest import IMAGE_CONFIG_TYPES, OCI_INDEX, OCI_MANIFEST, Hasher, encode
from tool.stores.layout_names import REF_NAME

LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"


def layer(name: str, size: int) -> bytes:
    """A tar of one file of random bytes, the same for the same name."""
    archive, member = io.BytesIO(), tarfile.TarInfo(f"{name}.bin")
    member.size = size
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(member, io.BytesIO(random.Random(name).randbytes(size)))
    return archive.getvalue()


def write_repository(folder: Path, tags: dict[str, tuple[str, list[bytes]]]) -> None:
    """`tags` gives each tag's build time and layers."""
    (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    entries = [
        _write_image(folder, created, layers) | {"annotations": {REF_NAME: tag}}
        for tag, (created, layers) in tags.items()
    ]
    (folder / "oci-layout").write_bytes(encode({"imageLayoutVersion": "1.0.0"}))
    index = {"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": entries}
    (folder / "index.json").write_bytes(encode(index))


def _write_image(folder: Path, created: str, layers: list[bytes]) -> dict[str, Any]:
    rootfs = {"type": "layers", "diff_ids": [_digest(tar) for tar in layers]}
    config = {"created": created, "os": "linux", "architecture": "amd64", "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": OCI_MANIFEST,
        "config": _write_blob(folder, IMAGE_CONFIG_TYPES[0], encode(config)),
        "layers": [_write_blob(folder, LAYER, gzip.compress(tar, 0, mtime=0)) for tar in layers],
    }
    return _write_blob(folder, OCI_MANIFEST, encode(manifest))


def _write_blob(folder: Path, media_type: str, data: bytes) -> dict[str, Any]:
    digest = _digest(data)
    (folder / "blobs" / digest.replace(":", "/")).write_bytes(data)
    return {"mediaType": media_type, "digest": digest, "size": len(data)}


def _digest(data: bytes) -> str:
    return Hasher("sha256").add(data).digest
