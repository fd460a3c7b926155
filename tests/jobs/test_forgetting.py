import json
import os
import sqlite3
from contextlib import closing

import pytest

from tasteapp.domain.listens import EndReason, Listen, StartReason
from tasteapp.domain.matching.recordings import RecordingLink
from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.domain.playlists import Playlist
from tasteapp.domain.service_protocol import SyncKey, SyncValue
from tasteapp.domain.songs import Tags
from tasteapp.jobs.export import export_library
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.jobs.song_edits import forget_songs
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store import journal
from tasteapp.store.database import Database
from tasteapp.store.opinions import add_opinions, load_links, set_links
from tasteapp.store.playback_state import SavedQueue, load_playback_state, save_playback_state
from tasteapp.store.playlists import add_playlist, load_playlist
from tasteapp.store.purging import purge_erased_data
from tasteapp.store.song_edits import delete_songs
from tasteapp.store.songs import load_songs
from tasteapp.store.sync_state import SyncLog
from tasteapp.store.tombstones import (
    TOMBSTONES_SETTING,
    hide_rescanned_songs,
    load_forgotten_song_ids,
    upgrade_tombstones,
)
from tasteapp.worker.queries.mix import LAST_MIX_SOURCE, MixSource
from tasteapp.worker.session import LibrarySession
from tests.support.factories import NOW, create_listens, create_songs
from tests.support.file_search import find_files_containing
from tests.support.import_fixtures import (
    DAY,
    T0,
    build_itunes_track,
    run_import,
    summarize_songs,
    write_itunes_library,
    write_scrobbles,
    write_tagged_flac,
    write_text_file,
)


def get_song_id(db, title):
    return next(song.id for song in load_songs(db) if song.tags.title == title)


def list_hidden_titles(db):
    return sorted(song.tags.title for song in load_songs(db) if song.hidden)


def write_tagged_file(directory, title, frequency_hz, modified_at=T0):
    tags = {"title": title, "artist": "Nina Vale", "album": "Harbour", "rating": "80", "playcount": "7"}
    path = write_tagged_flac(directory / f"{title}.flac", frequency_hz=frequency_hz, **tags)
    os.utime(path, (modified_at, modified_at))
    return path


def test_no_name_path_or_note_remains_in_the_data_directory_or_an_export(db, data_directory, tmp_path):
    path = write_tagged_file(tmp_path / "music", "Zanzibar", 440)
    write_tagged_file(tmp_path / "music", "Ebb", 880)
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    run_import(db, write_itunes_library(tmp_path / "a.xml", [build_itunes_track("Zanzibar", Play_Count=3)]))
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("ZANZIBAR", T0)]))
    path.write_bytes(b"damaged")
    scan_library(db, ignore_progress, [], NOW)
    song_id, other_id = get_song_id(db, "Zanzibar"), get_song_id(db, "Ebb")
    add_opinions(db, [Opinion(Subject("song", song_id), "note", "Confidential " * 2000, NOW)])
    for statement in (("note", "confidential", NOW, [song_id]), ("stars", 5, NOW, [song_id, other_id])):
        journal.append_journal_entry(
            data_directory, journal.JournalEntry(statement=journal.BulkOpinion(*statement, []))
        )
    journal.append_journal_entry(
        data_directory, journal.JournalEntry(Listen(song_id, T0, StartReason.PICKED, EndReason.FINISHED, 1.0, 1.0))
    )
    queue = SavedQueue(b"", {0: "Sounds like Zanzibar."}, "Mix from Zanzibar")
    save_playback_state(db, queue)
    LAST_MIX_SOURCE.write(db, MixSource("zanzibar"))
    # A second open connection prevents deletion of the WAL file.
    session = LibrarySession.open_up_to_date(data_directory, NOW)
    assert {"derived/catalogue", "library.db-wal"} <= set(find_files_containing(data_directory, "zanzibar"))

    forget_songs(db, [song_id], NOW)
    save_playback_state(db, queue)  # an open window saves its stale queue
    export_library(db, ignore_progress, data_directory / "export.json", NOW)

    assert find_files_containing(data_directory, "zanzibar", "confidential") == []
    assert [entry.song_ids for entry in journal.read_journal_entries(data_directory)] == [[other_id]]
    assert load_playback_state(db, SavedQueue).reasons == {0: ""}
    session.db.close()


def test_song_with_a_file_keeps_only_what_a_scan_reads(db, data_directory, tmp_path):
    write_tagged_file(tmp_path / "music", "Tide", 440)
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    [scanned] = load_songs(db)
    tracks = [build_itunes_track("Tide", Location="file:///zanzibar/a.mp3", Play_Count=3)]
    run_import(db, write_itunes_library(tmp_path / "a.xml", tracks))
    first_id, second_id = create_songs(db, [Tags("A"), Tags("B")])
    set_links(db, [RecordingLink(first_id, scanned.id), RecordingLink(second_id, scanned.id)])
    playlist_id = add_playlist(db, Playlist("Mine", (scanned.id, first_id)))
    forget_songs(db, [scanned.id], NOW)
    run_import(db, write_itunes_library(tmp_path / "b.xml", tracks, T0 + 200 * DAY))
    assert load_songs(db, [scanned.id]) == [scanned._replace(hidden=True)]
    assert (load_playlist(db, playlist_id).song_ids, load_links(db)) == (
        (first_id,),
        [RecordingLink(second_id, first_id)],
    )
    assert find_files_containing(data_directory, "zanzibar") == []


def test_purge_stays_pending_while_a_reader_holds_the_old_state(db, data_directory):
    song_id, _ = create_songs(db, [Tags("Zanzibar"), Tags("Ebb")])
    db.execute("PRAGMA busy_timeout = 10")
    with closing(sqlite3.connect(data_directory / "library.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM songs").fetchall()
        with pytest.raises(UserError, match="are forgotten, but"):
            forget_songs(db, [song_id], NOW)
    purge_erased_data(db)
    assert find_files_containing(data_directory, "zanzibar") == []


def test_sync_log_keeps_a_name_only_until_it_is_withdrawn(db, data_directory):
    [song_id] = create_songs(db, [Tags("Zanzibar", "Nina Vale")])
    sync_log, key = SyncLog(data_directory, "url"), SyncKey("recording:name:Nina Vale|Zanzibar", "rating")
    sync_log.upsert_entries({key: SyncValue(5, None)})
    forget_songs(db, [song_id], NOW)
    assert list(sync_log.read()) == [key]
    sync_log.delete_entries([key])
    assert find_files_containing(data_directory, "zanzibar") == []


def test_plain_text_tombstones_are_read_upgraded_and_purged(db, data_directory, tmp_path):
    [song_id] = create_songs(db, [Tags("Zanzibar")])
    delete_songs(db, [song_id])
    tombstone = {"song_id": song_id, "at": NOW, "tags": {"title": "Zanzibar", "artist": "Nina Vale"}, "standing": 1}
    tombstone |= {"location": "/music/zanzibar.mp3", "keys": [["itunes", "A1", "Zanzibar\tNina Vale"]]}
    with db.write_transaction():
        db.execute("INSERT INTO settings VALUES ('forgotten', ?)", [json.dumps([tombstone])])
    tombstones = TOMBSTONES_SETTING.read(db)
    assert load_forgotten_song_ids(db) == {tombstone.song_id for tombstone in tombstones} == {song_id}
    for _ in range(2):
        with db.write_transaction():
            upgrade_tombstones(db)
        purge_erased_data(db)
        assert (TOMBSTONES_SETTING.read(db), find_files_containing(data_directory, "zanzibar")) == (tombstones, [])
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("zanzibar", T0), ("Ebb", T0)]))
    assert [song.title for song in summarize_songs(db)] == ["Ebb"]


def test_later_imports_recognise_other_spellings_and_no_other_song(db, tmp_path):
    run_import(db, write_itunes_library(tmp_path / "a.xml", [build_itunes_track("Marée")]))
    forget_songs(db, [1], NOW)
    titles = ["MAREE", "Marée (feat. Cy)", "Marée - 2011 Remaster", "Marée (Live)", "Marée Basse"]
    run_import(
        db, write_scrobbles(tmp_path / "a.csv", [(title, T0 + 900 * index) for index, title in enumerate(titles)])
    )
    assert [song.title for song in summarize_songs(db)] == ["Marée (Live)", "Marée Basse"]


def test_entry_goes_to_the_tombstone_or_the_other_copy_by_album(db, tmp_path):
    write_tagged_flac(tmp_path / "music" / "a.flac", title="Tide", artist="Nina Vale", album="Best Of")
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    run_import(
        db,
        write_itunes_library(
            tmp_path / "a.xml", [build_itunes_track("Tide"), build_itunes_track("Tide", album="Best Of")]
        ),
    )
    forget_songs(db, [song.id for song in load_songs(db) if not song.path], NOW)
    rows = [f"{T0 + 900 * index},Nina Vale,{album},Tide\n" for index, album in enumerate(["Harbour", "Best Of", ""])]
    run_import(db, write_text_file(tmp_path / "a.csv", "uts,artist,album,track\n" + "".join(rows)))
    assert [(song.album, song.plays) for song in summarize_songs(db)] == [("Best Of", 2)]


def test_offline_song_is_recognised_when_its_file_returns_under_another_path(db, tmp_path):
    path = write_tagged_file(tmp_path / "music", "Tide", 440)
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    path.rename(tmp_path / "unplugged")
    scan_library(db, ignore_progress, [], NOW)
    forget_songs(db, [1], NOW)
    (tmp_path / "unplugged").rename(tmp_path / "music" / "moved.flac")
    write_tagged_file(tmp_path / "music" / "copy", "Tide", 880)
    scan_library(db, ignore_progress, [], NOW)
    hide_rescanned_songs(db, [song.id for song in load_songs(db)])
    assert [song.path for song in load_songs(db) if song.hidden] == [str(tmp_path / "music" / "moved.flac")]
    assert [(song.plays, song.stars) for song in summarize_songs(db)] == [(0, 0), (7, 4)]


@pytest.mark.parametrize(
    ("copy_count", "modified_at", "expected"), [(1, T0, ["Tide"]), (1, NOW + DAY, []), (2, T0, [])]
)
def test_file_matches_a_fileless_song_unless_it_is_newer_or_another_copy(
    db, tmp_path, copy_count, modified_at, expected
):
    create_songs(db, [Tags("Tide", "Nina Vale", "Harbour")] * copy_count)
    forget_songs(db, [1], NOW)
    path = write_tagged_file(tmp_path / "music", "Tide", 440, modified_at)
    with db.write_transaction():
        [song_id] = create_songs(db, [Tags("Tide", "Nina Vale", "Harbour")])
        row = [song_id, str(path), path.stat().st_mtime_ns]
        db.execute("INSERT INTO files (song_id, path, modified_ns, size, reader_version) VALUES (?, ?, ?, 1, 1)", row)
    hide_rescanned_songs(db, [song_id])
    assert list_hidden_titles(db) == expected


@pytest.fixture
def export_db(tmp_path):
    """Yield a library with tombstones for Tide (has a file), Gull (offline file) and Pier (never had a file)."""
    paths = [write_tagged_file(tmp_path / "music", *song) for song in (("Tide", 440), ("Gull", 660), ("Ebb", 880))]
    with Database(tmp_path / "source") as source:
        scan_library(source, ignore_progress, [tmp_path / "music"], NOW)
        run_import(source, write_scrobbles(tmp_path / "a.csv", [("Pier", T0)]))
        paths[1].rename(tmp_path / "unplugged")
        scan_library(source, ignore_progress, [], NOW)
        forget_songs(source, [get_song_id(source, title) for title in ("Tide", "Gull", "Pier")], NOW)
        (tmp_path / "unplugged").rename(paths[1])
        yield source


def import_export_file(db, export_db):
    path = export_db.data_directory / "export.json"
    export_library(export_db, ignore_progress, path, NOW)
    run_import(db, path)


def test_imported_tombstones_apply_to_a_library_that_was_scanned_first(db, export_db, tmp_path):
    create_songs(db, [Tags("Other")])  # so that the two libraries' ids differ
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    for _ in range(2):
        import_export_file(db, export_db)
        assert len(TOMBSTONES_SETTING.read(db)) == 3
    write_tagged_flac(tmp_path / "music" / "Tide.flac", title="Tide", artist="Nina Vale", album="Harbour", rating="100")
    scan_library(db, ignore_progress, [], NOW)
    tracks = [build_itunes_track(title, Play_Count=9, Rating=40) for title in ("Tide", "Gull", "Pier", "New")]
    run_import(db, write_itunes_library(tmp_path / "b.xml", tracks))
    expected = [("Ebb", 7, 4), ("Gull", 0, 0), ("New", 9, 2), ("Other", 0, 0), ("Tide", 0, 0)]
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)] == expected
    assert list_hidden_titles(db) == ["Gull", "Tide"]


def test_imported_tombstones_keep_this_librarys_own_listens_and_ratings(db, export_db, tmp_path):
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    for title in ("Tide", "Gull"):
        create_listens(db, get_song_id(db, title), T0)
        add_opinions(db, [Opinion(Subject("song", get_song_id(db, title)), "stars", 2, T0)])
    import_export_file(db, export_db)
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)[1:]] == [
        ("Gull", 1, 2),
        ("Tide", 1, 2),
    ]
