"""FastAPI dependencies: authentication with rate limiting, authorisation, and the JSON body.

The body is a dependency because FastAPI's own body parameter is read before any dependency runs, has no size limit, is
parsed on the event loop, and requires a JSON content type, which `curl -d` does not send.
"""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from typing import Annotated, TypeVar, get_type_hints

import msgspec
from fastapi import Depends, Request
from fastapi.openapi.models import HTTPBearer as BearerScheme
from fastapi.security.base import SecurityBase
from pydantic import ValidationError

from tasteapp.domain.service_protocol import MAX_BATCH_ROWS
from tasteapp.service.api.context import RequestContext, Service
from tasteapp.service.api.errors import ApiError, InvalidBodyError, Problem
from tasteapp.service.api.fields import PATTERN_MESSAGES, Body
from tasteapp.service.api.limits import MAX_BODY_BYTES
from tasteapp.service.storage import access

_SMALL_BODY_BYTES = 8000  # a smaller body is processed in less time than dispatching it to a thread takes
_ROW_PRECHECK_BYTES = 2 << 20
_MAX_PROBLEMS = 20


class _BearerAuthenticator(SecurityBase):
    """As a `SecurityBase`, it also declares the security scheme in the OpenAPI document."""

    model = BearerScheme(description="An app's key, or a personal token.")
    scheme_name = "HTTPBearer"

    async def __call__(self, request: Request) -> RequestContext:
        service: Service = request.app.state.service
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        caller = None
        if scheme.lower() == "bearer":
            caller = await service.run_quick_read(lambda: access.find_caller(service.store.db, secret.strip()))
        if caller is None:
            raise ApiError(HTTPStatus.UNAUTHORIZED, "send a valid key as Authorization: Bearer KEY")
        context = request.state.context = RequestContext(service, caller)
        service.rate_limiter.record_usage(caller, context.now, request_count=1)
        return context


Context = Annotated[RequestContext, Depends(_BearerAuthenticator())]


async def require_app_key(context: Context) -> None:
    if context.caller.is_personal:
        raise ApiError(HTTPStatus.FORBIDDEN, "this call needs an app's key, not a personal token")


@cache
def get_body_model(endpoint: Callable[..., object]) -> type[Body]:
    model: type[Body] = get_type_hints(endpoint)["body"]
    return model


async def _load_body(request: Request) -> Body:
    context: RequestContext = request.state.context  # as a sub-dependency, FastAPI would solve it a second time
    content = (await _read_content(request)).removeprefix(BOM_UTF8)
    context.service.rate_limiter.record_usage(context.caller, context.now, byte_count=len(content))
    context.has_small_body = len(content) < _SMALL_BODY_BYTES
    model = get_body_model(request.scope["endpoint"])
    return (
        _parse_body(model, content) if context.has_small_body else await asyncio.to_thread(_parse_body, model, content)
    )


_Model = TypeVar("_Model", bound=Body)
JsonBody = Annotated[_Model, Depends(_load_body)]  # the parameter must be named `body`, and follow the `Context`


async def _read_content(request: Request) -> bytes:
    chunks, byte_count = [], 0
    if int(request.headers.get("content-length", 0)) <= MAX_BODY_BYTES:
        async for chunk in request.stream():
            chunks.append(chunk)
            byte_count += len(chunk)
            if byte_count > MAX_BODY_BYTES:
                break
        else:
            return b"".join(chunks)
    raise ApiError(HTTPStatus.CONTENT_TOO_LARGE, f"a body may have up to {MAX_BODY_BYTES >> 20} MB")


def _parse_body(model: type[Body], content: bytes) -> Body:
    if len(content) > _ROW_PRECHECK_BYTES:
        _check_row_counts(content)
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        problems = [
            Problem(
                ["body", *detail["loc"]], PATTERN_MESSAGES.get(detail.get("ctx", {}).get("pattern", ""), detail["msg"])
            )
            for detail in error.errors(include_url=False, include_input=False)[:_MAX_PROBLEMS]
        ]
        raise InvalidBodyError(problems) from None  # the cause quotes the input


def _check_row_counts(content: bytes) -> None:
    """Reject an oversized batch early: Pydantic takes seconds for a million rows. It reports all other errors."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        for field, value in msgspec.json.decode(content, type=dict[str, msgspec.Raw]).items():
            if bytes(value)[:1] == b"[" and len(msgspec.json.decode(value, type=list[msgspec.Raw])) > MAX_BATCH_ROWS:
                raise ApiError(HTTPStatus.UNPROCESSABLE_CONTENT, f"may have up to {MAX_BATCH_ROWS:,} rows", field)
