"""Ratings under a system clock that is wrong."""

import numpy as np
import pytest

from tasteapp.domain.songs import Tags
from tasteapp.runtime.array_types import SECONDS_PER_DAY, SECONDS_PER_YEAR
from tasteapp.worker.clock import RECENT_ROW_COUNT
from tasteapp.worker.evidence_reader import EvidenceReader
from tasteapp.worker.session import LibrarySession
from tests.support.factories import NOW, create_listens, create_songs
from tests.support.import_fixtures import run_import, write_scrobbles
from tests.support.window_helpers import create_two_artist_library


def get_rating_time(db, clock_time):
    return EvidenceReader(db).read(clock_time).now


@pytest.mark.parametrize("clock_time", [NOW - 3 * SECONDS_PER_DAY, NOW - SECONDS_PER_YEAR, 0.0])
def test_a_clock_set_back_changes_no_rating(db, data_directory, clock_time):
    create_two_artist_library(db, NOW)
    create_listens(db, 1, NOW)
    running_session = LibrarySession.open_up_to_date(data_directory, NOW)
    expected = running_session.snapshot.ratings.rating
    running_session.refresh_snapshot(clock_time)
    for session in (running_session, LibrarySession.open_up_to_date(data_directory, clock_time)):
        np.testing.assert_array_equal(session.snapshot.ratings.rating, expected)
        session.db.close()


@pytest.mark.parametrize("day_count", [1, 2])
def test_listens_recorded_with_the_clock_far_ahead_do_not_age_the_library(db, day_count):
    create_two_artist_library(db, NOW)
    create_listens(db, 1, NOW)
    create_listens(db, 1, NOW + 10 * SECONDS_PER_YEAR, times=day_count)
    assert get_rating_time(db, NOW + SECONDS_PER_DAY) == NOW + SECONDS_PER_DAY
    assert get_rating_time(db, NOW - SECONDS_PER_YEAR) == NOW


def test_a_week_with_the_clock_ahead_stops_counting(db):
    create_songs(db, [Tags("Air")])
    create_listens(db, 1, NOW + 10 * SECONDS_PER_YEAR, times=7)
    create_listens(db, 1, NOW, times=RECENT_ROW_COUNT)
    assert get_rating_time(db, NOW + SECONDS_PER_DAY) == NOW + SECONDS_PER_DAY


def test_dates_added_set_the_time_of_a_library_with_at_most_one_listen(db):
    create_songs(db, [Tags("Air")], added_at=NOW)
    assert get_rating_time(db, NOW - SECONDS_PER_YEAR) == NOW
    create_listens(db, 1, NOW + 10 * SECONDS_PER_YEAR)
    assert get_rating_time(db, NOW + SECONDS_PER_DAY) == NOW + SECONDS_PER_DAY


def test_an_import_of_old_listens_sets_the_time_of_a_new_library(db, tmp_path):
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", NOW - 5 * SECONDS_PER_YEAR)]))
    [(import_time,)] = db.execute("SELECT imported_at FROM batches")
    assert get_rating_time(db, import_time - SECONDS_PER_YEAR) == import_time
