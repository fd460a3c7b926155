import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import psycopg
import pytest
from fastapi import Depends, Request

from tasteapp.service.api.dependencies import Context, JsonBody
from tasteapp.service.api.fields import AboutUser
from tasteapp.service.api.routing import EndpointGroup
from tests.support.service_server import run_threaded_server

TIMEOUT_SECONDS = 30


@pytest.fixture
def server(tmp_path):
    with run_threaded_server(tmp_path) as server:
        yield server


def test_an_endpoints_own_dependency_is_resolved(server, app):
    endpoints = EndpointGroup("test")

    def get_method(request: Request):
        return request.method

    @endpoints.add_endpoint("/echo", "read")
    def echo_request(context: Context, body: JsonBody[AboutUser], method: Annotated[str, Depends(get_method)]):
        return [body.user, context.app, method]

    server.application.include_router(endpoints.router)
    assert app.post("echo", user="ann") == ["ann", 1, "POST"]


def test_an_invalid_key_is_rejected_before_the_body_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.http.base_url.port), TIMEOUT_SECONDS) as connection:
        connection.sendall(
            b"POST /v1/ratings HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer x\r\nContent-Length: 9\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_authorisation_is_checked_before_validation(app):
    assert app.create_token_client("ann").send_request("items", items="invalid").status_code == 403


def test_a_body_with_a_byte_order_mark_and_curls_default_content_type_is_json(server, app):
    headers = app.headers | {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.http.post("/v1/status", content="\ufeff{}".encode(), headers=headers).json()["app"] == "player"


@pytest.mark.parametrize("locked_table", ["credentials", "shares"], ids=["authentication", "prediction"])
def test_a_blocked_postgresql_query_blocks_no_other_request(tmp_path, cluster, locked_table):
    url = cluster.create_database()
    with run_threaded_server(tmp_path / "postgresql", url) as server, ThreadPoolExecutor(1) as executor:
        app = server.create_app_client()
        with psycopg.connect(url) as connection:
            connection.execute(f"LOCK TABLE {locked_table}")
            prediction = executor.submit(app.predict_ratings, "ann", "album:1")
            while not connection.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall():
                with pytest.raises(TimeoutError):
                    prediction.result(timeout=0.01)
            assert server.http.get("/docs", timeout=TIMEOUT_SECONDS).status_code == 200
            if locked_table != "credentials":  # every API request reads that table
                assert app.post("status")["app"] == "player"
        assert len(prediction.result()) == 1
