from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.catalogue.search import search_songs
from tasteapp.catalogue.text_columns import TextColumn
from tasteapp.domain.names import fold_text
from tasteapp.domain.songs import Tags
from tasteapp.jobs.opinions import rate_song
from tasteapp.runtime.array_types import SECONDS_PER_DAY, SECONDS_PER_YEAR
from tasteapp.runtime.errors import UserError
from tasteapp.worker.session import LibrarySession
from tests.support.factories import NOW, create_listens, create_songs

SONGS = [
    Tags("Air", "J. S. Bach", "Suites", genre="Baroque", year=1731, length=300),
    Tags("Jóga", "Björk", "Homogenic", year=1997, length=305),
    Tags("夜に駆ける", "YOASOBI", year=2019, length=261),
    Tags('Blue Monday 12" Mix', "New Order", year=1983),
    Tags("Re:Stacks", "Bon Iver", "Bach's Garden"),
]


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    session = LibrarySession(tmp_path_factory.mktemp("search"), NOW)
    air, joga, *_ = create_songs(session.db, SONGS, added_at=datetime(2020, 5, 17, 12).astimezone().timestamp())
    rate_song(session.db, air, 4.5, NOW)
    rate_song(session.db, joga, 1, NOW)
    create_listens(session.db, air, NOW - 2 * SECONDS_PER_YEAR, times=3)
    create_listens(session.db, joga, NOW - 2 * SECONDS_PER_DAY)
    session.refresh_snapshot(NOW)
    return session.snapshot


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", [0, 1, 2, 3, 4]),
        ("bach", [0, 4]),
        ("artist:bach OR artist:björk OR 駆け", [0, 1, 2]),
        ("rating:>2 air OR joga", [0]),
        ("joga OR -year:<2000", [1, 2, 4]),
        ("joga OR", [1]),
        ("new or", [3]),
        ("OR", [1, 3]),
        ("ARTIST:bach", [0]),
        ("bach -artist:bach", [4]),
        ("BJORK joga", [1]),
        ("bjo\u0308rk", [1]),
        ("駆け", [2]),
        ('12"', [3]),
        ('"new order"', [3]),
        ('"order new"', []),
        ('artist:"bon iver"', [4]),
        ("re:stacks", [4]),
        ("%", []),
        ("rating:>4.4", [0]),
        ("rating:<=1", [1]),
        ("rating: > 4.4", [0]),
        ("stars:4-5", [0]),
        ("year:>1,990", [1, 2]),
        ("year:1997..1983", [1, 3]),
        ("artist: bach", [0]),
        ('"new or', [3]),
        ("confidence:>99%", [0, 1]),
        ("stars:4,5", [0]),
        ("confidence:<1", [2, 3, 4]),
        ("year:1983..1997", [1, 3]),
        ("year:2000..", [2]),
        ("length:>5:00", [1]),
        ("plays:3", [0]),
        ("played:>1y", [0]),
        ("played:<1w", [1]),
        ("played:1d..3d", [1]),
        ("played:never", [2, 3, 4]),
        ("added:2020-05 air", [0]),
        ("added:>2020", []),
        ("is:rated", [0, 1]),
        ("tempo:120..130", []),
    ],
)
def test_a_search_matches_the_expected_rows(snapshot, text, rows):
    assert np.flatnonzero(search_songs(snapshot, text, NOW)).tolist() == rows


@pytest.mark.parametrize("text", ["rating:lots", "played:soon", "is:purple", "year:<>4", "added:2020-13", "x" * 3000])
def test_an_invalid_value_raises_a_user_error(snapshot, text):
    with pytest.raises(UserError):
        search_songs(snapshot, text, NOW)


FIELDS = st.sampled_from(["", "-", "rating:", "played:", "added:>", "artist:", "is:", "key:", "length:.."])


@given(st.lists(st.tuples(FIELDS, st.text('0129.:-<>="ywé\0 ', max_size=8))))
def test_any_text_is_a_search_or_a_clear_error(snapshot, terms):
    try:
        match_mask = search_songs(snapshot, " ".join(field + value for field, value in terms), NOW)
    except UserError as error:
        assert "\n" not in str(error)
    else:
        assert match_mask.shape == (len(SONGS),)


@given(st.lists(st.none() | st.text("abÉe夜 ", max_size=6)), st.text("abÉe夜", min_size=1, max_size=3))
def test_a_column_matches_as_plain_python_would(texts, substring):
    column = TextColumn.build_from_strings(texts)
    assert column.match_substring(substring).tolist() == [
        fold_text(substring) in fold_text(text or "") for text in texts
    ]
    assert column.get_values(np.arange(len(texts))) == [text or None for text in texts]
