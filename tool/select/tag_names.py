"""Chooses a repository's tags by their names, and reports each one that it passes over."""

from functools import partial

from tool.errors import NotFoundError
from tool.oci.reference import is_referrers_tag
from tool.protocol.spec import Rule
from tool.protocol.tags import matches
from tool.select.reporter import SelectionReporter
from tool.stores.base import Repository


async def choose_tags(
    source: Repository, rule: Rule, reporter: SelectionReporter, missing: set[str] | None = None
) -> list[str]:
    """Under a prefix, pass the named tags that no repository has shown yet, to have it updated.

    There, not every repository need have each tag that is named.
    """
    selection, leave_out = rule.tags, partial(reporter.left_out, rule.source)
    if missing is None and not selection.needs_listing:
        return selection.apply(list(selection.names), leave_out)
    try:
        listed = await source.tags()
    except NotFoundError as error:
        if missing is None or error.code != "NAME_UNKNOWN":
            raise
        listed = []
    untagged = await source.untagged_images()
    leave_out(untagged, "to be named by digest", "untagged image", warn=True)
    if not (listed or untagged or missing is None):
        leave_out([source.name], "with no tags", "repository", "repositories", warn=True)
    leave_out(source.illegal_tags, "with an illegal name", warn=True)

    asked = [*selection.names, *(glob for glob in selection.globs if glob.startswith("sha"))]
    attached = {tag for tag in listed if is_referrers_tag(tag) and not matches(tag, asked)}
    tags = set(listed) - attached
    if not tags:
        why = "of signatures whose images are elsewhere (select them with sha256-*)"
        leave_out(sorted(attached), why, warn=True)
    if missing is None:
        tags.update(selection.names)
    else:
        missing -= tags
        leave_out([tag for tag in selection.names if tag not in tags], "not there", warn=True)
    return selection.apply(sorted(tags), leave_out)
