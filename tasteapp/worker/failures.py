"""Converts exceptions to values that can cross a process or thread boundary."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tasteapp.runtime.errors import UserError
from tasteapp.store.errors import CorruptLibraryError, LibraryError, translate_sqlite_errors


@dataclass(frozen=True)
class Failure:
    message: str  # shown to the user; may contain song titles and paths
    details: str | None = None  # the traceback, if the exception was unexpected
    error_type: str | None = None  # the exception's class name, which is safe to log
    is_storage_error: bool = False  # the cause is the data directory, not the operation that failed
    corruption: str | None = None  # `CorruptLibraryError.description`


def capture_failure(data_directory: Path, function: Callable[..., Any], *args: object) -> Any:
    """Return `function(*args)`, or a `Failure` that describes the exception it raised."""
    try:
        with translate_sqlite_errors(data_directory):
            return function(*args)
    except (UserError, OSError) as error:
        corruption = error.description if isinstance(error, CorruptLibraryError) else None
        return Failure(str(error), None, type(error).__name__, _is_storage_error(error, data_directory), corruption)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc(), type(error).__name__)


def _is_storage_error(error: UserError | OSError, data_directory: Path) -> bool:
    if isinstance(error, OSError):
        return isinstance(error.filename, str | Path) and Path(error.filename).is_relative_to(data_directory)
    return isinstance(error, LibraryError) and error.data_directory == data_directory
