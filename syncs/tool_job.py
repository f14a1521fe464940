"""What every job that runs the tool shares."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError

from portal.jobs.kinds import CannotStart, Job
from syncs.models import Registry
from syncs.models.request import Endpoint
from tool.protocol.events import Event, from_dict

# All that the tool and credential helpers see of the environment: never the portal's keys.
PASSED_NAMES = {
    *("PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "GNUPGHOME", "PASSWORD_STORE_DIR"),
    *("DBUS_SESSION_BUS_ADDRESS", "PYTHONPATH"),
}
PASSED_PREFIXES = ("LC_", "XDG_", "AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_", "ALIBABA_CLOUD_")


class ToolJob(Job[Event]):
    command = [sys.executable, "-P", "-m", "tool", "--job"]

    def environment(self) -> dict[str, str]:
        return {
            name: value
            for name, value in os.environ.items()
            if name.upper() in PASSED_NAMES or name.startswith(PASSED_PREFIXES)
        }

    def parse_event(self, fields: dict[str, Any]) -> Event:
        return from_dict(fields)

    def registries(self, endpoints: Sequence[Endpoint]) -> dict[str, dict[str, Any]]:
        """The settings and secrets of these registries as they are now, by host."""
        known = Registry.objects.select_related("credential").in_bulk(
            {each.registry_id for each in endpoints}
        )
        entries = {}
        for each in endpoints:
            registry = known.get(each.registry_id)
            if not registry:
                raise CannotStart(f"Registry {each.host} is no longer set up.")
            if registry.host != each.host:
                raise CannotStart(f"Registry {each.host} is now {registry.host}. Start this again.")
            try:
                entries[each.host] = registry.tool_settings()
            except ValidationError as error:
                raise CannotStart(error.message) from None
        return entries
