"""Turns the job that image-syncer's files describe into a document for `syncs.config.apply`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from syncs.models import Registry, SyncPlan
from syncs.models.image_list import Entry
from syncs.models.plans import words
from tool.errors import ConfigError
from tool.oci.reference import LAYOUT, Location
from tool.protocol.spec import JobSpec, RegistrySettings, Rule
from tool.protocol.tags import TagSelection
from tool.units import count

MAX_PLAN_NAME = 190  # leaves room for a number
MAX_REGION_NAME = 60
COPIED_AS_TEXT = (
    *("username", "password", "ca_bundle", "client_certificate", "client_key"),
    *("bandwidth", "connections", "chunk_size"),
)


class Conversion:
    """Raises a ConfigError that names every entry which the portal cannot express.

    `regions` gives hosts their regions. `plain_http` holds `insecure` hosts that speak no TLS.
    """

    def __init__(
        self, job: JobSpec, regions: Mapping[str, str], plain_http: Collection[str]
    ) -> None:
        self.document: dict[str, list[Any]] = {"credentials": [], "regions": [], "plans": []}
        self.notes: dict[str, list[str]] = defaultdict(list)  # by the subject of a change
        self.kept: list[str] = []  # the subjects that are set up already, and stay as they are
        self._job, self._plain_http = job, plain_http
        self._refusals: list[str] = []
        self._names: Counter[str] = Counter()

        hosts = {each.host for each in (*job.registries, *job.sources(), *job.destinations())}
        for host in sorted({*regions, *plain_http} - hosts):
            self._refusals.append(f"{host}: an option names it, but the files do not.")
        self._add_regions(sorted(hosts), regions)
        for rule in job.rules:
            self._add_plan(rule)
        self._add_images()
        if self._refusals:
            lines = ["The portal cannot express these entries:", *self._refusals]
            raise ConfigError("\n  ".join(lines))

    def _add_regions(self, hosts: list[str], regions: Mapping[str, str]) -> None:
        known = set(Registry.objects.values_list("host", flat=True))
        by_name: dict[str, Any] = {}
        for host in hosts:
            if host in known:
                self.kept.append(subject := f"registry {host}")
                self.notes[subject] = ["set up already: its account and TLS settings stay"]
            elif host.startswith(LAYOUT):
                self._refusals.append(f"{host}: the portal reads no directory but its own.")
            else:
                name = (
                    regions.get(host) or re.sub(r"[^\w.]+", "-", host).strip("-")[:MAX_REGION_NAME]
                )
                region = by_name.setdefault(name.lower(), {"name": name, "registries": []})
                region["registries"].append(self._registry(host))
        self.document["regions"] = list(by_name.values())

    def _registry(self, host: str) -> dict[str, Any]:
        settings, notes = self._settings(host), self.notes[f"registry {host}"]
        entry: dict[str, Any] = {
            name: str(value) for name in COPIED_AS_TEXT if (value := getattr(settings, name))
        }
        if settings.identity_token:
            self._refusals.append(f"{host}: the portal stores no identity token. Use a password.")
        if settings.helper:
            credential = {"name": host, "host": host, "helper": settings.helper}
            self.document["credentials"].append(credential)
            entry["credential"] = host
        elif settings.username:
            notes.append(f"with a credential for user {settings.username!r}")
        else:
            notes.append("anonymous")
        return entry | {"host": host} | self._tls(host, settings, notes)

    def _settings(self, host: str) -> RegistrySettings:
        entries = {key: each for key, each in self._job.registries.items() if key.host == host}
        named = ", ".join(map(str, entries))
        if len(set(entries.values())) > 1:
            self._refusals.append(f"{named}: a host has one account and one TLS setting.")
        elif entries and Location(host) not in entries:
            self.notes[f"registry {host}"].append(f"the entry for {named} serves the whole host")
        return next(iter(entries.values()), RegistrySettings())

    def _tls(self, host: str, settings: RegistrySettings, notes: list[str]) -> dict[str, str]:
        """`insecure` allows both unverified TLS and none. It becomes the stronger of the two."""
        if settings.plain_http or (settings.insecure and host in self._plain_http):
            notes.append("PLAIN HTTP: passwords and images travel in the clear")
            return {"plain_http": "true"}
        if host in self._plain_http:
            self._refusals.append(f"{host}: --plain-http is for hosts that are marked insecure.")
        if not (settings.skip_verify or settings.insecure):
            return {}
        notes.append("its TLS certificate is NOT VERIFIED, as the file asks")
        if settings.insecure:
            notes.append(f"if it speaks no TLS at all, add --plain-http {host}")
        return {"skip_verify": "true"}

    def _add_images(self) -> None:
        """Tags that keep their names become a plan's tags, and other images a plan's list."""
        tags, lists = defaultdict(list), defaultdict(list)
        for image in self._job.images:
            source, destination = image.source, image.destination
            route = source.location, destination.location
            if image.source_digest or source.name != destination.name:
                names = source.tag, image.source_digest, destination.location.path, destination.name
                lists[route].append(str(Entry(source.location.path, *names)))
            else:
                tags[route].append(source.tag)
        for (origin, target), named in tags.items():
            self._add_plan(Rule(origin, (target,), tags=TagSelection(names=tuple(named))))
        for (origin, target), images in lists.items():
            name = self._free_name(f"{origin} to {target}")
            self.notes[f"plan {name}"].append(f"a list of {count(len(images), 'image')}")
            places = {"source": origin.host, "destinations": [target.host]}
            self.document["plans"].append({"name": name, "images": images, **places})

    def _add_plan(self, rule: Rule) -> None:
        tags, name = rule.tags, self._plan_name(rule)
        if rule.source.path and not all(each.path for each in rule.destinations):
            self._refusals.append(f"{name}: a plan cannot copy a path to the root of a registry.")
        for pattern in (*rule.include, *rule.exclude, *tags.globs, *tags.exclude):
            if words(pattern) != [pattern]:
                self._refusals.append(f"{name}: a plan would split {pattern!r}. Write a list.")
        self.notes[f"plan {name}"].append(f"to {', '.join(map(str, rule.destinations))}")
        self.document["plans"].append(
            {
                "name": name,
                "source": str(rule.source),
                "scope": str(SyncPlan.Scope.PREFIX if rule.prefix else SyncPlan.Scope.REPOSITORY),
                "destinations": list(map(str, rule.destinations)),
                "include": list(rule.include),
                "exclude": list(rule.exclude),
                "tags": [*tags.names, *tags.globs],
                "tag_regex": tags.regex,
                "exclude_tags": list(tags.exclude),
                "versions": tags.versions,
                "highest": str(tags.highest or ""),
                "newest": str(tags.newest or ""),
            }
        )

    def _plan_name(self, rule: Rule) -> str:
        """The source as the file writes it, so that the next import finds the same plan."""
        tags = f"/{rule.tags.regex}/" if rule.tags.regex else ",".join(rule.tags.names)
        return self._free_name(f"{rule.source}{'/*' * rule.prefix}{tags and ':'}{tags}")

    def _free_name(self, wanted: str) -> str:
        name = wanted[:MAX_PLAN_NAME].strip()
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name} ({self._names[name]})"
