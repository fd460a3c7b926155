"""`GaplessStream` with real audio files and no audio device."""

import numpy as np
import pytest

from tasteapp.player.engine.gapless_stream import GaplessStream
from tasteapp.player.engine.messages import PlayCommand, PositionEvent, TrackEndedEvent
from tests.support.factories import write_audio


def read_all_samples(stream):
    blocks = []
    while (samples := stream.read()) is not None:
        blocks.append(samples)
    return np.concatenate(blocks)


def generate_tone(frame_count, rate):
    return 8000 / 32768 * np.sin(2 * np.pi * 440 * np.arange(frame_count) / rate)


def create_two_track_stream(tmp_path, suffix=".flac", rates=(48_000, 48_000), **options):
    """Each track has a whole number of cycles, so their concatenation is a continuous tone."""
    first_path, second_path = (
        str(write_audio(tmp_path / f"{index}{suffix}", 0.75, sample_rate=rate)) for index, rate in enumerate(rates)
    )
    stream = GaplessStream(PlayCommand(1, first_path), **options)
    stream.set_next_track(1, PlayCommand(2, second_path))
    return stream


@pytest.mark.parametrize("suffix", [".flac", ".mp3", ".m4a", ".opus", ".wv"])
def test_tracks_are_concatenated_without_a_gap(tmp_path, suffix):
    samples = read_all_samples(create_two_track_stream(tmp_path, suffix))[:, 0]
    assert len(samples) == 72_000
    assert np.corrcoef(samples, generate_tone(72_000, 48_000))[0, 1] > 0.99


@pytest.mark.parametrize("rates", [(44_100, 48_000), (48_000, 44_100), (32_000, 96_000), (32_000, 32_000)])
def test_tracks_of_any_sample_rates_are_concatenated_without_a_discontinuity(tmp_path, rates):
    stream = create_two_track_stream(tmp_path, rates=rates)
    samples = read_all_samples(stream)[:, 0]
    assert len(samples) == pytest.approx(1.5 * stream.sample_rate, abs=1)
    assert np.abs(samples - generate_tone(len(samples), stream.sample_rate))[50:-50].max() < 0.02


def test_a_low_or_unsupported_sample_rate_falls_back_to_the_default(tmp_path):
    assert create_two_track_stream(tmp_path, rates=(8000, 44_100)).sample_rate == 48_000
    assert create_two_track_stream(tmp_path, rates=(96_000, 44_100), max_sample_rate=48_000).sample_rate == 48_000


def test_a_track_ends_when_it_is_played_not_when_it_is_decoded(tmp_path):
    stream = create_two_track_stream(tmp_path)
    read_all_samples(stream)
    assert stream.advance_to_frame(24_000) == [PositionEvent(1, 0.5)]
    assert stream.advance_to_frame(48_000) == [TrackEndedEvent(1, 0.75, None, 2), PositionEvent(2, 0.25)]
    assert stream.advance_to_frame(72_000) == [TrackEndedEvent(2, 0.75, None, None)]


def test_set_next_track_fails_once_a_next_track_is_decoded(tmp_path):
    stream = create_two_track_stream(tmp_path)
    assert stream.set_next_track(1, PlayCommand(3, str(tmp_path / "0.flac")))
    read_all_samples(stream)
    assert not stream.set_next_track(1, None)


def test_gain_is_applied_and_clipped_to_full_scale(tmp_path):
    path = str(write_audio(tmp_path / "song.flac"))
    assert read_all_samples(GaplessStream(PlayCommand(1, path, gain=0.5))).max() == pytest.approx(
        4000 / 32768, rel=0.01
    )
    assert read_all_samples(GaplessStream(PlayCommand(1, path, gain=9))).max() == 1


def test_an_excerpt_fades_in_and_out(tmp_path):
    path = str(write_audio(tmp_path / "song.flac", 5))
    samples = read_all_samples(GaplessStream(PlayCommand(1, path, start_seconds=1, duration_seconds=2)))
    assert len(samples) == 96_000
    assert max(np.abs(samples[:480]).max(), np.abs(samples[-480:]).max()) < 0.01 < 0.2 < samples.max()
