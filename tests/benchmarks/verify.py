"""Times the verification of a far region, beside `crane digest`."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import django

from tests.benchmarks.engine.gateway import GatewayRegistry
from tests.support import images
from tests.support.programs import require
from tests.support.relay import Relay
from tests.support.skopeo import write_docker_config

TAGS_A_REPOSITORY = 100


@click.command(help=__doc__)
@click.option("--tags", default=10_000, show_default=True)
@click.option("--peer-tags", default=1000, show_default=True, help="crane's time is scaled up.")
@click.option("--at-once", default=[16, 32], multiple=True, show_default=True)
def main(tags, peer_tags, at_once):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        relay = stack.enter_context(Relay())
        registry = GatewayRegistry(folder / "registry", tls=True, auth="token", relay=relay)
        digests = fill(stack.enter_context(registry), folder, tags)
        ours = time_verification(registry, folder, digests)
        click.echo(f"Verifying {tags:,} tags: {ours:.1f} s")
        for processes in at_once:
            seconds = time_crane(registry, folder, list(digests)[:peer_tags], processes)
            seconds *= tags / peer_tags
            click.echo(f"crane digest, {processes} at once: {seconds:.1f} s, {seconds / ours:.1f}x")


def fill(registry, folder, count):
    """Each repository gets one image, whose tag is then copied in the registry's storage."""
    digests = {}
    for number in range(count // TAGS_A_REPOSITORY):
        digest = registry.push(f"shop/app{number}", "v0", images.image(number)).digest
        [first] = folder.glob(f"registry/**/repositories/shop/app{number}/_manifests/tags/v0")
        for tag in range(TAGS_A_REPOSITORY):
            if tag:
                shutil.copytree(first, first.with_name(f"v{tag}"))
            digests[f"shop/app{number}:v{tag}"] = digest
    return digests


def time_verification(server, folder, digests):
    """From the request to the finished run, with the inventory updated."""
    os.environ.pop("DATABASE_URL", None)
    os.environ["TRANSSHIP_DATA_DIR"] = str(folder / "data")
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    django.setup()
    from portal.server.startup import prepare_database
    from syncs.models import Tag
    from tests.site.setup import add_region
    from tests.syncs.shipping import verify

    prepare_database()
    registry = add_region("west", server)
    Tag.objects.bulk_create(
        Tag(registry=registry, path=path, state="in_place", digest=digest, found_digest=digest)
        for path, digest in digests.items()
    )
    began = time.monotonic()
    assert verify().message == f"{len(digests):,} in place."
    seconds = time.monotonic() - began
    assert not Tag.objects.filter(checked_at=None).exists()
    return seconds


def time_crane(registry, folder, paths, processes):
    write_docker_config(folder / "config.json", [registry])
    trust = {"SSL_CERT_FILE": registry.ca_file, "SSL_CERT_DIR": folder / "none"}
    began = time.monotonic()
    subprocess.run(
        [shutil.which("xargs"), "-n1", f"-P{processes}", require("crane"), "digest"],
        input="\n".join(f"{registry.host}/{path}" for path in paths).encode(),
        env={"DOCKER_CONFIG": folder, **trust},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.monotonic() - began


if __name__ == "__main__":
    main()
