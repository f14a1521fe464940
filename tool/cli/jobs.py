"""Builds a job from the command's arguments."""

import os
from argparse import Namespace
from functools import cache
from itertools import product
from typing import Any

from tool import config
from tool.config import files
from tool.config.auth import Warn
from tool.config.certs_d import certificates_for
from tool.config.docker import DockerConfig
from tool.config.images import JobDraft
from tool.errors import ConfigError
from tool.oci.reference import LAYOUT, Location, normalize_host
from tool.protocol.spec import JobSpec
from tool.protocol.tags import TagSelection, names_and_globs

_ACCOUNT_KEYS = ("username", "password", "identity_token", "helper")


def job_from(arguments: Namespace, warn: Warn = print) -> JobSpec:
    draft = JobDraft(_rule_defaults(arguments), arguments.registry, arguments.namespace)
    config.read_into(draft, arguments.config, arguments.auth, arguments.images)
    for warning in draft.warnings:
        warn(warning)
    if arguments.ends:
        draft.add(arguments.ends[0], arguments.ends[1:])
    if not (draft.rules or draft.images):
        raise ConfigError(f"{arguments.images or arguments.config} names no images. Add some.")
    if (arguments.include or arguments.exclude) and not any(r["prefix"] for r in draft.rules):
        raise ConfigError("--include and --exclude pick repositories: end the source with /*.")
    job = draft.as_job()
    job["registries"] = _registries(job["registries"], draft.hosts, arguments, warn)
    options = {
        "platforms": _platforms(arguments),
        "referrers": not arguments.no_referrers,
        "overwrite": not arguments.no_overwrite,
        "signed_by": _signed_by(arguments.signed_by, draft.hosts),
        "cache": _default_cache() if arguments.cache is None else arguments.cache,
    }
    as_given = ("deep", "dry_run", "force", "no_index", "retries", "idle_timeout")
    return JobSpec.parse(job | options | {key: getattr(arguments, key) for key in as_given})


def _rule_defaults(arguments: Namespace) -> dict[str, Any]:
    tags = {
        **names_and_globs(arguments.tags),
        "exclude": arguments.exclude_tags,
        **{key: getattr(arguments, key) for key in ("regex", "versions", "highest", "newest")},
    }
    TagSelection.parse(tags)  # checked now, or the error would name a file's first entry
    return {"tags": tags, "include": arguments.include, "exclude": arguments.exclude}


def _registries(
    given: dict[str, Any], hosts: set[str], arguments: Namespace, warn: Warn
) -> dict[str, Any]:
    """Merges each registry's settings. The file overrides the flags and Docker's accounts."""
    flags = {
        "connections": arguments.proc,
        "bandwidth": arguments.bandwidth,
        "chunk_size": arguments.chunk_size,
        "ca_bundle": arguments.ca_file and files.read_text(arguments.ca_file),
    }
    declared = {
        key: set(map(normalize_host, getattr(arguments, key))) for key in ("plain_http", "insecure")
    }
    docker = cache(DockerConfig)
    registries = {}
    for name in hosts | given.keys():
        settings = given.get(name, {})
        host = Location.parse(name).host
        if host in hosts:
            signed_in = host.startswith(LAYOUT) or any(map(settings.get, _ACCOUNT_KEYS))
            account = {} if signed_in else docker().account(host)
            switches = {key: True for key, named in declared.items() if host in named}
            entry = flags | settings | switches | account
            registries[name] = _with_certificates(entry, certificates_for(host, warn))
    return registries


def _with_certificates(entry: dict[str, Any], found: dict[str, str]) -> dict[str, Any]:
    """Authorities add up. The entry's own client certificate wins over the one that was found."""
    bundles = filter(None, (entry.get("ca_bundle"), found.get("ca_bundle")))
    return found | entry | {"ca_bundle": "\n".join(bundles)}


def _platforms(arguments: Namespace) -> list[str]:
    pairs = product(arguments.os or ["*"], arguments.arch or ["*"])
    crossed = [f"{system}/{arch.replace(':', '/')}" for system, arch in pairs]
    return [*arguments.platform, *(crossed if arguments.os or arguments.arch else [])]


def _signed_by(paths: list[str], hosts: set[str]) -> dict[str, str]:
    if not paths:
        return {}
    from tool.oci.keys import read_keys

    pems = []
    for path in paths:
        text = files.read_text(path)
        try:
            pems += [key.pem for key in read_keys(text)]
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None
    return dict.fromkeys(hosts, "".join(pems))


def _default_cache() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return f"{base}/transship"
