"""The time at which ratings are computed: the system clock, unless the library shows that it was set back."""

import numpy as np

from tasteapp.catalogue.snapshot import Evidence
from tasteapp.runtime.array_types import SECONDS_PER_DAY
from tasteapp.store.database import Database
from tasteapp.store.history import load_last_edit_times, load_recent_listen_times

RECENT_ROW_COUNT = 500  # only the latest rows count, so timestamps from a wrong clock eventually expire
MIN_ACTIVE_DAYS = 3  # with activity on fewer days, a jump forward may be a clock that was wrongly ahead
MAX_GAP_SECONDS = 30 * SECONDS_PER_DAY  # a longer gap between timestamps is a jump


def compute_rating_time(db: Database, evidence: Evidence, clock_time: float) -> float:
    """Return the later of `clock_time` and the latest credible timestamp recorded in the library.

    Timestamps after a jump are credible once they cover `MIN_ACTIVE_DAYS` days.
    """
    edit_times = load_last_edit_times(db, RECENT_ROW_COUNT)
    last_added_time = float(np.fmax.reduce(evidence.catalogue.added_at, initial=0))
    if max([last_added_time, *edit_times, *evidence.history.listens.at[-1:]]) <= clock_time:
        return clock_time
    timestamps = sorted(edit_times + load_recent_listen_times(db, RECENT_ROW_COUNT))
    if not edit_times and len(timestamps) <= 1:  # only the dates added can confirm a single listen
        timestamps = sorted([last_added_time, *timestamps])
    daily_timestamps = list({timestamp // SECONDS_PER_DAY: timestamp for timestamp in timestamps}.values())
    rating_time = max(clock_time, daily_timestamps[-MIN_ACTIVE_DAYS:][0])
    for timestamp in daily_timestamps:
        if rating_time < timestamp <= rating_time + MAX_GAP_SECONDS:
            rating_time = timestamp
    return rating_time
