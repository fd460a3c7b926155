import gc
import tracemalloc
import wave
from contextlib import suppress
from math import isnan

import av.filter
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen.ogg import OggPage

from tasteapp.audio.analysis.recording import analyse_excerpts, analyse_recording
from tasteapp.audio.decoding.excerpts import SAMPLE_RATE, Excerpts, read_excerpts
from tasteapp.domain.audio_features import KEYS
from tasteapp.domain.matching.fingerprints import compare_fingerprints, is_distinctive
from tasteapp.runtime.errors import UserError
from tests.support.audio_synthesis import (
    MAJOR,
    MINOR,
    RATE,
    generate_chords,
    generate_drums,
    generate_high_energy_audio,
    generate_low_energy_audio,
    generate_melody,
    generate_note,
    write_samples,
    write_speech,
)
from tests.support.factories import CODECS, write_audio

NOISE = np.random.default_rng(0).normal(size=12 * RATE) * 0.1


@pytest.fixture
def analyse_samples(tmp_path):
    return lambda samples, suffix=".wav": analyse_recording(write_samples(tmp_path / f"song{suffix}", samples))


@pytest.mark.parametrize("hats_per_beat", [1, 2, 4])
@pytest.mark.parametrize("bpm", [80, 85, 97, 120, 138, 145])
def test_drum_loop_tempo_has_no_octave_error(analyse_samples, bpm, hats_per_beat):
    result = analyse_samples(generate_drums(bpm, hats_per_beat=hats_per_beat)).attributes
    assert result.tempo == pytest.approx(bpm, abs=1)
    assert result.rhythm > 0.3
    assert result.speechiness < 0.5


@pytest.mark.parametrize(("progression", "mode"), [(MAJOR, "major"), (MINOR, "minor")])
@pytest.mark.parametrize("tonic", [0, 3, 6, 9])
def test_a_cadence_gives_its_key_even_when_tuned_flat(analyse_samples, tonic, progression, mode):
    result = analyse_samples(generate_chords(tonic - 0.3, progression)).attributes.to_dict()
    assert (result["key"], result["mode"]) == (KEYS[tonic], mode)
    assert result["speechiness"] < 0.5


@pytest.mark.parametrize("degrees", ["I vi ii V", "I iii IV V", "I vi IV V", "I V vi IV"])
def test_key_is_correct_when_a_loop_does_not_end_on_the_tonic(analyse_samples, degrees):
    triads = {"I": (0, 4, 7), "ii": (2, 5, 9), "iii": (4, 7, 11), "IV": (5, 9, 12), "V": (7, 11, 14), "vi": (9, 12, 16)}
    result = analyse_samples(
        generate_chords(-2, [triads[degree] for degree in degrees.split()], 2)
    ).attributes.to_dict()
    assert (result["key"], result["mode"]) == ("Bb", "major")


@pytest.mark.parametrize("overtones", [1, 12])
def test_one_held_note_is_neither_major_nor_minor(analyse_samples, overtones):
    result = analyse_samples(generate_note(57, 4, overtones, decay=0)).attributes.to_dict()
    assert (result["key"], result["mode"]) == ("A", None)


@pytest.mark.parametrize("seconds_each", [1, 2])
def test_harmonic_change_is_chord_changes_per_minute(analyse_samples, seconds_each):
    result = analyse_samples(generate_chords(0, MAJOR[:3], seconds_each, rounds=5)).attributes
    assert result.harmonic_change == pytest.approx(60 / seconds_each, rel=0.2)


def test_noise_has_no_beat_and_no_key(analyse_samples):
    result = analyse_samples(NOISE).attributes
    assert isnan(result.tempo)
    assert isnan(result.key)
    assert result.noisiness > 0.7
    assert result.speechiness < 0.5


def test_a_steady_tone_has_its_level_and_pitch_and_no_beat(analyse_samples):
    result = analyse_samples(0.5 * np.sin(2 * np.pi * 1000 * np.arange(12 * RATE) / RATE))
    assert result.attributes.loudness == pytest.approx(-9.03, abs=0.1)
    assert result.attributes.brightness == pytest.approx(1000, rel=0.05)
    assert result.attributes.dynamics < 0.5
    assert isnan(result.attributes.tempo)
    assert not is_distinctive(result.fingerprint)


def test_dynamics_is_the_loudness_range(analyse_samples):
    result = analyse_samples(NOISE[: 8 * RATE] * np.repeat([1, 0.25], 4 * RATE)).attributes
    assert result.dynamics == pytest.approx(12, abs=0.5)


def test_loud_music_has_more_energy_than_gentle_and_a_distant_embedding(analyse_samples):
    soft, softer, hard = (
        analyse_samples(generate_low_energy_audio(1)),
        analyse_samples(generate_low_energy_audio(2)),
        analyse_samples(generate_high_energy_audio(1)),
    )
    assert hard.attributes.energy > soft.attributes.energy + 0.2
    assert np.linalg.norm(soft.vector - softer.vector) < np.linalg.norm(soft.vector - hard.vector)


@pytest.mark.parametrize(("voice", "times"), [("en-gb", 1), ("en-us+f3", 1), ("en-gb", 6)])
def test_speech_is_distinguished_from_music(tmp_path, voice, times):
    result = analyse_recording(write_speech(tmp_path / "talk.wav", voice, times)).attributes
    assert result.speechiness > 0.5
    assert isnan(result.key)


@pytest.mark.parametrize("suffix", CODECS)
def test_fingerprints_match_across_encodings(analyse_samples, suffix):
    original, copy = analyse_samples(generate_melody(1)), analyse_samples(0.6 * generate_melody(1), suffix)
    assert compare_fingerprints(original.fingerprint, copy.fingerprint) is True
    assert copy.attributes.tempo == original.attributes.tempo == 120


def test_fingerprints_match_despite_a_longer_lead_in(analyse_samples):
    piece = generate_melody(1, seconds=90)
    copy = analyse_samples(np.pad(piece, (round(2.35 * RATE), 0)), ".flac")
    assert compare_fingerprints(analyse_samples(piece).fingerprint, copy.fingerprint) is True


def test_fingerprints_differ_between_performances(analyse_samples):
    other = analyse_samples(generate_melody(1, seconds=13.2, note_seconds=0.275, decay=5))
    assert compare_fingerprints(analyse_samples(generate_melody(1)).fingerprint, other.fingerprint) is False


def test_fingerprint_match_is_undecided_for_a_shared_opening(analyse_samples):
    one, other = (
        analyse_samples(np.concatenate([generate_melody(1, 10), generate_melody(seed, 20)])) for seed in (2, 3)
    )
    assert compare_fingerprints(one.fingerprint, other.fingerprint) is None


def test_a_channel_with_inverted_polarity_is_analysed(analyse_samples):
    assert analyse_samples(np.array([generate_drums(100), -generate_drums(100)])).attributes.tempo == 100


def test_silence_has_no_energy_and_no_embedding(analyse_samples):
    result = analyse_samples(np.zeros(5 * RATE))
    assert result.attributes.energy == 0
    assert result.vector is None
    assert not is_distinctive(result.fingerprint)


def test_a_very_short_clip_has_no_embedding(analyse_samples):
    assert analyse_samples(generate_note(60, 0.5)).vector is None


@pytest.mark.filterwarnings("error")
@given(
    length=st.sampled_from([1, 2, 300, 9000, 30_000]),
    shape=st.sampled_from(["noise", "constant", "click", "last click", "square"]),
    level=st.sampled_from([1e-6, 1e-3, 1, 4]),
)
def test_attributes_are_in_range_for_arbitrary_short_signals(length, shape, level):
    time = np.arange(length)
    shapes = {"noise": NOISE[:length], "constant": time >= 0, "click": time == 0, "last click": time == length - 1}
    samples = (level * shapes.get(shape, time // 50 % 2 * 2 - 1)).astype(np.float32)[None]
    result = analyse_excerpts(Excerpts(samples, samples * 0, length / SAMPLE_RATE))
    assert all(0 <= getattr(result.attributes, name) <= 1 for name in ("energy", "rhythm", "speechiness"))
    assert not np.isinf(result.attributes.to_array()).any()
    assert result.vector is None or np.isfinite(result.vector).all()


@pytest.mark.parametrize("content", [b"", b"not music at all", b"RIFF\0\0\0\0WAVE", bytes(100_000)])
def test_non_audio_input_raises_a_user_error(tmp_path, content):
    (tmp_path / "broken.mp3").write_bytes(content)
    with pytest.raises(UserError, match=r"Cannot read .*broken\.mp3 as audio: it "):
        analyse_recording(tmp_path / "broken.mp3")


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".opus", ".wav"])
def test_a_corrupt_and_truncated_file_is_partially_analysed(tmp_path, suffix):
    path = write_samples(tmp_path / f"song{suffix}", generate_drums(110, 80 if suffix == ".flac" else 20))
    content = bytearray(path.read_bytes())
    content[len(content) // 4 : len(content) // 4 + 3000] = bytes(3000)
    path.write_bytes(content[: len(content) * 2 // 3])
    assert analyse_recording(path).attributes.tempo == 110


@pytest.mark.parametrize("suffix", CODECS)
def test_corruption_gives_a_result_or_a_user_error(tmp_path, suffix):
    path = write_samples(tmp_path / f"song{suffix}", generate_note(60, 1))
    content, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for max_offset in (60, 300, len(content)) * 4:
        damaged = content.copy()
        damaged[rng.integers(max_offset, size=4)] = rng.integers(256, size=4)
        path.write_bytes(damaged.tobytes())
        with suppress(UserError):
            assert 0 <= analyse_recording(path).attributes.energy <= 1


def test_a_vorbis_file_with_duplicate_headers_is_read(tmp_path):
    path = write_samples(tmp_path / "song.ogg", generate_drums(110))
    with path.open("rb") as file:
        pages = [OggPage(file), OggPage(file)]
        first_headers, audio = b"".join(page.write() for page in pages), file.read()
    pages[1].packets[:0] = pages[0].packets
    path.write_bytes(first_headers + pages[1].write() + audio)
    assert analyse_recording(path).attributes.tempo == 110


def test_three_hours_are_sampled_throughout_in_bounded_memory(tmp_path):
    minute = (128 + 100 * generate_drums(120, 60)[::3]).astype(np.uint8).tobytes()
    with wave.open(str(tmp_path / "long.wav"), "wb") as file:
        file.setparams((1, 1, RATE // 3, 0, "NONE", ""))
        for number in range(180):
            file.writeframesraw(minute if number > 100 else b"\x80" * len(minute))
    tracemalloc.start()
    excerpts = read_excerpts(tmp_path / "long.wav")
    result = analyse_excerpts(excerpts)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert excerpts.mid.any(axis=1).tolist() == [False] * 4 + [True] * 3
    assert (result.attributes.tempo, result.seconds) == (120, 3 * 3600)
    assert peak < 100e6


def test_analysis_leaves_no_uncollected_resampler(tmp_path):
    path = write_audio(tmp_path / "tone.flac")
    gc.collect()
    analyse_recording(path)
    assert not [candidate for candidate in gc.get_objects() if isinstance(candidate, av.filter.Graph)]
