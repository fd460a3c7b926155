"""Speech detection by logistic regression: speechiness = sigmoid(features @ weights)."""

import numpy as np

from tasteapp.audio.analysis.spectra import BAND_HERTZ, BAND_RATE, EPSILON, Spectra
from tasteapp.audio.analysis.timbre import TimbreStatistics
from tasteapp.audio.analysis.weights import load_weights

VOICE_HERTZ = (200, 3400)


def estimate_speechiness(spectra: Spectra, statistics: TimbreStatistics) -> float:
    return float(0.5 + 0.5 * np.tanh(compute_speech_features(spectra, statistics) @ load_weights("speech") / 2))


def compute_speech_features(spectra: Spectra, statistics: TimbreStatistics) -> np.ndarray:
    """Return seven features and a constant 1 for the intercept.

    Speech has deep amplitude modulation at the syllable rate, is voiced, glides in pitch, and has no tuning or pulse.
    """
    voice_bands = spectra.bands[..., slice(*np.searchsorted(BAND_HERTZ, VOICE_HERTZ))]
    power = voice_bands.sum(axis=2)
    amplitude = np.sqrt(power / (power.mean() + EPSILON))
    syllable_frames = round(BAND_RATE / 8)
    amplitude_changes = np.abs(amplitude[:, syllable_frames:] - amplitude[:, :-syllable_frames])
    modulation_depth = amplitude_changes.mean() / (amplitude.mean() + EPSILON)
    # Vowels change the spectral shape at high amplitude, whereas a note or a drum only decays.
    spectral_shape = np.sqrt(voice_bands / (power[..., None] + EPSILON))
    frame_weights = amplitude[:, 4:] * amplitude[:, :-4]
    shape_changes = np.abs(spectral_shape[:, 4:] - spectral_shape[:, :-4]).sum(axis=2)
    spectral_flux = np.sum(shape_changes * frame_weights) / (frame_weights.sum() + EPSILON)
    steadiness = statistics["steadiness"].reshape(4, -1)[:2, 1:4].mean()
    tuning = statistics["tuning"][1:4].mean()
    voiced = statistics["contrast"][2:5].mean()
    # Percussive sounds have a fast attack and a slow decay, whereas syllables are nearly symmetric.
    steps = amplitude[:, 2:] - amplitude[:, :-2]
    attack_asymmetry = np.sum(steps * np.abs(steps)) / (np.sum(steps * steps) + EPSILON)
    # Clip each feature at its typical value for speech, so that one extreme value cannot dominate.
    capped = [min(modulation_depth, 0.7), min(spectral_flux, 1.5), min(voiced, 0.3), max(attack_asymmetry, 0.2)]
    return np.array([*capped, steadiness, tuning, statistics["pulse"][0], 1])
