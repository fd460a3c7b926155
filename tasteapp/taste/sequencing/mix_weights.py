"""Context-independent sampling weights: a two-component mixture of favourites and discoveries.

    acceptance(stars) = sigmoid(2 · (stars − 3)) ^ steepness
    favourite ∝ acceptance(rating) · skip recovery,  for heard or hand-rated songs
    discovery ∝ acceptance(optimistic rating) · uncertainty,  an upper confidence bound rule

The components are normalised separately, so their shares follow the `discovery` setting and not their song counts.
"""

from dataclasses import dataclass

import numpy as np

from tasteapp.catalogue.snapshot import Evidence
from tasteapp.domain.ratings import Ratings
from tasteapp.runtime.array_types import SECONDS_PER_DAY, BoolArray, FloatArray, IntArray

DEFAULT_DISCOVERY = 0.5

# Values at `discovery` = 0, 0.5 and 1, interpolated linearly.
_DISCOVERY_KNOTS = (0.0, 0.5, 1.0)
_DISCOVERY_SHARE = [0.01, 0.3, 0.95]
_FAVOURITE_STEEPNESS = [12.0, 10.0, 3.0]
_DISCOVERY_STEEPNESS = [8.0, 6.0, 2.0]

# Parameters of the logistic acceptance curve.
_LOGISTIC_MIDPOINT_STARS = 3.0
_LOG_ODDS_PER_STAR = 2.0
_MIN_WEIGHT = 0.0005  # added to the acceptance, so that every allowed song has a non-zero probability
_UPPER_BOUND_FRACTION = 0.25  # position of the optimistic rating between `rating` and `high`
# With a total acceptance below this, favourites get less than their share, so that they do not repeat too often.
_MIN_FAVOURITE_COUNT = 60
_MIN_FAVOURITE_FRACTION = 0.1  # replaces `_MIN_FAVOURITE_COUNT` in a small library, as a fraction of its size
_DISCOVERY_HALF_SATURATION = 0.2  # the fraction of undiscovered songs at which the discovery share is halved
_REDISCOVERY_SECONDS = 180 * SECONDS_PER_DAY  # idle time over which a heard song's uncertainty recovers
_SKIP_RECOVERY_SECONDS = 60 * SECONDS_PER_DAY


@dataclass(frozen=True)
class MixWeights:
    """Indexed by row; 0 for songs that are not allowed."""

    favourite: FloatArray
    discovery: FloatArray


@dataclass(frozen=True)
class RecordingListenTotals:
    """Listen counts and latest timestamps by row, aggregated over all copies of each recording."""

    plays: FloatArray
    skips: FloatArray
    last_played: FloatArray
    last_skipped: FloatArray

    @classmethod
    def build_from_evidence(cls, evidence: Evidence) -> RecordingListenTotals:
        counts, recording = evidence.history.counts, evidence.catalogue.recording
        columns = [
            np.array(column, float) for column in (counts.plays, counts.skips, counts.last_played, counts.last_skipped)
        ]
        copies = np.flatnonzero(np.bincount(recording)[recording] > 1)
        _, first, codes = np.unique(recording[copies], return_index=True, return_inverse=True)
        for column, reducer, initial in zip(
            columns, (np.add, np.add, np.fmax, np.fmax), (0, 0, np.nan, np.nan), strict=True
        ):
            reduced = np.full(len(first), initial, float)
            reducer.at(reduced, codes, column[copies])
            column[copies] = reduced[codes]
        return cls(*columns)


def compute_mixable_mask(evidence: Evidence, include_spoken: bool = False) -> BoolArray:
    """Select available, non-silent songs that are not hidden, excluded, or rated 1 star on any copy.

    A copy's own higher hand rating overrides the 1 star of another copy.
    """
    catalogue, stars = evidence.catalogue, evidence.opinions.songs.stars
    banned_mask = np.zeros(len(catalogue), bool)
    banned_mask[catalogue.recording[stars <= 1]] = True
    permitted_mask = ~banned_mask[catalogue.recording] | (stars > 1)
    music_mask = ~evidence.sound.silent_mask & (include_spoken | ~catalogue.spoken)
    return permitted_mask & music_mask & catalogue.available & ~catalogue.hidden & ~evidence.exclusion_mask


def compute_discovery_share(discovery: float) -> float:
    return float(np.interp(discovery, _DISCOVERY_KNOTS, _DISCOVERY_SHARE))


def compute_mix_weights(
    evidence: Evidence,
    ratings: Ratings,
    listen_totals: RecordingListenTotals,
    choice_fractions: FloatArray,
    discovery: float,
) -> MixWeights:
    """`choice_fractions` scales each row: 0 if it is not allowed, and 1/n for one of n copies or movements."""
    share = compute_discovery_share(discovery)
    steepness, discovery_steepness = (
        float(np.interp(discovery, _DISCOVERY_KNOTS, values)) for values in (_FAVOURITE_STEEPNESS, _DISCOVERY_STEEPNESS)
    )
    listen_counts = listen_totals.plays + listen_totals.skips
    unrated_mask = np.isnan(evidence.opinions.songs.stars)
    known_rows = np.flatnonzero((listen_counts > 0) | ~unrated_mask)

    favourite = np.zeros(len(choice_fractions))
    preference = _compute_acceptance(ratings.rating[known_rows], steepness) * _compute_skip_recovery(
        listen_totals, known_rows, evidence.now
    )
    favourite[known_rows] = (preference + _MIN_WEIGHT) * choice_fractions[known_rows]

    idle_seconds = np.fmin(
        np.abs(evidence.now - np.fmax(listen_totals.last_played[known_rows], listen_totals.last_skipped[known_rows])),
        _REDISCOVERY_SECONDS,
    )
    uncertainty = choice_fractions.copy()
    uncertainty[known_rows] *= (
        unrated_mask[known_rows] * (idle_seconds / _REDISCOVERY_SECONDS / (1 + listen_counts[known_rows])) ** 2
    )
    optimistic_rating = ratings.rating + _UPPER_BOUND_FRACTION * (ratings.high - ratings.rating)
    discovery_weights = (_compute_acceptance(optimistic_rating, discovery_steepness) + _MIN_WEIGHT) * uncertainty

    choice_count = choice_fractions.sum()
    favourite *= (1 - share) / (
        max(favourite.sum(), min(_MIN_FAVOURITE_COUNT, _MIN_FAVOURITE_FRACTION * choice_count)) or 1
    )
    total_uncertainty = uncertainty.sum()
    discovery_weights *= (
        share
        * total_uncertainty
        / ((total_uncertainty + _DISCOVERY_HALF_SATURATION * choice_count) * discovery_weights.sum() or 1)
    )
    return MixWeights(favourite, discovery_weights)


def _compute_acceptance(stars: FloatArray, steepness: float) -> FloatArray:
    odds_against = np.exp(
        np.float32(_LOG_ODDS_PER_STAR) * (np.float32(_LOGISTIC_MIDPOINT_STARS) - stars.astype(np.float32))
    )
    return np.asarray(np.exp(-steepness * np.log(1 + odds_against)), float)


def _compute_skip_recovery(listen_totals: RecordingListenTotals, rows: IntArray, now: float) -> FloatArray:
    """Return a factor that rises linearly from 0 to 1 after a skip, or 1 if the song was played since."""
    last_skipped = listen_totals.last_skipped[rows]
    elapsed_seconds = np.where(listen_totals.last_played[rows] > last_skipped, np.nan, np.abs(now - last_skipped))
    return np.asarray(np.fmin(elapsed_seconds / _SKIP_RECOVERY_SECONDS, 1))
