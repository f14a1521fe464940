from django.http import HttpRequest

from portal.ui.admin import RecordAdmin
from portal.ui.forms import Record


class StartsRuns(RecordAdmin[Record]):
    """An admin whose actions may ask for the permission "start"."""

    def has_start_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("syncs.start_sync")
