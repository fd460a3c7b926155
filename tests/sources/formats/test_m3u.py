from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.runtime.errors import UserError
from tasteapp.sources.formats.m3u import M3uEntry, format_m3u, read_m3u

CLEAN = "#EXTM3U\n#EXTINF:215,Björk - Jóga\n/music/Björk/Jóga.mp3\n/music/plain.ogg\n"
ENTRIES = [M3uEntry("/music/Björk/Jóga.mp3", "Björk - Jóga", 215), M3uEntry("/music/plain.ogg")]


def write_and_read_playlist(directory, content):
    (directory / "list.m3u").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_m3u(directory / "list.m3u")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n# a comment\n"),
        CLEAN.replace("#EXTINF:215,", '#extinf: 215 tvg-id="x", '),
        CLEAN.replace("/music/Björk/Jóga", "file://localhost/music/Bj%C3%B6rk/J%C3%B3ga"),
        CLEAN.replace("/music/plain.ogg", '"/music/plain.ogg"').removeprefix("#EXTM3U\n"),
    ],
)
def test_a_playlist_reads_the_same_however_it_was_saved(tmp_path, content):
    assert write_and_read_playlist(tmp_path, content) == ("list", ENTRIES)


@pytest.mark.parametrize("dash", [" - ", " \N{EN DASH} ", "\N{NO-BREAK SPACE}-\N{NO-BREAK SPACE}"])
def test_a_label_is_an_artist_and_a_title_whatever_the_dash(dash):
    tags = M3uEntry("a.mp3", f"Jay-Z{dash}Song Cry - Live").tags
    assert (tags.artist, tags.title) == ("Jay-Z", "Song Cry - Live")


def test_relative_paths_start_from_the_playlists_directory(tmp_path):
    entries = write_and_read_playlist(tmp_path, "a.mp3\n..\\Rock\\b.mp3\nC:\\Music\\c.mp3\n").entries
    assert [entry.location for entry in entries] == [
        f"{tmp_path}/a.mp3",
        f"{tmp_path.parent}/Rock/b.mp3",
        "C:/Music/c.mp3",
    ]


names = st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=1, max_size=12)


@given(st.lists(st.tuples(names.filter(lambda name: name.strip(".")), st.text(max_size=12)), max_size=5), st.booleans())
def test_any_path_survives_writing_and_no_tag_can_add_a_line(tmp_path_factory, songs, relative):
    directory = tmp_path_factory.mktemp("lists")
    entries = [M3uEntry(str(directory / name), label, 10) for name, label in songs]
    text = format_m3u(entries, "Road\n/etc/passwd", directory if relative else None)
    assert [entry.location for entry in write_and_read_playlist(directory, text).entries] == [
        entry.location for entry in entries
    ]


def test_songs_beside_the_playlist_get_relative_paths():
    assert format_m3u(ENTRIES[:1], directory=Path("/music")) == "#EXTM3U\n#EXTINF:215,Björk - Jóga\nBjörk/Jóga.mp3\n"


def test_a_file_that_is_not_text_is_refused(tmp_path):
    with pytest.raises(UserError, match="not text"):
        write_and_read_playlist(tmp_path, bytes(range(256)) * 20)
