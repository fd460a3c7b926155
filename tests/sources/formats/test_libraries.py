import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.import_fixtures import (
    T0,
    build_itunes_track,
    convert_to_naive_utc,
    parse_import_file,
    write_itunes_library,
    write_text_file,
)

PLAYLIST_HEADER = (
    "Name|Artist|Composer|Album|Grouping|Genre|Size|Time|Disc Number|Disc Count|Track Number|Track Count|Year"
    "|Date Modified|Date Added|Bit Rate|Sample Rate|Volume Adjustment|Kind|Equalizer|Comments|Plays|Last Played|Skips"
    "|Last Skipped|My Rating|Location"
)
PLAYLIST_ROW = (
    '"Tide"|Ana||Harbour||Folk|1|200|1|1|4|9|2001||25/03/2020 10:00|256|44100||AAC|||7|02/04/2020 10:00|2||20|'
)


def test_itunes_gives_counts_dates_and_only_the_listeners_own_ratings(tmp_path):
    tracks = [
        build_itunes_track(
            "Own",
            Rating=90,
            Loved=True,
            Play_Count=4,
            Play_Date_UTC=convert_to_naive_utc(T0),
            Skip_Count=1,
            Total_Time=1500,
        ),
        build_itunes_track(
            "Inherited", Rating=80, Rating_Computed=True, Disliked=True, Location="file://localhost/C:/a%20b.mp3"
        ),
        build_itunes_track("Half a star", Rating=10, Date_Added=convert_to_naive_utc(T0)),
    ]
    own, inherited, half = parse_import_file(write_itunes_library(tmp_path / "a.xml", tracks)).entries
    assert (own.stars, own.like, own.plays, own.last_played, own.skips, own.tags.length) == (
        4.5,
        1,
        4,
        T0,
        1,
        1.5,
    )
    assert (inherited.stars, inherited.like, inherited.plays, inherited.location) == (None, -1, 0, "/C:/a b.mp3")
    assert (half.stars, half.added_at) == (1, T0)


def test_itunes_skips_non_music_tracks_and_built_in_playlists(tmp_path):
    tracks = [
        build_itunes_track("Song"),
        build_itunes_track("Talk", Podcast=True),
        build_itunes_track("Film", Movie=True),
        build_itunes_track("Radio", Track_Type="URL"),
    ]
    items = {"Playlist Items": [{"Track ID": 1}, {"Track ID": 0}]}
    playlists = [{"Name": "Library", "Master": True}, {"Name": "Music", "Distinguished Kind": 4}, {"Name": "Mine"}]
    parsed_import = parse_import_file(
        write_itunes_library(tmp_path / "a.xml", tracks, playlists=[one | items for one in playlists])
    )
    assert [entry.tags.title for entry in parsed_import.entries] == ["Song"]
    assert parsed_import.skipped_rows == {"podcast or audiobook": 1, "video": 1, "radio stream": 1}
    assert [playlist[:2] for playlist in parsed_import.playlists] == [("Mine", [0])]


@pytest.mark.parametrize("header", [PLAYLIST_HEADER, "|".join(f"Spalte {number}" for number in range(27))])
def test_itunes_playlist_text_is_read_in_any_language(tmp_path, header):
    parsed_import = parse_import_file(
        write_text_file(tmp_path / "Drive.txt", f"{header}\r{PLAYLIST_ROW}\r".replace("|", "\t"), "utf-16")
    )
    [entry] = parsed_import.entries
    assert (entry.tags.title, entry.tags.length, entry.plays, entry.skips, entry.stars) == ('"Tide"', 200, 7, 2, 1)
    assert round((entry.last_played - entry.added_at) / 86_400) == 8
    assert parsed_import.playlists[0].name == "Drive"


def test_itunes_playlist_deduplicates_songs_and_skips_videos(tmp_path):
    rows = [PLAYLIST_HEADER, PLAYLIST_ROW, PLAYLIST_ROW.replace("AAC", "MPEG-4 video file"), PLAYLIST_ROW, ""]
    parsed_import = parse_import_file(write_text_file(tmp_path / "Drive.txt", "\r".join(rows).replace("|", "\t")))
    assert ([entry.plays for entry in parsed_import.entries], parsed_import.playlists[0].entries) == ([7], [0, 0])
    assert parsed_import.skipped_rows == {"video or radio stream": 1}


def test_apple_library_tracks_are_parsed(tmp_path):
    song = {"Content Type": "Song", "Title": "Tide", "Artist": "Ana", "Track Duration": 2000, "Track Play Count": 3}
    song |= {"Skip Count": 2, "Last Played Date": "Invalid", "Date of Last Skip": "2020-09-13T12:27:00Z"}
    rows = [song | {"Track Like Rating": "LIKED", "Rating": 60}, song | {"Content Type": "Music Video"}]
    [entry] = parse_import_file(write_text_file(tmp_path / "a.json", json.dumps(rows))).entries
    assert (entry.plays, entry.last_played, entry.skips, entry.last_skipped) == (3, None, 2, T0)
    assert (entry.stars, entry.like, entry.tags.length) == (3, 1, 2)


def test_a_rhythmbox_database_is_parsed(tmp_path):
    content = f"""<?xml version="1.0"?><rhythmdb version="2.0">
        <entry type="iradio"><title>Radio</title></entry>
        <entry type="song"><title>Tide</title><artist>Ana</artist><date>730486</date><rating>4</rating>
        <play-count>6</play-count><last-played>{T0}</last-played><location>file:///m/a%20b.ogg</location></entry>
        </rhythmdb>"""
    [entry] = parse_import_file(write_text_file(tmp_path / "rhythmdb.xml", content)).entries
    assert (entry.tags.year, entry.stars, entry.plays, entry.last_played, entry.location) == (
        2001,
        4,
        6,
        T0,
        "/m/a b.ogg",
    )


@pytest.mark.parametrize(("column", "address"), [("filename", b"file:///m/a.ogg"), ("url", "file:///m/a.ogg")])
def test_clementine_and_strawberry_are_read_while_open_and_left_untouched(tmp_path, column, address):
    with closing(sqlite3.connect(tmp_path / "player.db")) as player:
        player.execute("PRAGMA journal_mode = WAL")
        player.execute(
            f"CREATE TABLE songs (title, artist, length, {column}, playcount, skipcount, lastplayed, rating)"
        )
        player.execute("INSERT INTO songs VALUES ('Tide', 'Ana', 2e9, ?, 5, 1, ?, 0.7)", [address, T0])
        player.execute("INSERT INTO songs VALUES ('', '', -1, ?, 0, 0, -1, -1)", [address])
        player.commit()
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        rated, blank = parse_import_file(tmp_path / "player.db").entries
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert (rated.stars, rated.plays, rated.skips, rated.tags.length, rated.location) == (3.5, 5, 1, 2, "/m/a.ogg")
    assert (blank.tags.title, blank.stars, blank.last_played) == (None, None, None)
