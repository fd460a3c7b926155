import pytest

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.songs import Song, Tags


def build_catalogue(*tags, paths=None):
    return Catalogue.build_from_songs(
        [Song(row + 1, song_tags, path=paths and paths[row]) for row, song_tags in enumerate(tags)]
    )


@pytest.mark.parametrize(
    ("tags", "names"),
    [
        (Tags("x", "10,000 Maniacs"), ["10,000 Maniacs"]),
        (Tags("x", "AC/DC"), ["AC/DC"]),
        (Tags("x", "Simon & Garfunkel"), ["Simon & Garfunkel"]),
        (Tags("x", "Ann feat. Bob"), ["Ann", "Bob"]),
        (Tags("x (feat. Bob)", "Ann"), ["Ann", "Bob"]),
        (Tags("x", "Ann; Bob"), ["Ann", "Bob"]),
        (Tags("x", "Unknown Artist"), []),
    ],
)
def test_artists_are_credited(tags, names):
    artists = build_catalogue(tags).groups["artist"]
    assert [artists.names[code] for code in artists.get_group_codes(0)] == names


@pytest.mark.parametrize("compilation_tags", [{"compilation": True}, {"album_artist": "Various Artists"}, {}])
def test_a_compilation_is_one_album(compilation_tags):
    tracks = [
        Tags(f"Song {n}", f"Artist {n}", "Summer Sounds", track=n, year=1990 + n, **compilation_tags) for n in (1, 2, 3)
    ]
    catalogue = build_catalogue(*tracks)
    assert len(catalogue.groups["album"]) == 1
    assert catalogue.compilation.all()


def test_two_artists_greatest_hits_are_two_albums_even_in_one_directory():
    hits = [Tags(f"{artist} {n}", artist, "Greatest Hits", track=n) for artist in ("Queen", "Abba") for n in (1, 2)]
    assert len(build_catalogue(*hits, paths=[f"/music/{n}.mp3" for n in range(4)]).groups["album"]) == 2


def test_movements_are_found_in_titles():
    catalogue = build_catalogue(*(Tags(f"Symphony No. 5: {n}. Allegro", "LSO", composer="Mahler") for n in ("I", "IV")))
    assert catalogue.movement.tolist() == [1, 4]
    assert list(catalogue.groups["work"].names) == ["Symphony No. 5"]


def test_the_default_order_is_by_artist_sort_name_then_album_disc_and_track():
    catalogue = build_catalogue(
        Tags("no artist"),
        Tags("last", "The Cure", "Faith", disc=2, track=1),
        Tags("middle", "The Cure", "Faith", disc=1, track=10),
        Tags("early", "The Cure", "Faith", disc=1, track=2),
        Tags("first", "David Bowie", "Low", artist_sort="Bowie, David"),
    )
    assert catalogue.title.get_values(catalogue.default_sort_order) == ["first", "early", "middle", "last", "no artist"]


def test_an_unknown_id_has_no_row():
    assert build_catalogue(Tags("a"), Tags("b")).find_rows([2, 7, 0]).tolist() == [1, -1, -1]


def test_files_without_track_numbers_are_sorted_by_the_numbers_in_their_names():
    catalogue = build_catalogue(Tags("a"), Tags("b"), paths=["/music/track10.ogg", "/music/track2.ogg"])
    assert catalogue.sort_in_album_order(catalogue.default_sort_order).tolist() == [1, 0]


def test_sharps_and_flats_distinguish_pieces():
    keys = ("C", "C#", "C♯", "C-sharp", "C♭", "C flat")
    catalogue = build_catalogue(*(Tags(f"Prelude in {key}", "Gould") for key in keys))
    assert catalogue.recording.tolist() == [0, 1, 1, 1, 2, 2]


def test_a_cover_shares_a_work_with_its_original_but_not_a_recording():
    catalogue = build_catalogue(Tags("Hurt", "Nine Inch Nails"), Tags("Hurt (Cover)", "Johnny Cash"), Tags("One", "U2"))
    assert (catalogue.groups["work"].primary.tolist(), catalogue.recording.tolist()) == ([0, 0, -1], [0, 1, 2])


def test_tracks_without_an_album_artist_join_their_album_in_the_same_directory():
    tracks = [Tags(f"Song {n}", f"Artist {n}", "Quest", "Studio" if n < 3 else None, track=n) for n in range(1, 6)]
    paths = [f"/music/{directory}/{n}.mp3" for n, directory in enumerate("aaaab")]
    albums = build_catalogue(*tracks, paths=paths).groups["album"]
    assert [albums.keys[code] for code in albums.primary] == ["quest|studio"] * 4 + ["quest|artist5"]


def test_a_tagged_greatest_hits_does_not_absorb_another_artists_album():
    hits = [
        Tags(f"{artist} {n}", artist, "Greatest Hits", owner, track=n)
        for artist, owner in (("Queen", "Queen"), ("Abba", None))
        for n in (1, 2)
    ]
    assert len(build_catalogue(*hits, paths=[f"/music/{n}.mp3" for n in range(4)]).groups["album"]) == 2
