"""Fails each selected image that none of its destination's keys has signed."""

from functools import cache
from typing import NamedTuple

from tool.errors import ToolError, UnsignedError
from tool.oci.keys import read_keys
from tool.protocol.spec import JobSpec
from tool.selected import SelectedImage
from tool.stores.base import Repository
from tool.stores.pool import StorePool
from tool.tasks import Once, map_bounded
from tool.verify.cosign import signatures_of

AT_ONCE = 128


class _Question(NamedTuple):
    source: Repository
    digest: str
    keys: str  # in PEM form


async def check_signatures(
    selected: list[SelectedImage], job: JobSpec, stores: StorePool
) -> list[SelectedImage]:
    """Each digest is verified once for each set of keys. No verdict is kept between jobs."""
    find_signer = Once[_Question, str](_find_signer)

    async def check(item: SelectedImage) -> SelectedImage:
        image, resolved = item
        keys = job.signed_by.get(image.destination.location.host)
        if not (keys and resolved.root) or resolved.error:
            return item
        source = stores.repository(image.source.location)
        try:
            signer = await find_signer(_Question(source, resolved.root.digest, keys))
        except UnsignedError as error:
            return SelectedImage(image, resolved._replace(error=error))
        except ToolError as error:
            return SelectedImage(
                image, resolved._replace(error=error.during("read its signatures"))
            )
        return SelectedImage(image, resolved._replace(signer=signer))

    return await map_bounded(selected, check, AT_ONCE)


_read_keys = cache(read_keys)


async def _find_signer(question: _Question) -> str:
    """Returns the fingerprint of a key that signed the digest."""
    source, digest, keys = question
    if digest in source.derived:
        raise UnsignedError(
            "Not signed: leaving out platforms makes a new digest, which nobody has signed. "
            "Copy all platforms."
        )
    reason = f"{digest} has no signature"
    async for signature in signatures_of(source, digest):
        if digest not in signature.digests:
            reason = f"the signature of {digest} was made for another image"
            continue
        for key in _read_keys(keys):
            if key.signed(signature.message, signature.value):
                return key.fingerprint
        reason = f"the signature of {digest} was made with another key, or has been altered"
    raise UnsignedError(f"Not signed by a trusted key: {reason}.")
