"""About 200 statistics of spectrum, texture, modulation and stereo image, and their projection to an embedding."""

from functools import cache

import numpy as np

from tasteapp.audio.analysis.harmony import compute_chroma
from tasteapp.audio.analysis.rhythm import Rhythm
from tasteapp.audio.analysis.spectra import (
    BAND_COUNT,
    BAND_RATE,
    BIN_HERTZ,
    EPSILON,
    FINE_HERTZ,
    SPARSE_STEP,
    Spectra,
    convert_to_decibels,
)
from tasteapp.audio.analysis.weights import load_projection
from tasteapp.audio.decoding.excerpts import Excerpts, Float32Array

OCTAVE_EDGES = (40, 200, 400, 800, 1600, 3200, 6400, 10_000)
FINE_OCTAVE_EDGES = (60, 200, 400, 800, 1600, 3200, 5400)
BASS_EDGES = (20, 35, 50, 70, 100, 140, 200)
# Modulation frequencies in Hz, from slow dynamics through beats and syllables to roughness.
MODULATION_EDGES = (0.1, 0.5, 1, 2, 4, 8, 16, 43)
# Adjacent mel bands are correlated, so most statistics pool them.
BANDS_PER_REGION = 5
CEPSTRAL_COEFFICIENT_COUNT = 20
# The radius of the moving average that is subtracted from the log spectrum: 22 Hz.
PARTIAL_RADIUS_BINS = 8

TimbreStatistics = dict[str, np.ndarray]


def compute_timbre_statistics(
    excerpts: Excerpts, spectra: Spectra, notes: Float32Array, rhythm: Rhythm
) -> TimbreStatistics:
    """Return groups of statistics, in the row order of the projection. Only `level` and `crest` depend on gain.

    `spread` is the log standard deviation of the mel-frequency cepstral coefficients (MFCCs).
    """
    level = spectra.power.mean()
    cepstra = spectra.band_decibels[spectra.audible_mask][::2] @ _build_dct_matrix()
    fine = spectra.fine / np.sqrt(level) + 1e-5
    return {
        "spectrum": convert_to_decibels(spectra.bands.mean(axis=(0, 1)) / level).reshape(-1, 2).mean(axis=1),
        "bass": np.log(_average_between_edges((fine * fine).mean(axis=(0, 1)), FINE_HERTZ, BASS_EDGES)),
        "spread": np.log(cepstra.std(axis=0) + 0.1),
        "modulation": _compute_modulation_depths(spectra),
        "contrast": _compute_spectral_contrast(spectra),
        "stereo": _compute_stereo_width(spectra),
        "sustain": _compute_sustain(fine),
        **_compute_partial_statistics(fine),
        "pitch": _compute_pitch_statistics(notes),
        "pulse": np.array([rhythm.strength, np.sqrt(rhythm.strength), np.sqrt(rhythm.onsets_per_second)]),
        "level": _compute_level_statistics(spectra),
        "crest": _compute_crest_factors(excerpts.mid),
    }


def compute_embedding(statistics: TimbreStatistics) -> Float32Array:
    """Return compress_outliers((statistics - centre) / scale) @ projection.

    The projection is within-class covariance normalisation followed by principal component analysis (PCA).
    """
    centre, scale, projection = load_projection()
    z_scores = (np.concatenate(list(statistics.values())) - centre) / scale
    return np.asarray(compress_outliers(z_scores) @ projection, np.float32)


def compress_outliers(z_scores: np.ndarray) -> np.ndarray:
    """Soft-clip to ±3, so that one extreme statistic cannot dominate the embedding."""
    return np.asarray(3 * np.tanh(z_scores / 3))


@cache
def _build_dct_matrix() -> Float32Array:
    """Return the DCT-II basis that converts log mel bands to MFCCs, as [band, coefficient]."""
    return np.asarray(
        np.cos(np.pi * np.outer(np.arange(BAND_COUNT) + 0.5, np.arange(CEPSTRAL_COEFFICIENT_COUNT)) / BAND_COUNT)
        / BAND_COUNT,
        np.float32,
    )


def _average_between_edges(values: np.ndarray, hertz: np.ndarray, edges: tuple[float, ...]) -> np.ndarray:
    """Average the last axis of `values`, whose frequencies are `hertz`, between consecutive `edges`."""
    starts = np.searchsorted(hertz, edges)
    return np.asarray(np.add.reduceat(values, starts, axis=-1)[..., :-1] / np.diff(starts))


def _average_by_octave(fine: np.ndarray) -> np.ndarray:
    return _average_between_edges(fine, FINE_HERTZ, FINE_OCTAVE_EDGES)


def _sum_by_region(bands: np.ndarray) -> np.ndarray:
    return np.asarray(
        bands @ np.repeat(np.eye(BAND_COUNT // BANDS_PER_REGION, dtype=np.float32), BANDS_PER_REGION, axis=0)
    )


def _compute_modulation_depths(spectra: Spectra) -> np.ndarray:
    """Return the log modulation spectrum, |rfft(envelope / mean - 1)|², of the lower and the upper bands."""
    amplitude = np.sqrt(_sum_by_region(spectra.bands) / spectra.power.mean()).swapaxes(1, 2)
    relative = amplitude / (amplitude.mean(axis=2, keepdims=True) + 1e-3)
    modulation_power = (np.abs(np.fft.rfft(relative - relative.mean(axis=2, keepdims=True), 1024)) ** 2).mean(axis=0)
    modulation_hertz = np.fft.rfftfreq(1024, 1 / BAND_RATE)
    depths = _average_between_edges(modulation_power, modulation_hertz, MODULATION_EDGES) / relative.shape[2]
    return np.asarray(np.log(depths + 1e-4).reshape(2, -1, depths.shape[1]).mean(axis=1).ravel())


def _compute_spectral_contrast(spectra: Spectra) -> np.ndarray:
    """Return the log mean and deviation over frames of each octave's contrast, which is high for pitched audio.

    contrast = log(mean(power)) - mean(log(power)), the negative log of the spectral flatness.
    """
    bins = spectra.bins.reshape(-1, len(BIN_HERTZ)) / spectra.power.mean() + 1e-10
    log_mean = np.log(_average_between_edges(bins, BIN_HERTZ, OCTAVE_EDGES))
    contrast = log_mean - _average_between_edges(np.log(bins), BIN_HERTZ, OCTAVE_EDGES)
    return np.asarray(np.log(np.concatenate([contrast.mean(axis=0), contrast.std(axis=0)]) + 0.05))


def _compute_stereo_width(spectra: Spectra) -> np.ndarray:
    """Return the mean, deviation and overall value of sqrt(side / (mid + side)) for the power of each region."""
    mid, side = _sum_by_region(spectra.bands[:, ::SPARSE_STEP]), _sum_by_region(spectra.side_bands)
    width = np.sqrt(side / (mid + side + EPSILON)).reshape(-1, mid.shape[2])
    overall = np.sqrt(side.sum(axis=(0, 1)) / ((mid + side).sum(axis=(0, 1)) + EPSILON))
    return np.concatenate([width.mean(axis=0), width.std(axis=0), overall])


def _compute_sustain(fine: Float32Array) -> np.ndarray:
    """Return each octave's peakiness, log(mean(|X|²) / mean(|X|)²), and its Pearson correlation at lags 1 and 2."""
    mean, square = _average_by_octave(fine), _average_by_octave(fine * fine)
    parts = [np.log(square / mean**2).mean(axis=(0, 1))]
    deviation = np.sqrt(np.maximum(square - mean**2, 0)) + 1e-6
    for lag in (1, 2):
        covariance = _average_by_octave(fine[:, lag:] * fine[:, :-lag]) - mean[:, lag:] * mean[:, :-lag]
        parts.append((covariance / (deviation[:, lag:] * deviation[:, :-lag])).mean(axis=(0, 1)))
    return np.concatenate(parts)


def _compute_partial_statistics(fine: Float32Array) -> TimbreStatistics:
    """Return statistics of the spectral fine structure: the log spectrum minus its moving average over frequency.

    They distinguish voices, acoustic instruments and synthesisers:
    - grain: log variance and skewness.
    - steadiness and width: autocorrelation over time and over frequency.
    - tuning: mean resultant length of the peaks' phases on the semitone grid.
    - looping: each frame's maximum cosine similarity to a later frame.
    """
    levels = np.log(fine)
    sums, width = np.cumsum(levels, axis=2), 2 * PARTIAL_RADIUS_BINS + 1
    fine_structure = np.zeros_like(levels)
    inner = np.s_[..., PARTIAL_RADIUS_BINS + 1 : -PARTIAL_RADIUS_BINS]
    fine_structure[inner] = levels[inner] - (sums[..., width:] - sums[..., :-width]) / width
    depth = _average_by_octave(fine_structure * fine_structure) + 1e-6

    def compute_correlation(one: Float32Array, other: Float32Array) -> np.ndarray:
        return np.asarray(
            _average_by_octave((one * other).sum(axis=(0, 1))) / depth[:, : one.shape[1]].sum(axis=(0, 1))
        )

    peaks = (np.maximum(fine_structure, 0) ** 2).mean(axis=(0, 1))
    semitones = np.exp(2j * np.pi * 12 * np.log2(FINE_HERTZ[: len(peaks)].clip(1) / 440))
    frames = fine_structure / (np.linalg.norm(fine_structure, axis=2, keepdims=True) + EPSILON)
    recurrence = np.triu(frames @ frames.swapaxes(1, 2), 4).max(axis=2)
    lags = np.minimum((1, 2, 4, 12), fine_structure.shape[1] - 1)
    return {
        "grain": np.concatenate(
            [np.log(depth), _average_by_octave(fine_structure * fine_structure * fine_structure) / depth**1.5], 2
        ).mean(axis=(0, 1)),
        "steadiness": np.concatenate(
            [compute_correlation(fine_structure[:, lag:], fine_structure[:, :-lag]) for lag in lags]
        ),
        "width": np.concatenate(
            [compute_correlation(fine_structure, np.roll(fine_structure, bins, axis=2)) for bins in (1, 3)]
        ),
        "tuning": np.abs(_average_by_octave(peaks * semitones)) / (_average_by_octave(peaks) + EPSILON),
        "looping": np.array([recurrence.mean(), recurrence.max(axis=1).mean()]),
    }


def _compute_pitch_statistics(notes: Float32Array) -> np.ndarray:
    """Return the chroma's DFT magnitudes (transposition-invariant interval content), its flux and octave shares."""
    chroma = compute_chroma(notes)
    chroma = chroma / (chroma.sum(axis=2, keepdims=True) + EPSILON)
    by_frame = np.abs(np.fft.rfft(chroma))[..., 1:].mean(axis=(0, 1))
    by_excerpt = np.abs(np.fft.rfft(chroma.mean(axis=1)))[:, 1:].mean(axis=0)
    overall = np.abs(np.fft.rfft(chroma.mean(axis=(0, 1))))[1:]
    chroma_flux = [np.abs(chroma[:, lag:] - chroma[:, :-lag]).mean() for lag in (1, 2)]
    register = np.sqrt(notes.sum(axis=(0, 1)).reshape(-1, 12).sum(axis=1) / (notes.sum() + EPSILON))
    return np.concatenate([by_frame, by_excerpt, overall, chroma_flux, register])


def _compute_level_statistics(spectra: Spectra) -> np.ndarray:
    mean = spectra.power.mean()
    percentiles = np.percentile(convert_to_decibels(spectra.power[spectra.audible_mask] / mean), (10, 50, 90, 99.5))
    by_excerpt = convert_to_decibels(spectra.power.mean(axis=1) / mean).clip(-20)
    return np.array([convert_to_decibels(mean), *percentiles, by_excerpt[0], by_excerpt[-1]])


def _compute_crest_factors(samples: Float32Array) -> np.ndarray:
    """Return log crest factors, peak² / mean square, overall and by block. They measure dynamic range compression."""
    squares = samples.ravel() ** 2
    peak, mean = squares.max() + EPSILON, squares.mean() + EPSILON
    block = min(6144, len(squares))
    blocks = squares[: len(squares) // block * block].reshape(-1, block) / mean + 1e-6
    crests = np.log(blocks.max(axis=1) / blocks.mean(axis=1))
    return np.array([np.log(peak / mean), np.log(peak), crests.mean(), crests.std(), np.log((blocks**2).mean())])
