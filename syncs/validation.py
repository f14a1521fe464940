"""The tool's checks, as Django's errors. The rules themselves live in the tool, once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from portal.ui.validation import messages_by_field
from tool.errors import ConfigError
from tool.http.trust import holds_certificates
from tool.oci.keys import read_keys
from tool.oci.reference import Location, check_repository
from tool.protocol.spec import RegistrySettings
from tool.units import parse_size

DEFAULT_TIMEOUT = 3600
MAX_DESTINATIONS = 100
MAX_TIMEOUT = 7 * 24 * 3600
MAX_REASON_LENGTH = 500


@contextmanager
def tool_errors(fields: Mapping[str, str] | None = None) -> Iterator[None]:
    """Raises a ConfigError as a ValidationError, at our field for the job's key if given."""
    try:
        yield
    except ConfigError as error:
        if fields is None:
            raise ValidationError(str(error)) from None
        raise ValidationError({fields.get(error.field, NON_FIELD_ERRORS): str(error)}) from None


@contextmanager
def at_field(name: str) -> Iterator[None]:
    """Puts the block's errors at this field, or below it if they have a field of their own."""
    try:
        yield
    except ValidationError as error:
        located = {
            name if field == NON_FIELD_ERRORS else f"{name}.{field}": messages
            for field, messages in messages_by_field(error).items()
        }
        raise ValidationError(located) from None


def clean_path(text: str) -> str:
    """A repository path as people type it. Registries know lower case alone."""
    path = text.strip().strip("/").lower()
    with tool_errors():
        return path and check_repository(path)


def check_distinct(destinations: list[Location]) -> None:
    if len(destinations) > MAX_DESTINATIONS:
        raise ValidationError(f"A sync can have up to {MAX_DESTINATIONS} destinations.")
    for number, destination in enumerate(destinations):
        if destination in destinations[:number]:
            raise ValidationError(f"{destination} is a destination twice.")


def check_route(source: Location, destinations: list[Location], *, prefix: bool = True) -> None:
    check_distinct(destinations)
    for destination in destinations:
        if destination == source:
            raise ValidationError(f"{source} is both the source and a destination.")
        if prefix and destination.host == source.host and source.below(destination.path):
            raise ValidationError(f"{destination} lies inside the source, {source}.")
        if not (prefix or destination.path):
            raise ValidationError(f"Name the repository to write at {destination}.")


def validate_size(text: str) -> None:
    with tool_errors():
        parse_size(text)


def validate_helper(name: str) -> None:
    with tool_errors():
        RegistrySettings.parse({"helper": name})


def validate_ca_bundle(pem: str) -> None:
    if "PRIVATE KEY" in pem:
        raise ValidationError("This holds a private key. Give the certificate alone.")
    if not holds_certificates(pem):
        message = "This is not a certificate in PEM form (-----BEGIN CERTIFICATE-----)."
        raise ValidationError(message)


def clean_reason(text: str) -> str:
    """One line, as it goes into logs and notices."""
    reason = " ".join(text.split())
    if len(reason) > MAX_REASON_LENGTH or not reason.isprintable():
        raise ValidationError({"reason": f"Use up to {MAX_REASON_LENGTH} printable characters."})
    return reason


def clean_public_keys(text: str) -> str:
    """In one form, so that the same keys are never taken for a change."""
    with tool_errors():
        return "".join(key.pem for key in read_keys(text)) if text.strip() else ""
