"""The API refuses what it would otherwise ignore or could not store."""

import json
import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from django.http import HttpRequest
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
Problem = tuple[list[Any], str]  # where, and what


def strict(view: Callable[..., Any]) -> Callable[..., Any]:
    """A view that reads the body itself says so with a `requestBody` in its `openapi_extra`."""

    @wraps(view)
    def checked(request: HttpRequest, **values: Any) -> Any:
        operation = vars(view)["_ninja_operation"]
        if problems := [*_in_query(request, operation), *_in_body(request, operation)]:
            errors = [{"type": "value_error", "loc": loc, "msg": text} for loc, text in problems]
            raise ValidationError(errors[:20])
        return view(request, **values)

    return checked


def _in_query(request: HttpRequest, operation: Operation) -> Iterator[Problem]:
    models = _models(operation, "query")
    known = [name for model in models for name in model.__ninja_flatten_map__]
    lists = [name for model in models for name in getattr(model, "__ninja_collection_fields__", ())]
    for name, values in request.GET.lists():
        if name not in known:
            yield ["query", name], f"This call takes {', '.join(known) or 'no parameters'}."
        elif len(values) > 1 and name not in lists:
            yield ["query", name], "Give it once."
        yield from _unstorable(["query", name], values[-1])


def _in_body(request: HttpRequest, operation: Operation) -> Iterator[Problem]:
    if "requestBody" in (operation.openapi_extra or {}) or not request.body.strip():
        return
    if request.content_type == "multipart/form-data" and not (request.POST or request.FILES):
        return
    try:
        body = json.loads(request.body)
    except (ValueError, RecursionError):
        raise HttpError(400, "The body is not JSON.") from None
    if _models(operation, "body"):
        yield from _unstorable(["body"], body)
    elif body:
        yield ["body"], "This call takes no body."


def _models(operation: Operation, source: str) -> list[Any]:
    return [model for model in operation.models if model.__ninja_param_source__ == source]


def _unstorable(where: list[Any], value: Any) -> Iterator[Problem]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unstorable([*where, key], key)
            yield from _unstorable([*where, key], each)
    elif isinstance(value, str) and UNSTORABLE.search(value):
        yield where, "This holds a null character, or half of a surrogate pair."
