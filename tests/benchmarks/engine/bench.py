"""One run of one contender: new registries, new bytes, an empty cache, and a checked result."""

import os
import secrets
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.engine.contenders import RepositoryCopy
from tests.benchmarks.engine.gateway import GatewayRegistry
from tests.benchmarks.engine.workloads import NEAR, RESUMING, SAME
from tests.support.programs import require
from tests.support.registry import DockerRegistry
from tests.support.relay import Relay
from tests.tool.resuming import ResumingRegistry


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_memory: int  # bytes, of its largest process
    link_bytes: int  # both ways, to and from far registries
    connections: int  # to far registries and their token services
    requests: int  # to all registries
    sign_ins: int


def measure(workload, contender, scratch):
    """Run it under the folder `scratch`. A failed or incomplete copy raises AssertionError."""
    # skopeo, as root, keeps its blob cache in a system folder: only new bytes keep runs apart.
    seed = secrets.token_hex(8)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=scratch))
        bench = Bench(workload, Path(folder), stack)
        if workload.warm_up:
            bench.sync(contender, workload.warm_up(seed))
        return bench.sync(contender, workload.content(seed))


class Bench:
    """Registries with TLS and tokens, each far one behind a link of its own."""

    def __init__(self, workload, folder, stack):
        self._workload, self._folder, self._stack = workload, folder, stack
        self.registries = []
        self.source = self._start(workload.source, workload.source_quirk)
        self.destinations = [
            self.source if place == SAME else self._start(place, workload.quirk)
            for place in workload.destinations
        ]
        self.home = folder / "home"
        self.home.mkdir()

    def sync(self, contender, repositories):
        self._fill_source(repositories)
        transfers = [self._transfer(repository) for repository in repositories]
        command = contender.command(transfers, self.registries, self.home)
        before = self._counts()
        costs = self._run(command)
        counts = [now - then for now, then in zip(self._counts(), before, strict=True)]
        self._check(repositories)
        return Measurement(*costs, *counts)

    def _start(self, place, quirk=""):
        relay = None if place == NEAR else self._stack.enter_context(Relay(*self._workload.link))
        folder = self._folder / f"registry-{len(self.registries)}"
        # All sides of a race meet the same kind of registry.
        gateway = quirk or any(peer.needs_gateway for peer in self._workload.peers)
        behind_nginx = partial(GatewayRegistry, quirk=quirk, http2=self._workload.http2)
        kind = behind_nginx if gateway else DockerRegistry
        if place == RESUMING:
            registry = ResumingRegistry(relay)
        else:
            registry = kind(folder, tls=True, auth="token", relay=relay)
        self.registries.append(self._stack.enter_context(registry))
        return registry

    def _fill_source(self, repositories):
        for repository in repositories:
            for tag, image in repository.images.items():
                if self.source.digest(repository.name, tag) != image.digest:
                    self.source.push(repository.name, tag, image)

    def _transfer(self, repository):
        first_tag, *other_tags = repository.images
        return RepositoryCopy(
            f"{self.source.host}/{repository.name}",
            [f"{each.host}/{repository.destination}" for each in self.destinations],
            None if other_tags else first_tag,
            newest=bool(repository.newest),
        )

    def _run(self, command):
        """Return its time, its CPU time and its peak memory."""
        # A child of this process would start with our peak as its own. A child of `time` doesn't.
        usage = self._folder / "usage"
        timed = [require("time"), "--format=%U %S %M", f"--output={usage}", *command]
        with (self._folder / "output").open("w+", errors="replace") as output:
            start = time.perf_counter()
            status = subprocess.call(
                timed,
                env=self._environment(),
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            seconds = time.perf_counter() - start
            output.seek(0)
            assert status == 0, f"exit status {status}\n{output.read()[-2000:]}"
        user, system, kibibytes = usage.read_text().split()
        return seconds, float(user) + float(system), int(kibibytes) * 1024

    def _environment(self):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "REGISTRY_AUTH_FILE": str(self.home / ".docker" / "config.json"),
            "SSL_CERT_FILE": str(self.source.ca_file),
            # Or Go programs would also spend time reading all the system's authorities.
            "SSL_CERT_DIR": str(self.home / "no-authorities"),
        }

    def _counts(self):
        links = [each.relay.traffic() for each in self.registries if each.relay]
        return (
            sum(link.up + link.down for link in links),
            sum(link.connections for link in links),
            sum(len(each.requests()) for each in self.registries),
            sum(each.sign_ins for each in self.registries),
        )

    def _check(self, repositories):
        for registry in self.destinations:
            for repository in repositories:
                for tag, image in repository.wanted.items():
                    registry.assert_whole(repository.destination, tag, image.digest)
