"""Tags built from their specifications, byte by byte, independently of mutagen and of the writer."""

import struct

from mutagen.id3 import delete as delete_id3

from tests.support.factories import write_audio

ID3V1 = b"TAG" + b"Short title".ljust(30, b"\0") + b"Ana".ljust(30, b"\0") + bytes(30) + b"1999" + bytes(30) + b"\x11"
LYRICS3 = b"LYRICSBEGININD0000210" + b"000021LYRICS200"


def encode_syncsafe(value, width=4):
    return bytes(value >> 7 * index & 127 for index in reversed(range(width)))


def build_frame(version, frame_id, body, flags=0):
    if version == 2:
        return frame_id + len(body).to_bytes(3) + body
    return frame_id + (encode_syncsafe(len(body)) if version == 4 else len(body).to_bytes(4)) + flags.to_bytes(2) + body


def build_id3(version, body, flags=0):
    header = bytes([version, 0, flags]) + encode_syncsafe(len(body))
    return b"ID3" + header + body + (b"3DI" + header if flags & 0x10 else b"")


def build_ape_item(key, value, flags=0):
    return struct.pack("<2I", len(value), flags) + key + b"\0" + value


def build_ape(*items):
    body = b"".join(items)
    start = b"APETAGEX" + struct.pack("<3I", 2000, len(body) + 32, len(items))
    return start + struct.pack("<I8x", 0xA0000000) + body + start + struct.pack("<I8x", 0x80000000)


def write_mp3(path, prefix=b"", suffix=b""):
    """Write an MP3 whose only tags are `prefix` and `suffix`."""
    delete_id3(write_audio(path, 0.5))
    path.write_bytes(prefix + path.read_bytes() + suffix)
    return path


def append_chunk(path, chunk_id, body):
    byte_order = "little" if path.suffix == ".wav" else "big"
    content = path.read_bytes() + chunk_id + len(body).to_bytes(4, byte_order) + body + bytes(len(body) % 2)
    path.write_bytes(content[:4] + (len(content) - 8).to_bytes(4, byte_order) + content[8:])
    return path


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))
    return path
