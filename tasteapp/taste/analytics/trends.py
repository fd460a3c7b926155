"""Trends in each group's share of plays, by a two-proportion z-test on Cohen's h.

    z = (2·arcsin √p_recent − 2·arcsin √p_earlier) / √(1/n_earlier + 1/n_recent)

p is the group's share and n the number of all plays. "Recent" is the last third of the span.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tasteapp.catalogue.groups import Groups
from tasteapp.runtime.array_types import SECONDS_PER_DAY, FloatArray, IntArray
from tasteapp.runtime.ranking import select_top_positive
from tasteapp.taste.analytics.activity import PlayActivity

PERIOD_COUNT = 36  # one per month for a span of three years
_RECENT_PERIODS = PERIOD_COUNT // 3
_LATEST_PERIODS = PERIOD_COUNT // 18
_MIN_SPAN_SECONDS = 12 * SECONDS_PER_DAY
_OUTLIER_QUANTILE = 0.002  # of the oldest plays, dropped so that outliers do not stretch the time axis
_MIN_Z_SCORE = 2.5  # plays are autocorrelated, so the false positive rate is above the nominal one
_MIN_SHARE_RATIO = 1.3  # minimum effect size; with thousands of plays, negligible changes are significant


@dataclass(frozen=True)
class PlayTimeline:
    """Play counts by group and period. The span ends at the latest play, so that an old export has trends too."""

    edges: FloatArray
    plays: NDArray[np.floating[Any]]  # [group code, period], float32
    totals: FloatArray  # by period, including songs in no group
    is_approximate: bool  # see `PlayActivity.is_approximate`

    @classmethod
    def build_from_activity(cls, activity: PlayActivity, groups: Groups, span_seconds: float | None) -> Self:
        """Bin the last `span_seconds` of `activity`, or all of it for None."""
        end = float(activity.at.max(initial=0))
        first = float(np.quantile(activity.at, _OUTLIER_QUANTILE, method="lower")) if len(activity) else end
        duration = max(min(span_seconds or np.inf, end - first), _MIN_SPAN_SECONDS)
        span_mask = activity.at >= end - duration
        rows, weights = activity.row[span_mask], activity.plays[span_mask]
        period = np.minimum(
            ((activity.at[span_mask] - (end - duration)) * (PERIOD_COUNT / duration)).astype(np.int64), PERIOD_COUNT - 1
        )
        play_indices, codes = groups.list_memberships(rows)
        cells = codes.astype(np.int64) * PERIOD_COUNT + period[play_indices]
        plays = np.bincount(cells, weights[play_indices], len(groups) * PERIOD_COUNT).astype(np.float32)
        totals = np.bincount(period, weights, PERIOD_COUNT).astype(float)
        return cls(
            np.linspace(end - duration, end, PERIOD_COUNT + 1),
            plays.reshape(-1, PERIOD_COUNT),
            totals,
            activity.is_approximate,
        )

    @property
    def split_time(self) -> float:
        """The timestamp between the earlier and the recent periods."""
        return float(self.edges[-1 - _RECENT_PERIODS])

    @property
    def has_earlier_plays(self) -> bool:
        return bool(self.totals[:-_RECENT_PERIODS].any())

    @cached_property
    def earlier_share(self) -> FloatArray:
        return self._compute_share(slice(None, -_RECENT_PERIODS))

    @cached_property
    def recent_share(self) -> FloatArray:
        return self._compute_share(slice(-_RECENT_PERIODS, None))

    @cached_property
    def z_scores(self) -> FloatArray:
        """The z-score of each group's change of share, or 0 if the change is insignificant, small or reversed."""
        earlier_total, recent_total = self.totals[:-_RECENT_PERIODS].sum(), self.totals[-_RECENT_PERIODS:].sum()
        if not earlier_total or not recent_total:
            return np.zeros(len(self.plays))
        # The arcsine transform stabilises the variance, which then depends only on the number of plays.
        shares = self.earlier_share, self.recent_share
        earlier_angle, recent_angle = (2 * np.arcsin(np.sqrt(np.minimum(share, 1))) for share in shares)
        scores = (recent_angle - earlier_angle) / np.sqrt(1 / earlier_total + 1 / recent_total)
        large_change_mask = np.maximum(*shares) >= _MIN_SHARE_RATIO * np.minimum(*shares)
        enough_plays_mask = self.plays.sum(axis=1) >= _MIN_Z_SCORE**2
        # The latest share must lie on the side of the midpoint that the score implies, or the trend has reversed.
        latest_share = self._compute_share(slice(-_LATEST_PERIODS, None))
        sustained_mask = (latest_share - (self.earlier_share + self.recent_share) / 2) * scores > 0
        significant_mask = np.abs(scores) >= _MIN_Z_SCORE
        return np.where(large_change_mask & enough_plays_mask & sustained_mask & significant_mask, scores, 0.0)

    def select_rising(self, count: int) -> IntArray:
        return select_top_positive(self.z_scores, count)

    def select_falling(self, count: int) -> IntArray:
        return select_top_positive(-self.z_scores, count)

    def select_most_played(self, count: int) -> IntArray:
        return select_top_positive(self.plays.sum(axis=1), count)

    def compute_smoothed_shares(self, code: int) -> FloatArray:
        totals = smooth_series(self.totals)
        return np.divide(smooth_series(self.plays[code]), totals, out=np.zeros(PERIOD_COUNT), where=totals > 0)

    def _compute_share(self, periods: slice) -> FloatArray:
        share: FloatArray = self.plays[:, periods].sum(axis=1) / max(self.totals[periods].sum(), 1e-9)
        return share


def smooth_series(values: FloatArray, point_count: int = PERIOD_COUNT, width: float = 0.9) -> FloatArray:
    """Resample the last axis to `point_count` points with a Gaussian kernel whose σ is `width` periods."""
    periods = values.shape[-1]
    distance = np.arange(periods)[:, None] - np.linspace(0, periods - 1, point_count)
    kernel = np.exp(-0.5 * (distance / width) ** 2) * (np.abs(distance) < 4 * width)
    result: FloatArray = values @ (kernel / kernel.sum(axis=0))
    return result


def compute_streamgraph_boundaries(series: FloatArray) -> FloatArray:
    """Stack `series` symmetrically about zero (ThemeRiver layout): band i lies between rows i and i + 1."""
    stacked = np.vstack([np.zeros(series.shape[1]), np.cumsum(series, axis=0)])
    centred: FloatArray = stacked - stacked[-1] / 2
    return centred
