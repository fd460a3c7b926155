import numpy as np
import pytest

from tests.support.service_audiences import (
    FILLER_STYLES,
    generate_attack_ratings,
    generate_clustered_ratings,
    generate_two_genre_ratings,
    interleave_accounts,
    split_holdout,
)
from tests.support.service_models import FittedRatings

HONEST_RATINGS, HELD_OUT_RATINGS = split_holdout(
    generate_clustered_ratings(noise=0.3)
)  # about as unpredictable as real ratings
AUDIENCE = [f"u{n}" for n in range(0, 400, 5)]


@pytest.fixture(scope="module")
def baseline():
    return FittedRatings(HONEST_RATINGS)


@pytest.mark.parametrize("style", FILLER_STYLES)
def test_detection_removes_four_fifths_of_the_shift_by_fifty_fake_accounts(baseline, style):
    obscure = {f"album:{n}": baseline.predict_mean_rating(f"album:{n}", AUDIENCE) for n in range(120, 140)}
    target, value = (min(obscure, key=obscure.get), 1.0) if style < "c" else (max(obscure, key=obscure.get), 0.0)
    rows = HONEST_RATINGS + generate_attack_ratings(HONEST_RATINGS, target, value, style)
    defended, undefended = FittedRatings(rows), FittedRatings(rows, detect_shilling=False)
    shift, undefended_shift = (
        abs(fitted.predict_mean_rating(target, AUDIENCE) - obscure[target]) for fitted in (defended, undefended)
    )
    assert undefended_shift > 0.2
    assert shift < undefended_shift / 5
    assert defended.compute_rmse(HELD_OUT_RATINGS) < 1.03 * baseline.compute_rmse(HELD_OUT_RATINGS)


@pytest.mark.parametrize("style", FILLER_STYLES)
def test_interleaved_fake_accounts_add_no_weight_even_if_honest_raters_agree(style):
    honest = generate_clustered_ratings(600, noise=0.3) + [
        row | {"user": f"brief {row['user']}"} for row in generate_clustered_ratings(600, ratings_per_user=4, noise=0.3)
    ]
    honest += [{"user": f"u{n}", "item": "album:liked", "value": 1 if n < 6 else 0.25} for n in range(8)]
    fitted = FittedRatings(interleave_accounts(honest, generate_attack_ratings(honest, "album:liked", 1.0, style)))
    assert 5 < fitted.model.statistics.weighted_rater_count[fitted.item_rows["album:liked"]] < 12


def test_honest_people_are_not_discounted(baseline):
    assert baseline.model.report["discounted"] < len(HONEST_RATINGS) / 200


def test_people_with_wide_tastes_who_love_one_album_keep_their_other_ratings():
    rng = np.random.default_rng(0)
    sparse_users = [
        {"user": f"brief{n}", "item": f"album:{item}", "value": rng.integers(5) / 4}
        for n in range(100)
        for item in rng.choice(240, 3, replace=False)
    ]
    broad_users = [
        row | {"user": f"wide {row['user']}"} for row in generate_clustered_ratings(18, ratings_per_user=40, noise=0.3)
    ]
    loved = [{"user": f"wide u{n}", "item": "album:cult", "value": 1.0} for n in range(18)]
    fitted = FittedRatings(
        interleave_accounts(generate_clustered_ratings(noise=0.3), sparse_users + broad_users + loved)
    )
    assert fitted.model.report["discounted"] <= len(loved)


def test_an_audience_that_signs_up_after_a_concert_is_not_discounted(baseline):
    values = [1, 0.75, 1, 0.5, 0.75] * 10
    audience = [{"user": f"new{n}", "item": "album:premiere", "value": value} for n, value in enumerate(values)]
    assert FittedRatings(HONEST_RATINGS + audience).model.report["discounted"] == baseline.model.report["discounted"]


def test_an_audience_that_signs_up_together_and_is_divided_is_not_discounted(baseline):
    audience = [{"user": f"new{n}", "item": "album:cult", "value": 0.25 if n % 8 else 1} for n in range(50)]
    assert FittedRatings(HONEST_RATINGS + audience).model.report["discounted"] == baseline.model.report["discounted"]


def test_a_composers_rating_of_their_own_work_does_not_move_it(server, app):
    app.post("ratings", ratings=generate_two_genre_ratings())
    works = {"fan0": "recording:own", "fan2": "recording:praised"}
    described = [{"item": "recording:own", "links": [{"role": "composition", "item": "composition:own"}]}]
    app.post(
        "items", items=[*described, {"item": "composition:own", "links": [{"role": "composer", "item": "person:me"}]}]
    )
    app.post("identity", user="fan0", person="person:me")
    for user, work in works.items():
        app.send_ratings(user, {work: 1})
    assert server.fit()["discounted"] == 1
    assert app.predict_ratings("fan0", "recording:own")[0] > 0.95
    model = server.service.recommender.get_model_version().model
    assert sorted(model.statistics.weighted_rater_count[model.item_types == 1].round(1)) == [0, 1]
