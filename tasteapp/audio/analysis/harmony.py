"""Key, mode and chord changes from a chromagram. Recordings and scores share this code, so their values compare.

The key is found by Krumhansl-Schmuckler profile correlation, and chords by triad templates and Viterbi decoding.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tasteapp.audio.analysis.spectra import EPSILON, FINE_HERTZ, MIN_MIDI_NOTE, NOTE_COUNT, NOTE_RATE, Spectra
from tasteapp.audio.decoding.excerpts import Float32Array

# The weight of each pitch class, from the tonic upward, in a minor and a major key.
KEY_PROFILES = np.array(
    [
        [1.0, 0.05, 0.45, 0.65, 0.08, 0.48, 0.06, 0.90, 0.28, 0.14, 0.36, 0.20],
        [1.0, 0.05, 0.55, 0.06, 0.70, 0.42, 0.10, 0.92, 0.06, 0.45, 0.08, 0.40],
    ]
)
TRIADS = np.array([[1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0]])
# Pieces often begin and end on the tonic triad, which distinguishes a key from its relative and its dominant.
END_FRAMES = 8
END_WEIGHT = 0.2
# Above this fraction of the chroma in two pitch classes (one note or an open fifth), the mode is undefined.
DRONE_FRACTION = 0.8
# The Viterbi transition penalty, in summed correlation. It keeps passing notes from counting as chord changes.
CHORD_CHANGE_COST = 0.5
# Audio is unpitched if spectral peaks hold less of the power. Drums have peaks too, but below MAX_DRUM_HERTZ.
MIN_PITCHED_FRACTION = 0.03
MAX_DRUM_HERTZ = 250


def compute_note_strengths(spectra: Spectra) -> Float32Array:
    """Return the pitch salience as [excerpt, frame, note], or zeros for unpitched audio.

    Spectral peaks are located by parabolic interpolation of log magnitudes, and corrected for the tuning offset from
    A440 (their circular mean). Each adds (magnitude - local_mean)^0.7 * cos²(π * pitch) to its nearest note.
    """
    min_bin, max_bin = np.searchsorted(FINE_HERTZ, 440 * 2 ** ((np.array([-1, NOTE_COUNT]) + MIN_MIDI_NOTE - 69) / 12))
    radius = 12
    fine = spectra.fine[..., min_bin - radius : max_bin + radius]
    sums = np.cumsum(np.pad(fine, ((0, 0), (0, 0), (1, 0))), axis=2)
    local_mean = (sums[..., 2 * radius + 1 :] - sums[..., : -2 * radius - 1]) / (2 * radius + 1)
    left, centre, right = (fine[..., radius + step : fine.shape[2] - radius + step] for step in (-1, 0, 1))
    is_peak = (centre > left) & (centre >= right) & (centre > 2 * local_mean) & (centre > fine.max() / 300)
    excerpt, frame, bins = np.nonzero(is_peak)
    before, top, after = (np.log(side[is_peak] + EPSILON) for side in (left, centre, right))
    hertz = (bins + min_bin + (before - after) / (2 * (before - 2 * top + after) - EPSILON)) * FINE_HERTZ[1]
    pitches = 69 + 12 * np.log2(hertz / 440)
    strengths = (centre[is_peak] - local_mean[is_peak]) ** 0.7
    pitches -= np.angle(strengths @ np.exp(2j * np.pi * pitches)) / (2 * np.pi)
    tuning_weights = np.cos(np.pi * pitches) ** 2
    note = np.rint(pitches).astype(int) - MIN_MIDI_NOTE
    in_range_mask = (note >= 0) & (note < NOTE_COUNT)
    notes = np.zeros((*fine.shape[:2], NOTE_COUNT), np.float32)
    indices = excerpt[in_range_mask], frame[in_range_mask], note[in_range_mask]
    np.add.at(notes, indices, (strengths * tuning_weights)[in_range_mask])
    first_pitched_bin = np.searchsorted(FINE_HERTZ, MAX_DRUM_HERTZ) - min_bin
    pitched_fraction = np.sum((centre > 3 * local_mean)[..., first_pitched_bin:] * centre[..., first_pitched_bin:] ** 2)
    pitched_fraction /= np.sum(centre[..., first_pitched_bin:] ** 2) + EPSILON
    return notes if pitched_fraction >= MIN_PITCHED_FRACTION else notes * 0


def compute_chroma(notes: Float32Array) -> Float32Array:
    """Sum `notes` into twelve pitch classes. High notes have lower weights, because many are overtones."""
    weighted = notes * np.linspace(1.2, 0.5, NOTE_COUNT, dtype=np.float32)
    return np.asarray(weighted.reshape(*notes.shape[:2], -1, 12).sum(axis=2))


def compute_harmony_attributes(notes: Float32Array) -> dict[str, float]:
    """Return the harmonic fields of AudioAttributes, or an empty dict if `notes` is all zero."""
    chroma = compute_chroma(notes)
    strength = np.linalg.norm(chroma, axis=2)
    active_mask = strength > strength.max() / 20
    if not active_mask.any():
        return {}
    # Normalise each frame, so that quiet passages weigh almost as much as loud ones.
    chroma = chroma / (strength[..., None] + strength.max() / 20)
    active_chroma = chroma[active_mask]
    smoothed = sliding_window_view(np.pad(chroma, ((0, 0), (1, 1), (0, 0)), "edge"), 3, axis=1) @ [0.5, 1, 0.5]
    chords = _compute_template_correlations(smoothed, TRIADS) * active_mask[..., None]
    minutes = active_mask.size / NOTE_RATE / 60
    clarity = float(chords.max(axis=2)[active_mask].mean())
    return _estimate_key(active_chroma) | {
        "harmony": clarity,
        "harmonic_change": _count_chord_changes(chords) / minutes,
    }


def _estimate_key(active_chroma: np.ndarray) -> dict[str, float]:
    mean_chroma = active_chroma.mean(axis=0).clip(0)
    # The square root makes the presence of a pitch class matter more than its frequency of use.
    scores = _compute_template_correlations(np.sqrt(mean_chroma), np.sqrt(KEY_PROFILES))
    for end in (active_chroma[:END_FRAMES], active_chroma[-END_FRAMES:]):
        scores += END_WEIGHT * _compute_template_correlations(end.mean(axis=0), TRIADS + np.eye(12)[0])
    major, key = divmod(int(scores.argmax()), 12)
    is_drone = np.sort(mean_chroma)[-2:].sum() > DRONE_FRACTION * mean_chroma.sum()
    return {"key": key} if is_drone else {"key": key, "mode": major}


def _compute_template_correlations(chroma: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Return the Pearson correlation of `chroma` with each template in each of its twelve transpositions."""
    rotated = np.array([np.roll(template, root) for template in templates for root in range(12)], float)
    return np.asarray(_standardize_rows(chroma) @ _standardize_rows(rotated).T)


def _standardize_rows(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + EPSILON))


def _count_chord_changes(chords: np.ndarray) -> int:
    """Count transitions on the Viterbi path, which maximises sum(correlation) - CHORD_CHANGE_COST * transitions."""
    excerpts = np.arange(len(chords))
    scores = np.zeros_like(chords[:, 0])
    changes = np.zeros(scores.shape, int)
    for frame in chords.swapaxes(0, 1):
        best_chord = scores.argmax(axis=1)
        switched = scores[excerpts, best_chord][:, None] - CHORD_CHANGE_COST
        changes = np.where(switched > scores, changes[excerpts, best_chord][:, None] + 1, changes)
        scores = np.maximum(scores, switched) + frame
    return int(changes[excerpts, scores.argmax(axis=1)].sum())
