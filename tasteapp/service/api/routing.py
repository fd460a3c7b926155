"""Registration of endpoints, and the executor on which each runs."""

import asyncio
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Response

from tasteapp.service.api.context import RequestContext
from tasteapp.service.api.dependencies import get_body_model, require_app_key
from tasteapp.service.api.errors import Problems
from tasteapp.service.api.fields import Body

# "quick" is "read", except that a small request goes to `Service.run_quick_read`. Published as `x-lane`.
ExecutorKind = Literal["quick", "read", "write"]
SCHEMA_REFERENCE = "#/components/schemas/{model}"
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problems},
    422: {"model": Problems, "description": "Unprocessable Entity"},
    503: {"model": Problems},
}


class EndpointGroup:
    """The endpoints of one OpenAPI tag."""

    def __init__(self, tag: str) -> None:
        self.router = APIRouter(prefix="/v1", tags=[tag], responses=_ERROR_RESPONSES)
        self.body_models: list[type[Body]] = []

    def add_endpoint[Handler: Callable[..., object]](
        self, path: str, executor_kind: ExecutorKind, *, name: str | None = None, requires_app_key: bool = False
    ) -> Callable[[Handler], Handler]:
        """Decorate a blocking POST handler that takes `context: Context`, `body: JsonBody[...]` and any dependencies.

        `name` determines the OpenAPI operation id and summary, and defaults to `path`.
        """

        def register_handler(handler: Handler) -> Handler:
            body_model = get_body_model(handler)
            self.body_models.append(body_model)
            body_schema = {"$ref": SCHEMA_REFERENCE.format(model=body_model.__name__)}
            self.router.post(
                path,
                name=name or path.removeprefix("/"),
                dependencies=[Depends(require_app_key)] if requires_app_key else [],
                openapi_extra={
                    "requestBody": {"content": {"application/json": {"schema": body_schema}}, "required": True},
                    "x-lane": executor_kind,
                    "x-apps-only": requires_app_key,
                },
            )(_wrap_in_executor(handler, executor_kind))
            return handler

        return register_handler


def _wrap_in_executor(handler: Callable[..., object], executor_kind: ExecutorKind) -> Callable[..., object]:
    def build_response(**arguments: object) -> Response:
        return Response(msgspec.json.encode(handler(**arguments)), media_type="application/json")

    @wraps(handler)  # FastAPI reads the dependencies and the response model from the handler's signature
    async def dispatch_request(context: RequestContext, **arguments: object) -> Response:
        if executor_kind == "quick" and context.has_small_body:
            return await context.service.run_quick_read(lambda: build_response(context=context, **arguments))
        executor = context.service.write_executor if executor_kind == "write" else context.service.read_executor
        return await asyncio.wrap_future(executor.submit(build_response, context=context, **arguments))

    return dispatch_request
