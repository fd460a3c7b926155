import os
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.jobs.imports import batch
from tasteapp.jobs.imports.importer import import_files, undo_import
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.progress import Cancelled, ignore_progress
from tasteapp.store import history
from tasteapp.store.database import Database
from tasteapp.store.opinions import add_opinions, load_opinions
from tasteapp.store.playlists import load_all_playlists
from tasteapp.store.songs import load_songs
from tests.support.factories import NOW, create_listens
from tests.support.import_fixtures import (
    DAY,
    T0,
    build_itunes_track,
    build_spotify_stream,
    convert_to_naive_utc,
    dump_tables,
    run_import,
    summarize_songs,
    write_itunes_library,
    write_scrobbles,
    write_spotify_history,
    write_tagged_flac,
    write_text_file,
)


def list_play_skip_counts(db):
    return [(song.plays, song.skips) for song in summarize_songs(db)]


def test_every_entry_of_a_library_is_a_song_of_its_own(db, tmp_path):
    run_import(
        db,
        write_itunes_library(
            tmp_path / "a.xml",
            [build_itunes_track("Tide", Play_Count=2), build_itunes_track("Tide", Play_Count=5)],
            library=None,
        ),
    )
    assert list_play_skip_counts(db) == [(2, 0), (5, 0)]


def test_importing_twice_changes_nothing(db, tmp_path):
    files = (
        write_itunes_library(tmp_path / "a.xml", [build_itunes_track("Tide", Rating=80)]),
        write_scrobbles(tmp_path / "a.csv", [("Tide", T0)]),
    )
    run_import(db, *files)
    before = dump_tables(db)
    assert all("nothing changed" in summary.format_headline() for summary in run_import(db, *files))
    assert dump_tables(db) == before


def test_the_same_listen_from_two_sources_is_one_and_keeps_its_details(db, tmp_path):
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0 + 2), ("Tide", T0 + 203), ("Tide", T0 + DAY)]))
    rows = [
        build_spotify_stream("Tide", T0),
        build_spotify_stream("Tide", T0),
        build_spotify_stream("Tide", T0 + 200, 110, "fwdbtn"),
        build_spotify_stream("Tide", T0 + 2 * DAY),
    ]
    [summary] = run_import(db, write_spotify_history(tmp_path / "a.json", rows))
    assert (summary.listens, summary.duplicates, summary.new_songs) == (1, 3, 0)
    assert list_play_skip_counts(db) == [(3, 1)]


def test_a_source_that_kept_local_time_repeats_the_same_listens_in_summer_and_winter(db, tmp_path):
    listens = [(f"Song {n}", T0 + DAY * n) for n in range(24)]
    run_import(db, write_spotify_history(tmp_path / "a.json", [build_spotify_stream(*listen) for listen in listens]))
    local = [(title, at + (7200 if n < 12 else 3600)) for n, (title, at) in enumerate(listens)]
    [summary] = run_import(db, write_scrobbles(tmp_path / "a.csv", [*local, ("Song 0", T0 + DAY)]))
    assert (summary.listens, summary.duplicates) == (1, 24)


def test_an_album_replayed_an_hour_later_is_not_detected_as_a_time_zone_offset(db, tmp_path):
    run_import(
        db,
        write_spotify_history(
            tmp_path / "a.json", [build_spotify_stream(f"Song {n}", T0 + 200 * n) for n in range(12)]
        ),
    )
    repeated_listens = [(f"Song {n}", T0 + 200 * n + 3600) for n in range(12)]
    assert run_import(db, write_scrobbles(tmp_path / "a.csv", repeated_listens))[0].listens == 12


def test_two_exporters_files_of_the_same_scrobbles_count_once_in_one_import(db, tmp_path):
    run_import(
        db,
        write_scrobbles(tmp_path / "seconds.csv", [("Tide", T0 + 41)]),
        write_scrobbles(tmp_path / "b.csv", [("Tide", T0)]),
    )
    assert list_play_skip_counts(db) == [(1, 0)]


def test_a_song_on_repeat_across_two_files_loses_no_listen(db, tmp_path):
    for number in range(3):
        run_import(db, write_spotify_history(tmp_path / "a.json", [build_spotify_stream("Tide", T0 + 200 * number)]))
    assert list_play_skip_counts(db) == [(3, 0)]


@settings(max_examples=15)
@given(st.lists(st.sets(st.integers(0, 12), min_size=1), min_size=2, max_size=3))
def test_overlapping_exports_of_one_history_count_each_listen_once(tmp_path_factory, exports):
    data_directory = tmp_path_factory.mktemp("overlap")
    with Database(data_directory) as db:
        for numbers in exports:
            run_import(
                db, write_scrobbles(data_directory / "a.csv", [("Tide", T0 + 200 * number) for number in numbers])
            )
        assert list_play_skip_counts(db) == [(len(set().union(*exports)), 0)]


def test_totals_add_only_what_dated_listens_do_not_cover(db, tmp_path):
    library = write_itunes_library(
        tmp_path / "a.xml",
        [build_itunes_track("Tide", Play_Count=10, Play_Date_UTC=convert_to_naive_utc(T0 + 9 * DAY))],
    )
    run_import(db, library, write_scrobbles(tmp_path / "a.csv", [("Tide", T0 + days * DAY) for days in (1, 2, 9, 200)]))
    assert list_play_skip_counts(db) == [(11, 0)]
    create_listens(db, 1, T0)  # Tasteapp's own listens are not part of any imported total
    assert list_play_skip_counts(db) == [(12, 0)]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_newer_export_replaces_the_older_until_it_is_undone(db, tmp_path, order):
    old = [
        build_itunes_track("Tid", Persistent_ID="1", Play_Count=9, Rating=100),
        build_itunes_track("Deleted since", Persistent_ID="2", Play_Count=1),
    ]
    new = [build_itunes_track("Tide", Persistent_ID="1", Play_Count=4)]
    exports = (
        write_itunes_library(tmp_path / "old.xml", old, T0),
        write_itunes_library(tmp_path / "new.xml", new, T0 + DAY),
    )
    summaries = {index: run_import(db, exports[index])[0] for index in order}
    assert bool(summaries[0].notes) == (order == (1, 0))
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)] == [
        ("Deleted since", 1, 0),
        ("Tide", 4, 0),
    ]
    undo_import(db, ignore_progress, summaries[1].batch_id)
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)] == [
        ("Deleted since", 1, 0),
        ("Tid", 9, 5),
    ]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("days_later", [1, 0])
def test_the_newer_exports_playlist_takes_precedence_in_any_import_order(db, tmp_path, order, days_later):
    tracks = [build_itunes_track("Tide"), build_itunes_track("Ebb")]
    for n in order:
        playlist = {"Name": "Mine", "Playlist Items": [{"Track ID": n}]}
        os.utime(
            write_itunes_library(tmp_path / "a.xml", tracks, T0 + n * days_later * DAY, playlists=[playlist]),
            (T0 + n, T0 + n),
        )
        run_import(db, tmp_path / "a.xml")
    assert [playlist.song_ids for playlist in load_all_playlists(db) if playlist.name == "Mine"] == [(2,)]


def test_an_edited_spreadsheet_replaces_the_one_saved_before_it(db, tmp_path):
    for saved_at, row in ((T0 + DAY, "3,2"), (T0, "9,5")):
        os.utime(
            write_text_file(tmp_path / "a.csv", f"Title,Artist,Plays,Rating\nTide,Ana,{row}\n"), (saved_at, saved_at)
        )
        run_import(db, tmp_path / "a.csv")
    assert [(song.plays, song.stars) for song in summarize_songs(db)] == [(3, 2)]


def test_an_older_sheet_of_other_songs_is_not_called_replaced(db, tmp_path):
    run_import(db, write_text_file(tmp_path / "a.csv", "Title,Artist,Plays\nTide,Ana,1\n"))
    os.utime(write_text_file(tmp_path / "b.csv", "Title,Artist,Plays\nEbb,Ana,1\n"), (T0, T0))
    assert run_import(db, tmp_path / "b.csv")[0].notes == []


def test_a_burst_of_skips_of_one_song_in_two_sources_counts_once(db, tmp_path):
    run_import(
        db,
        write_spotify_history(
            tmp_path / "a.json", [build_spotify_stream("Tide", T0 + 5 * n, 1 + n % 3, "fwdbtn") for n in range(6)]
        ),
    )
    rows = [
        {"endTime": "2020-09-13 12:27", "artistName": "Nina Vale", "trackName": "Tide", "msPlayed": 1000 + n}
        for n in range(6)
    ]
    run_import(db, write_spotify_history(tmp_path / "b.json", rows))
    assert list_play_skip_counts(db) == [(0, 6)]


def test_listens_a_minute_apart_are_matched_by_seconds_heard(db, tmp_path):
    run_import(
        db,
        write_spotify_history(
            tmp_path / "a.json", [build_spotify_stream("Tide", T0 + 50, 5), build_spotify_stream("Tide", T0 + 135, 43)]
        ),
    )
    rows = [
        {"endTime": f"2020-09-13 {end}", "artistName": "Nina Vale", "trackName": "Tide", "msPlayed": played}
        for end, played in (("12:27", 5000), ("12:29", 43000))
    ]
    assert run_import(db, write_spotify_history(tmp_path / "b.json", rows))[0].duplicates == 2


def test_separate_libraries_add_up_but_copies_and_derived_sheets_do_not(db, tmp_path):
    for library, plays, last in (("home", 5, T0), ("home, moved", 5, T0), ("work", 2, T0 + DAY)):
        run_import(
            db,
            write_itunes_library(
                tmp_path / "a.xml",
                [build_itunes_track("Tide", Play_Count=plays, Play_Date_UTC=convert_to_naive_utc(last))],
                library=library,
            ),
        )
    run_import(db, write_text_file(tmp_path / "a.csv", "Title,Artist,Plays\nTide,Nina Vale,6\n"))
    assert list_play_skip_counts(db) == [(7, 0)]


def test_a_library_that_was_moved_and_played_on_is_still_one_library(db, tmp_path):
    ebb = build_itunes_track("Ebb", Play_Count=2, Play_Date_UTC=convert_to_naive_utc(T0 - DAY))
    for library, plays, last in (("old laptop", 5, T0), ("new laptop", 7, T0 + DAY)):
        tide = build_itunes_track("Tide", Play_Count=plays, Play_Date_UTC=convert_to_naive_utc(last))
        run_import(db, write_itunes_library(tmp_path / "a.xml", [ebb, tide], library=library))
    assert list_play_skip_counts(db) == [(2, 0), (7, 0)]


def test_the_order_of_imports_and_scans_does_not_matter(tmp_path):
    write_tagged_flac(tmp_path / "music" / "tide.flac", title="Tide", artist="Nina Vale", album="Harbour")
    library = [
        build_itunes_track("Tide", Play_Count=5, Rating=80),
        build_itunes_track("Tide", album="Hits", Play_Count=1),
        build_itunes_track("Ebb", Loved=True),
    ]
    streams = [
        build_spotify_stream("Tide - 2011 Remaster", T0),
        build_spotify_stream("EBB", T0 + 200, album="Other"),
        build_spotify_stream("Ebb - Live", T0 + 400),
    ]
    steps = [
        tmp_path / "music",
        write_itunes_library(tmp_path / "a.xml", library),
        write_spotify_history(tmp_path / "a.json", [*streams, build_spotify_stream("Gull", T0 + 600)]),
        write_scrobbles(tmp_path / "a.csv", [("tide", T0 + 1), ("Ebb", T0 + DAY), ("gull", T0 + 601)]),
    ]
    for number, order in enumerate(permutations(steps)):
        with Database(tmp_path / str(number)) as db:
            for path in order:
                scan_library(db, ignore_progress, [path], NOW) if path.is_dir() else run_import(db, path)
            assert summarize_songs(db) == [
                ("Ebb", "Nina Vale", "Harbour", 2, 0, 0, 1, False),
                ("Ebb - Live", "Nina Vale", "Harbour", 1, 0, 0, 0, False),
                ("Gull", "Nina Vale", "Harbour", 1, 0, 0, 0, False),
                ("Tide", "Nina Vale", "Harbour", 5, 0, 4, 0, True),
                ("Tide", "Nina Vale", "Hits", 1, 0, 0, 0, False),
            ], order


def test_an_import_never_overrides_a_rating_given_here(db, tmp_path):
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0)]))
    add_opinions(db, [Opinion(Subject("song", 1), "stars", 2.0, T0)])
    run_import(db, write_itunes_library(tmp_path / "a.xml", [build_itunes_track("Tide", Rating=100)]))
    assert [song.stars for song in summarize_songs(db)] == [2]


def test_an_album_rating_is_imported_as_an_album_opinion(db, tmp_path):
    run_import(
        db,
        write_itunes_library(
            tmp_path / "a.xml", [build_itunes_track("Tide", Album_Rating=80, Rating=80, Rating_Computed=True)]
        ),
    )
    opinions = load_opinions(db, Catalogue.build_from_songs(load_songs(db)))
    assert opinions.groups["album"].stars.tolist() == [4]
    assert summarize_songs(db)[0].stars == 0


def test_undo_removes_only_data_exclusive_to_that_import(db, tmp_path):
    write_tagged_flac(tmp_path / "music" / "tide.flac", title="Tide", artist="Nina Vale")
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    songs, playlists = load_songs(db), load_all_playlists(db)
    tracks = [
        build_itunes_track(title, Play_Count=3, Rating=20, Date_Added=convert_to_naive_utc(T0))
        for title in ("Tide", "Heard here", "Gone")
    ]
    playlist = {"Name": "Mine", "Playlist Items": [{"Track ID": 2}]}
    [summary] = run_import(db, write_itunes_library(tmp_path / "a.xml", tracks, playlists=[playlist]))
    assert (summary.matched, summary.without_file, load_songs(db)[0].added_at, load_all_playlists(db)[-1].name) == (
        1,
        2,
        T0,
        "Mine",
    )
    create_listens(db, 2, NOW)
    assert undo_import(db, ignore_progress, summary.batch_id) == 1
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)] == [
        ("Heard here", 1, 0),
        ("Tide", 0, 0),
    ]
    assert (load_songs(db)[:1], load_all_playlists(db)) == (songs, playlists)


def test_undoing_one_source_keeps_the_listens_that_another_also_has(db, tmp_path):
    [first] = run_import(db, write_spotify_history(tmp_path / "a.json", [build_spotify_stream("Tide", T0)]))
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0)]))
    assert history.find_duplicate_listen_ids(db, Catalogue.build_from_songs(load_songs(db)), [1]) == [1, 2]
    undo_import(db, ignore_progress, first.batch_id)
    assert list_play_skip_counts(db) == [(1, 0)]


def test_one_invalid_file_aborts_the_whole_import(db, tmp_path):
    before = dump_tables(db)
    for invalid_path in (
        write_text_file(tmp_path / "bad.xml", "<plist><dict>"),
        write_text_file(tmp_path / "bad.m3u", ""),
    ):
        with pytest.raises(UserError, match="bad"):
            run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0)]), invalid_path)
    assert dump_tables(db) == before


@pytest.mark.parametrize("stage", ["Reading", "Storing listens", "Finishing"])
def test_a_cancelled_import_changes_nothing_and_reading_holds_no_lock(db, tmp_path, stage, monkeypatch):
    monkeypatch.setattr(batch, "_MIN_LISTENS_FOR_REINDEX", 0)

    def report_progress(description, completed, total):
        assert db.conn.in_transaction != description.startswith("Reading")
        if description.startswith(stage):
            raise Cancelled

    before = dump_tables(db)
    with pytest.raises(Cancelled):
        import_files(db, report_progress, [write_scrobbles(tmp_path / "a.csv", [("Tide", T0)])], NOW)
    assert (dump_tables(db), [index.name for index in db["listens"].indexes]) == (before, ["listens_by_song"])


def test_spotifys_addresses_are_not_stored(db, tmp_path):
    run_import(db, write_spotify_history(tmp_path / "a.json", [build_spotify_stream("Tide", T0, ip_addr="192.0.2.77")]))
    stored = b"".join(path.read_bytes() for path in db.data_directory.rglob("*") if path.is_file())
    assert b"Tide" in stored and b"192.0.2.77" not in stored


def test_the_listen_cache_is_consistent_after_every_change(db, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_MIN_ROWS_TO_CACHE", 1)
    [first] = run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0), ("Tide", T0 + DAY)]))
    catalogue = Catalogue.build_from_songs(load_songs(db))
    loaded = history.load_history(db, catalogue)
    assert (db.data_directory / "derived" / "listens").exists()
    create_listens(db, 1, T0 - DAY)
    assert history.extend_history(db, catalogue, loaded).listens.at.tolist() == [T0 - DAY, T0, T0 + DAY]
    assert list_play_skip_counts(db) == [(3, 0)]
    undo_import(db, ignore_progress, first.batch_id)
    assert list_play_skip_counts(db) == [(1, 0)]
