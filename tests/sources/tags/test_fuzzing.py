"""Fuzz tests of the tag readers. They are called directly, because `read_file` catches every exception."""

import io
import math
import os
import struct
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasteapp.domain.files import AudioFile
from tasteapp.domain.songs import Tags
from tasteapp.sources.tags import audio_identity as audio
from tasteapp.sources.tags.audio_files import read_file
from tasteapp.sources.tags.path_tags import fill_tags_from_path
from tasteapp.sources.tags.rating_tags import read_play_count, read_stars
from tasteapp.sources.tags.rating_writer import write_rating
from tasteapp.sources.tags.tag_fields import collect_fields, iter_aiff_text_pairs, iter_wave_info_pairs
from tasteapp.sources.tags.tag_values import parse_replay_gain, parse_tags
from tests.support.factories import CODECS, write_audio
from tests.support.tag_writer import write_tags

MAGIC_BYTES = b"ID3 TAG APETAGEX fLaC mdat data SSND LIST INFO INAM NAME Xing OggS\0 \xff\xfb".split(b" ")
LENGTHS = st.sampled_from([0, 1, 8, 16, 40, 2**31, 2**32 - 1]).flatmap(
    lambda length: st.sampled_from([struct.pack(layout, length) for layout in ("<I", ">I", "<Q", ">Q")])
)
CONTAINERS = st.lists(st.sampled_from([*MAGIC_BYTES, bytes(12)]) | LENGTHS | st.binary(max_size=30), max_size=30).map(
    b"".join
)
FIELD_NAMES = st.sampled_from(
    [
        *("title", "date", "trck", "disk", "movement", "cpil", "stik", "playcount", "rating", "rating:me", "rate"),
        *("popm:MusicBee", "popm:quodlibet", "fmps_rating", "wm/shareduserrating", "r128_track_gain"),
        *("replaygain_track_gain", "replaygain_album_peak"),
    ]
)
FIELD_VALUES = st.text() | st.text("0123456789+-.,/e ٣²") | st.floats().map(str) | st.integers().map(str)
file_test_settings = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(scope="module", params=CODECS)
def original(request, tmp_path_factory):
    return write_tags(
        write_audio(tmp_path_factory.mktemp("audio") / f"song{request.param}", 0.3), title="Café", track=3
    )


@settings(max_examples=200)
@given(CONTAINERS)
def test_audio_is_found_inside_the_file_or_not_at_all(content):
    file, size = io.BytesIO(content), len(content)
    for find in (
        *(audio.find_payload_between_tags, audio.find_mp3_payload, audio.find_flac_payload, audio.find_mp4_payload),
        *(audio.find_asf_payload, audio.find_wave_payload, audio.find_aiff_payload),
    ):
        with suppress(audio.NoAudioError):
            start, end = find(file, size)
            assert len(audio.compute_audio_id(file, (start, end))) == 24
            assert 0 <= start < end <= size
    with suppress(audio.NoAudioError):
        assert len(audio.compute_ogg_audio_id(file, size, 1.0)) == 24


@given(st.sampled_from([b"INAM", b"IART"]), st.binary(max_size=60), CONTAINERS)
def test_text_chunks_of_any_bytes_give_text_that_can_be_stored(name, text, rest):
    info = b"INFO" + name + struct.pack("<I", len(text)) + text + rest
    wave = bytes(12) + b"LIST" + struct.pack("<I", len(info)) + info
    aiff = bytes(12) + b"NAME" + struct.pack(">I", len(text)) + text + rest
    for pairs, content in ((iter_wave_info_pairs, wave), (iter_aiff_text_pairs, aiff)):
        found = list(pairs(io.BytesIO(content), len(content)))
        assert found and all(value.encode().decode() == value for _, value in found)


@settings(max_examples=200)
@given(st.lists(st.tuples(FIELD_NAMES, FIELD_VALUES), max_size=8))
def test_any_tag_values_give_numbers_in_range(pairs):
    fields = collect_fields(pairs)
    tags, gain = parse_tags(fields, 1.0, "a.mp3"), parse_replay_gain(fields)
    assert read_stars(fields) in (None, *(halves / 2 for halves in range(2, 11)))
    counts = (read_play_count(fields), tags.track, tags.disc, tags.movement_number, tags.year)
    assert all(count is None or 1 <= count < 2**31 for count in counts)
    assert abs(gain.track_gain or 0) <= 64 and 0 < (gain.album_peak or 1) < math.inf


@settings(max_examples=200)
@given(st.lists(st.text("01 29-._()cdCDé²", min_size=1, max_size=12), min_size=1, max_size=4))
def test_any_path_gives_a_title(names):
    assert fill_tags_from_path(Tags(), "/".join(names).replace("/", os.sep) + ".mp3").title


@file_test_settings
@given(title=st.text(min_size=1), cover_size=st.integers(0, 70_000))
def test_no_tag_changes_the_identity_of_the_audio(original, tmp_path, title, cover_size):
    path = tmp_path / original.name
    path.write_bytes(original.read_bytes())
    write_tags(path, cover=(b"".join(MAGIC_BYTES) * 2000)[:cover_size], title=title.replace("\0", " "))
    assert read_file(str(path)).audio_id == read_file(str(original)).audio_id


@file_test_settings
@given(cut=st.integers(0, 3000), damage=st.dictionaries(st.integers(-300, 600), st.integers(0, 255), max_size=4))
def test_rating_a_corrupt_file_changes_only_the_rating_or_nothing(original, tmp_path, cut, damage):
    content, path = bytearray(original.read_bytes()), tmp_path / original.name
    for offset, byte in damage.items():
        content[offset] = byte
    path.write_bytes(content := content if cut % 2 else content[: len(content) - cut])
    before = read_file(str(path))
    try:
        write_rating(path, 4.0)
    except Exception:
        assert path.read_bytes() == content
    else:
        assert isinstance(before, AudioFile)
        after = read_file(str(path))
        assert (after.stars, after[3:]) == (4.0, before._replace(rating_tags=after.rating_tags)[3:])
    assert list(tmp_path.iterdir()) == [path]
