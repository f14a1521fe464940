"""Signs and verifies with real cosign and a key, offline."""

import json

from tests.support.programs import run_client
from tests.support.skopeo import write_docker_config

FORMS = ("bundle", "tag")  # a Sigstore bundle that refers to the image, or a `.sig` tag
AS_BUNDLE = ["--signing-config=signing.json", "--trusted-root=root.json"]
EMPTY_FILES = {
    "signing.json": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
    "root.json": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
}


class Cosign:
    """Makes a key pair in `folder`. The file `public_key` verifies what `sign` signs."""

    def __init__(self, folder):
        self._folder = folder
        self.public_key = folder / "cosign.pub"
        for name, media_type in EMPTY_FILES.items():
            (folder / name).write_text(json.dumps({"mediaType": media_type}))
        self._run("generate-key-pair")

    def sign(self, registry, repository, digest, form):
        flags = {
            "bundle": AS_BUNDLE,
            "tag": [
                "--new-bundle-format=false",
                "--use-signing-config=false",
                "--tlog-upload=false",
            ],
        }
        where = self._image(registry, f"{repository}@{digest}")
        self._run("sign", "--yes", "--key=cosign.key", *flags[form], *where)

    def attest(self, registry, repository, digest):
        """Attaches a bundle that says something about the image, and does not sign it."""
        (self._folder / "predicate.json").write_text("{}")
        flags = ["--predicate=predicate.json", "--type=https://example.com/scan/v1", *AS_BUNDLE]
        where = self._image(registry, f"{repository}@{digest}")
        self._run("attest", "--yes", "--key=cosign.key", *flags, *where)

    def verify_command(self, form):
        flag = "--trusted-root=root.json" if form == "bundle" else "--new-bundle-format=false"
        return ["verify", "--key=cosign.pub", "--insecure-ignore-tlog", flag]

    def verifies(self, registry, repository, tag, form):
        where = self._image(registry, f"{repository}:{tag}")
        return self._run(*self.verify_command(form), *where, check=False).returncode == 0

    def _image(self, registry, name):
        write_docker_config(self._folder / "config.json", [registry])
        flag = f"--registry-cacert={registry.ca_file}" if registry.tls else "--allow-http-registry"
        return flag, f"{registry.host}/{name}"

    def _run(self, *arguments, check=True):
        return run_client("cosign", *arguments, home=self._folder, check=check, COSIGN_PASSWORD="")
