"""Applies a set-up file: tries all of it, then writes what differs, in short transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from portal.audit.changes import one_change
from portal.jobs.steps import paced
from syncs.config.applier import SECTIONS, Applier, Changes
from tool.config.files import read_text
from tool.errors import ConfigError
from tool.protocol.fields import Fields

PLANS_A_STEP = 20


def apply(
    document: object, folder: Path, *, dry_run: bool = False, confirmed: bool = False
) -> Changes:
    """Raises ConfigError, having changed nothing, if any entry is invalid.

    A key that an entry leaves out keeps its value, and nothing that it leaves out is deleted.
    Files are named relative to `folder`.
    """
    sections = Fields(document, "The file", SECTIONS)
    if not document:
        raise ConfigError(f"The file is empty. It takes {', '.join(SECTIONS)}.")
    read = cache(lambda name: read_text(folder / name))  # a pipe can be read only once
    trial = Applier(read, confirmed=confirmed or dry_run)
    plans = _try(trial, sections)
    return trial.changes if dry_run else trial.changes | _write(trial.again(), sections, plans)


def _try(trial: Applier, sections: Fields) -> list[Any]:
    """Returns the entries of the plans that would change."""
    with _rolled_back():
        trial.all_but_plans(sections)
    changes_more = any(change.action != "keep" for change in trial.changes.values())
    changed = []
    for plans in _steps(sections.items("plans")):
        with _rolled_back():
            if changes_more:  # the plans may depend on it
                trial.again().all_but_plans(sections)
            changed += [entry for entry in plans if trial.plan(entry).action != "keep"]
    return changed


def _write(applier: Applier, sections: Fields, plans: list[Any]) -> Changes:
    with one_change():
        applier.all_but_plans(sections)
        for entry in plans[:PLANS_A_STEP]:
            applier.plan(entry)
    try:
        for entries in _steps(plans[PLANS_A_STEP:]):
            with one_change():
                for entry in entries:
                    applier.plan(entry)
    except ConfigError as error:
        raise CommandError(
            f"{error} Somebody changed the set-up meanwhile, so only a part of the file is applied."
        ) from None
    return applier.changes


def _steps(plans: list[Any]) -> Iterator[list[Any]]:
    return paced(plans[n : n + PLANS_A_STEP] for n in range(0, len(plans), PLANS_A_STEP))


@contextmanager
def _rolled_back() -> Iterator[None]:
    with transaction.atomic():
        with one_change():
            yield
        transaction.set_rollback(True)
