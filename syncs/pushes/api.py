import base64
import hmac
import json
from contextlib import suppress

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError

from portal.encryption import decrypt
from syncs.models import LastEvent, Registry
from syncs.pushes.events import pushes_in
from syncs.pushes.triggers import start_plans
from tool.units import count, sample

router = Router(tags=["Registries"])
MAX_BODY = 1024 * 1024
ANY_JSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


class Accepted(Schema):
    runs: list[int] = Field(description="Those that will look at the repositories named.")


@router.post(
    "registries/{host}/events",
    auth=None,
    response={202: Accepted},
    openapi_extra=ANY_JSON,
    summary="Report a push",
)
def receive_event(request: HttpRequest, host: str) -> Status[Accepted]:
    """A registry's webhook. It takes that registry's secret in place of a user's token."""
    body = request.read(MAX_BODY + 1)
    if len(body) > MAX_BODY:
        raise HttpError(413, f"An event takes up to {MAX_BODY:,} bytes.")
    registry = Registry.objects.filter(host=host.lower()).first() if host.isprintable() else None
    if not (registry and _has_secret(request, body, registry)):
        raise HttpError(401, "This is not the secret for that registry's events.")
    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        raise HttpError(400, "The body is not JSON.") from None
    pushes = pushes_in(event)
    runs = start_plans(registry, pushes)
    summary = "It reported no push of an image."
    if names := sorted({push.repository for push in pushes}):
        summary = f"A push to {sample(names)}, which concerns {count(len(runs), 'plan')}."
    LastEvent.objects.update_or_create(registry=registry, defaults={"summary": summary})
    return Status(202, Accepted(runs=[run.pk for run in runs]))


def _has_secret(request: HttpRequest, body: bytes, registry: Registry) -> bool:
    """As a bearer token, as the whole header, as the password of a URL, or as Gitea's HMAC."""
    if not registry.webhook_secret:
        return False
    secret = decrypt(registry.webhook_secret).encode()
    header = request.headers.get("Authorization", "").strip()
    scheme, _, value = header.partition(" ")
    given = [header.encode()]
    if scheme.lower() == "bearer":
        given.append(value.strip().encode())
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            given.append(base64.b64decode(value).partition(b":")[2])
    signature = request.headers.get("X-Gitea-Signature", "").encode()
    is_signed = hmac.compare_digest(signature, hmac.digest(secret, body, "sha256").hex().encode())
    return is_signed or any(hmac.compare_digest(each, secret) for each in given)
