"""The temporary copy that a tag write edits, and its removal after the writer is killed.

The writer holds a lock file beside the copy. The operating system releases the lock when the process ends.
"""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

TEMPORARY_PREFIX = ".tasteapp-draft-"
_LOCK_SUFFIX = ".lock"
_MAX_WRITE_SECONDS = 3600.0  # applies only to file systems without locks


@contextmanager
def reserve_temporary_path(directory: Path) -> Iterator[Path]:
    """Yield an unused path in `directory`, and delete any file at that path on exit."""
    while True:
        path = directory / f"{TEMPORARY_PREFIX}{secrets.token_hex(8)}"
        lock_path = path.with_name(path.name + _LOCK_SUFFIX)
        try:
            with lock_path.open("xb") as lock_file:
                if sys.platform != "win32":  # Windows cannot delete an open file, which serves as the lock
                    with suppress(OSError):
                        fcntl.flock(lock_file, fcntl.LOCK_EX)
                if not lock_path.exists():  # a scan deleted it between creation and locking
                    continue
                try:
                    yield path
                finally:
                    path.unlink(missing_ok=True)
                return
        finally:
            with suppress(OSError):
                lock_path.unlink()


def list_temporary_files(directory: Path) -> list[Path]:
    return list(directory.glob(f"{TEMPORARY_PREFIX}*"))


def delete_if_abandoned(path: Path, now: float) -> None:
    """Delete a temporary copy and its lock file, given the `path` of either, unless the writer is running."""
    copy_path = path.with_name(path.name.removesuffix(_LOCK_SUFFIX))
    with suppress(OSError):
        with suppress(FileNotFoundError):
            _delete_released_lock(copy_path.with_name(copy_path.name + _LOCK_SUFFIX), now)
        copy_path.unlink()


def delete_abandoned_files(directory: Path, now: float) -> None:
    for path in list_temporary_files(directory):
        delete_if_abandoned(path, now)


def _delete_released_lock(lock_path: Path, now: float) -> None:
    """Raise OSError if the lock is held."""
    if sys.platform == "win32":
        lock_path.unlink()
        return
    with lock_path.open("rb") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            if isinstance(error, BlockingIOError) or now - os.fstat(lock_file.fileno()).st_mtime < _MAX_WRITE_SECONDS:
                raise
        lock_path.unlink()
