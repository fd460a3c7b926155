"""Translation of SQLite and file system errors into messages for the user."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tasteapp.runtime.errors import UserError

LOG_FILE_NAME = "tasteapp.log"
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
_MESSAGES_BY_ERROR_CODE = {
    sqlite3.SQLITE_FULL: "The disk that holds {directory} is full; free some space and try again",
    sqlite3.SQLITE_READONLY: "The data folder {directory} is read-only; make it writable, or use a copy with --data",
    sqlite3.SQLITE_CANTOPEN: "The library in {directory} cannot be opened; check that the folder is writable",
    sqlite3.SQLITE_IOERR: "The disk that holds {directory} is full or failing ({error}); check it and try again",
    sqlite3.SQLITE_BUSY: "Another program has kept the library in {directory} locked; close it and try again",
}
# SQLite reports EDQUOT and EFBIG as I/O errors.
_UNWRITABLE_ERROR_CODES = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_WRITE,
)
_SQLITE_CODES_BY_ERRNO = {
    **dict.fromkeys(DISK_FULL_ERRNOS, sqlite3.SQLITE_FULL),
    errno.EROFS: sqlite3.SQLITE_READONLY,
    errno.EACCES: sqlite3.SQLITE_READONLY,
}


class LibraryError(UserError):
    """The library in `data_directory` cannot be used, whichever operation was attempted."""

    def __init__(self, message: str, data_directory: Path) -> None:
        super().__init__(message)
        self.data_directory = data_directory


class CorruptLibraryError(LibraryError):
    """The database is corrupt. Restoring a backup may repair it."""

    def __init__(self, data_directory: Path, detail: object) -> None:
        self.description = f"The library in {data_directory} is damaged ({detail})"
        super().__init__(f"{self.description}; run `tasteapp backups restore`", data_directory)


class UnwritableLibraryError(LibraryError):
    """The data directory is read-only, or its disk is full."""


@contextmanager
def translate_sqlite_errors(data_directory: Path) -> Iterator[None]:
    """Raise `UserError` for corruption, lock timeouts and disk errors. Programming errors propagate unchanged."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        extended_code = getattr(error, "sqlite_errorcode", 0)
        code = sqlite3.SQLITE_FULL if extended_code == sqlite3.SQLITE_IOERR_SHMSIZE else extended_code & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise CorruptLibraryError(data_directory, error) from error
        if code in _MESSAGES_BY_ERROR_CODE:
            is_unwritable = code in _UNWRITABLE_ERROR_CODES or extended_code in _UNWRITABLE_ERROR_CODES
            message = _MESSAGES_BY_ERROR_CODE[code].format(directory=data_directory, error=error)
            raise (UnwritableLibraryError if is_unwritable else LibraryError)(message, data_directory) from error
        raise
    except OSError as error:
        sqlite_code = _SQLITE_CODES_BY_ERRNO.get(error.errno or 0)
        if sqlite_code and error.filename and Path(error.filename).is_relative_to(data_directory):
            template = _MESSAGES_BY_ERROR_CODE[sqlite_code]
            raise UnwritableLibraryError(template.format(directory=data_directory), data_directory) from error
        raise
