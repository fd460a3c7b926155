import numpy as np
import pytest

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.domain.precedence import FIRST_SCAN_TIME
from tasteapp.domain.songs import Tags
from tasteapp.store.opinions import add_opinions, load_note, load_opinions, undo_opinions
from tasteapp.store.songs import load_songs
from tests.support.factories import NOW, create_songs

SONG = Subject("song", 1)


def read_opinions(db):
    return load_opinions(db, Catalogue.build_from_songs(load_songs(db)))


def test_a_hand_rating_outranks_a_first_seen_tag_or_import(db):
    create_songs(db, [Tags("Air")])
    add_opinions(db, [Opinion(SONG, "stars", 4, NOW)])
    add_opinions(db, [Opinion(SONG, "stars", 1, NOW + 9, "tag", effective_at=FIRST_SCAN_TIME)])
    add_opinions(db, [Opinion(SONG, "stars", 2, NOW + 9, "import", "spreadsheet:a.csv")])
    assert read_opinions(db).songs.stars.tolist() == [4]


def test_the_last_rating_wins_though_the_clock_was_set_back(db):
    create_songs(db, [Tags("Air")])
    add_opinions(db, [Opinion(SONG, "stars", 4, NOW), Opinion(SONG, "stars", 2, NOW - 1e8)])
    assert read_opinions(db).songs.stars.tolist() == [2]


def test_clearing_can_be_undone(db):
    create_songs(db, [Tags("Air")])
    add_opinions(db, [Opinion(SONG, "stars", 4, NOW)])
    cleared = add_opinions(db, [Opinion(SONG, "stars", None, NOW)])
    assert np.isnan(read_opinions(db).songs.stars[0])
    undo_opinions(db, cleared)
    assert read_opinions(db).songs.stars.tolist() == [4]


def test_an_opinion_on_a_group_applies_once_the_group_has_songs(db):
    bach = Subject("artist", "bach")
    create_songs(db, [Tags("Help", "Beatles")])
    add_opinions(db, [Opinion(bach, "like", 1, NOW), Opinion(bach, "note", "007", NOW)])
    assert read_opinions(db).groups["artist"].like.tolist() == [0]
    create_songs(db, [Tags("Air", "Bach")])
    assert read_opinions(db).groups["artist"].like.tolist() == [1, 0]
    assert load_note(db, bach) == "007"


@pytest.mark.parametrize(
    ("stored_key", "tags", "is_resolved"),
    [
        ("quest|ann", Tags("x", "Ann", "Quest", "Studio"), True),
        ("quest|ann", Tags("x", "Ann", "Quest", compilation=True), True),
        ("quest|*", Tags("x", "Ann", "Quest", "Studio"), False),
        ("quest|", Tags("x", "Ann", "Quest"), True),
        ("quest|bob", Tags("x", "Ann", "Quest"), False),
        ("greatesthits|*", Tags("x", "Ann", "Greatest Hits"), False),
    ],
)
def test_an_opinion_of_an_album_follows_it_when_its_album_artist_changes(db, stored_key, tags, is_resolved):
    create_songs(db, [tags, Tags("y", "Bob", "Questions")])
    add_opinions(
        db,
        [
            Opinion(Subject("album", stored_key), *aspect_and_value, NOW)
            for aspect_and_value in (("stars", 5), ("note", "Fine"))
        ],
    )
    catalogue = Catalogue.build_from_songs(load_songs(db))
    code = catalogue.groups["album"].primary[0]
    album = catalogue.get_subject("album", code)
    assert (read_opinions(db).groups["album"].stars[code] == 5) == is_resolved
    assert load_note(db, album, catalogue) == ("Fine" if is_resolved else None)
    add_opinions(db, [Opinion(album, "stars", None, NOW)])
    assert np.isnan(read_opinions(db).groups["album"].stars).all()


def test_the_rating_of_a_compilation_follows_it_when_it_gets_an_album_artist(db):
    create_songs(db, [Tags("x", artist, "Quest", "Studio") for artist in ("Ann", "Bob")])
    add_opinions(db, [Opinion(Subject("album", "quest|*"), "stars", 5, NOW)])
    assert read_opinions(db).groups["album"].stars.tolist() == [5]


def test_an_opinion_of_an_album_outranks_a_later_opinion_of_a_part_that_has_joined_it(db):
    create_songs(db, [Tags("x", artist, "Quest", "Studio") for artist in ("Ann", "Bob")])
    album = Subject("album", "quest|studio")
    for subject, stars, note in ((album, 5, "Whole"), (Subject("album", "quest|*"), 2, "Part")):
        add_opinions(db, [Opinion(subject, "stars", stars, NOW), Opinion(subject, "note", note, NOW)])
    assert read_opinions(db).groups["album"].stars.tolist() == [5]
    assert load_note(db, album, Catalogue.build_from_songs(load_songs(db))) == "Whole"
