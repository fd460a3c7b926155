"""Short synthesised signals with a known tempo, key and type."""

import shutil
import subprocess

import av
import numpy as np
import pytest

from tests.support.factories import CODECS

RATE = 24_000
MAJOR = ((0, 4, 7), (5, 9, 12), (7, 11, 14), (0, 4, 7))
MINOR = ((0, 3, 7), (5, 8, 12), (7, 11, 14), (0, 3, 7))


def write_samples(path, samples, tags=None):
    """Encode `samples`, which are mono or [channel, sample], in the format that the path's suffix selects."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stereo = np.broadcast_to(samples, (2, samples.shape[-1])).astype(np.float32, order="C")
    frame = av.AudioFrame.from_ndarray(stereo, format="fltp", layout="stereo")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(str(path), "w") as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(CODECS[path.suffix], rate=RATE, options={"strict": "experimental"})
        stream.cctx.bit_rate = 96_000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_speech(path, voice="en-gb", times=1):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    text = "It was late in the autumn when the last of the boats came home to the harbour. " * times
    subprocess.run(["espeak-ng", "-v", voice, "-w", path, text], check=True)
    return path


def generate_note(pitch, seconds, overtones=4, decay=3):
    time = np.arange(round(seconds * RATE)) / RATE
    frequency_hz = 440 * 2 ** ((pitch - 69) / 12)
    wave = sum(np.sin(2 * np.pi * frequency_hz * number * time) / number**1.5 for number in range(1, overtones + 1))
    return 0.1 * wave * np.exp(-decay * time) * np.minimum(np.minimum(time, time[::-1]) * 200, 1)


def generate_chords(tonic=0, progression=MAJOR, seconds_each=1.0, rounds=2):
    played = [
        sum(generate_note(60 + tonic + step, seconds_each) for step in (chord[0] - 12, *chord)) for chord in progression
    ]
    return np.tile(np.concatenate(played), rounds)


def generate_melody(seed, seconds=12, overtones=4, decay=3, base_pitch=55, note_seconds=0.25):
    """Generate two voices of random pentatonic notes."""
    rng = np.random.default_rng(seed)
    steps = rng.choice([0, 2, 4, 7, 9, 12, 14, 16, 19, 21], (round(seconds / note_seconds), 2))
    return np.concatenate(
        [sum(generate_note(base_pitch + step, note_seconds, overtones, decay) for step in pair) for pair in steps]
    )


def generate_drums(bpm, seconds=12, hats_per_beat=2, seed=0):
    rng = np.random.default_rng(seed)
    time = np.arange(RATE // 5) / RATE
    kick = 0.5 * np.sin(2 * np.pi * 60 * time) * np.exp(-20 * time)
    snare = 0.15 * rng.normal(size=len(time)) * np.exp(-30 * time)
    hat = 0.04 * np.diff(rng.normal(size=len(time) + 1)) * np.exp(-90 * time)
    loop = np.zeros((seconds + 1) * RATE)
    for step, start in enumerate(np.arange(0, seconds, 60 / bpm / hats_per_beat)):
        beat, offbeat = divmod(step, hats_per_beat)
        loop[round(start * RATE) :][: len(time)] += hat + (0 if offbeat else snare if beat % 2 else kick)
    return loop[: seconds * RATE]


def generate_low_energy_audio(seed):
    return generate_melody(seed, 6, overtones=2, decay=1, base_pitch=60 + seed % 5, note_seconds=0.5 + seed % 3 / 10)


def generate_high_energy_audio(seed):
    return 2 * generate_melody(seed, 6, overtones=12, base_pitch=36 + seed % 5) + generate_drums(
        120 + seed % 20, 6, seed=seed
    )
