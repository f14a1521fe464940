"""The API's root: sign-in by token, and errors as JSON."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.security import HttpBearer

from portal.accounts.tokens import ApiToken
from portal.audit.trail import record_refusal
from portal.jobs.queue import KeyReused, QueueFull
from portal.ui.api_input import strict
from portal.ui.validation import messages_by_field


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := ApiToken.user_of(token.strip()):
            request.user = user
        return user


REFUSAL = {
    "description": "Refused, and nothing was stored. `detail` is the cause, or a list of causes.",
    "content": {"application/json": {"schema": {"type": "object", "required": ["detail"]}}},
}


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        return self._schema

    @cached_property
    def _schema(self) -> Any:
        schema = super().get_openapi_schema()
        for path in schema["paths"].values():
            for operation in path.values():
                operation["responses"]["4XX"] = REFUSAL
        return schema


api = Api(title="Transship", version="1", auth=TokenAuth(), urls_namespace="api")
api.add_decorator(strict)
api.add_router("", "syncs.api.router")
api.add_router("", "exports.api.router")

STATUS_OF = {PermissionDenied: 403, KeyReused: 409, QueueFull: 429}


def refuse(request: HttpRequest, error: Any) -> HttpResponse:
    record_refusal(error)
    status = next(status for kind, status in STATUS_OF.items() if isinstance(error, kind))
    return api.create_response(request, {"detail": str(error)}, status=status)


for kind in STATUS_OF:
    api.add_exception_handler(kind, refuse)


@api.exception_handler(ValidationError)
def refuse_input(request: HttpRequest, error: ValidationError) -> HttpResponse:
    """Reports our own checks in the shape that django-ninja gives its schema errors."""
    detail = [
        {"type": "value_error", "loc": ["body", *field.split(".")], "msg": message}
        for field, messages in messages_by_field(error).items()
        for message in messages
    ]
    return api.create_response(request, {"detail": detail}, status=422)
