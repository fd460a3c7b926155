import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.domain.matching.song_hashes import SongHashes, hash_song, hash_values
from tasteapp.domain.matching.tombstones import is_same_song
from tasteapp.domain.songs import Tags

ORIGINAL = Tags("Marée Haute", "Nina Vale", "Harbour", length=200)


def test_hash_function_is_pinned():
    assert hash_values("artist", "tide", "ninavale") == "cbdb4b41f2eb72bd"
    assert hash_values("itunes", None, "é") == "afc0ffa9f0b5ba45"


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Marée  Haute!", "mareehaute"),
        ("The Tide - 2011 Remaster", "tide"),
        ("Tide (Album Version) [Explicit]", "tide"),
        ("Tide (feat. Cy) - Live", "tidelive"),
        ("Tide ft. Cy", "tide"),
        ("Tide (Part 2)", "tidepart2"),
        ("(Don’t Fear) The Ebb", "dontfeartheebb"),
        ("Straße & Søen", "strasseandsoen"),
        ("Prelude in C♯", "preludeincsharp"),
        ("ＴＩＤＥ", "tide"),
        ("दिल", "दिल"),
        ("ป้า", "ป้า"),
        ("が", "か\u3099"),
        ("!!!", "!!!"),
    ],
)
def test_title_normalisation_is_pinned(title, expected):
    assert hash_song(Tags(title, "Nina Vale")).artists == (hash_values("artist", expected, "ninavale"),)


def test_every_field_is_pinned():
    tags = Tags(
        "Tide", "Vale, Nina feat. Cy", "The Harbour (Deluxe Edition)", track=3, length=200.4, recording_mbid="AB"
    )
    assert hash_song(tags, "C:\\Music\\Vale\\Härbour\\03.mp3") == SongHashes(
        artists=tuple(hash_values("artist", "tide", name) for name in ("ninavale", "vale", "valenina")),
        guests=tuple(hash_values("guest", "tide", name) for name in ("cy", "nina")),
        album=hash_values("album", "tide", "harbour"),
        track=hash_values("track", "tide", 1, 3),
        recording=hash_values("recording", "ab"),
        path=hash_values("path", "vale", "harbour", "03.mp3"),
        length=200,
    )


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"title": "MAREE HAUTE", "artist": "nina vale"}, True),
        ({"title": "Marée Haute (feat. Cy)"}, True),
        ({"artist": "Nina Vale feat. Cy"}, True),
        ({"artist": "Vale, Nina"}, True),
        ({"title": "Marée Haute - 2011 Remaster", "album": "Harbour (Remastered)"}, True),
        ({"album": None, "length": None}, True),
        ({"album": "Best Of"}, True),
        ({"title": "Marée Basse"}, False),
        ({"title": "Marée Haute (Live)"}, False),
        ({"title": "Marée Haute - Cy Remix"}, False),
        ({"album": "Live at Leeds"}, False),
        ({"artist": "Tom Ash"}, False),
        ({"length": 320}, False),
    ],
)
def test_history_entry_matches_only_the_same_song(changes, expected):
    assert is_same_song(hash_song(ORIGINAL._replace(**changes)), hash_song(ORIGINAL), across_albums=True) is expected


def test_generic_title_requires_the_same_album():
    intro, other_intro = (hash_song(Tags("Intro", "Nina Vale", album)) for album in ("Harbour", "Pier"))
    assert not is_same_song(intro, other_intro, across_albums=True)


@given(st.text(min_size=1).filter(str.strip), st.text(), st.text())
def test_any_titled_song_matches_itself(title, artist, album):
    hashes = hash_song(Tags(f"x{title}", artist, album))
    assert is_same_song(hashes, hashes)
