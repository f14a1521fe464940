"""What every job that runs the tool shares."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError

from portal.jobs.kinds import CannotStart, Job
from syncs.models import Registry

# All that the tool and credential helpers see of the environment: never the portal's keys.
PASSED_NAMES = {
    *("PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "GNUPGHOME", "PASSWORD_STORE_DIR"),
    *("DBUS_SESSION_BUS_ADDRESS", "PYTHONPATH"),
}
PASSED_PREFIXES = ("LC_", "XDG_", "AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_", "ALIBABA_CLOUD_")


class ToolJob(Job):
    command = [sys.executable, "-P", "-m", "tool", "--job"]

    def environment(self) -> dict[str, str]:
        return {
            name: value
            for name, value in os.environ.items()
            if name.upper() in PASSED_NAMES or name.startswith(PASSED_PREFIXES)
        }

    def registries(self, hosts: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The settings and secrets of these hosts as they are now, not as they were at submit."""
        known = Registry.objects.select_related("credential").in_bulk(hosts, field_name="host")
        try:
            return {host: known[host].tool_settings() for host in hosts}
        except KeyError as error:
            raise CannotStart(f"Registry {error.args[0]} is no longer set up.") from None
        except ValidationError as error:
            raise CannotStart(error.message) from None


class OrderJob(ToolJob):
    """A job whose run's request is an Order."""

    unit = "images"

    def prepare(self) -> dict[str, Any]:
        return {
            **self.run.request["job"],
            "registries": self.registries(self.run.request["regions"]),
            "cache": str(settings.DATA_DIR / "cache"),
        }
