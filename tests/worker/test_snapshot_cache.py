"""The snapshot that a session saves for the window's next start."""

import logging

import numpy as np

from tasteapp.catalogue.search import search_songs
from tasteapp.domain.songs import Tags
from tasteapp.jobs.opinions import rate_song
from tasteapp.worker.session import LibrarySession
from tasteapp.worker.snapshot_cache import load_cached_snapshot
from tests.support.factories import NOW, create_songs


def test_open_up_to_date_saves_a_snapshot_that_includes_new_songs(db, data_directory):
    for count in (1, 2):
        (song_id,) = create_songs(db, [Tags(f"Song {count}")])
        rate_song(db, song_id, 4, NOW)
        LibrarySession.open_up_to_date(data_directory, NOW).db.close()
        snapshot, cache_keys = load_cached_snapshot(data_directory)
        assert snapshot.ratings.rating.tolist() == [4] * count
        assert len(snapshot.catalogue) == len(snapshot.sound["tempo"]) == count
        assert cache_keys == {"catalogue": (db.read_revisions()["songs"],)}


def test_a_snapshot_is_rejected_if_the_cached_catalogue_is_newer(db, data_directory, caplog):
    create_songs(db, [Tags("One")])
    LibrarySession.open_up_to_date(data_directory, NOW).db.close()
    create_songs(db, [Tags("Two")])
    LibrarySession(data_directory, NOW).db.close()  # caches the new catalogue but not its ratings
    caplog.set_level(logging.INFO, "tasteapp")
    snapshot, cache_keys = load_cached_snapshot(data_directory)
    assert (len(snapshot.catalogue), cache_keys) == (0, {})
    assert "Rejected cache 'catalogue'" in caplog.text
    assert not search_songs(snapshot, "key:Am tempo:>90", NOW).size


def test_a_session_opens_when_the_cache_is_unwritable(db, data_directory):
    create_songs(db, [Tags("One")])
    (data_directory / "derived").write_text("not a directory")
    session = LibrarySession.open_up_to_date(data_directory, NOW)
    session.db.close()
    assert np.isfinite(session.snapshot.ratings.rating).tolist() == [True]
