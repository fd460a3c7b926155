"""Short-time Fourier transforms (STFT) of the excerpts: short windows for mel bands, long windows for pitch."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tasteapp.audio.decoding.excerpts import SAMPLE_RATE, Excerpts, Float32Array

BAND_WINDOW, BAND_HOP = 1024, 256
BAND_RATE = SAMPLE_RATE / BAND_HOP
BAND_COUNT = 40
# This window resolves semitones down to the low E of a bass.
NOTE_WINDOW, NOTE_HOP = 8192, 4096
NOTE_RATE = SAMPLE_RATE / NOTE_HOP
# C2 to B6 as MIDI note numbers. Whole octaves are needed to sum them into pitch classes.
MIN_MIDI_NOTE, NOTE_COUNT = 36, 60
# The frame stride for statistics that need no fine time resolution.
SPARSE_STEP = 8
# -70 dBFS, which is below tape hiss.
SILENT_POWER = 1e-7
EPSILON = 1e-12


def _convert_to_mel(hertz: float) -> float:
    """Return ln(1 + hertz / 700): the mel scale without its constant factor."""
    return float(np.log1p(hertz / 700))


BAND_EDGES = 700 * np.expm1(np.linspace(_convert_to_mel(20), _convert_to_mel(10_000), BAND_COUNT + 2))
BAND_HERTZ = BAND_EDGES[1:-1]
BIN_HERTZ = np.fft.rfftfreq(BAND_WINDOW, 1 / SAMPLE_RATE)
FINE_HERTZ = np.fft.rfftfreq(NOTE_WINDOW, 1 / SAMPLE_RATE)


@dataclass(frozen=True)
class Spectra:
    """Spectrograms as [excerpt, frame, frequency]. The powers of a frame sum to its mean square."""

    bands: Float32Array  # mel band powers
    band_decibels: Float32Array  # `bands` relative to the mean level, and so independent of gain
    bins: Float32Array  # the power of every FFT bin, in every SPARSE_STEP-th frame
    side_bands: Float32Array  # mel band powers of the side channel, in every SPARSE_STEP-th frame
    fine: Float32Array  # long-window magnitudes up to 5.5 kHz
    power: Float32Array  # [excerpt, frame]
    audible_mask: np.ndarray  # [excerpt, frame]: False in gaps, lead-ins and the ends of fades

    @classmethod
    def build_from_excerpts(cls, excerpts: Excerpts) -> Spectra:
        bins = _compute_stft_magnitudes(excerpts.mid, BAND_WINDOW, BAND_HOP) ** 2
        side = _compute_stft_magnitudes(excerpts.side, BAND_WINDOW, BAND_HOP * SPARSE_STEP) ** 2
        fine = _compute_stft_magnitudes(excerpts.mid, NOTE_WINDOW, NOTE_HOP)[..., : NOTE_WINDOW // 4]
        bands = bins @ _build_mel_filterbank()
        power = bands.sum(axis=2)
        level = power.mean() + EPSILON
        sparse_bins, audible_mask = bins[:, ::SPARSE_STEP], power > level / 1000
        return cls(
            bands,
            convert_to_decibels(bands / level),
            sparse_bins,
            side @ _build_mel_filterbank(),
            fine,
            power,
            audible_mask,
        )

    @property
    def is_silent(self) -> bool:
        return bool(self.power.mean() < SILENT_POWER)


def convert_to_decibels(power: np.ndarray | np.floating) -> np.ndarray:
    return np.asarray(10 * np.log10(power + 1e-8))


def _compute_stft_magnitudes(samples: Float32Array, window: int, hop: int) -> Float32Array:
    """Return |rfft(frame * Hann window)| as [excerpt, frame, bin]. `window` and `hop` are in samples."""
    if samples.shape[1] < NOTE_WINDOW * 2:
        samples = np.pad(samples, ((0, 0), (0, NOTE_WINDOW * 2 - samples.shape[1])))
    taper = np.hanning(window).astype(np.float32)
    taper *= np.sqrt(2 / (taper @ taper))
    frames = sliding_window_view(samples, window, axis=1)[:, ::hop]
    magnitudes = np.empty((*frames.shape[:2], window // 2 + 1), np.float32)
    # One excerpt fits in the CPU cache. Passing `norm` keeps numpy's FFT in single precision.
    for excerpt, out in zip(frames, magnitudes, strict=True):
        np.abs(np.fft.rfft(excerpt * taper, norm="ortho"), out=out)
    return magnitudes


@cache
def _build_mel_filterbank() -> Float32Array:
    """Return triangular filters, equally spaced on the mel scale, as [bin, band]."""
    triangles = [np.interp(BIN_HERTZ, BAND_EDGES[band : band + 3], [0, 1, 0]) for band in range(BAND_COUNT)]
    return np.array(triangles, np.float32).T.copy()
