from functools import partial

import pytest

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.playlists import Playlist
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.jobs.song_edits import forget_songs, hide_songs, merge_selected_songs
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.opinions import load_links
from tasteapp.store.playlists import add_playlist, load_playlist
from tasteapp.store.songs import load_songs
from tests.support.factories import NOW, create_listens
from tests.support.import_fixtures import (
    DAY,
    T0,
    build_itunes_track,
    run_import,
    summarize_songs,
    write_itunes_library,
    write_scrobbles,
    write_tagged_flac,
)


def write_misspelled_library(path, plays, at=T0):
    tracks = [
        build_itunes_track("Tyde", Persistent_ID="1", Play_Count=plays, Rating=80),
        build_itunes_track("Tid", Persistent_ID="2", Play_Count=1),
    ]
    return write_itunes_library(path, tracks, at)


@pytest.fixture
def ids(db, tmp_path):
    write_tagged_flac(tmp_path / "music" / "a.flac", title="Tide", artist="Nina Vale")
    write_tagged_flac(tmp_path / "music" / "b.flac", frequency_hz=880, title="Ebb", artist="Nina Vale")
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    run_import(db, write_misspelled_library(tmp_path / "a.xml", 4))
    return {song.tags.title: song.id for song in load_songs(db)}


def test_merging_gives_the_file_all_the_history_also_of_later_exports(db, ids, tmp_path):
    playlist = add_playlist(db, Playlist("Mine", (ids["Tyde"],)))
    create_listens(db, ids["Tid"], NOW)
    assert merge_selected_songs(db, [ids["Tyde"], ids["Tide"], ids["Tid"]]) == ids["Tide"]
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)] == [("Ebb", 0, 0), ("Tide", 6, 4)]
    assert load_playlist(db, playlist).song_ids == (ids["Tide"],)
    run_import(db, write_misspelled_library(tmp_path / "a.xml", 10, T0 + DAY))
    assert [(song.title, song.plays) for song in summarize_songs(db)] == [("Ebb", 0), ("Tide", 12)]


def test_two_files_merge_into_one_recording_and_stay_two_songs(db, ids):
    merge_selected_songs(db, [ids["Tide"], ids["Ebb"]])
    catalogue = Catalogue.build_from_songs(load_songs(db), load_links(db))
    assert (len(catalogue), len(set(catalogue.recording.tolist()))) == (4, 3)


def test_forgetting_erases_history_hides_a_file_and_survives_a_rescan(db, ids):
    create_listens(db, ids["Tide"], NOW)
    forget_songs(db, [ids["Tide"], ids["Tyde"]], NOW)
    create_listens(db, ids["Tyde"], NOW)  # it was still playing
    scan_library(db, ignore_progress, [], NOW)
    assert [(song.title, song.plays) for song in summarize_songs(db)] == [("Ebb", 0), ("Tid", 1), ("Tide", 0)]
    assert [song.tags.title for song in load_songs(db) if song.hidden] == ["Tide"]


@pytest.mark.parametrize("library", ["A1", "another library"])
def test_a_later_import_leaves_out_what_was_forgotten_and_says_so(db, ids, tmp_path, library):
    forget_songs(db, [ids["Tide"], ids["Tyde"]], NOW)
    tracks = [
        build_itunes_track(title, Persistent_ID=title, Play_Count=9, Rating=80) for title in ("Tide", "Tyde", "Ebb")
    ]
    [summary] = run_import(db, write_itunes_library(tmp_path / "b.xml", tracks, T0 + DAY, library))
    expected = [("Ebb", 9, 4), ("Tid", 1, 0), ("Tide", 0, 0)]
    assert [(song.title, song.plays, song.stars) for song in summarize_songs(db)] == expected
    assert (summary.plays, summary.ratings, "of 2 songs that you had" in summary.notes[0]) == (9, 1, True)


def test_a_forgotten_song_is_known_by_the_names_that_were_merged_into_it(db, ids, tmp_path):
    forget_songs(db, [merge_selected_songs(db, [ids["Tyde"], ids["Tide"]])], NOW)
    run_import(db, write_misspelled_library(tmp_path / "a.xml", 10, T0 + DAY))
    assert [(song.title, song.plays) for song in summarize_songs(db)] == [("Ebb", 0), ("Tid", 1), ("Tide", 0)]


def test_listens_after_forgetting_count_and_those_before_never_do(db, ids, tmp_path):
    forget_songs(db, [ids["Tyde"]], T0 + DAY)
    for later in range(3):
        heard = [("Tyde", T0), *(("Tyde", T0 + (2 + day) * DAY) for day in range(later))]
        run_import(db, write_scrobbles(tmp_path / "a.csv", heard))
        assert [song.plays for song in summarize_songs(db) if song.title == "Tyde"] == [later] * bool(later)


def test_a_retagged_file_does_not_restore_forgotten_history(db, ids, tmp_path):
    forget_songs(db, [ids["Tide"]], NOW)
    write_tagged_flac(tmp_path / "music" / "a.flac", title="Tide", artist="Nina Vale", rating="80", playcount="7")
    assert scan_library(db, ignore_progress, [], NOW).updated_count == 1
    assert [(song.plays, song.stars) for song in summarize_songs(db) if song.title == "Tide"] == [(0, 0)]


def test_hiding_keeps_history(db, ids):
    before = summarize_songs(db)
    hide_songs(db, [ids["Tyde"]])
    assert ([song.id for song in load_songs(db) if song.hidden], summarize_songs(db)) == ([ids["Tyde"]], before)


@pytest.mark.parametrize("action", [hide_songs, partial(forget_songs, now=NOW), merge_selected_songs])
def test_an_unknown_id_changes_nothing(db, ids, action):
    before = load_songs(db)
    with pytest.raises(UserError, match="no song with id 99"):
        action(db, [ids["Tyde"], 99])
    assert load_songs(db) == before


@pytest.mark.parametrize("forgotten", [0, 1])
def test_forgetting_one_of_two_copies_leaves_the_other_its_history(db, tmp_path, forgotten):
    run_import(
        db, write_itunes_library(tmp_path / "a.xml", [build_itunes_track("Tide", Persistent_ID=key) for key in "12"])
    )
    forget_songs(db, [load_songs(db)[forgotten].id], NOW)
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0)]))
    assert [(song.title, song.plays) for song in summarize_songs(db)] == [("Tide", 1)]


@pytest.mark.parametrize("forgotten", [0, 1])
def test_forgetting_one_of_two_files_leaves_the_other_its_history(db, tmp_path, forgotten):
    for frequency_hz in (440, 880):
        write_tagged_flac(
            tmp_path / f"music/{frequency_hz}.flac", frequency_hz=frequency_hz, title="Tide", artist="Nina Vale"
        )
    scan_library(db, ignore_progress, [tmp_path / "music"], NOW)
    forget_songs(db, [load_songs(db)[forgotten].id], NOW)
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0)]))
    assert sum(song.plays for song in summarize_songs(db)) == 1
