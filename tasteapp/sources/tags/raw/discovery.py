"""The tags of each container format. The first in each list is the primary tag, which receives new entries."""

from typing import BinaryIO, Literal

from tasteapp.sources.tags.audio_identity import TagLocation, locate_stream_tags
from tasteapp.sources.tags.raw import ape, id3
from tasteapp.sources.tags.raw.asf import AsfTag
from tasteapp.sources.tags.raw.base import RawTag, read_span
from tasteapp.sources.tags.raw.mp4 import Mp4Tag
from tasteapp.sources.tags.raw.vorbis import FlacComment, OggComment


def parse_stream_tags(file: BinaryIO, locations: list[TagLocation]) -> list[RawTag]:
    """Parse the ID3v2 tags and then the APEv2 tags among `locations`."""
    return [
        tag_class(read_span(file, *span), span)
        for expected_kind, tag_class in (("id3v2", id3.Id3Tag), ("ape", ape.ApeTag))
        for kind, span in locations
        if kind == expected_kind
    ]


def parse_mp3_tags(file: BinaryIO, size: int) -> list[RawTag]:
    """Players ignore other tags if an ID3v2 tag exists, so a new one must not hide the title, artist or album."""
    locations = locate_stream_tags(file, size)[1]
    tags = parse_stream_tags(file, locations)
    name_fields = ("title", "artist", "album")
    if tags and (isinstance(tags[0], id3.Id3Tag) or any(entry.field in name_fields for entry in tags[0].entries)):
        return tags
    id3v1_span = dict(locations).get("id3v1")
    return [id3.Id3Tag(id3.convert_id3v1(read_span(file, *id3v1_span)) if id3v1_span else id3.EMPTY_TAG, (0, 0)), *tags]


def parse_ape_stream_tags(file: BinaryIO, size: int) -> list[RawTag]:
    (_, audio_end), locations = locate_stream_tags(file, size)
    tags = parse_stream_tags(file, locations)
    if "ape" not in dict(locations):
        tags.append(ape.ApeTag(ape.EMPTY_TAG, (audio_end, audio_end)))
    return sorted(tags, key=lambda tag: not isinstance(tag, ape.ApeTag))


def parse_flac_tags(file: BinaryIO, size: int) -> list[RawTag]:
    return [FlacComment(file, size), *parse_stream_tags(file, locate_stream_tags(file, size)[1])]


def parse_chunk_tags(file: BinaryIO, size: int, byte_order: Literal["little", "big"]) -> list[RawTag]:
    return [id3.ChunkId3Tag(file, size, byte_order)]


def parse_ogg_tags(file: BinaryIO, size: int) -> list[RawTag]:
    return [OggComment(file, size)]


def parse_mp4_tags(file: BinaryIO, size: int) -> list[RawTag]:
    return [Mp4Tag(file, size)]


def parse_asf_tags(file: BinaryIO, size: int) -> list[RawTag]:
    return [AsfTag(file, size)]
