"""Replays the write journal for commands, which run without the window."""

import logging
from contextlib import closing, suppress
from pathlib import Path

from tasteapp.runtime.errors import UserError
from tasteapp.store.database import DATABASE_FILE_NAME, Database
from tasteapp.store.errors import LOG_FILE_NAME
from tasteapp.store.journal import list_journal_files, quarantine_invalid_files, replay_journal_files

_LOCK_TIMEOUT_MS = 500  # a command that only reads must not wait for an import


def replay_journal(data_directory: Path) -> str | None:
    """Store the journal's entries if the library is writable now. Returns a warning about invalid files, if any."""
    if not list_journal_files(data_directory) or not (data_directory / DATABASE_FILE_NAME).exists():
        return None
    # The entries stay in the journal, and the command itself reports a library that it cannot use.
    with suppress(UserError, OSError), Database(data_directory) as db:
        db.execute(f"PRAGMA busy_timeout = {_LOCK_TIMEOUT_MS}")
        replay_journal_files(db, list_journal_files(data_directory))
    logger = logging.getLogger("tasteapp")
    # On a full disk, closing the log fails after the files have been renamed.
    warning = None
    with (
        suppress(OSError),
        closing(logging.FileHandler(data_directory / LOG_FILE_NAME, "a", "utf-8", delay=True)) as handler,
    ):
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logger.addHandler(handler)
        try:
            warning = quarantine_invalid_files(data_directory)
        finally:
            logger.removeHandler(handler)
    return warning
