"""A form that is sent twice acts once."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

REMEMBERED_FOR = timedelta(minutes=5)
WAIT_SECONDS = 20


class SentForm(models.Model):
    key = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField(default=timezone.now)
    led_to = models.TextField(blank=True, help_text="Empty while it is being answered.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key


class ActOnce(MiddlewareMixin):
    """Answers a repeat with the page that the first led to. One that led nowhere is forgotten.

    Django masks the CSRF token anew for each page, so the token tells one showing of a form
    from the next.
    """

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> Any:
        if getattr(view, "csrf_exempt", False) or not (key := _key_of(request)):
            return None
        SentForm.objects.filter(at__lt=timezone.now() - REMEMBERED_FOR).delete()
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            sent, is_first = SentForm.objects.get_or_create(key=key)
            if is_first:
                vars(request)["sent_form"] = SentForm.objects.filter(key=key)
                return None
            if sent.led_to:
                messages.info(request, "That form was already sent, so nothing was done again.")
                return redirect(sent.led_to)
            time.sleep(0.1)
        messages.warning(request, "That form was sent before. Look at whether it took effect.")
        return redirect("home")

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if (sent := vars(request).get("sent_form")) is None:
            return response
        if response.status_code == 302:
            sent.update(led_to=response["Location"])
        else:
            sent.delete()
        return response


def _key_of(request: HttpRequest) -> str:
    is_masked = len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH
    if not (is_masked and request.user.is_authenticated):
        return ""
    sent = repr([request.get_full_path(), *request.POST.lists()])  # passwords too, hence the HMAC
    return salted_hmac(__name__, sent, algorithm="sha256").hexdigest()
