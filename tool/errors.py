"""Every error that the tool expects. Each message names the cause and is safe to show."""

from typing import Self


def printable(text: str, limit: int = 2000) -> str:
    """Returns the text as one line of bounded length, without control characters."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = "".join(char if char.isprintable() else "?" for char in line)
    return line if len(line) <= limit else line[: limit - 3] + "..."


class ToolError(Exception):
    """The base class of the tool's errors."""

    cause = ""  # a word for programs, where the kind of failure decides what to do next

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))
        self._has_context = False

    @property
    def sentence(self) -> str:
        return f"{str(self).rstrip('.')}."

    def during(self, purpose: str) -> Self:
        """Returns a copy prefixed with "Can't <purpose>:", unless it has such a prefix."""
        if self._has_context:
            return self
        error = type(self).__new__(type(self), printable(f"Can't {purpose}: {self}"))
        vars(error).update(vars(self), _has_context=True)
        return error


class ConfigError(ToolError):
    """The job, a file or a flag is wrong. `field` is the job's key at fault."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class SelectionError(ToolError):
    """A rule matches nothing, or it is ambiguous which images it means."""


class ContentError(ToolError):
    """Content is malformed, too large or unsupported, or does not match its digest."""


class ConflictError(ToolError):
    """A destination tag points elsewhere and may not be moved."""


class BlockedError(ToolError):
    """The job forbids this digest under that tag."""

    cause = "blocked"


class UnsignedError(ToolError):
    """None of the keys that the destination asks for has signed this digest."""

    cause = "unsigned"


class ImmutableError(ToolError):
    """The destination's tags never get another digest."""

    cause = "immutable"


class SourceGoneError(ToolError):
    """The source does not have the image, or no longer."""

    cause = "gone"


class StoreError(ToolError):
    """A registry or a directory failed. `status` and `code` are the registry's, if it answered."""

    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class NotFoundError(StoreError):
    """No such repository, manifest or blob."""


class DeniedError(StoreError):
    """The registry denied this user access (HTTP 401 or 403)."""

    offers_basic = False  # whether it asked for the password itself, in place of a token


class NoAccountError(StoreError):
    """The registry asks everybody for a password, and no account was given."""


class NotARegistryError(StoreError):
    """Something answers at the address, but not with the registry API."""


class SignInError(StoreError):
    """The credentials were refused, or could not be obtained."""


class TlsError(StoreError):
    """No trusted TLS connection could be made."""


class TransientError(StoreError):
    """Trying again may succeed."""


class UnreachableError(TransientError):
    """Nothing answers at that address."""


class DnsError(UnreachableError):
    """The host's name does not resolve."""


class ThrottledError(TransientError):
    """The registry asked for fewer requests. `wait` is its Retry-After, in seconds."""

    def __init__(self, message: str, status: int, wait: float | None) -> None:
        super().__init__(message, status)
        self.wait = wait


class GaveUpError(StoreError):
    """A transient error that remained after the last retry."""

    cause = "transient"

    def __init__(self, last: TransientError, attempts: int) -> None:
        tried = f" Tried {attempts} times." if attempts > 1 else ""
        super().__init__(f"{last.sentence}{tried}", last.status, last.code)
        self.last = last
        self._has_context = last._has_context


def is_refusal(error: StoreError) -> bool:
    """Whether the registry rejected only this request, so that a different one may work."""
    hopeless = isinstance(error, SignInError | GaveUpError | TransientError)
    return not hopeless and error.status not in (0, 429)
