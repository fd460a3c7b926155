import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.taste.sequencing.fatigue import (
    PieceTable,
    RecentListens,
    compute_fatigue,
    compute_next_fatigue,
    predict_enjoyment,
)
from tasteapp.taste.sequencing.playlist_order import optimize_order, select_pieces_for_duration

codes = st.integers(-1, 3)
piece_lists = st.lists(st.tuples(codes, codes, st.floats(1, 900)), min_size=1, max_size=40)


def build_pieces(rows):
    artist, composer, length = map(np.array, zip(*rows, strict=True))
    return PieceTable(np.arange(len(rows)), artist, composer, length.astype(float))


def test_fatigue_is_highest_for_a_repeat_lower_for_the_same_artist_and_otherwise_zero():
    pieces = build_pieces([(0, -1, 200), (0, -1, 200), (1, -1, 200)])
    repeat, same_artist, unrelated = (compute_fatigue(pieces, np.array([0, second]))[1] for second in range(3))
    assert repeat > same_artist > unrelated == 0


def test_unknown_artists_are_not_one_artist():
    assert not compute_fatigue(build_pieces([(-1, -1, 200)] * 3), np.arange(3)).any()


def test_fatigue_decays_with_time():
    pieces, first = build_pieces([(0, -1, 200)]), np.array([0])
    enjoyments = [
        predict_enjoyment(np.array([4.0]), pieces, first, RecentListens(first, np.array([seconds_ago])))[0]
        for seconds_ago in (0.0, 1800, 1e7)
    ]
    assert enjoyments[0] < enjoyments[1] < enjoyments[2] == pytest.approx(4)


@given(piece_lists, st.data())
def test_sequence_fatigue_equals_incremental_fatigue(rows, data):
    pieces = build_pieces(rows)
    order = np.array(data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=1, max_size=30)))
    ends = pieces.length[order].cumsum()
    recent = RecentListens(order[:-1], ends[-1] - pieces.length[order[-1]] - ends[:-1])
    assert compute_fatigue(pieces, order)[-1] == pytest.approx(
        compute_next_fatigue(pieces, order[-1:], recent)[0], abs=1e-6
    )


@given(piece_lists)
def test_reordering_keeps_every_piece_and_never_loses_enjoyment(rows):
    pieces, stars, order = build_pieces(rows), np.linspace(1, 5, len(rows)), np.arange(len(rows))
    best = optimize_order(stars, pieces, order)
    assert sorted(best) == list(order)
    assert predict_enjoyment(stars, pieces, best).sum() >= predict_enjoyment(stars, pieces, order).sum() - 1e-6


@pytest.mark.parametrize("songs_per_artist", [3, 30, 900])
def test_reordering_separates_songs_of_one_artist(songs_per_artist):
    pieces = build_pieces([(artist, -1, 200) for artist in range(3) for _ in range(songs_per_artist)])
    best = optimize_order(np.full(3 * songs_per_artist, 4.0), pieces, np.arange(3 * songs_per_artist))
    assert np.diff(pieces.artist[best]).all()


def test_selection_takes_high_scores_and_approximates_the_duration():
    random = np.random.default_rng(0)
    pieces, stars = build_pieces([(n, -1, random.uniform(120, 400)) for n in range(300)]), random.uniform(1, 5, 300)
    selected = select_pieces_for_duration(stars, pieces, 3600)
    assert pieces.length[selected].sum() == pytest.approx(3600, abs=30)
    assert stars[selected].mean() > 4.6
