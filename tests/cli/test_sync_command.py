# ruff: noqa: F811
import io
import time

import pytest

from tasteapp.store.sync_state import load_connection
from tests.support.factories import NOW
from tests.support.service_fixtures import FOLK, create_folk_library, fitted_service, service  # noqa: F401


@pytest.fixture
def typed_token(service, monkeypatch):
    service.upstream.now = max(time.time(), NOW)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{service.token}\n"))


def test_connect_discover_and_erase(cli, db, fitted_service, typed_token):
    create_folk_library(db, time.time())
    assert "Folk A – Tune 0: 6 plays" in cli("sync", "preview").stdout
    connect_result = cli("sync", "connect", fitted_service.url, "--yes")
    assert "Sent 16 changes" in connect_result.stdout
    assert fitted_service.token not in connect_result.stdout + connect_result.stderr
    assert "Sent 0 changes" in cli("sync").stdout
    assert cli("sync", "discoveries", "--format", "json").json()[0]["name"] in FOLK[9:]
    fitted_service.offline = True
    assert cli("sync").exit_code == 1
    fitted_service.offline = False
    assert "--erase or --keep" in cli("sync", "disconnect").stderr
    assert "has erased" in cli("sync", "disconnect", "--erase").stdout
    assert fitted_service.export_evidence() == {}


def test_empty_recommendations_print_a_message(cli, service, typed_token):
    cli("sync", "connect", service.url, "--yes")
    result = cli("sync", "discoveries")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Nothing to suggest" in result.stderr


def test_nothing_is_sent_without_agreement(cli, data_directory, service, typed_token):
    assert "--yes" in cli("sync", "connect", service.url).stderr
    assert "Not connected" in cli("sync").stderr
    assert (service.calls, load_connection(data_directory)) == ([], None)
