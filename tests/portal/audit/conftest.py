import pytest

from portal.audit.models import AuditEntry


@pytest.fixture
def news(db):
    """`news()` gives the entries since it was last called."""
    seen = set()

    def since():
        entries = list(AuditEntry.objects.exclude(pk__in=seen).order_by("pk"))
        seen.update(entry.pk for entry in entries)
        return entries

    return since
