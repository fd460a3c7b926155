import os

import pytest

from tasteapp.domain.songs import Tags
from tasteapp.sources.tags.path_tags import fill_tags_from_path
from tasteapp.sources.tags.rating_tags import read_play_count, read_stars
from tasteapp.sources.tags.tag_fields import collect_fields
from tasteapp.sources.tags.tag_values import parse_tags


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("popm:Windows Media Player 9 Series", {0: None, 1: 1, 64: 2, 128: 3, 196: 4, 255: 5}),
        ("popm:MusicBee", {1: 1, 13: 1, 54: 1.5, 64: 2, 118: 2.5, 186: 3.5, 242: 4.5, 255: 5}),
        ("popm:users@musicbrainz.org", {51: 1, 102: 2, 153: 3, 204: 4, 255: 5}),
        ("popm:quodlibet@lists.sacredchao.net", {64: 1.5, 128: 2.5, 191: 3.5}),
        ("popm:traktor@native-instruments.de", {51: 1, 102: 2, 153: 3, 204: 4, 255: 5}),
        ("popm:picard-user@example.org", {51: 1, 102: 2, 153: 3, 204: 4, 255: 5, 1: 1, 64: 2, 196: 4}),
        ("RATING", {"0.0": None, "0.2": 1, "0.8": 4, "1.0": 5, "2.0": 2}),
        ("WM/SharedUserRating", {19: 1, 39: 2, 59: 3, 79: 4}),
        ("FMPS_Rating", {"0": None, "0.2": 1, "0.7": 3.5, ".8": 4, "1.0": 5, "-1": None}),
        ("RATING", {"0": None, "1": 1, "4": 4, "20": 1, "90": 4.5, "100": 5, "255": None, "great": None}),
        ("RATING:someone", {"0.6": 3, "1": 5}),
        ("rate", {"20": 1, "100": 5}),
        ("WM/SharedUserRating", {0: None, 1: 1, 25: 2, 50: 3, 75: 4, 99: 5}),
        ("TASTEAPP_RATING", {"4.0": None}),
        ("ITUNESADVISORY", {"1": None}),
    ],
)
def test_each_rating_scale_is_decoded(name, scale):
    assert {value: read_stars(collect_fields([(name, str(value))])) for value in scale} == scale


def test_play_counts_of_several_players_are_not_added_up():
    assert read_play_count(collect_fields([("PLAYCOUNT:me", "4"), ("FMPS_Playcount", "6.0"), ("playcount", "x")])) == 6


@pytest.mark.parametrize(
    ("pairs", "path", "kind"),
    [([("stik", "2")], "a.m4a", "audiobook"), ([], "a.M4B", "audiobook"), ([("pcst", "1")], "a", "podcast")],
)
def test_media_kind_is_read_from_tags(pairs, path, kind):
    assert parse_tags(collect_fields(pairs), 1.0, path).kind == kind


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Nena/Nena/99 Luftballons.mp3", Tags("99 Luftballons", "Nena", "Nena")),
        (
            "Blur/1994 - Parklife/CD 2/04 - Parklife.flac",
            Tags("Parklife", "Blur", "Parklife", disc=2, track=4, year=1994),
        ),
        ("Blur - 13/1-11 Caramel.ogg", Tags("Caramel", "Blur", "13", disc=1, track=11)),
        ("Blur/13/10 Caramel.ogg", Tags("Caramel", "Blur", "13", track=10)),
        ("Downloads/Blur - Song 2.mp3", Tags("Song 2", "Blur")),
        ("1979.mp3", Tags("1979")),
        ("50 Cent - In da Club.mp3", Tags("In da Club", "50 Cent")),
    ],
)
def test_missing_tags_are_inferred_from_the_path(path, expected):
    assert fill_tags_from_path(Tags(), path.replace("/", os.sep)) == expected


def test_a_tagged_single_is_not_given_its_directory_as_an_album():
    assert fill_tags_from_path(Tags("Song", "Artist"), f"Party{os.sep}01 x.mp3") == Tags("Song", "Artist")
