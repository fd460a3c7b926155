"""Listening fatigue: the stars that a piece loses because of the pieces heard before it.

    exposure = Σ 2^(−seconds since the listen ended / half_life_seconds),  over earlier listens with the same code
    penalty  = stars · log2(1 + exposure)

The penalties for the recording and for the creator (artist or composer) are added. A piece is a song or a whole work.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.listens import DEFAULT_LENGTH_SECONDS
from tasteapp.domain.opinions import MAX_STARS, MIN_STARS
from tasteapp.runtime.array_types import BoolArray, FloatArray, IntArray

_MAX_DECAY_EXPONENT = 40.0  # e^-40 is treated as 0


class FatigueEffect(NamedTuple):
    stars: float  # the penalty immediately after one listen
    half_life_seconds: float

    def compute_penalty(self, exposures: FloatArray) -> FloatArray:
        return np.asarray(self.stars * np.log2(1 + exposures))

    def compute_decay(self, seconds: FloatArray) -> FloatArray:
        return np.asarray(np.exp2(-seconds / self.half_life_seconds))


# Medians over real listening histories; docs/benchmarks.md describes the fit.
RECORDING_FATIGUE = FatigueEffect(0.43, 4 * 3600.0)
CREATOR_FATIGUE = FatigueEffect(0.06, 120.0)


@dataclass(frozen=True)
class PieceTable:
    """The attributes that cause fatigue, by piece. A code of -1 means unknown and matches nothing."""

    recording: IntArray
    artist: IntArray
    composer: IntArray
    length: FloatArray  # seconds, or NaN

    @classmethod
    def build_from_catalogue(cls, catalogue: Catalogue) -> Self:
        groups = catalogue.groups
        return cls(catalogue.recording, groups["artist"].primary, groups["composer"].primary, catalogue.length)

    def get_durations(self, indices: IntArray) -> FloatArray:
        return np.nan_to_num(self.length[indices], nan=DEFAULT_LENGTH_SECONDS)


class RecentListens(NamedTuple):
    """The listens that precede a sequence."""

    pieces: IntArray
    seconds_ago: FloatArray  # since the end of each listen


NO_RECENT_LISTENS = RecentListens(np.empty(0, np.int64), np.empty(0))


def compute_fatigue(pieces: PieceTable, order: IntArray, recent: RecentListens = NO_RECENT_LISTENS) -> FloatArray:
    """Return the penalty in stars at each position when the pieces are played in `order`."""
    oldest_first = np.argsort(-recent.seconds_ago, kind="stable")
    sequence = np.concatenate([recent.pieces[oldest_first], order])
    ends = np.concatenate([-recent.seconds_ago[oldest_first], np.cumsum(pieces.get_durations(order))])
    starts = ends - pieces.get_durations(sequence)
    recording_exposure = compute_decayed_exposures(
        pieces.recording[sequence], starts, ends, RECORDING_FATIGUE.half_life_seconds
    )
    # The maximum, not the sum: an artist who is also the composer counts once.
    creator_exposure = np.maximum(
        *(
            compute_decayed_exposures(codes[sequence], starts, ends, CREATOR_FATIGUE.half_life_seconds)
            for codes in (pieces.artist, pieces.composer)
        )
    )
    penalties = RECORDING_FATIGUE.compute_penalty(recording_exposure)
    penalties += CREATOR_FATIGUE.compute_penalty(creator_exposure)
    return penalties[len(oldest_first) :]


def compute_next_fatigue(pieces: PieceTable, candidates: IntArray, recent: RecentListens) -> FloatArray:
    """Return the penalty in stars of each of `candidates` if it were played directly after `recent`."""

    def compute_exposure(codes: IntArray, effect: FatigueEffect) -> FloatArray:
        sequence = codes[recent.pieces]
        return np.asarray(
            (codes[candidates, None] == sequence) @ (effect.compute_decay(recent.seconds_ago) * (sequence >= 0))
        )

    creator_exposure = np.maximum(
        compute_exposure(pieces.artist, CREATOR_FATIGUE), compute_exposure(pieces.composer, CREATOR_FATIGUE)
    )
    recording_exposure = compute_exposure(pieces.recording, RECORDING_FATIGUE)
    return RECORDING_FATIGUE.compute_penalty(recording_exposure) + CREATOR_FATIGUE.compute_penalty(creator_exposure)


def predict_enjoyment(
    stars: FloatArray, pieces: PieceTable, order: IntArray, recent: RecentListens = NO_RECENT_LISTENS
) -> FloatArray:
    """Return `stars[order]` minus the fatigue penalties, clipped to the rating scale."""
    return np.clip(stars[order] - compute_fatigue(pieces, order, recent), MIN_STARS, MAX_STARS)


def compute_decayed_exposures(
    codes: IntArray,
    starts: FloatArray,
    ends: FloatArray,
    half_life_seconds: float,
    included_mask: BoolArray | None = None,
) -> FloatArray:
    """Return the exposure at the start of each listen. Listens must be in time order.

    Only the earlier listens in `included_mask` contribute; None includes all.
    """
    by_code = np.argsort(codes, kind="stable")
    code, rate = codes[by_code], np.log(2) / half_life_seconds
    start, end = starts[by_code] * rate, ends[by_code] * rate
    same_code_mask = (code[1:] == code[:-1]) & (code[1:] >= 0)
    # Separate codes by `_MAX_DECAY_EXPONENT`, so that one cumulative log-sum-exp serves all of them.
    exponents = np.cumsum(
        np.append(0, np.where(same_code_mask, np.clip(np.diff(end), 0, _MAX_DECAY_EXPONENT), _MAX_DECAY_EXPONENT))
    )
    log_terms = exponents if included_mask is None else np.where(included_mask[by_code], exponents, -np.inf)
    exposure_at_end = np.exp(np.logaddexp.accumulate(log_terms) - exponents)
    exposures = np.zeros(len(codes))
    exposures[by_code[1:]] = same_code_mask * exposure_at_end[:-1] * np.exp(-np.maximum(start[1:] - end[:-1], 0))
    return exposures
