"""The certificate authorities that TLS connections trust, and our own client certificate."""

import os
import re
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from tool.errors import ConfigError

# Python's OpenSSL may have been built for another system, and pycurl's wheel has no roots at all.
SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Alpine, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # RHEL, Fedora, Amazon Linux
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # macOS, the BSDs
)
_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*-----END [A-Z ]*-----")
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
    file = _anonymous_file()
    file.write(b"\n".join({*_CERTIFICATE.findall(own), *_system_roots()}))
    file.seek(0)
    return file


def client_identity(certificate: str, key: str) -> bytes:
    """Checks a client certificate and its key, and returns both as one PEM text, if given."""
    if not (certificate or key):
        return b""
    chain = _CERTIFICATE.findall(certificate.encode("ascii", "ignore"))
    keys = _KEY.findall(key.encode("ascii", "ignore"))
    if not chain:
        raise ConfigError("Give the client certificate in PEM form.", "client_certificate")
    if re.search("(BEGIN |,)ENCRYPTED", key):
        raise ConfigError("The client key has a passphrase. Give it without one.", "client_key")
    if not keys:
        raise ConfigError("Give the client certificate's key in PEM form.", "client_key")
    identity = b"\n".join([*chain, keys[0], b""])
    with _anonymous_file() as file:
        file.write(identity)
        file.seek(0)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(f"/dev/fd/{file.fileno()}")
        except ssl.SSLError:
            raise ConfigError(
                "The client key is not the key of the client certificate, or one is damaged.",
                "client_key",
            ) from None
    return identity


def _system_roots() -> list[bytes]:
    paths = ssl.get_default_verify_paths()
    file: str | None = paths.cafile
    if not (file or paths.openssl_cafile_env in os.environ):
        file = next(filter(os.path.isfile, SYSTEM_BUNDLES), None)
    return _read_roots(file, os.environ.get(paths.openssl_capath_env, paths.openssl_capath))


@cache
def _read_roots(file: str | None, folders: str) -> list[bytes]:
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
        return os.fdopen(os.memfd_create("certificates"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()
