"""What a change to a user does to their sessions, tokens and failed sign-ins, by whatever route."""

from typing import Any

from axes.utils import reset
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils import timezone


@receiver(pre_save, sender=User)
def follow_user(instance: User, update_fields: Any, **kwargs: Any) -> None:
    if update_fields == {"last_login"} or not (
        stored := User.objects.filter(pk=instance.pk).first()
    ):
        return
    if stored.is_active != instance.is_active:  # in either direction, so that none can revive
        _sign_out_everywhere(stored)
    if stored.password != instance.password:
        reset(username=stored.username)


def _sign_out_everywhere(user: User) -> None:
    user.api_tokens.all().delete()
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()
