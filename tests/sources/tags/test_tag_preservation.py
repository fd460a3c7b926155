"""A rating write changes only the rating entries, checked on the file's bytes."""

import io
import struct
import zlib

import av
import mutagen
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mutagen.asf import ASFDWordAttribute, ASFUnicodeAttribute
from mutagen.id3 import ID3
from mutagen.ogg import OggPage

from tasteapp.domain.songs import ReplayGain
from tasteapp.runtime.errors import UserError
from tasteapp.sources.tags.audio_files import read_file
from tasteapp.sources.tags.rating_writer import write_rating
from tasteapp.sources.tags.raw.base import RawTag
from tasteapp.sources.tags.raw.id3 import Id3Tag
from tasteapp.sources.tags.tag_editor import edit_tags
from tests.support.factories import CODECS, write_audio
from tests.support.tag_bytes import (
    ID3V1,
    LYRICS3,
    append_chunk,
    build_ape,
    build_ape_item,
    build_frame,
    build_id3,
    encode_syncsafe,
    replace_bytes,
    write_mp3,
)
from tests.support.tag_writer import open_tagged_file, write_tagged_audio, write_tags

TITLE_FRAME = build_frame(4, b"TIT2", b"\3Kelp")
SOUND_CHECK = " 00001F00 00001000 00008000 00008000 00000000 00000000 00004000 00002000 00000000 00000000"


def decode_audio(path):
    with av.open(str(path)) as container:
        samples = b"".join(frame.to_ndarray().tobytes() for frame in container.decode(audio=0))
    assert samples
    return samples


def write_and_check(path, stars=4.0):
    """Rate the file, check what a scan and a decoder read, and return its bytes."""
    before, samples = read_file(str(path)), decode_audio(path)
    assert write_rating(path, stars)
    after = read_file(str(path))
    assert (after.stars, after[3:]) == (stars, before._replace(rating_tags=after.rating_tags)[3:])
    assert decode_audio(path) == samples
    assert not write_rating(path, stars)
    return path.read_bytes()


def assert_refused(path, cause):
    content = path.read_bytes()
    with pytest.raises(UserError, match=cause):
        write_rating(path, 4.0)
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


def build_unusual_frames(version):
    if version == 2:
        bodies = [(b"TT2", b"\0Kelp"), (b"RVA", b"\3\x10\x10\0\x10\0\0\0\0\0"), (b"XYZ", b"\xff\xe0\xff\0")]
        return b"".join(build_frame(2, *item) for item in bodies)
    text = b"\0" + b"Album " * 40
    compressed = (encode_syncsafe(len(text)) if version == 4 else len(text).to_bytes(4)) + zlib.compress(text)
    frames = [
        (b"TIT2", b"\1\xfe\xff\0K\0e\0l\0p"),
        (b"TDRC", b"\0Summer 1969"),
        (b"TDOR", b"\00025/04/1994"),
        (b"TPE1", b"\0Ana"),
        (b"TPE1", b"\0Ana"),
        (b"XYZ1", b"\xff\xe0\xff\0" * 50, 0x4000),
        (b"TCOM", b""),
        (b"TALB", compressed, 0x0009 if version == 4 else 0x0080),
        (b"TCOP", b"\x80encrypted", 0x0004 if version == 4 else 0x0040),
    ]
    return b"".join(build_frame(version, *item) for item in frames)


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("suffix", [".mp3", ".wav", ".aiff"])
@pytest.mark.parametrize("padding", [b"", bytes(500), bytes(20) + b"stale data"], ids=len)
def test_id3_frames_and_version_are_preserved(tmp_path, version, suffix, padding):
    frames, path = build_unusual_frames(version), tmp_path / f"a{suffix}"
    id3 = build_id3(version, frames + padding)
    if suffix == ".mp3":
        write_mp3(path, id3, ID3V1)
    else:
        append_chunk(append_chunk(write_audio(path, 0.1), b"ID3 ", id3), b"odd ", b"abc")
    content = write_and_check(path)
    start = content.index(id3[:6])
    assert content[start + 10 :].startswith(frames)
    assert content.endswith(ID3V1 if suffix == ".mp3" else b"abc\0")
    if suffix != ".mp3":
        assert int.from_bytes(content[4:8], "little" if suffix == ".wav" else "big") == len(content) - 8


@pytest.mark.parametrize("version", [2, 3, 4])
def test_unsynchronisation_is_preserved(tmp_path, version):
    binary = b"\xff\xe0\xff\0\1"
    if version == 4:
        frames = build_frame(4, b"XYZ1", binary.replace(b"\xff", b"\xff\0"), 0x0002)
    else:
        frames = build_frame(version, b"XYZ1"[: version + 1], binary).replace(b"\xff", b"\xff\0")
    path = write_mp3(tmp_path / "a.mp3", build_id3(version, frames, 0x80))
    content = write_and_check(path, 5.0)
    assert (content[3], content[5], content[10 : 10 + len(frames)]) == (version, 0x80, frames)
    assert set(read_file(str(path)).rating_tags.values()) == {5}


@pytest.mark.parametrize("version", [3, 4])
def test_the_extended_header_is_preserved_with_a_valid_crc(tmp_path, version):
    frames = build_frame(version, b"TIT2", b"\0Kelp")
    if version == 3:
        extended = struct.pack(">IHII", 10, 0x8000, 0, zlib.crc32(frames))
    else:
        extended = encode_syncsafe(12) + b"\1\x20\5" + encode_syncsafe(zlib.crc32(frames), 5)
    path = write_mp3(tmp_path / "a.mp3", build_id3(version, extended + frames, 0x40))
    content = write_and_check(path)
    new_frames = content[10 + len(extended) : ID3(path).size]
    crc = zlib.crc32(new_frames).to_bytes(4) if version == 3 else encode_syncsafe(zlib.crc32(new_frames), 5)
    assert content[5] == 0x40 and content[10:].startswith(extended[: -len(crc)] + crc + frames)


def test_plain_integer_frame_sizes_in_id3v24_are_preserved(tmp_path):
    frames = build_frame(3, b"TALB", b"\0" + b"a" * 299) + TITLE_FRAME
    assert write_and_check(write_mp3(tmp_path / "a.mp3", build_id3(4, frames)))[10:].startswith(frames)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    version=st.sampled_from([3, 4]),
    frames=st.lists(st.tuples(st.sampled_from([b"PRIV", b"APIC", b"COMM", b"XXXX"]), st.binary(max_size=300))),
    stars=st.integers(2, 10).map(lambda halves: halves / 2),
)
def test_arbitrary_frames_are_preserved(tmp_path, version, frames, stars):
    body = b"".join(build_frame(version, *frame) for frame in frames)
    assert write_and_check(write_mp3(tmp_path / "a.mp3", build_id3(version, body)), stars)[10:].startswith(body)


@pytest.mark.parametrize("suffix", [b"", ID3V1, LYRICS3 + ID3V1], ids=len)
@pytest.mark.parametrize("entry", [TITLE_FRAME, build_ape_item(b"Title", b"Kelp")], ids=["id3v2", "apev2"])
def test_a_trailing_tag_is_read_and_receives_the_rating(tmp_path, entry, suffix):
    trailing_tag = build_id3(4, entry, 0x10) if entry == TITLE_FRAME else build_ape(entry)
    path = write_mp3(tmp_path / "a.mp3", suffix=trailing_tag + suffix)
    untagged = write_mp3(tmp_path / "b.mp3")
    assert read_file(str(path)).tags.title == "Kelp"
    assert read_file(str(path)).audio_id == read_file(str(untagged)).audio_id
    assert write_rating(path, 4.0)
    content = path.read_bytes()
    assert content.startswith(untagged.read_bytes()) and entry in content and content.endswith(suffix)
    assert (read_file(str(path)).stars, read_file(str(path)).tags.title) == (4, "Kelp")


def test_a_new_id3v2_tag_does_not_hide_id3v1(tmp_path):
    path = write_mp3(tmp_path / "a.mp3", suffix=ID3V1)
    assert write_and_check(path).endswith(ID3V1)
    assert ID3(path, load_v1=False)["TIT2"] == "Short title"


def test_mp3gain_values_are_read_and_preserved(tmp_path):
    ape = build_ape(build_ape_item(b"REPLAYGAIN_TRACK_GAIN", b"-9.000000 dB"), build_ape_item(b"Title", b"Stale"))
    path = write_mp3(tmp_path / "a.mp3", build_id3(4, TITLE_FRAME), ape + ID3V1)
    assert (read_file(str(path)).tags.title, read_file(str(path)).gain) == ("Kelp", ReplayGain(-9.0))
    assert write_and_check(path).endswith(ape + ID3V1)


def test_sound_check_is_used_only_without_replaygain(tmp_path):
    comment = build_frame(3, b"COMM", b"\0engiTunNORM\0" + SOUND_CHECK.encode())
    for path in (
        write_mp3(tmp_path / "a.mp3", build_id3(3, comment)),
        write_tagged_audio(tmp_path / "a.m4a", iTunNORM=SOUND_CHECK),
    ):
        assert read_file(str(path)).gain == ReplayGain(-9.0, 0.5)
        assert read_file(str(write_tags(path, replaygain_track_gain="-3 dB"))).gain == ReplayGain(-3.0)


def test_every_rating_entry_is_updated_even_if_the_finest_agrees(tmp_path):
    def build_frames(traktor_byte):
        popm = build_frame(3, b"POPM", b"traktor@native-instruments.de\0" + bytes([traktor_byte, 0, 0, 0, 9]))
        return build_frame(3, b"TXXX", b"\0FMPS_Rating\0000.4") + popm + popm

    path = write_mp3(tmp_path / "a.mp3", build_id3(3, build_frames(255)), build_ape(build_ape_item(b"Rating", b"5")))
    content = write_and_check(path, 2.0)
    assert content.startswith(build_id3(3, build_frames(102)))
    assert content.endswith(build_ape(build_ape_item(b"Rating", b"2")))


@pytest.mark.parametrize(
    ("old", "stars", "expected"),
    [("0.8", 2, "0.4"), ("0.8", 5, "1.0"), ("1.0", 1, "0.2"), ("4", 1, "1"), ("80", 1, "20"), ("PG-13", 2, "PG-13")],
)
def test_the_rating_comment_keeps_its_scale(tmp_path, old, stars, expected):
    write_and_check(path := write_tagged_audio(tmp_path / "a.flac", RATING=old), stars)
    assert mutagen.File(path)["RATING"] == [expected]


def test_a_file_that_already_has_the_rating_is_not_written(tmp_path):
    assert not write_rating(write_tagged_audio(tmp_path / "a.flac", RATING="0.8"), 4.0)


def test_asf_attributes_keep_their_scale_type_and_object(tmp_path):
    file = open_tagged_file(write_tagged_audio(tmp_path / "a.wma", title="Kelp", artist=["A", "B"]))
    file["WM/SharedUserRating"] = [ASFDWordAttribute(19), ASFUnicodeAttribute("99", stream=1)]
    file["Rating"] = "3"
    file.save()
    write_and_check(path := tmp_path / "a.wma", 2.0)
    tags = mutagen.File(path)
    assert [(item.value, item.stream) for item in tags["WM/SharedUserRating"]] == [(39, None), ("25", 1)]
    assert tags["Rating"] == ["3"]


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".opus"])
def test_malformed_and_duplicate_comments_are_preserved(tmp_path, suffix):
    file = open_tagged_file(write_tagged_audio(tmp_path / f"a{suffix}"))
    file.tags.extend([("MiXed", "a"), ("MiXed", "a"), ("NOSEP", "b"), ("Empty", "")])
    file.save()
    path = replace_bytes(tmp_path / f"a{suffix}", b"NOSEP=b", b"NOSEP b")
    assert b"\7\0\0\0MiXed=a" * 2 + b"\7\0\0\0NOSEP b\6\0\0\0Empty=" in write_and_check_comments(path)


def write_and_check_comments(path):
    if path.suffix != ".flac":
        path.write_bytes(b"".join(page.write() for page in read_ogg_pages(path)))  # recompute the checksums
    return write_and_check(path)


def read_ogg_pages(path):
    file, pages = io.BytesIO(path.read_bytes()), []
    while not pages or not pages[-1].last:
        pages.append(OggPage(file))
    return pages


@pytest.mark.parametrize("suffix", [".ogg", ".opus"])
@pytest.mark.parametrize("cover_size", [0, 20_000, 100_000])
def test_ogg_pages_are_renumbered_and_packets_preserved(tmp_path, suffix, cover_size):
    path = write_tagged_audio(tmp_path / f"a{suffix}", cover=b"c" * cover_size)
    before = OggPage.to_packets(read_ogg_pages(path), strict=True)
    write_and_check(path)
    after = OggPage.to_packets(read_ogg_pages(path), strict=True)  # raises on a gap in the sequence numbers
    assert after[2:] == before[2:]


def test_a_flac_file_without_a_comment_block_gets_one(tmp_path):
    path = write_audio(tmp_path / "a.flac", 0.5)
    content = path.read_bytes()
    audio = content[content.index(b"\xff\xf8", 42) :]
    application_block = b"\0\0\6testab"
    path.write_bytes(content[:42] + b"\x82" + application_block + audio)
    assert write_and_check(path).startswith(content[:42] + b"\2" + application_block)


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe+empty_moov", "dash"])
@pytest.mark.parametrize("has_user_data", [True, False])
def test_mp4_offsets_follow_the_media_data(tmp_path, flags, has_user_data):
    path, options = tmp_path / "a.m4a", {"movflags": flags} | ({} if flags == "faststart" else {"frag_size": "2000"})
    with av.open(str(write_audio(tmp_path / "b.m4a"))) as source, av.open(str(path), "w", options=options) as target:
        stream = target.add_stream_from_template(source.streams.audio[0], opaque=True)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    if not has_user_data:
        replace_bytes(path, b"udta", b"free")
    write_and_check(path)


def test_unknown_and_duplicate_mp4_items_are_preserved(tmp_path):
    path = write_tagged_audio(tmp_path / "a.m4a", title="Kelp", album="Tide", genre="Folk")
    content = replace_bytes(replace_bytes(path, b"\xa9alb", b"\xa9nam"), b"\xa9gen", b"zzzz").read_bytes()
    start = content.index(b"ilst")
    assert content[start : start + int.from_bytes(content[start - 4 : start]) - 4] in write_and_check(path)


def test_a_wav_file_without_its_last_pad_byte_is_written(tmp_path):
    path = append_chunk(write_audio(tmp_path / "a.wav", 0.1), b"odd ", b"abc")
    path.write_bytes(path.read_bytes()[:-1])
    assert b"abc\0id3 " in write_and_check(path)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_file_with_invalid_text_is_a_song_and_is_not_written(tmp_path, suffix):
    path = write_tagged_audio(tmp_path / f"a{suffix}", title="Kelp", album="Caf?")
    if suffix == ".wma":
        replace_bytes(path, b"f\0?\0", b"\0\xd8?\0")
    else:
        replace_bytes(path, b"Caf?", b"Caf\xe9")
    if suffix in (".ogg", ".opus"):
        path.write_bytes(b"".join(page.write() for page in read_ogg_pages(path)))
    song = read_file(str(path))
    assert (song.tags.title, song.tags.length) == ("Kelp", pytest.approx(0.5, abs=0.15))
    assert decode_audio(path)
    assert_refused(path, "not valid UTF-")


@pytest.mark.parametrize(
    ("suffix", "marker", "offset", "damage"),
    [
        *((suffix, b"ID3\4", 5, b"\x0f") for suffix in (".mp3", ".wav", ".aiff")),
        *((suffix, b"TALB", 4, b"\x7f\x7f") for suffix in (".mp3", ".wav", ".aiff")),
        *((suffix, b"ALBUM=", -2, b"\x7f") for suffix in (".flac", ".ogg", ".opus")),
        (".m4a", b"\xa9alb", -4, b"\0\0\0\3"),
        (".wv", b"Album\0", -6, b"\x7f"),
        (".wma", "WM/AlbumTitle".encode("utf-16-le"), 30, b"\xff\x7f"),
    ],
)
def test_a_file_with_a_malformed_tag_is_a_song_and_is_not_written(tmp_path, suffix, marker, offset, damage):
    path = write_tagged_audio(tmp_path / f"a{suffix}", title="Kelp", album="A longer title")
    audio_id, content = read_file(str(path)).audio_id, bytearray(path.read_bytes())
    start = content.index(marker) + offset
    content[start : start + len(damage)] = damage
    path.write_bytes(content)
    if suffix in (".ogg", ".opus"):
        path.write_bytes(b"".join(page.write() for page in read_ogg_pages(path)))
    song = read_file(str(path))
    assert (song.tags.title, song.audio_id) == ("Kelp", audio_id)
    assert decode_audio(path)
    assert_refused(path, "Its tags cannot be written: (?!verification)")


def test_an_unterminated_ape_key_does_not_hide_the_earlier_items(tmp_path):
    path = write_mp3(tmp_path / "a.mp3", suffix=build_ape(build_ape_item(b"Title", b"Kelp"), bytes(8) + b"Album"))
    assert read_file(str(path)).tags.title == "Kelp"
    assert_refused(path, "APEv2")


def test_an_unknown_id3_version_is_not_written(tmp_path):
    assert_refused(write_mp3(tmp_path / "a.mp3", build_id3(5, TITLE_FRAME)), "version 2.5 is unknown")


def test_verification_detects_a_dropped_frame_that_mutagen_does_not_read(tmp_path, monkeypatch):
    path = write_mp3(tmp_path / "a.mp3", build_id3(3, build_frame(3, b"XYZ1", b"data")))
    monkeypatch.setattr(RawTag, "_join_entries", lambda tag: b"".join(entry.raw for entry in tag.entries[1:]))
    assert_refused(path, "another tag entry")


def test_verification_detects_a_change_outside_the_tag(tmp_path, monkeypatch):
    path = write_mp3(tmp_path / "a.mp3", build_id3(4, TITLE_FRAME), ID3V1)
    size, build_splices = path.stat().st_size, Id3Tag.build_splices
    monkeypatch.setattr(Id3Tag, "build_splices", lambda tag: [*build_splices(tag), (size - 40, size - 39, b"x")])
    assert_refused(path, "outside the tags")


@pytest.mark.parametrize("suffix", CODECS)
def test_the_editor_writes_other_fields(tmp_path, suffix):
    def set_title(tags, _fields):
        tags[0].replace_entry(next(entry for entry in tags[0].entries if entry.field == "title"), "東京")

    path = write_tagged_audio(tmp_path / f"a{suffix}", title="Kelp", artist="Ana")
    assert edit_tags(path, set_title, lambda fields: fields["title"] == ["東京"])
    assert read_file(str(path)).tags[:2] == ("東京", "Ana")
