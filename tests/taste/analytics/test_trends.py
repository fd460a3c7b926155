from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.catalogue.groups import Groups
from tasteapp.domain.history import History, ListenCounts
from tasteapp.domain.listens import EndReason, ListenTable
from tasteapp.runtime.array_types import SECONDS_PER_DAY, SECONDS_PER_YEAR
from tasteapp.runtime.ranking import select_top_positive
from tasteapp.taste.analytics.activity import PlayActivity, PlayCalendar, find_rows_played_on
from tasteapp.taste.analytics.listening_sessions import ListeningSessionIndex
from tasteapp.taste.analytics.trends import PlayTimeline
from tests.support.factories import NOW

THREE_ARTISTS = Groups.build_from_memberships([(name, name)] for name in "abc")


def build_listens(events):
    """Build a `ListenTable` from (row, timestamp) for a play, or (row, timestamp, end reason)."""
    table = np.array(sorted(((*event, EndReason.FINISHED)[:3] for event in events), key=lambda e: e[1])).reshape(-1, 3)
    heard = np.where(table[:, 2] == EndReason.FINISHED, 200, 5).astype(np.float32)
    ended = table[:, 2].astype(np.int8)
    return ListenTable(
        np.arange(len(table)), table[:, 0].astype(int), table[:, 1], ended * 0, ended, heard, heard, heard * 0 + 200
    )


def build_activity(events=(), plays=(0, 0, 0), last=(np.nan,) * 3, added=(np.nan,) * 3, excluded=(False,) * 3):
    undated = ListenCounts(np.array(plays), np.zeros(3, int), np.array(last), np.full(3, np.nan))
    return PlayActivity.build_from_history(
        History(build_listens(events), undated), np.array(added), np.array(excluded), NOW
    )


def test_a_new_artist_rises_an_abandoned_one_falls_and_a_steady_one_does_neither():
    days = [NOW - day * SECONDS_PER_DAY for day in range(900)]
    events = [(0, at) for at in days[:250]] + [(1, at) for at in days[250:]] + [(2, at) for at in days]
    timeline = PlayTimeline.build_from_activity(build_activity(events), THREE_ARTISTS, None)
    assert (timeline.select_rising(5).tolist(), timeline.select_falling(5).tolist()) == ([0], [1])
    assert timeline.earlier_share[2] == pytest.approx(0.5) == timeline.recent_share[2]
    assert timeline.compute_smoothed_shares(0)[0] == 0 and timeline.compute_smoothed_shares(0)[-1] == pytest.approx(0.5)
    assert not PlayTimeline.build_from_activity(
        build_activity(events), THREE_ARTISTS, 200 * SECONDS_PER_DAY
    ).z_scores.any()


def test_a_change_that_reversed_in_the_latest_periods_is_no_trend():
    days = [NOW - day * SECONDS_PER_DAY for day in range(900)]
    events = [(0, at) for at in days[100:280]] + [(1, at) for at in days[:60] + days[300:]] + [(2, at) for at in days]
    timeline = PlayTimeline.build_from_activity(build_activity(events), THREE_ARTISTS, None)
    assert (
        timeline.recent_share[0] > timeline.earlier_share[0]
        and timeline.recent_share[1] < timeline.earlier_share[1] / 2
    )
    assert not timeline.z_scores[:2].any()


def test_listening_less_to_everything_is_no_trend():
    events = [
        (row, NOW - day * SECONDS_PER_DAY) for day in range(900) for row in range(3) if day > 300 or day % 10 == 0
    ]
    assert not PlayTimeline.build_from_activity(build_activity(events), THREE_ARTISTS, None).z_scores.any()


def test_last_played_dates_give_an_approximate_trend_that_preserves_play_counts():
    activity = build_activity(
        plays=(40, 60, 5),
        last=(NOW, NOW - 3 * SECONDS_PER_YEAR, np.nan),
        added=(NOW - SECONDS_PER_YEAR, NOW - 5 * SECONDS_PER_YEAR, NOW),
    )
    timeline = PlayTimeline.build_from_activity(activity, THREE_ARTISTS, None)
    assert activity.is_approximate
    assert timeline.plays.sum(axis=1) == pytest.approx([40, 60, 0])
    assert (timeline.select_rising(5).tolist(), timeline.select_falling(5).tolist()) == ([0], [1])
    assert PlayCalendar.build_from_activity(activity, None, UTC).plays.sum() == 1


def test_skips_excluded_songs_and_invalid_dates_are_not_plays():
    events = [(0, NOW), (0, NOW - 9, EndReason.NEXT), (1, NOW), (2, 0), (2, NOW + 50 * SECONDS_PER_YEAR)]
    activity = build_activity(events, excluded=(False, True, False))
    assert activity.row.tolist() == [0] and not activity.is_approximate


def test_no_dates_mean_no_trend_and_no_calendar():
    activity = build_activity(plays=(3, 4, 5))
    assert not len(PlayTimeline.build_from_activity(activity, THREE_ARTISTS, None).select_most_played(3))
    assert PlayCalendar.build_from_activity(activity, None, UTC) is None


def test_the_calendar_counts_local_days_through_summer_time_and_leap_years():
    zone = ZoneInfo("America/New_York")
    local_times = [
        (2024, 7, 1, 0, 30),
        (2024, 7, 1, 23, 30),
        (2024, 7, 2, 9, 0),
        (2024, 12, 31, 23, 30),
        (2022, 1, 1, 0, 0),
    ]
    activity = build_activity([(1 - n % 2, datetime(*at, tzinfo=zone).timestamp()) for n, at in enumerate(local_times)])
    calendar = PlayCalendar.build_from_activity(activity, 2023, zone)
    assert (calendar.year, calendar.years, len(calendar.plays), calendar.max_streak_days) == (
        2024,
        [2022, 2024],
        366,
        2,
    )
    by_day = {calendar.get_date(int(index)): calendar.plays[index] for index in np.flatnonzero(calendar.plays)}
    assert by_day == {date(2024, 7, 1): 2, date(2024, 7, 2): 1, date(2024, 12, 31): 1}
    assert find_rows_played_on(activity, date(2024, 7, 1), zone).tolist() == [1, 0]


def test_co_occurrence_needs_two_sessions_and_is_normalised_by_play_count():
    events = [(2, NOW - day * SECONDS_PER_DAY + 400) for day in range(40)]
    for day in range(3):
        start = NOW - day * SECONDS_PER_DAY
        events += [(0, start), (1, start + 200), (1, start + 600), (3, start + 800, EndReason.NEXT), (4, start + 9000)]
    events.append((5, NOW + 900))
    rows, session_counts = ListeningSessionIndex.build_from_listens(build_listens(events)).find_co_occurring(
        np.array([0]), np.arange(6), 9
    )
    assert (rows.tolist(), session_counts.tolist()) == ([1, 2], [3, 3])


@given(st.lists(st.lists(st.sampled_from("abcd"), unique=True), min_size=1, max_size=12), st.data())
def test_memberships_list_every_group_of_every_song(names, data):
    groups = Groups.build_from_memberships([(name, name) for name in song] for song in names)
    rows = data.draw(st.lists(st.integers(0, len(names) - 1)))
    indices, codes = groups.list_memberships(np.array(rows, int))
    expected = [(index, name) for index, row in enumerate(rows) for name in names[row]]
    assert [(index, groups.names[code]) for index, code in zip(indices, codes, strict=True)] == expected


@given(st.lists(st.integers(-3, 5)), st.integers(0, 6))
def test_select_top_positive_is_a_stable_sort_of_the_positive_scores(scores, count):
    expected = sorted((index for index, score in enumerate(scores) if score > 0), key=lambda index: -scores[index])
    assert select_top_positive(np.array(scores, int), count).tolist() == expected[:count]
