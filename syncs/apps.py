from django.apps import AppConfig


class SyncsConfig(AppConfig):
    name = "syncs"

    def ready(self) -> None:
        from syncs.teams import sign_on  # noqa: F401 (it registers itself)
