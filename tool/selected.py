"""The result of selecting, which is the input of copying."""

from typing import NamedTuple

from tool.errors import ToolError
from tool.oci.manifest import Descriptor
from tool.protocol.spec import ImageSpec


class ResolvedSource(NamedTuple):
    """The digest behind a source reference and the manifest to copy, or why there is none."""

    source_digest: str = ""
    root: Descriptor | None = None  # after the platform filter; None if no platform is left
    error: ToolError | None = None
    signer: str = ""  # the fingerprint of the key that signed the root, if one was asked for


class SelectedImage(NamedTuple):
    """One image to copy to one destination, with its source resolved to a digest."""

    image: ImageSpec
    resolved: ResolvedSource
