"""People and things are named as text, so that the record outlives them."""

from collections.abc import Collection, Iterable
from typing import Any, Self

from django.db import models
from django.utils import timezone

from portal.history.indexes import SearchField, filter_indexes


class Subject(models.Model):
    """Something that entries are about, with every name that it has had. Runs have none."""

    key = models.CharField(max_length=100, unique=True)
    names = models.TextField(help_text="In lower case, a line each.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key

    @staticmethod
    def names_of(*records: models.Model) -> dict[str, str]:
        """Each record's name, by a key that outlasts it."""
        return {f"{record._meta.label_lower}:{record.pk}": str(record) for record in records}

    @classmethod
    def known_as(cls, names: Collection[tuple[str, str]]) -> list[Self]:
        """The subjects of these keys. Each learns its name, if that is new."""
        subjects = cls.objects.in_bulk({key for key, _ in names}, field_name="key")
        for key, name in sorted((key, name.lower()) for key, name in names):
            if key not in subjects:
                subjects[key], _ = cls.objects.get_or_create(key=key, defaults={"names": name})
            if name not in subjects[key].names.split("\n"):
                subjects[key].names += f"\n{name}"
                subjects[key].save()
        return list(subjects.values())


class AuditEntry(models.Model):
    SUBJECT_KEY_LENGTH = 300

    at = models.DateTimeField("time", default=timezone.now)
    actor = models.CharField(max_length=150, blank=True, help_text="Empty: nobody was signed in.")
    address = models.CharField(max_length=45, blank=True)
    via = models.CharField(max_length=60, blank=True, help_text="page, API, or the command.")
    token = models.CharField(max_length=100, null=True, help_text="Its name.")  # noqa: DJ001
    action = models.CharField(max_length=40)
    kind = models.CharField(max_length=60, blank=True, help_text="Such as region, user or run.")
    subject = models.TextField()
    subject_key = SearchField(of="subject", max_length=SUBJECT_KEY_LENGTH)
    url = models.CharField(max_length=200, blank=True, help_text="The subject's own page.")
    details = models.JSONField(default=dict, help_text='A change is {"from": ..., "to": ...}.')
    about = models.ManyToManyField(Subject, help_text="Its subject, and what its details name.")

    class Meta:
        verbose_name_plural = "audit entries"
        default_permissions = ["view"]
        indexes = [
            models.Index(fields=["at", "id"]),
            *filter_indexes("actor", "action", "kind"),
            *filter_indexes("subject_key"),
        ]

    def __str__(self) -> str:
        return " ".join(filter(None, [self.action, self.kind, self.subject]))

    @staticmethod
    def kind_of(record: models.Model) -> str:
        base = [type(record), *record._meta.get_parent_list()][-1]._meta  # any kind of run is a run
        return "role" if base.label == "auth.Group" else str(base.verbose_name)

    @classmethod
    def history_of(cls, records: Iterable[models.Model]) -> models.QuerySet[Self]:
        links = cls.about.through.objects.filter(subject__key__in=Subject.names_of(*records))
        return cls.objects.filter(pk__in=links.values("auditentry"))

    @property
    def details_in_words(self) -> list[tuple[str, str]]:
        return [(name, _in_words(value)) for name, value in sorted(self.details.items())]


def _in_words(value: Any) -> str:
    match value:
        case {"from": old, "to": new}:
            return f"{_in_words(old)} → {_in_words(new)}"
        case dict():
            return ", ".join(f"{name} {_in_words(each)}" for name, each in value.items())
        case list():
            return ", ".join(map(_in_words, value))
        case bool():
            return "yes" if value else "no"
        case None | "":
            return "(none)"
    return str(value)


class SignIn(models.Model):
    class Outcome(models.TextChoices):
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        THROTTLED = "throttled"

    at = models.DateTimeField("time", default=timezone.now)
    username = models.CharField(
        "user",
        max_length=150,
        blank=True,
        help_text="Empty if no user has the name that was typed, which may have been a password.",
    )
    outcome = models.CharField(max_length=10, choices=Outcome)
    address = models.CharField(max_length=45, blank=True)
    user_agent = models.CharField("browser", max_length=300, blank=True)

    class Meta:
        verbose_name = "sign-in"
        default_permissions = ["view"]
        indexes = [
            models.Index(fields=["at", "id"]),
            *filter_indexes("username", "outcome", "address"),
        ]

    def __str__(self) -> str:
        return f"Sign-in of {self.username or 'an unknown name'}"
