import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.domain.matching.song_matching import MatchItem, MatchPriority, match_songs
from tasteapp.domain.songs import Tags

ONE_IMPORT = frozenset({1})


def build_file_item(title="Déjà Vu", artist="The Harbour Lights", album="Tides", location=None, **tags):
    return MatchItem(Tags(title, artist, album, **tags), MatchPriority.PLAYABLE, location)


def build_history_item(*names, **tags):
    return build_file_item(*names, **tags)._replace(priority=MatchPriority.HEARD, batches=ONE_IMPORT)


def build_library_item(*names, **tags):
    return build_history_item(*names, **tags)._replace(priority=MatchPriority.LISTED)


@pytest.mark.parametrize(
    "spelling",
    [
        {"title": "DEJA VU"},
        {"title": unicodedata.normalize("NFD", "Déjà Vu")},
        {"title": "Déjà Vu - 2011 Remaster"},
        {"title": "Déjà\u00a0Vu – Remastered 2009"},
        {"title": "Déjà Vu - Mono Version / Remastered 2009"},
        {"title": 'Déjà Vu (From "The Long Way")'},
        {"title": "Déjà Vu (2011 - Remaster)"},
        {"title": "Déjà Vu - 24-Bit Remastered in 2002; Mono"},
        {"title": "Déjà Vu - 50th Anniversary Edition"},
        {"title": "Déjà Vu (Album Version (Explicit))"},
        {"title": "Déjà Vu (feat. Ana Reis)"},
        {"title": "Déjà Vu (feat. Little Mix)"},
        {"album": "Songs to Live"},
        {"artist": "Harbour Lights"},
        {"artist": "Harbour Lights, The"},
        {"artist": "The Harbour Lights feat. Ana Reis"},
        {"artist": "The Harbour Lights & Ana Reis"},
        {"artist": None},
        {"album": None},
        {"album": "Tides (Deluxe Edition)"},
        {"album": "Greatest Hits"},
    ],
    ids=str,
)
def test_other_spellings_match(spelling):
    assert match_songs([build_history_item(**spelling)], [build_file_item()]) == {0: 0}


@pytest.mark.parametrize(
    "other",
    [
        {"title": "Déjà Vu - Live"},
        {"title": "Déjà Vu (Live at the Roundhouse)", "album": None},
        {"title": "Déjà Vu - Ao Vivo"},
        {"title": "Déjà Vu (Ana Reis Remix)"},
        {"title": "Déjà Vu [Instrumental]"},
        {"title": "Déjà Vu, Pt. 2"},
        {"title": "Déjà Vu - Live Remaster"},
        {"title": "Déjà Vu (feat. Ana Reis - Live)"},
        {"title": "Déjà Vu feat. Ana Reis Remix"},
        {"album": "Live at the Roundhouse"},
        {"album": "Tides Live"},
        {"album": "Live 1975-85"},
        {"album": "Tides (Acoustic)"},
        {"album": "The Remixes"},
        {"artist": "Ana Reis"},
        {"artist": "Ana Reis feat. The Harbour Lights"},
        {"artist": "The Harbour Lights Tribute Band"},
        {"album": None, "length": 260.0},
    ],
    ids=str,
)
def test_live_versions_remixes_and_covers_are_never_taken_for_the_original(other):
    assert match_songs([build_history_item(**other)], [build_file_item(length=200.0)]) == {}
    assert match_songs([build_history_item(length=200.0)], [build_file_item(**other)]) == {}


def test_a_live_album_matches_with_or_without_live_in_its_titles():
    assert match_songs(
        [build_history_item("Déjà Vu - Live", album="Live in Porto")],
        [build_file_item(), build_file_item(album="Live in Porto")],
    ) == {0: 1}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("Boxer, The", "Simon and Garfunkel"), ("The Boxer", "Simon & Garfunkel")),
        (("Tide", "Vale, Nina"), ("Tide", "Nina Vale")),
        (("Tide - Unplugged", "Ana", None), ("Tide - Unplugged", "Ana", "Tide - Unplugged")),
        (("Tide Acoustic", "Ana", None), ("Tide Acoustic", "Ana", "Tide Acoustic")),
        (("night mix 3", None, None), ("night mix 3", None, None)),
    ],
)
def test_sorted_and_sparse_names_match_both_ways(one, other):
    assert (
        match_songs([build_history_item(*one)], [build_file_item(*other)])
        == match_songs([build_history_item(*other)], [build_file_item(*one)])
        == {0: 0}
    )


def test_a_bare_track_number_does_not_match_as_a_title():
    assert match_songs([build_history_item("Track 01", None, None)], [build_file_item("Track 01", None, None)]) == {}


def test_other_guests_mean_another_recording():
    assert (
        match_songs([build_history_item("Déjà Vu (feat. Ana Reis)")], [build_file_item("Déjà Vu (feat. Tom Ash)")])
        == {}
    )


def test_each_copy_goes_to_the_file_from_its_own_album():
    files = [build_file_item(), build_file_item(album="Greatest Hits")]
    assert match_songs([build_library_item(album="Greatest Hits"), build_library_item()], files) == {0: 1, 1: 0}


def test_two_entries_of_a_library_never_share_a_file_but_two_spellings_in_a_history_do():
    assert len(match_songs([build_library_item(), build_library_item()], [build_file_item()])) == 1
    spellings = [build_history_item(), build_history_item("Deja Vu - Remastered")]
    assert match_songs(spellings, [build_file_item()]) == {0: 0, 1: 0}


def test_a_retagged_file_is_found_by_the_end_of_its_path_on_another_machine():
    imported_item = build_library_item(
        location=unicodedata.normalize("NFD", "/C:/Users/me/Music/Lights/Tides/01 Déjà.mp3")
    )
    assert match_songs(
        [imported_item], [build_file_item("Track 1", "Someone", None, "/music/lights/Tides/01 Déjà.mp3")]
    ) == {0: 0}


def test_a_common_file_name_alone_is_no_match():
    assert (
        match_songs(
            [build_library_item(location="/a/b/01.mp3", length=9.0)],
            [build_file_item("X", "Y", "Z", "/c/d/01.mp3", length=9.0)],
        )
        == {}
    )


def test_a_disc_directory_does_not_make_two_paths_alike():
    imported_item = build_library_item("X", "Y", location="/music/Y/Greatest Hits/CD1/01.mp3")
    assert match_songs([imported_item], [build_file_item(location="/music/Lights/Greatest Hits/CD1/01.mp3")]) == {}
    assert match_songs([imported_item], [build_file_item(location="D:\\Y\\Greatest Hits\\CD1\\01.mp3")]) == {0: 0}


def test_an_equal_directory_name_does_not_make_a_live_version_the_original():
    imported_item = build_library_item("Déjà Vu (Live)", location="/a/Unknown Album/01.mp3", length=200.0)
    assert match_songs([imported_item], [build_file_item(location="/b/Unknown Album/01.mp3", length=201.0)]) == {}


@given(st.lists(st.tuples(st.text(min_size=1).filter(str.strip), st.sampled_from(["Ana", "Tom"])), max_size=8))
def test_a_library_matches_itself_one_to_one(names):
    matches = match_songs([build_library_item(*pair) for pair in names], [build_file_item(*pair) for pair in names])
    assert sorted(matches) == sorted(matches.values()) == list(range(len(names)))
