# ruff: noqa: F811
import subprocess
import sys

import pytest

from tasteapp.jobs.sync.service_client import ServiceClient, ServiceUnavailableError, parse_connection
from tasteapp.runtime.errors import UserError
from tests.support.service_fixtures import run_relay, service  # noqa: F401


def check_connection(service, token=None):
    with ServiceClient(parse_connection(service.url, token or service.token)) as client:
        client.verify_token()


@pytest.mark.parametrize(
    ("address", "url"),
    [
        (" music.example.org ", "https://music.example.org"),
        ("HTTPS://Music.Example.org/taste/v1/", "https://music.example.org/taste"),
        ("localhost:8000/docs#/people", "http://localhost:8000"),
        ("http://127.0.0.1:8000/", "http://127.0.0.1:8000"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("https://localhost", "https://localhost"),
    ],
)
def test_an_address_is_read_as_people_type_it(address, url):
    connection = parse_connection(address, " Bearer secret\n")
    assert (connection.url, connection.token) == (url, "secret")
    assert "secret" not in repr(connection)


@pytest.mark.parametrize("host", ["music.example.org", "192.0.2.1", "localhost.example.org", "127.0.0.1.example.org"])
def test_plain_http_is_for_loopback_only(host):
    with pytest.raises(UserError, match="Plain http"):
        parse_connection(f"http://{host}", "secret")


@pytest.mark.parametrize(
    "address", ["", "ftp://example.org", "http://localhost@example.org", "example.org:port", "localhost:99999", "a b"]
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(UserError, match="address in the form"):
        parse_connection(address, "secret")


@pytest.mark.parametrize("token", ["", "secret\nmore", "secreté"])
def test_a_bad_token_is_refused_without_being_repeated(token):
    with pytest.raises(UserError, match="not a personal token") as error_info:
        parse_connection("localhost", token)
    assert "secret" not in str(error_info.value)


def test_only_a_personal_token_is_accepted(service):
    check_connection(service)
    with pytest.raises(UserError, match="app's key"):
        check_connection(service, service.app.secret)
    with pytest.raises(UserError, match="does not accept"):
        check_connection(service, "wrong")


def test_the_token_follows_no_redirect_and_no_proxy(service, tmp_path, monkeypatch):
    with run_relay(tmp_path / "other") as other:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        service.answer = 307, {"Location": f"{other.url}/v1/status"}, b""
        with pytest.raises(UserError, match="redirects"):
            check_connection(service)
        assert len(service.calls) == 1
        assert not other.calls


def test_invalid_responses_raise_one_line_errors(service):
    echo = b'{"detail": [{"msg": "bad\\n\\u001b %s"}]}' % service.token.encode()
    for status, body, error, message in (
        (200, b"<html>Welcome</html>", UserError, "does not answer as"),
        (404, b"<html>Not found</html>", UserError, "does not answer as"),
        (200, b'{"personal": true, "apart": true}' + b" " * (33 << 20), UserError, "does not answer as"),
        (503, b"", ServiceUnavailableError, "busy or down"),
        (422, echo, UserError, "^The service refused: bad …$"),
    ):
        service.answer = status, {}, body
        with pytest.raises(error, match=message):
            check_connection(service)


def test_opening_discover_does_not_wait_for_the_http_library():
    script = "import sys, tasteapp.ui.discover.view; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
