import numpy as np
import pytest

from tasteapp.runtime.errors import UserError
from tasteapp.worker.queries.playlist_sequencing import build_playlist_to_length, forecast_enjoyment, reorder_playlist
from tests.support.factories import NOW
from tests.support.mix_fixtures import (
    build_single_tags,
    build_symphony_tags,
    create_playable_songs,
    open_session,
    set_song_ratings,
)


def forecast_playlist(session, song_ids):
    return forecast_enjoyment(session.snapshot, session.snapshot.catalogue.find_rows(song_ids))


def test_consecutive_songs_of_one_artist_cause_fatigue_that_reordering_reduces(db):
    ids = create_playable_songs(
        db,
        build_single_tags(5, "A", artist="A")
        + build_single_tags(5, "B", artist="B")
        + build_single_tags(5, "C", artist="C"),
    )
    set_song_ratings(db, ids, 4)
    session = open_session(db)
    before = forecast_playlist(session, ids)
    assert before.enjoyment[0] == 4 > before.enjoyment[1] > before.enjoyment[4]
    reordered_ids = reorder_playlist(session, ids)
    assert sorted(reordered_ids) == ids
    assert forecast_playlist(session, reordered_ids).mean_enjoyment > before.mean_enjoyment


def test_movements_cause_no_fatigue_and_are_grouped_in_order(db):
    movement_ids, others = (
        create_playable_songs(db, build_symphony_tags()),
        create_playable_songs(db, build_single_tags(3)),
    )
    session = open_session(db)
    assert np.array_equal(
        forecast_playlist(session, movement_ids).enjoyment, forecast_playlist(session, movement_ids).base_ratings
    )
    reordered_ids = reorder_playlist(
        session, [movement_ids[2], others[0], movement_ids[0], *others[1:], movement_ids[3], movement_ids[1]]
    )
    assert reordered_ids[reordered_ids.index(movement_ids[0]) :][:4] == movement_ids


def test_reordering_keeps_songs_that_are_listed_twice(db):
    ids = create_playable_songs(db, build_symphony_tags() + build_single_tags(2))
    assert sorted(reorder_playlist(open_session(db), ids + ids)) == sorted(ids + ids)


def test_building_keeps_the_listeners_songs_and_adds_the_best(db):
    own, good, poor = (create_playable_songs(db, build_single_tags(20, name)) for name in ("Own", "Good", "Poor"))
    set_song_ratings(db, own, 2)
    set_song_ratings(db, good, 5)
    set_song_ratings(db, poor, 2)
    playlist_ids = build_playlist_to_length(open_session(db), own[:3], 30, NOW, seed=0)
    assert len(playlist_ids) == len(set(playlist_ids)) == 9
    assert set(playlist_ids) - set(good) == set(own[:3])


def test_building_does_not_pad_with_very_short_songs(db):
    songs = create_playable_songs(db, build_single_tags(2))
    set_song_ratings(db, create_playable_songs(db, build_single_tags(5, "Jingle", length=10.0)), 5)
    assert sorted(build_playlist_to_length(open_session(db), [], 8, NOW, seed=0)) == songs


def test_a_playlist_that_is_too_long_drops_its_lowest_scoring_songs(db):
    ids = create_playable_songs(db, build_single_tags(9))
    set_song_ratings(db, ids[:3], 5)
    assert sorted(build_playlist_to_length(open_session(db), ids, 10, NOW)) == ids[:3]


def test_building_never_splits_a_work(db):
    movement_ids, others = (
        create_playable_songs(db, build_symphony_tags()),
        create_playable_songs(db, build_single_tags(10)),
    )
    set_song_ratings(db, movement_ids, 5)
    session = open_session(db)
    assert set(build_playlist_to_length(session, [], 10, NOW, seed=0)) <= set(others)
    assert set(build_playlist_to_length(session, [], 30, NOW, seed=0)) > set(movement_ids)


def test_an_empty_library_has_nothing_to_build_from(db):
    session = open_session(db)
    assert reorder_playlist(session, []) == []
    assert len(forecast_playlist(session, []).enjoyment) == 0
    with pytest.raises(UserError, match="No song"):
        build_playlist_to_length(session, [], 30, NOW)
