# /// script
# requires-python = ">=3.11"
# dependencies = ["av", "bliss-audio", "librosa", "mido", "music21", "numpy"]
# ///
"""Speed and accuracy of similarity, tempo, key and speech analysis, compared with bliss-audio and librosa.

    PYTHONPATH=. uv run tests/benchmarks/sound_peers.py SOUNDTRACKS EXTRAS WORK [similarity] [packaged] [truth]

SOUNDTRACKS and EXTRAS hold one unpacked Debian package per subdirectory, as docs/benchmarks.md lists. WORK caches the
re-encoded and rendered audio_data between runs. Needs ffmpeg, fluidsynth, timgm6mb-soundfont and espeak-ng.
"""

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import bliss_audio
import librosa
import numpy as np

from tasteapp.audio.analysis.recording import analyse_recording
from tasteapp.audio.analysis.scores import analyse_score
from tasteapp.domain.audio_features import ATTRIBUTE_NAMES, SPEECH_THRESHOLD, AudioFeatures
from tasteapp.domain.matching.fingerprints import compare_fingerprints
from tasteapp.training import audio_data as audio_data

ESPEAK_VOICE_NAMES = (
    "en-gb-scotland en-us+f5 en+m1 pt ru+f2 cs da+m5 el hu+f3 ro tr+m2 en-029 ca+f1 id en+klatt2 en-gb-x-rp+m4"
)


def time_call(function, path):
    start_time = time.process_time()  # CPU time of all threads
    return function(path), time.process_time() - start_time


def compare_analysis_speed(paths, name):
    runs = [(*time_call(analyse_recording, path), *time_call(bliss_audio.Song, str(path))) for path in paths]
    ours, our_seconds, theirs, their_seconds = zip(*runs, strict=True)
    ratio = sum(our_seconds) / sum(their_seconds)
    print(
        f"{name} ({len(paths)}): {np.mean(our_seconds):.3f} CPU s a track, bliss {np.mean(their_seconds):.3f}", end=""
    )
    print(f", ratio {ratio:.2f}; over half on {np.sum(np.divide(our_seconds, their_seconds) > 0.5)} tracks")
    short = [run for run in runs if run[0].seconds < 120]
    print(
        f"  under two minutes ({len(short)}): ratio {sum(run[1] for run in short) / sum(run[3] for run in short):.2f}"
    )
    return ours, np.array([song.analysis for song in theirs])


def find_tasteapp_neighbours(vectors):
    sound = AudioFeatures.build_from_vectors(
        len(vectors), np.arange(len(vectors)), np.zeros((len(vectors), len(ATTRIBUTE_NAMES))), vectors
    )
    return np.array([sound.find_nearest(row, 5)[0] for row in range(len(vectors))])


def find_euclidean_neighbours(vectors):
    return np.argsort(np.linalg.norm(vectors[:, None] - vectors, axis=2), axis=1)[:, 1:6]


def evaluate_similarity(soundtracks, cache_directory):
    copies = audio_data.create_untagged_copies(soundtracks, cache_directory / "alike")
    labels = np.array(list(copies.values()))
    print(Counter(copies.values()))
    ours, bliss = compare_analysis_speed(list(copies), "re-encoded")
    methods = {
        "tasteapp": (find_tasteapp_neighbours, np.array([analysis.vector for analysis in ours])),
        "bliss": (find_euclidean_neighbours, bliss),
        "bliss, standardised": (find_euclidean_neighbours, bliss / bliss.std(axis=0)),
    }
    for name, (neighbours, vectors) in methods.items():
        shares = {}
        for chosen in (tuple(np.unique(labels)), *itertools.combinations(np.unique(labels), 2)):
            mask = np.isin(labels, chosen)
            shares["+".join(chosen).replace("-music", "")] = np.mean(
                labels[mask][neighbours(vectors[mask])] == labels[mask, None]
            )
        overall, *pairs = shares.values()
        print(f"{name}: all {overall:.3f}; pairs mean {np.mean(pairs):.3f}, worst {min(pairs):.3f}")
        print("  under 0.85:", {pair: round(float(x), 3) for pair, x in list(shares.items())[1:] if x < 0.85})
    print("music taken for speech:", sum(each.attributes.speechiness > SPEECH_THRESHOLD for each in ours))


def evaluate_original_files(soundtracks, cache_directory):
    """Measure speed on every third track in its original format, and fingerprint matching with its copy."""
    # bliss cannot open the three hr-savino tracks, which have duplicate Vorbis headers.
    paths = [path for _, path in audio_data.iter_soundtracks(soundtracks) if "hr-savino" not in path.name]
    originals, _ = compare_analysis_speed(paths[::3], "as packaged")
    ours = [
        analyse_recording(path) for path in audio_data.create_untagged_copies(soundtracks, cache_directory / "alike")
    ]
    match_counts = [
        Counter(compare_fingerprints(one.fingerprint, other.fingerprint) for other in ours) for one in originals
    ]
    print("originals by number of matching copies:", Counter(counts[True] for counts in match_counts))
    print("match results on all pairs:", sum(match_counts, Counter()))


def classify_tempo_error(estimated_bpm, expected_bpm):
    close = (
        name
        for name, ratio in (("right", 1), ("half", 0.5), ("double", 2))
        if abs(estimated_bpm / expected_bpm / ratio - 1) <= 0.04
    )
    return next(close, "other")


def evaluate_ground_truth(extras, cache_directory):
    rendered = cache_directory / "rendered"
    if not rendered.exists():
        audio_data.render_classical_scores(rendered / "classical", split_index=1, count=60)
        audio_data.render_band_scores(rendered / "band", extras / "openttd-openmsx", tempo_factors=(0.95, 1, 1.05))
        audio_data.render_drum_loops(rendered / "drums", (80, 84, 91, 99, 107, 118, 126, 133, 141, 145))
        audio_data.render_speech(
            rendered / "speech", Path("/usr/share/common-licenses/GPL-3").read_text(), ESPEAK_VOICE_NAMES.split()
        )
    for kind in ("classical", "band", "drums"):
        ours, theirs, other = Counter(), Counter(), Counter()
        for path in sorted((rendered / kind).glob("*.wav")):
            bpm, *labels = path.stem.split("_")
            attributes = analyse_recording(path).attributes
            other.update(files=1, speech=attributes.speechiness > SPEECH_THRESHOLD)
            if float(bpm):
                ours[classify_tempo_error(attributes.tempo, float(bpm))] += 1
                theirs[classify_tempo_error(librosa.feature.tempo(y=librosa.load(path)[0])[0], float(bpm))] += 1
            if kind == "classical":
                score_attributes = analyse_score(path.with_suffix(".mid"))
                key = (int(labels[0]), labels[1] == "major")
                other.update(
                    key=(attributes.key, attributes.mode) == key,
                    key_of_score=(score_attributes.key, score_attributes.mode) == key,
                )
        print(f"{kind}: tempo {dict(ours)}, librosa {dict(theirs)}; {dict(other)}")
    for name, paths in (("espeak-ng", rendered.glob("speech/*")), ("LibriVox", extras.glob("**/librivox/*.wav"))):
        values = np.array([analyse_recording(path).attributes.speechiness for path in paths])
        print(f"{name}: {np.sum(values > SPEECH_THRESHOLD)} of {len(values)} are speech; lowest {values.min():.2f}")


if __name__ == "__main__":
    soundtracks, extras, cache_directory = map(Path, sys.argv[1:4])
    parts = sys.argv[4:] or ("similarity", "packaged", "truth")
    if "truth" in parts:
        evaluate_ground_truth(extras, cache_directory)
    if "similarity" in parts:
        evaluate_similarity(soundtracks, cache_directory)
    if "packaged" in parts:
        evaluate_original_files(soundtracks, cache_directory)
