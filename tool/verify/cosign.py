"""Reads cosign's two forms of signature: the `.sig` tag, and the Sigstore bundle."""

import base64
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

from tool.errors import ContentError, NotFoundError
from tool.oci.manifest import Descriptor
from tool.oci.reference import COSIGN_SIGNATURE, referrers_tag
from tool.stores.base import Repository
from tool.stores.download import read_whole

BUNDLE = "application/vnd.dev.sigstore.bundle"
EMPTY = "application/vnd.oci.empty.v1+json"  # how some clients list a bundle under a referrers tag
SIMPLE_SIGNING = "cosign container image signature"
IN_TOTO = "application/vnd.in-toto+json"
SIGNS_IMAGE = "https://sigstore.dev/cosign/sign/v1"  # any other predicate is an attestation
MAX_SIZE = 2**20
MAX_SIGNATURES = 200  # of each form, for one image
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
UNREADABLE = (ContentError, NotFoundError)  # one broken signature must not hide a good one


class Signature(NamedTuple):
    """Not verified yet."""

    message: bytes
    value: bytes
    digests: list[str]  # the images that the message says it signs


async def signatures_of(source: Repository, digest: str) -> AsyncIterator[Signature]:
    """Reads no further than the caller does. The tag list only says which form to try first."""
    has_no_tag = await source.is_known_missing(referrers_tag(digest, ".sig"))
    for form in (_in_bundles, _in_tag) if has_no_tag else (_in_tag, _in_bundles):
        async for signature in form(source, digest):
            yield signature


async def _in_tag(source: Repository, digest: str) -> AsyncIterator[Signature]:
    layers: list[Descriptor] = []
    with suppress(ContentError):
        manifest = await source.find_manifest(referrers_tag(digest, ".sig"))
        layers = manifest.entries if manifest else []
    payloads: dict[str, bytes] = {}
    for layer in layers[::-1][:MAX_SIGNATURES]:  # the newest is last
        with suppress(*MALFORMED, *UNREADABLE):
            payload = payloads.get(layer.digest) or await _read(source, layer)
            payloads[layer.digest] = payload
            claim = json.loads(payload)["critical"]
            if claim["type"] == SIMPLE_SIGNING:
                value = base64.b64decode(layer.annotation(COSIGN_SIGNATURE))
                yield Signature(payload, value, [claim["image"]["docker-manifest-digest"]])


async def _in_bundles(source: Repository, digest: str) -> AsyncIterator[Signature]:
    async for entry in _bundle_entries(source, digest):
        with suppress(*MALFORMED, *UNREADABLE):
            layer = (await source.manifest(entry.digest)).entries[0]
            if layer.media_type.startswith(BUNDLE):
                for signature in _opened(await _read(source, layer)):
                    yield signature


async def _bundle_entries(source: Repository, digest: str) -> AsyncIterator[Descriptor]:
    def bundles(entries: list[Descriptor]) -> list[Descriptor]:
        kinds = ((each, str(each.fields.get("artifactType") or EMPTY)) for each in entries)
        return [each for each, kind in kinds if kind.startswith((BUNDLE, EMPTY))][:MAX_SIGNATURES]

    for entry in bundles(await source.referrers(digest)):
        yield entry
    with suppress(ContentError):
        index = await source.find_manifest(referrers_tag(digest))
        for entry in bundles(index.children if index else []):
            yield entry


def _opened(bundle: bytes) -> list[Signature]:
    """The signatures in a bundle's DSSE envelope, over its pre-authentication encoding."""
    envelope = json.loads(bundle)["dsseEnvelope"]
    payload = base64.b64decode(envelope["payload"])
    statement = json.loads(payload)
    if (envelope["payloadType"], statement["predicateType"]) != (IN_TOTO, SIGNS_IMAGE):
        return []
    message = b"DSSEv1 %d %b %d %b" % (len(IN_TOTO), IN_TOTO.encode(), len(payload), payload)
    digests = [":".join(pair) for each in statement["subject"] for pair in each["digest"].items()]
    values = (base64.b64decode(each["sig"]) for each in envelope["signatures"][:MAX_SIGNATURES])
    return [Signature(message, value, digests) for value in values]


async def _read(source: Repository, blob: Descriptor) -> bytes:
    if blob.size > MAX_SIZE:
        raise ContentError(f"{blob.digest} is too large for a signature.")
    return await read_whole(source, blob)
