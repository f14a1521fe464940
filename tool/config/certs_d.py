"""Certificates from the certs.d folders of Docker and Podman."""

import os
from pathlib import Path

from tool.config import files
from tool.config.auth import Warn
from tool.errors import ConfigError

FOLDERS = (
    "~/.config/containers/certs.d",
    "~/.config/docker/certs.d",
    "~/.docker/certs.d",
    "/etc/containers/certs.d",
    "/etc/docker/certs.d",
)


def certificates_for(host: str, warn: Warn) -> dict[str, str]:
    """Reads the host's first folder: *.crt are authorities, and NAME.cert goes with NAME.key."""
    folders = (Path(os.path.expanduser(each), host) for each in FOLDERS)  # noqa: PTH111
    if not (folder := next(filter(os.path.isdir, folders), None)):
        return {}
    found = {}
    try:
        found["ca_bundle"] = "\n".join(map(files.read_text, sorted(folder.glob("*.crt"))))
        if certificate := min(folder.glob("*.cert"), default=None):
            found |= {
                "client_certificate": files.read_text(certificate),
                "client_key": files.read_text(certificate.with_suffix(".key")),
            }
    except ConfigError as error:  # such as a key that only root may read
        warn(f"{error} It was skipped.")
    return found
