"""Tempo, pulse strength and onset rate, from the autocorrelation of a spectral-flux onset envelope.

The autocorrelation peaks at several related tempos. A conditional logit model selects argmax(features @ weights).
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tasteapp.audio.analysis.spectra import BAND_HERTZ, BAND_RATE, EPSILON, Spectra
from tasteapp.audio.analysis.weights import load_weights
from tasteapp.audio.decoding.excerpts import Float32Array

TEMPOS = np.geomspace(50, 220, 740)
# The minimum distance between candidates, in steps of TEMPOS (6%).
CANDIDATE_RADIUS = 30
# The range in which listeners prefer to tap. It spans less than an octave, which resolves octave errors.
PREFERRED_TEMPO_RANGE = (78, 148)
REFERENCE_TEMPO = 115
# The lags of each comb filter, in beats: one for duple metre and one for triple metre.
METRES = ((1 / 4, 1 / 2, 1, 2, 4, 8), (1 / 4, 1 / 2, 1, 3, 6))
MAX_LAG_SECONDS = 8
# Noise and speech reach this pulse strength.
MIN_PULSE_STRENGTH = 0.06
# Relative to the mean level. Changes below it are inaudible.
FLOOR_DECIBELS = -45
# The minimum mean rise over the bands. It exceeds the amplitude ripple of a sustained note.
MIN_ONSET_DECIBELS = 1.0
# The FFT size: over twice an excerpt's frame count, so that the autocorrelation is not circular.
PADDED_FRAMES = 4096


@dataclass(frozen=True)
class Rhythm:
    tempo: float | None
    strength: float
    onsets_per_second: float


@dataclass(frozen=True)
class TempoCandidates:
    tempos: np.ndarray
    support: np.ndarray
    features: np.ndarray  # [candidate, feature]


def estimate_rhythm(spectra: Spectra, is_pitched: bool) -> Rhythm:
    envelope = compute_onset_envelope(spectra)
    peaks = (envelope == _build_sliding_windows(envelope, 4).max(axis=2)) & (envelope > MIN_ONSET_DECIBELS)
    onsets_per_second = float(peaks.mean() * BAND_RATE)
    candidates = find_tempo_candidates(envelope, is_pitched)
    strength = float(min(candidates.support.max(), 1))
    if strength < MIN_PULSE_STRENGTH or envelope.std() < MIN_ONSET_DECIBELS / 20:
        return Rhythm(None, 0, onsets_per_second)
    tempo = candidates.tempos[np.argmax(candidates.features @ load_weights("tempo"))]
    return Rhythm(float(round(tempo)), strength, onsets_per_second)


def compute_onset_envelope(spectra: Spectra) -> Float32Array:
    """Return the spectral flux as [excerpt, frame], less its moving average over 0.5 s and half-wave rectified.

    With band levels L in dB, flux[t] is the weighted mean over the bands of max(L[t+2] - L[t], 0).
    """
    levels = np.maximum(spectra.band_decibels, FLOOR_DECIBELS)
    rises = np.maximum(levels[:, 2:] - levels[:, :-2], 0)
    # Bass bands are few but mark the beat, so they have higher weights.
    weights = (1 + 300 / (BAND_HERTZ + 50)).astype(np.float32)
    envelope = rises @ (weights / weights.sum())
    return np.asarray(np.maximum(envelope - _build_sliding_windows(envelope, round(BAND_RATE / 4)).mean(axis=2), 0))


def find_tempo_candidates(envelope: Float32Array, is_pitched: bool) -> TempoCandidates:
    """Return the local maxima over TEMPOS of a comb filter on the autocorrelation, and their features."""
    centred = envelope - envelope.mean(axis=1, keepdims=True)
    autocorrelation = _compute_autocorrelation(centred)
    beat_periods = 60 * BAND_RATE / TEMPOS
    comb_outputs = [_sample_at_multiples(autocorrelation, metre, beat_periods).mean(axis=0) for metre in METRES]
    support = np.max(comb_outputs, axis=0)
    salience = support + _sample_at_multiples(autocorrelation, (1, 2, 4), beat_periods).mean(axis=0)
    peak_mask = salience == _build_sliding_windows(salience[None], CANDIDATE_RADIUS).max(axis=2)[0]
    tempos, beat_periods, support = TEMPOS[peak_mask], beat_periods[peak_mask], support[peak_mask]
    # Features are relative to the highest autocorrelation peak, so that they do not depend on pulse strength.
    max_autocorrelation = max(autocorrelation[8:].max(), 0) + 1e-3
    tempo_spectrum = np.abs(np.fft.rfft(centred * np.hanning(centred.shape[1]), PADDED_FRAMES)).mean(axis=0)
    relative_autocorrelation = autocorrelation / max_autocorrelation
    relative_spectrum = tempo_spectrum / (tempo_spectrum[20:600].max() + EPSILON)
    octaves = np.log2(tempos / REFERENCE_TEMPO)
    range_penalty = np.sqrt(np.abs(np.log2(tempos / tempos.clip(*PREFERRED_TEMPO_RANGE))))
    features = [
        support / max_autocorrelation,
        *_sample_at_multiples(relative_autocorrelation, (1 / 4, 1 / 3, 1 / 2, 1, 3 / 2, 2, 3, 4), beat_periods),
        *_sample_at_multiples(relative_spectrum, (1 / 2, 1, 2, 3, 4), PADDED_FRAMES / beat_periods),
        octaves,
        octaves**2,
        range_penalty,
        range_penalty * (not is_pitched),  # unpitched audio has no chord changes to mark bars
    ]
    return TempoCandidates(tempos, support, np.array(features).T)


def _sample_at_multiples(curve: np.ndarray, multiples: tuple[float, ...], positions: np.ndarray) -> np.ndarray:
    """Interpolate `curve` linearly at each multiple * position, as [multiple, position]."""
    return np.asarray(np.interp(np.outer(multiples, positions), np.arange(len(curve)), curve, right=0))


def _build_sliding_windows(rows: np.ndarray, radius: int) -> np.ndarray:
    return sliding_window_view(np.pad(rows, ((0, 0), (radius, radius)), "edge"), 2 * radius + 1, axis=1)


def _compute_autocorrelation(centred: Float32Array) -> np.ndarray:
    """Return the unbiased autocorrelation by lag in frames, pooled over excerpts and scaled to 1 at lag 0.

    By the Wiener-Khinchin theorem, r[lag] = irfft(|rfft(x)|²)[lag] / (length - lag).
    """
    length = centred.shape[1]
    lag_count = min(round(MAX_LAG_SECONDS * BAND_RATE), length * 3 // 4)
    products = np.fft.irfft(np.abs(np.fft.rfft(centred, PADDED_FRAMES)) ** 2)[:, :lag_count] / (
        length - np.arange(lag_count)
    )
    # Weight each excerpt by its standard deviation instead of its variance, so that none dominates.
    total = (products / np.sqrt(products[:, :1] + EPSILON)).sum(axis=0)
    return np.asarray(total / (total[0] + EPSILON))
