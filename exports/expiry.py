"""Removes files that nobody may download any more. Their records stay."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from exports.models import Export

AT_ONCE = 50


def remove_expired() -> None:
    due = Export.objects.filter(removed=False, expires_at__lte=timezone.now())
    for export in due.defer("request").order_by("expires_at")[:AT_ONCE]:
        remove_files(export)


def remove_files(export: Export) -> None:
    """Waits for the commit, as a storage may be slow. If it fails, `remove_expired` tries again."""

    def remove() -> None:
        for name in export.stored_names:
            default_storage.delete(name)
        Export.objects.filter(pk=export.pk).update(removed=True)

    transaction.on_commit(remove, robust=True)
