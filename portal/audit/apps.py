from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "portal.audit"
    verbose_name = "Audit"

    def ready(self) -> None:
        from portal.audit import changes, sign_ins  # noqa: F401 (it registers itself)

        changes.watch_models()
