from itertools import groupby

import numpy as np
import pytest

from tasteapp.runtime.array_types import SECONDS_PER_DAY, SECONDS_PER_YEAR
from tests.support.service_audiences import (
    JAZZ,
    METAL,
    generate_clustered_ratings,
    generate_two_genre_ratings,
    split_holdout,
)


@pytest.fixture
def rated_app(server, app):
    app.post("ratings", ratings=generate_two_genre_ratings())
    server.fit()
    return app


def test_an_empty_dataset_gives_low_confidence(server, app):
    for _ in ("before a fit", "after one"):
        [result] = app.post("predict", user="nobody", items=["album:x"])["results"]
        assert result["low"] < result["rating"] < result["high"]
        assert result["confidence"] < 0.1
        assert app.list_items("top_predict", user="nobody", type="album") == []
        assert app.list_items("top_similarity", item="album:x") == []
        assert app.post("similarity", item1="album:x", item2="album:y") == {"similarity": 0}
        server.fit()


def test_a_new_users_ratings_count_at_once(rated_app):
    [default] = rated_app.post("predict", user="new", items=[JAZZ[9]])["results"]
    rated_app.send_ratings("new", {JAZZ[0]: 1, JAZZ[1]: 1, METAL[0]: 0})
    jazz, metal, own = rated_app.post("predict", user="new", items=[JAZZ[9], METAL[9], METAL[0]])["results"]
    assert jazz["rating"] > 0.7 > 0.3 > metal["rating"]
    assert own["rating"] < 0.05
    assert own["confidence"] > jazz["confidence"] > default["confidence"]


def test_an_unaided_prediction_excludes_opinions_of_the_item_and_its_ancestors(rated_app):
    song = "recording:name:Someone|Song"
    for user in ("ann", "twin"):
        rated_app.send_ratings(user, {JAZZ[0]: 1, JAZZ[1]: 1})
    rated_app.send_ratings("ann", {METAL[0]: 1, song: 0})
    assert rated_app.predict_ratings("ann", METAL[0], song, unaided=True) == rated_app.predict_ratings(
        "twin", METAL[0], song
    )
    assert rated_app.predict_ratings("ann", METAL[0])[0] > 0.9


def test_a_token_holders_rating_does_not_leak_into_their_unaided_prediction(server, rated_app):
    listeners = [rated_app.create_token_client(f"listener{n}") for n in range(5)]
    for fan in range(5):
        rated_app.send_ratings(f"fan{fan}", {"album:rare": 0.5})
    for listener in listeners:
        listener.send_ratings("me", {JAZZ[0]: 1, METAL[0]: 0})

    def predict_after_rating(value):
        listeners[0].send_ratings("me", {"album:rare": value})
        server.fit()
        return [listener.predict_ratings("me", "album:rare", unaided=True)[0] for listener in listeners]

    (own_low, *others_low), (own_high, *others_high) = predict_after_rating(0), predict_after_rating(1)
    assert own_high == pytest.approx(own_low, abs=0.002)
    assert np.median(np.subtract(others_high, others_low)) > 0.03


def test_the_only_users_unaided_predictions_are_defaults(server, app):
    ann = app.create_token_client("ann")
    app.post("items", items=[{"item": JAZZ[0]}])
    ann.send_interactions("me", "listen", JAZZ, count=9)
    server.fit()
    heard, unknown = ann.post("predict", user="me", items=[JAZZ[0], "album:unknown"], unaided=True)["results"]
    assert (heard["rating"], heard["confidence"]) == (unknown["rating"], unknown["confidence"])


def test_recommendations_exclude_known_items_and_have_explanations(rated_app):
    rated_app.post("items", items=[{"item": JAZZ[0], "name": "Kind of Blue", "by": "Miles Davis"}])
    rated_app.send_ratings("new", {JAZZ[0]: 1, METAL[0]: 0})
    rated_app.send_interactions("new", "click", [JAZZ[1]])
    top = rated_app.post("top_predict", user="new", type="album", n=9, exclude=[JAZZ[2]])["results"]
    assert {result["item"] for result in top} == set(JAZZ[3:])
    ratings = [result["rating"] for result in top]
    assert ratings == sorted(ratings, reverse=True)
    assert ratings == pytest.approx(rated_app.predict_ratings("new", *(result["item"] for result in top)), abs=1e-4)
    assert top[0]["why"].startswith("People who like Kind of Blue")
    assert top[0]["because"][0] == {"item": JAZZ[0], "name": "Kind of Blue", "by": "Miles Davis"}


def test_held_out_ratings_are_predicted_with_calibrated_intervals(server, app):
    training, held_out = split_holdout(generate_clustered_ratings())
    app.post("ratings", ratings=training)
    report = server.fit()
    assert report["validation_rmse"]["blend"] < report["validation_rmse"]["biases"]
    assert report["discounted"] < len(training) / 100
    held_out = held_out[:500]
    results = [
        result
        for user, rows in groupby(held_out, lambda row: row["user"])
        for result in app.post("predict", user=user, items=[row["item"] for row in rows])["results"]
    ]
    value = np.array([row["value"] for row in held_out])
    rating, low, high = (np.array([result[name] for result in results]) for name in ("rating", "low", "high"))
    assert np.sqrt(np.mean((rating - value) ** 2)) < 0.75 * value.std()
    assert 0.74 < np.mean((low <= value) & (value <= high)) < 0.86


def test_listens_alone_identify_a_users_cluster(server, app):
    plays = [
        {"user": r["user"], "item": r["item"], "kind": "listen", "count": 1 + 40 * r["value"]}
        for r in generate_clustered_ratings()
    ]
    app.post("interactions", interactions=plays)
    server.fit()
    app.send_interactions("new", "listen", [f"album:{n}" for n in (3, 11, 19, 27, 35)], count=20)
    top = app.list_items("top_predict", user="new", type="album", n=10)
    assert sum(int(item[6:]) % 8 == 3 for item in top) >= 9


@pytest.mark.parametrize("kind", ["listen", "like", "search", "click", "download", "attend", "skip"])
def test_interactions_affect_predictions_in_a_dataset_of_ratings(rated_app, kind):
    rated_app.send_interactions("new", kind, JAZZ[:5], count=4)
    jazz, metal = rated_app.predict_ratings("new", JAZZ[9], METAL[9])
    default_jazz, default_metal = rated_app.predict_ratings("stranger", JAZZ[9], METAL[9])
    shift = jazz - metal - (default_jazz - default_metal)
    assert shift < -0.1 if kind == "skip" else shift > 0.01


def test_old_evidence_decays(server, rated_app):
    rated_app.send_ratings(
        "convert", {JAZZ[0]: 1, JAZZ[1]: 1, METAL[0]: 0, METAL[1]: 0}, time=server.now - 15 * SECONDS_PER_YEAR
    )
    rated_app.send_ratings("convert", {JAZZ[2]: 0, JAZZ[3]: 0, METAL[2]: 1, METAL[3]: 1})
    jazz, metal = rated_app.predict_ratings("convert", JAZZ[9], METAL[9])
    assert metal > jazz + 0.15


def test_predictions_differ_by_purpose(server, rated_app):
    for user in range(8):
        rated_app.send_ratings(f"fan{user}", {"composition:study": 1}, purpose="perform")
        rated_app.send_ratings(f"fan{user}", {"composition:study": 0.25})
    server.fit()
    for user in ("fan0", "stranger"):
        heard, played = (
            rated_app.predict_ratings(user, "composition:study", purpose=p)[0] for p in ("stream", "perform")
        )
        assert played > heard + 0.2


def test_earlier_pieces_and_recent_listens_cause_fatigue(server, app):
    works = {f"composition:{name}": f"person:{name[0]}" for name in ("a1", "a2", "a3", "b1", "c1")}
    links = [{"role": "programme", "item": work} for work in list(works)[:3]]
    descriptions = [{"item": w, "seconds": 300, "links": [{"role": "composer", "item": c}]} for w, c in works.items()]
    app.post("items", items=[*descriptions, {"item": "concert:tonight", "links": links}])
    varied = ["composition:a1", "composition:b1", "composition:c1"]
    same = app.post("programme", user="ann", concert="concert:tonight")
    assert [piece["item"] for piece in same["results"]] == list(works)[:3]
    assert same["results"][0]["fatigue"] == 0 < same["results"][1]["fatigue"] < same["results"][2]["fatigue"]
    assert same["rating"] < app.post("programme", user="ann", items=varied)["rating"]

    app.send_interactions("ann", "listen", ["composition:b1"], time=server.now - 60)
    now, later = (
        app.post("programme", user="ann", items=varied, time=server.now + d)["results"]
        for d in (0, 2 * SECONDS_PER_DAY)
    )
    assert now[1]["fatigue"] > 0.03
    assert later[1]["fatigue"] == now[2]["fatigue"] == 0


def test_questions_are_few_and_never_repeated(server, rated_app):
    rated_app.send_interactions("ann", "listen", JAZZ)
    rated_app.send_ratings("ann", {JAZZ[0]: 1})
    asked = [rated_app.post("ask", user="ann", n=3) for _ in range(3)]
    assert [(len(response["results"]), response["remaining"]) for response in asked] == [(3, 2), (2, 0), (0, 0)]
    server.now += 8 * SECONDS_PER_DAY
    asked.append(rated_app.post("ask", user="ann", n=100))
    items = [result["item"] for response in asked for result in response["results"]]
    assert len(items) == len(set(items)) == 10
    assert set(items) <= set(JAZZ[1:])


def test_after_a_concert_the_premiere_is_asked_about_first(server, rated_app):
    rated_app.post(
        "ratings", ratings=[{"user": f"fan{n}", "item": "composition:old", "value": 0.75} for n in range(30)]
    )
    links = [{"role": "programme", "item": f"composition:{name}"} for name in ("old", "premiere")]
    rated_app.post("items", items=[{"item": "concert:1", "links": links}])
    server.fit()
    assert rated_app.list_items("ask", user="fan35", concert="concert:1", n=1) == ["composition:premiere"]


def test_a_rating_for_the_requested_purpose_supersedes_others(app):
    app.send_ratings("ann", {"composition:1": 1})
    app.send_ratings("ann", {"composition:1": 0}, purpose="perform")
    assert app.predict_ratings("ann", "composition:1")[0] > 0.95
    assert app.predict_ratings("ann", "composition:1", purpose="perform")[0] < 0.05


def test_a_search_or_a_click_is_never_negative_evidence(rated_app):
    defaults = rated_app.predict_ratings("stranger", JAZZ[0], JAZZ[1], METAL[1])
    for kind in ("search", "click"):
        rated_app.send_interactions(kind, kind, JAZZ[:1])
        searched, alike, unlike = rated_app.predict_ratings(kind, JAZZ[0], JAZZ[1], METAL[1])
        assert searched > defaults[0]
        assert alike - unlike > defaults[1] - defaults[2]


def test_listens_after_the_start_time_cause_no_fatigue(server, app):
    app.send_interactions("ann", "listen", ["composition:1"])
    past = app.post("programme", user="ann", items=["composition:1"], time=server.now - 7 * SECONDS_PER_DAY)
    assert past["results"][0]["fatigue"] == 0
