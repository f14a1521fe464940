"""The programs that race. Each turns a list of transfers into one command."""

import compileall
import json
import sysconfig
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import require
from tests.support.skopeo import write_docker_config


class RepositoryCopy(NamedTuple):
    source: str  # host/repository
    destinations: list[str]
    tag: str | None  # None for all tags
    newest: bool = False

    @property
    def suffix(self):
        return f":{self.tag}" if self.tag else ""


class Transship:
    """Ours, on its defaults."""

    name = "transship-sync"

    def command(self, transfers, registries, home):
        # As in an installed copy, so that compiling is not timed.
        compileall.compile_dir(Path(find_spec("tool").origin).parent, quiet=1)
        auth = {
            r.host: {"username": r.username, "password": r.password} if r.tls else r.settings
            for r in registries
        }
        images = {each.source + each.suffix: each.destinations for each in transfers}
        (home / "auth.json").write_text(json.dumps(auth))
        (home / "images.json").write_text(json.dumps(images))
        program = Path(sysconfig.get_path("scripts"), self.name)
        choice = ["--newest", "1"] if transfers[0].newest else []
        return [program, "--auth", home / "auth.json", "--images", home / "images.json", *choice]


@dataclass(frozen=True)
class Peer:
    """A program that copies to one destination, run as `at_once` processes."""

    at_once: int = 1
    needs_gateway = False

    @property
    def name(self):
        return f"{self.program}, {self.at_once} at once" if self.at_once > 1 else self.program

    def command(self, transfers, registries, home):
        (home / ".docker").mkdir(exist_ok=True)
        write_docker_config(home / ".docker" / "config.json", registries)
        lines = [self.arguments(each, to) for each in transfers for to in each.destinations]
        (home / "arguments").write_text("\n".join(lines))
        xargs = ["xargs", "-a", home / "arguments", "-L1", f"-P{self.at_once}"]
        return [*xargs, *self.each()]

    def each(self):
        return [require(self.program)]


class Skopeo(Peer):
    """Use Debian's build: conda-forge's has no blob cache, never mounts, and would flatter us."""

    program = "skopeo"

    def arguments(self, transfer, destination):
        assert transfer.tag, "skopeo copy takes one tag"
        ends = (f"docker://{name}{transfer.suffix}" for name in (transfer.source, destination))
        return f"--insecure-policy copy --quiet --all --preserve-digests {' '.join(ends)}"


class Crane(Peer):
    program = "crane"
    needs_gateway = True

    def arguments(self, transfer, destination):
        flags = "" if transfer.tag else "--all-tags --jobs 16"
        return f"copy {flags} {transfer.source}{transfer.suffix} {destination}{transfer.suffix}"


class CraneNewest(Crane):
    """No peer chooses by build time. This is the script that a user of crane would write."""

    SCRIPT = r"""
        dated='echo "$(crane config "$0:$1" | grep -o "20..-..-..T[0-9:]*") $1"'
        tag=$(crane ls "$0" | xargs -n1 -P8 sh -c "$dated" "$0" | sort | tail -1 | cut -d' ' -f2)
        crane copy "$0:$tag" "$1:$tag"
    """

    def each(self):
        require(self.program)
        return ["sh", "-ec", self.SCRIPT]

    def arguments(self, transfer, destination):
        return f"{transfer.source} {destination}"
