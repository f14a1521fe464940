from django.apps import AppConfig


class PortalConfig(AppConfig):
    name = "portal"
    verbose_name = "Portal"

    def ready(self) -> None:
        # Each registers itself when it is imported.
        from portal.accounts import access, roles  # noqa: F401
        from portal.server import checks, database  # noqa: F401
        from portal.ui import converters  # noqa: F401
