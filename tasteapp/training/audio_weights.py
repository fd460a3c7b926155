"""Train the timbre projection, the tempo model and the speech model, and write them to resources/.

    python -m tasteapp.training.audio_weights PACKAGE_DIRECTORY CACHE_DIRECTORY

PACKAGE_DIRECTORY has one subdirectory for each unpacked Debian package that docs/benchmarks.md lists for training. The
benchmarks use other packages. CACHE_DIRECTORY keeps the rendered audio between runs.
"""

import itertools
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tasteapp.audio.analysis import speech, timbre
from tasteapp.audio.analysis.harmony import compute_note_strengths
from tasteapp.audio.analysis.rhythm import compute_onset_envelope, estimate_rhythm, find_tempo_candidates
from tasteapp.audio.analysis.spectra import Spectra
from tasteapp.audio.analysis.weights import PROJECTION_FILE, WEIGHTS_FILE
from tasteapp.audio.decoding.excerpts import SAMPLE_RATE, Excerpts, read_excerpts
from tasteapp.training import audio_data
from tasteapp.training.audio_data import CLAP, DRUM_PATTERNS, HAT, KICK, SNARE
from tasteapp.training.provenance import build_provenance

EMBEDDING_DIMENSIONS = 64
# Added to the eigenvalues of the within-soundtrack covariance. Chosen by cross-validation over soundtracks.
SHRINKAGE = 3
MAX_RELATIVE_TEMPO_ERROR = 0.04
ESPEAK_VOICE_NAMES = "en en-us+f2 de fr+f4 es+m3 en+m7 it nl+f1 en+klatt pl en-us sv+f3 en+croak fi"


def extract_features(excerpts: Excerpts) -> tuple[np.ndarray, np.ndarray]:
    """Return the timbre statistics and the speech features."""
    spectra = Spectra.build_from_excerpts(excerpts)
    notes = compute_note_strengths(spectra)
    rhythm = estimate_rhythm(spectra, bool(notes.any()))
    statistics = timbre.compute_timbre_statistics(excerpts, spectra, notes, rhythm)
    return np.concatenate(list(statistics.values())), speech.compute_speech_features(spectra, statistics)


def extract_speech_features(samples: np.ndarray) -> np.ndarray:
    return extract_features(build_mono_excerpts(samples))[1]


def build_mono_excerpts(samples: np.ndarray) -> Excerpts:
    mid = samples[None, : 10 * SAMPLE_RATE].astype(np.float32)
    return Excerpts(mid, np.zeros_like(mid), 0)


def fit_projection(statistics: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return centre, scale and projection, by within-class covariance normalisation (WCCN) followed by PCA.

    With the within-class covariance V diag(λ) Vᵀ, the whitening matrix is V diag(λ + SHRINKAGE)^(-1/2).
    """
    centre, scale = statistics.mean(axis=0), statistics.std(axis=0)
    z_scores = timbre.compress_outliers((statistics - centre) / scale)
    classes = [z_scores[labels == label] for label in np.unique(labels)]
    residuals = np.concatenate([rows - rows.mean(axis=0) for rows in classes])
    eigenvalues, eigenvectors = np.linalg.eigh(np.cov(residuals.T))
    whitening = eigenvectors / np.sqrt(eigenvalues + SHRINKAGE)
    components = np.linalg.svd(z_scores @ whitening, full_matrices=False).Vh
    return centre, scale, whitening @ components[:EMBEDDING_DIMENSIONS].T


def fit_tempo_weights(labelled_excerpts: Iterable[tuple[float, Excerpts]]) -> np.ndarray:
    """Fit a conditional logit model to (BPM, excerpts) pairs by Newton's method.

    It maximises sum(log softmax(features @ w)[correct_index]) - |w|² / 4.
    """
    examples = []
    for bpm, excerpts in labelled_excerpts:
        spectra = Spectra.build_from_excerpts(excerpts)
        is_pitched = bool(compute_note_strengths(spectra).any())
        candidates = find_tempo_candidates(compute_onset_envelope(spectra), is_pitched)
        errors = np.abs(candidates.tempos / bpm - 1)
        if errors.min() <= MAX_RELATIVE_TEMPO_ERROR:
            examples.append((candidates.features, int(errors.argmin())))
    weights = np.zeros(examples[0][0].shape[1])
    for _ in range(12):
        gradient, hessian = -0.5 * weights, 0.5 * np.eye(len(weights))
        for features, correct_index in examples:
            probabilities = np.exp(features @ weights) / np.exp(features @ weights).sum()
            centred = features - probabilities @ features
            gradient += centred[correct_index]
            hessian += centred.T * probabilities @ centred
        weights += np.linalg.solve(hessian, gradient)
    error_count = sum(int(np.argmax(features @ weights)) != correct_index for features, correct_index in examples)
    print(f"Tempo training errors: {error_count} of {len(examples)}")
    return weights


def fit_speech_weights(positives: list[np.ndarray], negatives: list[np.ndarray]) -> np.ndarray:
    """Fit a logistic regression by Newton's method, with the L2 penalty 0.15 * sum(var(feature) * w²)."""
    features = np.array(positives + negatives)
    is_speech = np.arange(len(features)) < len(positives)
    penalty = np.diag(0.3 * features.var(axis=0))
    weights = np.zeros(features.shape[1])
    for _ in range(30):
        probabilities = 1 / (1 + np.exp(-features @ weights))
        hessian = features.T * (probabilities * (1 - probabilities)) @ features + penalty
        weights += np.linalg.solve(hessian, features.T @ (is_speech - probabilities) - penalty @ weights)
    error_mask = (features @ weights > 0) != is_speech
    print(f"Speech false negatives: {error_mask[is_speech].sum()} of {len(positives)}")
    print(f"Speech false positives: {error_mask[~is_speech].sum()} of {len(negatives)}")
    return weights


def generate_drum_loop(bpm: float, rng: np.random.Generator) -> np.ndarray:
    """Return at least ten seconds of a drum pattern or a metronome, played on a randomly synthesised kit."""
    time = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    noise = rng.normal(size=len(time))
    kick = np.sin(2 * np.pi * (rng.uniform(45, 90) * time - rng.uniform(0, 3) * np.exp(-30 * time)))
    kit = {
        KICK: kick * np.exp(-rng.uniform(10, 40) * time),
        SNARE: noise * rng.uniform(0.1, 0.6) * np.exp(-rng.uniform(15, 50) * time),
        HAT: np.diff(noise, prepend=0) * rng.uniform(0.02, 0.2) * np.exp(-rng.uniform(50, 200) * time),
    }
    beats = range(0, 16, 4)
    patterns = list(DRUM_PATTERNS.values())
    patterns += [{KICK: beats}, {SNARE: beats}, {KICK: beats, HAT: range(0, 16, 2)}]
    loop = np.zeros(14 * SAMPLE_RATE)
    for drum, steps in patterns[rng.choice(len(patterns))].items():
        hit = kit.get(drum, kit[SNARE if drum == CLAP else HAT])
        for bar, step in itertools.product(range(int(bpm / 24) + 1), steps):
            start = round((16 * bar + step) * 15 / bpm * SAMPLE_RATE)
            loop[start : start + len(hit)] += 0.3 * hit
    return loop


def generate_bursts(burst_length: int, rng: np.random.Generator) -> np.ndarray:
    """Return bursts of noise or tones at random times and pitches, which are hard negatives for the speech model."""
    starts = np.cumsum(rng.integers(burst_length // 2 + 2000, burst_length + 9000, 20))
    is_pitched = rng.random() < 0.5
    samples, offsets = np.zeros(starts[-1] + burst_length), np.arange(burst_length)
    for start in starts:
        burst = np.sin(offsets * rng.uniform(0.05, 0.3)) if is_pitched else rng.normal(size=burst_length)
        samples[start : start + burst_length] += 0.2 * burst * np.exp(-4 * offsets / burst_length)
    return samples


def augment_speech(samples: np.ndarray, rng: np.random.Generator) -> Sequence[np.ndarray]:
    """Return `samples` unchanged, cropped, looped, padded with silence, with added noise, and with reverberation."""
    phrase = samples[: rng.integers(2 * SAMPLE_RATE, 4 * SAMPLE_RATE)]
    impulse_response = rng.normal(size=6000) * np.exp(-np.arange(6000) / 1000) * 0.02
    impulse_response[0] = 1
    noisy = samples + rng.normal(size=len(samples)) * samples.std() / 10
    reverberant = np.convolve(samples, impulse_response)
    return samples, phrase, np.tile(phrase, 5), np.pad(phrase, 3 * SAMPLE_RATE), noisy, reverberant


def render_training_audio(package_directory: Path, cache_directory: Path) -> None:
    text = Path("/usr/share/common-licenses/Apache-2.0").read_text()
    audio_data.render_speech(cache_directory / "speech", text, ESPEAK_VOICE_NAMES.split())
    audio_data.render_drum_loops(cache_directory / "drums", (79, 82, 87, 95, 112, 130, 138, 146))
    audio_data.render_classical_scores(cache_directory / "classical", split_index=0, count=110)
    audio_data.render_band_scores(cache_directory / "band", package_directory / "simutrans-data", (0.85, 0.92, 1, 1.1))


def iter_tempo_examples(rendered_paths: Iterable[Path], rng: np.random.Generator) -> Iterator[tuple[float, Excerpts]]:
    for path in rendered_paths:
        if bpm := float(path.stem.split("_")[0]):
            yield bpm, read_excerpts(path)
    for bpm in rng.uniform(79, 146, 200).tolist():
        yield bpm, build_mono_excerpts(generate_drum_loop(bpm, rng))


def main(package_directory: Path, cache_directory: Path) -> None:
    if not cache_directory.exists():
        render_training_audio(package_directory, cache_directory)
    tracks = list(audio_data.iter_soundtracks(package_directory))
    music_paths = sorted(cache_directory.glob("[bcd]*/*.wav"))  # band, classical and drums
    speech_paths = sorted(cache_directory.glob("speech/*.wav"))
    prompt_paths = sorted(package_directory.glob("asterisk*/**/*.wav"))
    prompt_paths = [path for path in prompt_paths if path.stat().st_size > 150_000][:14]
    # Recorded before any resource is written, because writing one marks the checkout as modified.
    provenance = {
        "packages": build_provenance(package_directory, [path for _, path in tracks] + prompt_paths),
        "rendered": build_provenance(cache_directory, music_paths + speech_paths),
    }

    rng = np.random.default_rng(0)
    tempo_weights = fit_tempo_weights(iter_tempo_examples(music_paths, rng))

    statistics, negatives = [], []
    for _, path in tracks:
        excerpts = read_excerpts(path)
        track_statistics, features = extract_features(excerpts)
        statistics.append(track_statistics)
        negatives += [features, extract_speech_features(excerpts.mid[1, : 4 * SAMPLE_RATE] + 1e-3)]
    projection_arrays = fit_projection(np.array(statistics), np.array([package for package, _ in tracks]))

    negatives += [extract_features(read_excerpts(path))[1] for path in music_paths[::4]]
    negatives += [extract_speech_features(generate_drum_loop(bpm, rng)) for bpm in range(80, 146, 2)]
    negatives += [extract_speech_features(generate_bursts(length, rng)) for length in (500, 1500, 4000, 9000) * 8]
    positives = [
        extract_speech_features(samples)
        for path in speech_paths + prompt_paths
        for samples in augment_speech(read_excerpts(path).mid[0], rng)
    ]
    speech_weights = fit_speech_weights(positives, negatives)

    centre, scale, projection = (array.astype(np.float32) for array in projection_arrays)
    np.savez(PROJECTION_FILE, centre=centre, scale=scale, projection=projection)
    weights = {"tempo": tempo_weights.round(1).tolist(), "speech": speech_weights.round(1).tolist()}
    WEIGHTS_FILE.write_text(json.dumps(weights | {"provenance": provenance}, indent=2) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
