"""Times the verification of signatures that real cosign made, beside `cosign verify`."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from tests.benchmarks.engine.gateway import GatewayRegistry
from tests.support import images
from tests.support.cosign import FORMS, Cosign
from tests.support.programs import require
from tests.support.relay import Relay
from tests.tool.running import COMMAND


@click.command(help=__doc__)
@click.option("--images", "count", default=100, show_default=True)
@click.option("--rounds", default=3, show_default=True)
@click.option("--at-once", default=[4, 8, 16, 32], multiple=True, show_default=True)
def main(count, rounds, at_once):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        relay = stack.enter_context(Relay())
        registry = GatewayRegistry(folder / "registry", tls=True, auth="token", relay=relay)
        stack.enter_context(registry)
        cosign = Cosign(folder)
        for form in FORMS:
            tags = [f"v{number}" for number in range(count)]
            digests = [registry.push(form, tag, images.image(tag)).digest for tag in tags]
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(partial(cosign.sign, registry, form, form=form), digests))
            ours = statistics.median(
                time_ours(registry, cosign, form, count) for _ in range(rounds)
            )
            click.echo(f"{form}: {ours:.2f} s for {count} images, at load {os.getloadavg()[0]:.1f}")
            for processes in at_once:
                seconds = min(
                    time_cosign(registry, cosign, form, tags, processes, each)
                    for each in (1, -(-count // processes))
                )
                click.echo(f"  cosign, {processes} at once: {seconds:.2f} s, {seconds / ours:.1f}x")


def time_ours(registry, cosign, form, count):
    """A whole dry run, which also reads every manifest."""
    folder = cosign.public_key.parent
    flags = ["--dry-run", "--no-referrers", "--json", "--cache=", f"--ca-file={registry.ca_file}"]
    ends = [f"{registry.host}/{form}:/^v/", f"oci:{folder}/copy"]
    began = time.monotonic()
    output = subprocess.check_output(
        [*COMMAND, *flags, f"--signed-by={cosign.public_key}", *ends], env={"DOCKER_CONFIG": folder}
    )
    seconds = time.monotonic() - began
    events = [json.loads(line) for line in output.splitlines()]
    assert sum(bool(each["event"] == "image" and each["signer"]) for each in events) == count
    return seconds


def time_cosign(registry, cosign, form, tags, processes, each):
    """Each process is given `each` images."""
    folder = cosign.public_key.parent
    command = [
        require("cosign"),
        *cosign.verify_command(form),
        f"--registry-cacert={registry.ca_file}",
    ]
    began = time.monotonic()
    subprocess.run(
        [shutil.which("xargs"), f"-n{each}", f"-P{processes}", *command],
        input="\n".join(f"{registry.host}/{form}:{tag}" for tag in tags).encode(),
        cwd=folder,
        env={"HOME": folder, "DOCKER_CONFIG": folder},
        capture_output=True,
        check=True,
    )
    return time.monotonic() - began


if __name__ == "__main__":
    main()
