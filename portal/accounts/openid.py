"""Talks to the OpenID Connect provider, with Authlib. Who may come in is in openid_users.py."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

logger = logging.getLogger(__name__)
TIMEOUT = 10  # seconds for each request


class SignOnRefused(Exception):
    """Its message is for the person who tried."""


def go_to_provider(request: HttpRequest) -> HttpResponse:
    path = reverse("openid_callback")
    back = settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)
    with _provider() as provider:
        response: HttpResponse = provider.authorize_redirect(request, back)
    return response


def verified_claims(request: HttpRequest) -> dict[str, Any]:
    """From an ID token whose signature, issuer, audience, nonce and times are right."""
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        # Only claims that Authlib took from an ID token count, whatever else the reply holds.
        if "id_token" not in token:
            raise SignOnRefused("The sign-on provider sent no ID token.")
        claims = dict(token["userinfo"])
        if settings.OIDC_GROUPS_CLAIM not in claims and provider.server_metadata.get(
            "userinfo_endpoint"
        ):
            claims = dict(provider.userinfo(token=token)) | claims
    return claims


@contextmanager
def _provider() -> Iterator[Any]:
    """A new client each time, so that a provider's new keys and addresses apply at once."""
    # Imported here, as most processes never sign anybody in.
    import requests
    from authlib.integrations.base_client import MismatchingStateError
    from authlib.integrations.django_client import OAuth

    issuer = settings.OIDC_ISSUER.rstrip("/")
    provider = OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": settings.OIDC_SCOPES,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT,
        },
    )
    try:
        yield provider
    except SignOnRefused:
        raise
    except MismatchingStateError:
        raise SignOnRefused("That sign-in was not started here, or is too old.") from None
    except Exception as error:  # a wrong answer can break the library in any way
        cause = f"{type(error).__name__}: {str(error)[:300]!r}"
        logger.warning("Single sign-on through %s failed. %s", issuer, cause)
        if isinstance(error, requests.ConnectionError | requests.Timeout):
            raise SignOnRefused("The sign-on provider cannot be reached.") from None
        if getattr(error, "error", "") == "access_denied":
            raise SignOnRefused("The sign-on provider did not let you in.") from None
        raise SignOnRefused(
            "The sign-on provider's answer was not valid. The server's log has the cause."
        ) from None
