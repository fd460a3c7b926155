"""The `tasteapp service` commands, and real server processes."""

import subprocess
import sys
import threading

import httpx
import pytest

from tasteapp.service.api.server import CONNECTION_CLOSE_INTERVAL
from tests.support.service_audiences import JAZZ, METAL, generate_two_genre_ratings
from tests.support.service_driver import run_service_process
from tests.support.service_server import open_stores_concurrently, run_threaded_server


def test_every_worker_uses_a_new_fit_at_once_and_never_pauses(database_url):
    with run_service_process(database_url, ["--workers", "2"]) as service:
        service.load_rows("ratings", generate_two_genre_ratings())
        statuses, done = set(), threading.Event()

        def poll_predictions():
            while not done.wait(0.02):
                statuses.add(service.client.post("/v1/predict", json={"user": "fan0", "items": JAZZ}).status_code)

        poller = threading.Thread(target=poll_predictions)
        poller.start()
        assert service.fit()["users"] == 40
        service.client.headers["Connection"] = "close"
        top_results = [service.post("top_predict", user="fan0", type="album", n=1)["results"] for _ in range(20)]
        done.set()
        poller.join()
        assert statuses == {200}
        assert all(top and top[0]["item"] in JAZZ for top in top_results)


def test_connections_are_periodically_closed_with_several_workers():
    with run_service_process(options=["--workers", "2"]) as service:
        responses = [service.client.post("/v1/status", json={}) for _ in range(CONNECTION_CLOSE_INTERVAL + 5)]
    assert {response.status_code for response in responses} == {200}
    assert [response.headers.get("connection") for response in responses].count("close") == 1


def test_servers_that_start_concurrently_create_one_database(tmp_path, database_url):
    for attempt in range(1 if database_url else 20):
        assert len(set(open_stores_concurrently(tmp_path / str(attempt), database_url))) == 1


def test_behind_a_tls_proxy_a_redirect_stays_on_https():
    with run_service_process() as service:
        response = service.client.post("/v1/status/", json={}, headers={"X-Forwarded-Proto": "https"})
    assert response.headers["location"].startswith("https://")


def test_no_acknowledged_rating_is_lost_to_a_kill(database_url):
    with run_service_process(database_url) as service:
        acknowledged_count = 0
        with pytest.raises(httpx.TransportError):
            while True:
                rows = [{"user": "ann", "item": f"album:{acknowledged_count + n}", "value": 1} for n in range(200)]
                acknowledged_count += service.post("ratings", ratings=rows)["stored"]
                if acknowledged_count == 1000:
                    threading.Timer(0.05, service.process.kill).start()
        service.process.wait()
        service.start()
        assert len(service.post("export", user="ann")["ratings"]) in (acknowledged_count, acknowledged_count + 200)


def test_the_first_fit_does_not_wait_for_the_refit_interval():
    with run_service_process(options=["--refit-every", "3600"]) as service:
        service.load_rows("ratings", generate_two_genre_ratings())
        service.wait_until(lambda: service.post("status")["fitted"])
        assert service.post("top_predict", user="fan1", type="album", n=1)["results"][0]["item"] in METAL
        service.wait_until(lambda: "Published a model" in (service.data_directory / "server.log").read_text())


def test_keys_and_tokens_are_printed_alone_and_can_be_revoked(cli, data_directory, database_url):
    database_options = ["--database", database_url] if database_url else []
    first, second = (cli("service", "add-app", "player", *database_options).stdout for _ in range(2))
    token = cli("service", *database_options, "add-listener", "ann", "--app", "player").stdout
    assert first.count("\n") == token.count("\n") == 1
    assert cli("service", "apps", *database_options).stdout == "player\tkeys: 2\tusers: 1\n"
    with run_threaded_server(data_directory, database_url) as server:

        def get_statuses():
            bearers = [{"Authorization": f"Bearer {secret.strip()}"} for secret in (first, second, token)]
            return [server.http.post("/v1/status", json={}, headers=headers).status_code for headers in bearers]

        assert get_statuses() == [200, 200, 200]
        cli("service", "revoke", first.strip(), *database_options)
        assert get_statuses() == [401, 200, 200]
        cli("service", "revoke", "player", *database_options)
        assert get_statuses() == [401, 401, 401]


def test_the_operator_can_erase_a_listener_who_has_lost_their_token(cli, data_directory):
    with run_threaded_server(data_directory) as server:
        app = server.create_app_client("tasteapp")
        app.send_ratings("ann", {"album:1": 1})
        assert cli("service", "erase", "anne").exit_code == 1
        assert cli("service", "erase", "ann").exit_code == 0
        assert app.post("export", user="ann")["ratings"] == []


def test_the_operator_can_unpublish_a_review(cli, data_directory):
    with run_threaded_server(data_directory) as server:
        app, review = server.create_app_client(), {"user": "ann", "item": "album:1", "text": "Abuse", "public": True}
        [written] = app.post("reviews", reviews=[review])["results"]
        assert [cli("service", "unpublish", written["id"]).exit_code for _ in range(2)] == [0, 1]
        assert app.list_items("reviews/list", item="album:1") == []
        assert app.post("export", user="ann")["reviews"][0]["text"] == "Abuse"


def test_a_lost_or_wrong_hash_key_stops_the_service_rather_than_orphaning_its_users(cli, data_directory, monkeypatch):
    cli("service", "add-app", "player")
    key = data_directory / "service" / "hash.key"
    secret = key.read_text()
    key.unlink()
    assert "hash key is missing" in cli("service", "apps").stderr
    monkeypatch.setenv("TASTEAPP_SERVICE_SECRET", "x" * 32)
    assert "another hash key" in cli("service", "apps").stderr
    monkeypatch.setenv("TASTEAPP_SERVICE_SECRET", secret)
    assert cli("service", "apps").exit_code == 0


def test_an_unusable_database_prints_one_error_line(cli, tmp_path):
    for url in ("mysql://x", f"postgresql://pool:hush@/x?host={tmp_path}", "postgresql://pool:hush@/x?no=such"):
        result = cli("service", "fit", "--database", url)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert "hush" not in result.stderr


def test_a_database_outage_gives_503_until_the_database_returns(tmp_path, cluster):
    with run_threaded_server(tmp_path, cluster.create_database()) as server:
        app = server.create_app_client()
        app.send_ratings("ann", {"album:1": 1})
        cluster.stop()
        assert app.send_request("status").status_code == 503
        cluster.start()
        for _ in range(8):
            assert len(app.post("export", user="ann")["ratings"]) == 1
            app.send_ratings("ann", {"album:1": 1})


def test_without_its_libraries_the_service_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['fastapi'] = None; from tasteapp.cli.main import main; main()"
    command_line = [sys.executable, "-c", script, "--data", tmp_path, "service", "run"]
    result = subprocess.run(command_line, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert ".[service]" in result.stderr
