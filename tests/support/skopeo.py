"""A second opinion on what a registry holds, from a client that is not ours."""

import json
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.support.images import digest_of
from tests.support.programs import require
from tests.support.tokens import basic_authorization


def write_docker_config(path, registries):
    """Write the registries' accounts as Docker's config.json, which skopeo and crane read."""
    auths = {
        each.host: {"auth": basic_authorization(each.username, each.password).split()[1]}
        for each in registries
        if each.auth
    }
    draft = path.with_suffix(f".{threading.get_ident()}")  # a client may be reading the old one
    draft.write_text(json.dumps({"auths": auths}))
    draft.replace(path)
    return path


def skopeo_digest(registry, repository, tag):
    """Have skopeo download every platform of an image, checking each blob; return its digest."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [
            *(require("skopeo"), "--insecure-policy", "copy", "--all", "--preserve-digests"),
            f"--authfile={write_docker_config(folder / 'config.json', [registry])}",
            f"--src-cert-dir={registry.ca_file.parent}",
            f"--src-tls-verify={registry.tls}",
            f"docker://{registry.host}/{repository}:{tag}",
            f"dir:{folder / 'image'}",
        ]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return digest_of((folder / "image" / "manifest.json").read_bytes())
