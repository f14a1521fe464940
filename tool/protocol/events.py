"""What the tool reports as it works. An event's name and fields are its JSON form."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

UNREADABLE = "unreadable"  # in place of a tag's digest, where a pull policy hides that


class Log(NamedTuple):
    text: str
    level: str = "info"


class Chosen(NamedTuple):
    source: str
    destination: str
    source_digest: str
    signer: str = ""


class Unresolved(NamedTuple):
    """Images could not be chosen. The first three fields are a rule that tries this part again."""

    source: str
    destination: str
    prefix: bool
    error: str
    text: str
    level: str = "error"
    cause: str = ""


class LeftOut(NamedTuple):
    source: str
    reason: str
    text: str
    level: str = "info"

    @classmethod
    def of(cls, source: str, reason: str, level: str = "info") -> "LeftOut":
        return cls(source, reason, f"left out   {source}: {reason}", level)


class Selected(NamedTuple):
    images: int
    text: str


class Moving(NamedTuple):
    """A tag was read, and will be written once its image is complete."""

    destination: str
    previous: str
    digest: str


class Checkpoint(NamedTuple):
    n: int


class Image(NamedTuple):
    """What became of one image at one destination."""

    source: str
    destination: str
    source_digest: str
    digest: str
    previous: str
    outcome: str  # copied, unchanged, failed or skipped; in a dry run new or changed for copied
    bytes: int
    error: str
    found: str | None = None  # what the tag has now ("" for nothing), or None if that is not known
    cause: str = ""  # of a failure: transient, or one that no retry mends, such as conflict
    signer: str = ""  # the fingerprint of the key that signed it, if one was asked for
    text: str = ""
    level: str = "info"


class Parts(NamedTuple):
    """The digests that came with an image: the manifests in its index, and referrers written."""

    destination: str
    children: list[str]
    referrers: list[str]


class TagFound(NamedTuple):
    reference: str
    digest: str | None  # "" if there is no such tag, and None if it could not be read
    damage: str | None = None  # what the image lacks ("" for nothing), if that was checked
    error: str = ""


class Unlisted(NamedTuple):
    """A repository's tags could not be listed."""

    repository: str
    error: str


class Progress(NamedTuple):
    done: int
    total: int
    bytes_done: int
    bytes_total: int
    bytes_sent: int
    bytes_saved: int


class Inspected(NamedTuple):
    result: str  # ok, dns, unreachable, tls, password, no_account, not_registry or error
    repositories: list[str] | None
    text: str
    level: str = "info"


class Finished(NamedTuple):
    text: str
    copied: int = 0
    unchanged: int = 0
    failed: int = 0
    unresolved: int = 0
    bytes_sent: int = 0
    bytes_saved: int = 0
    error: str = ""  # why the job was refused or stopped as a whole
    level: str = "info"

    @classmethod
    def refused(cls, error: Exception) -> "Finished":
        return cls(text=str(error), error=str(error), level="error")

    @property
    def succeeded(self) -> bool:
        return not (self.failed or self.unresolved or self.error)


Event = (
    Log
    | Chosen
    | Unresolved
    | LeftOut
    | Selected
    | Moving
    | Checkpoint
    | Image
    | Parts
    | TagFound
    | Unlisted
    | Progress
    | Inspected
    | Finished
)
Emit = Callable[[Event], None]


_NAMES = {kind: re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower() for kind in get_args(Event)}
_KINDS = {name: kind for kind, name in _NAMES.items()}


def as_dict(event: Event) -> dict[str, Any]:
    return {"event": _NAMES[type(event)], **event._asdict()}


def from_dict(fields: dict[str, Any]) -> Event:
    event: Event = _KINDS[fields["event"]](**{k: v for k, v in fields.items() if k != "event"})
    return event
