"""Periodic tasks. django-q2's scheduler runs them each minute, once for all hosts."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import Schedule

from portal.jobs import queue


def schedule() -> None:
    every_minute = {
        "schedule_type": Schedule.MINUTES,
        "minutes": 1,
        "next_run": timezone.now().replace(second=0, microsecond=0),
        # Run by the scheduler itself, so that a task needs no free worker.
        "kwargs": "q_options={'sync': True}",
    }
    with queue.locked():
        Schedule.objects.get_or_create(func=f"{__name__}.run_all", defaults=every_minute)


def run_all() -> None:
    """Waits for the scheduler's transaction to end, so that each task makes short ones."""
    for task in settings.PERIODIC_TASKS:
        transaction.on_commit(import_string(task), robust=True)  # one that fails stops no other
