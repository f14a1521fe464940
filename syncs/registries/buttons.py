from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest

from portal.ui.admin import RecordAdmin
from portal.ui.forms import Record
from syncs.rules.members import by_role


class StartsRuns(RecordAdmin[Record]):
    """An admin whose actions may ask for the permission "start". A team does not give it."""

    def has_start_permission(self, request: HttpRequest) -> bool:
        return by_role(cast(User, request.user), "syncs.start_sync")
