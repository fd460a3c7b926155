"""A file format for dataclasses that hold NumPy arrays, which loads by memory mapping and executes no code.

Layout: the arrays' bytes, each aligned; a MessagePack document, in which an array is (dtype, shape, offset); and that
document's length. Dataclass field names are stored, but module and class names are not.
"""

import math
import mmap
import os
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

_ALIGNMENT = 64
_LENGTH_BYTES = 8


class ArrayFileError(ValueError):
    """The file is damaged, or does not match the expected tag or type."""


def write_array_file(file: IO[bytes], value: object, *, tag: str) -> None:
    """Write `value` to the empty, seekable `file`. An array that is referenced several times is stored once."""
    arrays: dict[int, tuple[int, Any]] = {}
    end = 0

    def encode_array(array: Any) -> object:
        nonlocal end
        if isinstance(array, np.generic):
            return array.item()
        if id(array) not in arrays:
            offset = end + -end % _ALIGNMENT
            arrays[id(array)], end = (offset, array), offset + array.nbytes
        return array.dtype.str, array.shape, arrays[id(array)][0]

    document = msgspec.msgpack.encode((tag, value), enc_hook=encode_array)
    for offset, array in arrays.values():
        file.seek(offset)
        file.write(np.ascontiguousarray(array).data if array.size else b"")
    file.seek(end)
    file.write(document + len(document).to_bytes(_LENGTH_BYTES))


def read_array_file[Value](path: Path, value_type: type[Value], *, tag: str) -> Value:
    """Load a file that was written with the same `tag`. Its arrays are copy-on-write views of the file."""
    try:
        with path.open("rb") as file:
            # Windows cannot replace or delete a file while it is mapped.
            content = (
                bytearray(file.read()) if os.name == "nt" else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            )

        def decode_array(_: type, reference: Any) -> object:
            dtype, shape, offset = reference
            return np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)

        document = content[-_LENGTH_BYTES - int.from_bytes(content[-_LENGTH_BYTES:]) : -_LENGTH_BYTES]
        stored_tag, encoded_value = msgspec.msgpack.decode(document, type=tuple[str, msgspec.Raw])
        if stored_tag == tag:
            return msgspec.msgpack.decode(encoded_value, type=value_type, dec_hook=decode_array)
    except (TypeError, ValueError, msgspec.DecodeError) as error:
        raise ArrayFileError(f"cannot decode {path}: {error}") from error
    raise ArrayFileError(f"{path} has the tag {stored_tag!r}; expected {tag!r}")
