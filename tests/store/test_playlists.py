import pytest

from tasteapp.domain.playlists import Playlist
from tasteapp.store.playlists import (
    add_imported_playlists,
    add_playlist,
    delete_playlist,
    list_playlist_headers,
    load_all_playlists,
    load_playlist,
    replace_playlist,
)
from tests.support.factories import create_songs
from tests.support.mix_fixtures import build_single_tags


@pytest.fixture(autouse=True)
def songs(db):
    create_songs(db, build_single_tags(4))


def import_playlist(db, *song_ids, as_of=0):
    with db.write_transaction():
        batch = "INSERT INTO batches (format, name, imported_at, as_of) VALUES ('itunes', 'x', 0, ?)"
        batch_id = db.execute(batch, [as_of]).lastrowid
        add_imported_playlists(db, batch_id, [("itunes:1", Playlist("Road", song_ids))])
    return batch_id


def delete_batch(db, batch_id):
    with db.write_transaction():
        db.execute("DELETE FROM batches WHERE id = ?", [batch_id])


def list_manual_playlists(db):
    return [playlist.song_ids for playlist in load_all_playlists(db) if playlist.search is None]


def test_a_new_library_has_three_saved_searches(db):
    assert [header.name for header in list_playlist_headers(db)] == ["Favourites", "Undiscovered", "Fading"]


def test_a_playlist_keeps_its_order_and_repeats(db):
    playlist = Playlist("'; DROP TABLE songs", (3, 1, 3))
    assert load_playlist(db, add_playlist(db, playlist)) == playlist


def test_a_newer_import_replaces_a_playlist_and_undo_restores_it(db):
    first, second = import_playlist(db, 1, 2), import_playlist(db, 2, 3)
    assert list_manual_playlists(db) == [(2, 3)]
    delete_batch(db, second)
    assert list_manual_playlists(db) == [(1, 2)]
    delete_batch(db, first)
    assert list_manual_playlists(db) == []


def test_an_edited_playlist_is_unaffected_by_imports_and_undo(db):
    first = import_playlist(db, 1, 2)
    replace_playlist(db, list_playlist_headers(db)[-1].id, Playlist("Road", (4,)))
    import_playlist(db, 2, 3)
    delete_batch(db, first)
    assert list_manual_playlists(db) == [(4,)]


def test_deleting_an_imported_playlist_also_deletes_its_older_copies(db):
    import_playlist(db, 1), import_playlist(db, 2)
    delete_playlist(db, list_playlist_headers(db)[-1].id)
    assert list_manual_playlists(db) == []


def test_importing_a_playlist_that_is_already_there_adds_nothing(db):
    add_playlist(db, Playlist("Road", (1, 2)))
    import_playlist(db, 1, 2)
    assert list_manual_playlists(db) == [(1, 2)]


def test_an_older_export_does_not_replace_a_newer_one(db):
    import_playlist(db, 1, as_of=200), import_playlist(db, 2, as_of=100)
    assert list_manual_playlists(db) == [(1,)]
