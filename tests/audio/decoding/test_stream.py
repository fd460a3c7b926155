import io
import wave
from contextlib import suppress

import av
import numpy as np
import pytest
from mutagen.mp4 import MP4, MP4FreeForm
from mutagen.ogg import OggPage

from tasteapp.audio.decoding.excerpts import read_excerpts
from tasteapp.audio.decoding.stream import stream_blocks
from tasteapp.runtime.errors import UserError
from tests.support.factories import CODECS, write_audio
from tests.support.tag_writer import write_tags


def decode_samples(path, start=0.0):
    return np.concatenate([block.samples for block in stream_blocks(path, start)])


def write_wav(path, channels, rate=48_000):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(channels.astype("<i2").tobytes())
    return path


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".opus", ".m4a", ".wav", ".aiff", ".wv"])
def test_a_song_has_exactly_the_samples_that_were_encoded(tmp_path, suffix):
    assert len(decode_samples(write_audio(tmp_path / f"song{suffix}", seconds=1.25))) == 60_000


def test_itunes_gapless_metadata_is_applied(tmp_path):
    # As iTunes writes it: no edit list, and 60 whole frames, of which 0x400 samples are delay and 0x588 padding.
    frame = av.AudioFrame.from_ndarray(np.ones((1, 2 * 59 * 1024), np.int16), format="s16", layout="stereo")
    frame.sample_rate, frame.pts = 48_000, 0
    with av.open(str(tmp_path / "song.m4a"), "w", options={"use_editlist": "0"}) as container:
        stream = container.add_stream("aac", rate=48_000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    song = MP4(tmp_path / "song.m4a")
    song["----:com.apple.iTunes:iTunSMPB"] = MP4FreeForm(f" 00000000 00000400 00000588 {59_000:016X} 00000000".encode())
    song.save()
    assert len(decode_samples(tmp_path / "song.m4a")) == 59_000


@pytest.mark.parametrize("suffix", CODECS)
def test_a_seek_starts_at_the_requested_position(tmp_path, suffix):
    path = write_audio(tmp_path / f"song{suffix}", seconds=6, frequency_hz=101.3)
    whole, rest = decode_samples(path), decode_samples(path, 3.5)
    # WMA has millisecond timestamps, and padding at both ends.
    assert len(rest) == pytest.approx(len(whole) - 168_000, abs=4800 if suffix == ".wma" else 0)
    assert np.abs(rest[:9600] - whole[-len(rest) :][:9600]).max() < 0.01


def test_a_seek_past_the_end_is_no_error(tmp_path):
    for suffix in CODECS:
        assert list(stream_blocks(write_audio(tmp_path / f"song{suffix}"), 1.9)) == [], suffix


def test_mono_keeps_its_level_in_both_channels(tmp_path):
    assert np.all(
        decode_samples(write_wav(tmp_path / "mono.wav", np.full((4800, 1), 16384))) == np.full((4800, 2), 0.5)
    )


def test_surround_is_mixed_down_without_clipping(tmp_path):
    assert 0.5 < decode_samples(write_wav(tmp_path / "surround.wav", np.full((4800, 6), 32000))).max() <= 1


def test_a_sample_rate_change_within_a_file_is_decoded(tmp_path):
    parts = [write_audio(tmp_path / f"{rate}.mp3", sample_rate=rate).read_bytes() for rate in (44_100, 48_000)]
    (tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    blocks = list(stream_blocks(tmp_path / "joined.mp3"))
    assert sum(len(block.samples) / block.rate for block in blocks) == pytest.approx(2, abs=0.15)


def recompute_ogg_checksums(content):
    stream, pages = io.BytesIO(content), []
    while stream.tell() < len(content):
        pages.append(OggPage(stream).write())
    return b"".join(pages)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_file_with_undecodable_tags_is_played_and_analysed(tmp_path, suffix):
    path = write_tags(write_audio(tmp_path / f"song{suffix}", seconds=2), title="QQQQ")
    content = path.read_bytes()
    invalid = content.replace(b"QQQQ", b"\xff\xe9\xc3(").replace("QQQQ".encode("utf-16-le"), b"\0\xd8" * 4)
    assert invalid != content
    path.write_bytes(recompute_ogg_checksums(invalid) if suffix in (".ogg", ".opus") else invalid)
    assert len(decode_samples(path)) > 1.8 * 48_000
    assert read_excerpts(path).mid.any()


def test_a_corrupt_frame_is_skipped(tmp_path):
    path = write_audio(tmp_path / "song.mp3", seconds=4)
    content = bytearray(path.read_bytes())
    content[30_000:31_000] = np.random.default_rng(0).bytes(1000)
    path.write_bytes(content)
    assert len(decode_samples(path)) > 3.7 * 48_000


@pytest.mark.parametrize("content", [None, b"", b"not music" * 500])
def test_the_error_names_a_missing_or_non_audio_file(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.flac").write_bytes(content)
    with pytest.raises(UserError, match=r"Cannot play bad\.flac"):
        decode_samples(tmp_path / "bad.flac")


def test_a_truncated_file_raises_a_user_error(tmp_path):
    path = write_audio(tmp_path / "song.flac", seconds=20)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(UserError, match="damaged or cut short"):
        decode_samples(path)


def test_a_full_length_file_with_a_corrupt_middle_is_reported_as_damaged(tmp_path):
    path = write_audio(tmp_path / "song.flac", seconds=30)
    content = path.read_bytes()
    third = len(content) // 3
    path.write_bytes(content[:third] + bytes(third) + content[2 * third :])
    with pytest.raises(UserError, match="damaged or cut short"):
        decode_samples(path)


def test_the_error_names_a_file_without_an_audio_stream(tmp_path):
    with av.open(str(tmp_path / "film.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=1, width=16, height=16)
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])
    with pytest.raises(UserError, match="holds no sound"):
        decode_samples(tmp_path / "film.mp4")


@pytest.mark.parametrize("suffix", CODECS)
def test_corruption_gives_samples_or_a_user_error(tmp_path, suffix):
    path, random = write_audio(tmp_path / f"song{suffix}", seconds=2.5), np.random.default_rng(0)
    whole, played = path.read_bytes(), 0
    for max_offset in [64, 512, len(whole)] * 6:
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(max_offset, size=4)] = random.integers(256, size=4)
        path.write_bytes(damaged)
        with suppress(UserError):
            played += bool(list(stream_blocks(path)))
    assert played
