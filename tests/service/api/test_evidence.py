import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tasteapp.runtime.array_types import SECONDS_PER_DAY
from tasteapp.service.api.limits import MAX_BODY_BYTES, Limits
from tests.support.service_models import NOW
from tests.support.service_server import run_threaded_server

VALID_RATING = {"user": "ann", "item": "album:1", "value": 0.5}


def get_counts(app, user="ann"):
    return [row["count"] for row in app.post("export", user=user)["interactions"]]


def test_a_retried_batch_is_not_counted_twice(server, app):
    timed = {"user": "ann", "item": "album:1", "kind": "listen", "time": server.now + 30}
    untimed = {"user": "ann", "item": "album:2", "kind": "listen"}
    for _ in range(2):
        app.post("interactions", interactions=[timed, untimed, untimed])
        app.post("ratings", ratings=[VALID_RATING])
        server.now += 60
    assert sorted(get_counts(app)) == [1, 2]
    assert len(app.post("export", user="ann")["ratings"]) == 1


def test_the_same_untimed_event_counts_again_under_another_batch_name_or_on_another_day(server, app):
    event = [{"user": "ann", "item": "album:2", "kind": "listen"}]
    for batch, delay_seconds in (("a", 1), ("b", 1), ("b", 2 * SECONDS_PER_DAY), ("b", 1)):
        app.post("interactions", interactions=event, batch=batch)
        server.now += delay_seconds
    assert sum(get_counts(app)) == 3


def test_concurrent_identical_batches_are_stored_once(server):
    apps = [server.create_app_client(name) for name in "ab"]
    rows = [{"user": f"u{n % 7}", "item": f"album:{n}", "kind": "click"} for n in range(300)]
    with ThreadPoolExecutor(6) as executor:
        [*executor.map(lambda n: apps[n % 2].post("interactions", interactions=rows[:: 1 if n % 3 else -1]), range(6))]
    assert [sum(sum(get_counts(app, f"u{n}")) for n in range(7)) for app in apps] == [300, 300]


def test_a_total_replaces_the_last(app):
    for count in (5, 8):
        app.send_interactions("ann", "listen", ["album:1"], count=count, total=True)
    assert get_counts(app) == [8]


def test_the_latest_rating_wins_in_any_arrival_order(server, app):
    app.post(
        "ratings", ratings=[{**VALID_RATING, "value": 1, "time": 2000}, {**VALID_RATING, "value": 0, "time": 1000}]
    )
    app.post("ratings", ratings=[{**VALID_RATING, "value": 0.25, "time": 1500}])
    assert [row["value"] for row in app.post("export", user="ann")["ratings"]] == [1]
    for value in (0, 1, 0):
        app.send_ratings("ann", {"album:1": value})
        assert app.predict_ratings("ann", "album:1") == pytest.approx([value], abs=0.05)


def test_every_supported_time_format_is_parsed(app):
    spellings = [1577836800, 1577836800000, "1577836800", "20200101", "2020-01-01T00:00Z", "2020-01-01 01:00+01:00"]
    app.post(
        "ratings", ratings=[{**VALID_RATING, "item": f"album:{n}", "time": time} for n, time in enumerate(spellings)]
    )
    assert [row["time"] for row in app.post("export", user="ann")["ratings"]] == [1577836800] * 6


def test_forget_deletes_only_the_requested_kinds_and_items(app):
    app.send_ratings("ann", {"album:1": 1, "album:2": 1})
    app.send_interactions("ann", "listen", ["album:1"])
    assert app.post("forget", user="ann", items=["album:1"], kinds=["rating"]) == {"forgotten": 1}
    export = app.post("export", user="ann")
    assert [row["item"] for row in export["ratings"] + export["interactions"]] == ["album:2", "album:1"]


def test_special_characters_round_trip(app):
    items = [
        "album:'); DROP TABLE items; --",
        'album:%s ? (?*) \\ \n"',
        "album:" + "𝄞ﷺ" * 490,
        "album:name:" + "ﷺ" * 900,
    ]
    app.send_ratings("é\x00𝄞", dict.fromkeys(items, 1))
    assert {row["item"] for row in app.post("export", user="é\x00𝄞")["ratings"]} == set(items)


INVALID_VALUES = {
    "value": [1.01, -0.1, "1", True, None, float("nan"), float("inf")],
    "item": ["1", "song:1", "album:", "album:\x00", "album:" + "x" * 1000, 7],
    "user": ["", 7, None],
    "purpose": ["dance"],
    "time": ["yesterday", 20231114, NOW + 2 * SECONDS_PER_DAY, -1e12, float("nan"), True, 10**400],
    "stars": [5],
}


@pytest.fixture(scope="module")
def empty_server(tmp_path_factory):
    """Shared by the tests whose requests must store nothing."""
    with run_threaded_server(tmp_path_factory.mktemp("empty")) as server:
        yield server


def send_invalid_ratings(server, content):
    response = server.http.post("/v1/ratings", content=content, headers=server.create_app_client().headers)
    assert response.status_code == 422
    assert not any(server.store.db.execute(f"SELECT 1 FROM {table}") for table in ("profiles", "items", "evidence"))
    return response


@pytest.mark.parametrize(
    ("field", "value"),
    [(field, value) for field, values in INVALID_VALUES.items() for value in values],
    ids=lambda value: repr(value)[:20],
)
def test_an_invalid_field_is_named_without_quoting_the_input(empty_server, field, value):
    response = send_invalid_ratings(
        empty_server, json.dumps({"ratings": [VALID_RATING, VALID_RATING | {field: value}]})
    )
    assert response.json()["detail"][0]["loc"] == ["body", "ratings", 1, field]
    assert "ann" not in response.text


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"\xff", b"[]", b"[" * 100_000, rb'{"ratings": [{"user": "\ud800"}]}'],
    ids=["empty", "truncated", "not UTF-8", "array", "deeply nested", "lone surrogate"],
)
def test_a_malformed_body_is_rejected(empty_server, content):
    assert send_invalid_ratings(empty_server, content).json()["detail"][0]["loc"] == ["body"]


def test_a_batch_may_have_at_most_ten_thousand_rows(server, app):
    rows = [{**VALID_RATING, "user": f"u{n // 10}", "item": f"album:{n % 997}"} for n in range(10_001)]
    assert app.send_request("ratings", ratings=rows).json()["detail"][0]["loc"] == ["body", "ratings"]
    assert app.post("ratings", ratings=rows[1:])["stored"] == 10_000


def test_the_row_precheck_counts_rows_not_bytes(app):
    [problem] = app.send_request("ratings", ratings=[VALID_RATING] * 60_000).json()["detail"]
    assert problem == {"loc": ["body", "ratings"], "msg": "may have up to 10,000 rows"}
    assert app.post("ratings", ratings=[{**VALID_RATING, "user": "x" * 300}] * 10_000)["received"] == 10_000


def test_a_huge_body_is_refused_whether_or_not_its_size_is_declared(tmp_path):
    with run_threaded_server(tmp_path) as server:
        for content in (b" " * (MAX_BODY_BYTES + 1), (b" " * (1 << 20) for _ in range((MAX_BODY_BYTES >> 20) + 1))):
            assert (
                server.http.post("/v1/ratings", content=content, headers=server.create_app_client().headers).status_code
                == 413
            )


def test_the_rate_limit_is_per_caller_and_expires(tmp_path):
    with run_threaded_server(tmp_path, limits=Limits(calls_per_second=0.1)) as server:
        app = server.create_app_client()
        responses = [app.send_request("status") for _ in range(4)]
        assert [response.status_code for response in responses] == [200, 200, 200, 429]
        server.create_app_client("other").post("status")
        server.now += int(responses[-1].headers["Retry-After"])
        app.post("status")


def test_new_users_are_limited_by_the_day(tmp_path, database_url):
    with run_threaded_server(tmp_path, database_url, Limits(new_users_per_day=3)) as server:
        app = server.create_app_client()
        app.post("ratings", ratings=[{**VALID_RATING, "user": name} for name in "ab"])
        assert app.send_request("ratings", ratings=[{**VALID_RATING, "user": name} for name in "cd"]).status_code == 429
        app.post("ratings", ratings=[{**VALID_RATING, "user": name} for name in "abc"])
        server.now += SECONDS_PER_DAY
        app.post("ratings", ratings=[{**VALID_RATING, "user": name} for name in "def"])


def test_a_withdrawn_like_can_be_resent_immediately(server, app):
    for _ in range(2):
        app.send_interactions("ann", "like", ["album:1"])
        assert get_counts(app) == [1]
        app.post("forget", user="ann", items=["album:1"])
        server.now += 5


def test_a_retry_is_detected_after_a_user_erasure_and_an_item_merge(server, app):
    app.send_ratings("cy", {"album:older": 1})
    batch = [{"user": user, "item": "album:1", "kind": "listen"} for user in ("ann", "bob")]
    app.post("interactions", interactions=batch)
    app.post("erase", user="bob")
    app.post("items", items=[{"item": "album:older", "aliases": ["album:1"]}])
    server.now += 5
    app.post("interactions", interactions=batch)
    assert get_counts(app) == [1]


def test_a_replayed_song_counts_again_but_a_large_batch_retried_late_does_not(server, app):
    for _ in range(3):
        app.send_interactions("ann", "listen", ["album:1"])
        app.send_interactions("bob", "listen", [f"album:{n}" for n in range(10)])
        server.now += 200
    assert (sum(get_counts(app)), sum(get_counts(app, "bob"))) == (3, 10)


def test_a_pattern_error_describes_the_expected_format(app):
    responses = [
        app.send_request("ratings", ratings=[{**VALID_RATING, "item": "artist:1"}]),
        app.send_request("reviews", reviews=[{**VALID_RATING, "text": ""}]),
        app.send_request("ratings", ratings=[{**VALID_RATING, "time": "soon"}]),
    ]
    item, text, time = (response.json()["detail"][0]["msg"] for response in responses)
    assert "an artist is a person" in item
    assert text.startswith("should be text")
    assert time.startswith("should be Unix seconds")
