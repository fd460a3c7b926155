"""An automatic merge never displaces a hand opinion."""

import pytest

from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.jobs.imports.importer import undo_import
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.opinions import add_opinions, load_note
from tasteapp.store.songs import load_songs
from tests.support.factories import NOW
from tests.support.import_fixtures import (
    DAY,
    T0,
    build_itunes_track,
    build_spotify_stream,
    run_import,
    summarize_songs,
    write_itunes_library,
    write_spotify_history,
    write_tagged_flac,
)


@pytest.fixture(autouse=True)
def import_two_spellings(db, tmp_path):
    streams = [build_spotify_stream("Tide", T0), build_spotify_stream("Tide", T0 + DAY, album="Best Of")]
    run_import(db, write_spotify_history(tmp_path / "history.json", streams))
    assert len(load_songs(db)) == 2


def add_song_opinions(db, aspect, values):
    add_opinions(db, [Opinion(Subject("song", song_id), aspect, value, NOW) for song_id, value in values])


def test_an_import_and_its_undo_keep_conflicting_stars(db, tmp_path):
    add_song_opinions(db, "stars", [(1, 5), (2, 2)])
    expected = summarize_songs(db)
    [summary] = run_import(db, write_itunes_library(tmp_path / "library.xml", [build_itunes_track("Tide")]))
    assert sorted(song.stars for song in summarize_songs(db)) == [2, 5]
    undo_import(db, ignore_progress, summary.batch_id)
    assert summarize_songs(db) == expected


def test_a_scan_keeps_conflicting_notes(db, tmp_path):
    add_song_opinions(db, "note", [(1, "first"), (2, "second")])
    write_tagged_flac(tmp_path / "music" / "tide.flac", title="Tide", artist="Nina Vale", album="Harbour")
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    assert {load_note(db, Subject("song", song.id)): song.available for song in load_songs(db)} == {
        "first": True,
        "second": False,
    }


@pytest.mark.parametrize("values", [[(1, 4)], [(1, 4), (2, 4)], [(2, 2), (2, 4), (1, 4)]])
def test_songs_without_a_conflict_are_merged(db, tmp_path, values):
    add_song_opinions(db, "stars", values)
    run_import(db, write_itunes_library(tmp_path / "library.xml", [build_itunes_track("Tide")]))
    assert [(song.plays, song.stars) for song in summarize_songs(db)] == [(2, 4)]


def test_a_later_clearing_on_another_song_does_not_erase_stars(db, tmp_path):
    add_opinions(db, [Opinion(Subject("song", 1), "stars", 4, NOW - DAY)])
    add_song_opinions(db, "stars", [(2, 2), (2, None)])
    run_import(db, write_itunes_library(tmp_path / "library.xml", [build_itunes_track("Tide")]))
    assert max(song.stars for song in summarize_songs(db)) == 4
