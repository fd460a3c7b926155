"""Disk space allocated in advance, and released in small steps when the disk is full."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from tasteapp.store.database import Database
from tasteapp.store.errors import UnwritableLibraryError

BLOCK_BYTES = 4096
_RESERVE_PATH = Path("waiting", "reserve")
_RESERVE_BYTES = 1 << 20  # 256 journal files of one block each: about a day of listening
_MIN_FREE_BYTES = 2 * _RESERVE_BYTES
_WAL_INDEX_BYTES = 32_768  # the initial size of SQLite's -shm file


def allocate_reserve(data_directory: Path) -> None:
    path = data_directory / _RESERVE_PATH
    with suppress(OSError):
        is_complete = path.exists() and path.stat().st_size == _RESERVE_BYTES
        if not is_complete and shutil.disk_usage(data_directory).free > _MIN_FREE_BYTES:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(os.urandom(_RESERVE_BYTES))  # random, so that the file system cannot compress it


def release_reserve(data_directory: Path, byte_count: int) -> bool:
    """Free `byte_count` bytes and no more, as other writers would take the rest. False if none were left."""
    path = data_directory / _RESERVE_PATH
    with suppress(OSError):
        if size := path.stat().st_size:
            os.truncate(path, max(size - byte_count, 0) // BLOCK_BYTES * BLOCK_BYTES)
            return True
    return False


def open_using_reserve(data_directory: Path) -> Database:
    """Open the library for reading. On a full disk, space for the -shm file avoids copying it into memory."""
    try:
        return Database(data_directory)
    except UnwritableLibraryError:
        release_reserve(data_directory, _WAL_INDEX_BYTES)
        return Database(data_directory, allow_read_only=True)
