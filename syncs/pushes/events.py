"""Reads the webhooks of distribution, Harbor, Quay and Gitea. Only names are taken from them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError

from tool.oci.reference import is_referrers_tag, is_repository, is_tag


class Push(NamedTuple):
    repository: str
    tag: str  # empty if there is none, or it is a signature's: any image may then be concerned


def pushes_in(body: Any) -> list[Push]:
    """Other events, such as pulls and deletions, are passed over."""
    try:
        found = [(repository.lower(), tag) for repository, tag in _reported(body)]
    except (AttributeError, KeyError, TypeError):
        raise ValidationError(
            "This is not an event of distribution, Harbor, Quay or Gitea."
        ) from None
    for repository, _ in found:
        if not is_repository(repository):
            raise ValidationError(f"{repository[:200]!r} is not a repository's name.")
    return [
        Push(repository, tag if is_tag(tag) and not is_referrers_tag(tag) else "")
        for repository, tag in found
    ]


def _reported(body: Any) -> Iterator[tuple[str, Any]]:
    if "events" in body:
        yield from _distribution(body["events"])
    elif "event_data" in body or "specversion" in body:
        yield from _harbor(body["type"], body.get("event_data") or body["data"])
    elif "sender" in body:
        yield from _gitea(body)
    else:
        yield from ((body["repository"], tag) for tag in body["updated_tags"] or [""])  # Quay


def _distribution(events: Any) -> Iterator[tuple[str, Any]]:
    for event in events:
        target = event["target"]
        is_blob = target.get("mediaType") == "application/octet-stream"
        if event["action"] == "push" and not is_blob:
            yield target["repository"], target.get("tag")


def _harbor(kind: str, data: Any) -> Iterator[tuple[str, Any]]:
    if kind in ("PUSH_ARTIFACT", "harbor.artifact.pushed"):
        for resource in data.get("resources") or [{}]:
            yield data["repository"]["repo_full_name"], resource.get("tag")


def _gitea(body: Any) -> Iterator[tuple[str, Any]]:
    package = body.get("package") or {}
    if body.get("action") == "created" and package.get("type") == "container":
        yield f"{package['owner']['login']}/{package['name']}", package.get("version")
