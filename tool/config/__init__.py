"""Reads config files in image-syncer's format into a job."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tool.config import files
from tool.config.auth import Warn, known_keys, read_registry
from tool.config.images import JobDraft
from tool.errors import ConfigError
from tool.oci.reference import Location
from tool.protocol.fields import Fields

File = str | os.PathLike[str]

SECTIONS = ("auth", "images")


def read(
    config: File | None = None,
    auth: File | None = None,
    images: File | None = None,
    warn: Warn = print,
) -> dict[str, Any]:
    """Returns the job as plain data, from one config file or from auth and images files."""
    draft = JobDraft()
    read_into(draft, config, auth, images)
    for warning in draft.warnings:
        warn(warning)
    return draft.as_job()


def read_into(draft: JobDraft, config: File | None, auth: File | None, images: File | None) -> None:
    if config:
        document = files.load(config)
        with _naming(config):
            document = known_keys(document, SECTIONS, _warner(draft, config))
            parts = Fields(document, "The file", SECTIONS)
            auth_part, images_part = parts.mapping("auth"), parts.mapping("images")
        _add_auth(draft, auth_part, config, expand=False)
        _add_images(draft, images_part, config)
    if auth:
        _add_auth(draft, _entries(auth, "registries to accounts"), auth, expand=True)
    if images:
        _add_images(draft, _entries(images, "sources to destinations"), images)


def _entries(file: File, what: str) -> dict[str, Any]:
    document = files.load(file)
    if not isinstance(document, dict | None):
        raise ConfigError(f"{file} must be a mapping of {what}.")
    if document and "images" in document and document.keys() <= set(SECTIONS):
        raise ConfigError(f"{file} has the parts of a whole config. Pass it with --config.")
    return document or {}


def _add_auth(draft: JobDraft, entries: dict[str, Any], file: File, expand: bool) -> None:
    for key, entry in entries.items():
        with _naming(file, key):
            name = str(Location.parse(re.sub(r"/v[12]/?$", "", key.strip())))
            if name in draft.registries:
                raise ConfigError(f"{name} has an entry already. Keep one.")
            draft.registries[name] = read_registry(
                entry, file, expand, _warner(draft, f"{file}, entry {name!r}")
            )


def _add_images(draft: JobDraft, entries: dict[str, Any], file: File) -> None:
    for source, entry in entries.items():
        with _naming(file, source):
            draft.add(source, entry)


def _warner(draft: JobDraft, where: File) -> Warn:
    return lambda text: draft.warnings.append(f"{where}: {text}")


@contextmanager
def _naming(file: File, key: str | None = None) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        shown = key and re.sub(r".*@(?!sha\d+:)", "***@", key)
        where = f"{file}" if key is None else f"{file}, entry {shown!r}"
        raise ConfigError(f"{where}: {error}", error.field) from None
