"""Periodic tasks. django-q2's scheduler runs them each minute, once for all hosts."""

import logging

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import Schedule

from portal.jobs import queue

logger = logging.getLogger(__name__)


def schedule() -> None:
    every_minute = {
        "schedule_type": Schedule.MINUTES,
        "minutes": 1,
        "next_run": timezone.now().replace(second=0, microsecond=0),
        # Run in the scheduler's own transaction: a task needs no free worker and can't be lost.
        "kwargs": "q_options={'sync': True}",
    }
    with queue.locked():
        Schedule.objects.get_or_create(func=f"{__name__}.run_all", defaults=every_minute)


def run_all() -> None:
    for task in settings.PERIODIC_TASKS:
        try:
            with transaction.atomic():
                import_string(task)()
        except Exception:  # one that is broken must not hold up the others
            logger.exception("%s failed", task)
