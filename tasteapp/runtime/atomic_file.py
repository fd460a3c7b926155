"""Atomic file replacement: a reader, or a crash, sees either the old content or all of the new."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tasteapp.runtime.errors import UserError

TEMPORARY_PREFIX = ".tasteapp-"


@contextmanager
def create_temporary_path(directory: Path, prefix: str = TEMPORARY_PREFIX) -> Iterator[Path]:
    """Yield an unused path in a private subdirectory of `directory`, which is deleted on exit."""
    with tempfile.TemporaryDirectory(dir=directory, prefix=prefix) as temporary_directory:
        yield Path(temporary_directory, "content")


def commit_temporary_file(temporary_path: Path, path: Path) -> None:
    """Flush the closed file `temporary_path` to disk, and rename it to `path` on the same file system."""
    with temporary_path.open("r+b") as file:
        os.fsync(file.fileno())
    temporary_path.replace(path)


def remove_stale_temporary_files(directory: Path, modified_before: float, prefix: str = TEMPORARY_PREFIX) -> None:
    """Delete what `create_temporary_path` left in `directory` when its process was killed."""
    for path in directory.glob(f"{prefix}*"):
        if path.stat().st_mtime < modified_before:
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def open_atomic_writer(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Yield a file, with permissions `mode`, that replaces `path` on success. `OSError` becomes `UserError`."""
    target = path.resolve()
    try:
        with create_temporary_path(target.parent) as temporary_path:
            temporary_path.touch(mode)
            with temporary_path.open("wb") as file:
                yield file
            commit_temporary_file(temporary_path, target)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}") from error
