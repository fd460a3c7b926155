"""Error responses. They name the invalid field but never quote its value, which may be a user identifier."""

import logging
import math
from dataclasses import dataclass
from http import HTTPStatus

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from tasteapp.service.storage.database import DatabaseUnavailableError
from tasteapp.service.storage.profiles import NewUserLimitError

_logger = logging.getLogger(__name__)


@dataclass
class Problem:
    loc: list[str | int]
    msg: str


@dataclass
class Problems:
    detail: list[Problem]


class ApiError(Exception):
    """An error response. `field_path` locates the cause in the request body, if it is there."""

    def __init__(
        self, status: HTTPStatus, message: str, *field_path: str | int, retry_after_seconds: float | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.retry_after_seconds = status, retry_after_seconds
        self.problems = [Problem(["body", *field_path] if field_path else [], message)]


class InvalidBodyError(ApiError):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(HTTPStatus.UNPROCESSABLE_CONTENT, "the body does not match the schema")
        self.problems = problems


def register_exception_handlers(app: FastAPI) -> None:
    @app.exception_handler(ApiError)
    async def handle_api_error(_: Request, error: ApiError) -> Response:
        return _build_response(error.status, error.problems, error.retry_after_seconds)

    @app.exception_handler(NewUserLimitError)
    async def handle_new_user_limit(_: Request, error: NewUserLimitError) -> Response:
        return _build_response(HTTPStatus.TOO_MANY_REQUESTS, [Problem([], str(error))], error.retry_after_seconds)

    @app.exception_handler(DatabaseUnavailableError)
    async def handle_database_outage(_: Request, error: DatabaseUnavailableError) -> Response:
        _logger.warning("Responding with 503: %s", error)
        return _build_response(HTTPStatus.SERVICE_UNAVAILABLE, [Problem([], "the database is unavailable")], 1)

    @app.exception_handler(ClientDisconnect)
    async def handle_disconnect(_: Request, __: ClientDisconnect) -> Response:
        return _build_response(HTTPStatus.BAD_REQUEST, [Problem(["body"], "is incomplete")])


def _build_response(status: HTTPStatus, problems: list[Problem], retry_after_seconds: float | None = None) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    if retry_after_seconds is not None:
        headers["Retry-After"] = str(math.ceil(retry_after_seconds))
    return Response(msgspec.json.encode(Problems(problems)), status, headers, "application/json")
