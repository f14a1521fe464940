"""The certificate authorities that TLS connections trust."""

import os
import re
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from tool.errors import ConfigError

_CERTIFICATE = re.compile(rb"-----BEGIN [A-Z ]*CERTIFICATE-----[^-]*-----END [A-Z ]*-----")


def holds_certificates(pem: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError, ValueError):
        return False
    return True


def ca_file(ca_bundle: str) -> IO[bytes]:
    """Returns a file with the CA bundle and the system's roots, which redirects may need.

    libcurl parses a single CA file once, but other sources again for each connection.
    """
    own = ca_bundle.encode("ascii", "ignore")
    if own.strip() and not holds_certificates(own.decode()):
        raise ConfigError("The CA bundle holds no PEM certificate.", "ca_bundle")
    paths = ssl.get_default_verify_paths()
    folders = os.environ.get(paths.openssl_capath_env, paths.openssl_capath)
    file = _anonymous_file()
    file.write(b"\n".join({*_CERTIFICATE.findall(own), *_system_roots(paths.cafile, folders)}))
    file.seek(0)
    return file


@cache
def _system_roots(file: str | None, folders: str) -> list[bytes]:
    paths = [Path(file)] if file else []
    for folder in filter(None, folders.split(os.pathsep)):
        paths += Path(folder).glob("????????.[0-9]")  # as `openssl rehash` names them
    found = []
    for path in paths:
        with suppress(OSError):
            found += _CERTIFICATE.findall(path.read_bytes())
    return found


def _anonymous_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # needs no writable folder
        return os.fdopen(os.memfd_create("authorities"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()
