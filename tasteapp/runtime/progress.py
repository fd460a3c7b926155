"""Progress reporting and cancellation of long jobs."""

from collections.abc import Callable

ProgressCallback = Callable[[str, int, int], None]
"""Receives a description, the completed count and the total (0 if unknown). Raises `Cancelled` to stop the job."""


class Cancelled(Exception):
    """The user stopped the job."""


def ignore_progress(description: str, completed: int, total: int) -> None:
    """A `ProgressCallback` that does nothing."""
