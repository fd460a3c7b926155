"""The child side of a job: one long-running function in its own process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Never

from tasteapp.runtime.progress import Cancelled
from tasteapp.runtime.subprocess_channel import MessageChannel
from tasteapp.store.database import Database
from tasteapp.worker.failures import capture_failure

_PROGRESS_INTERVAL_SECONDS = 0.1


@dataclass(frozen=True)
class JobProgress:
    description: str
    completed: int
    total: int


@dataclass(frozen=True)
class JobResult:
    result: Any  # the return value, a `Failure` or a `Cancelled`


JobEvent = JobProgress | JobResult


def run_job(
    data_directory: Path, function: Callable[..., Any], args: tuple[Any, ...], channel: MessageChannel[JobEvent, Never]
) -> None:
    """Call `function(db, on_progress, *args)`, sending `JobProgress` events and then one `JobResult`.

    A `ShutdownRequest` or a closed `channel` cancels the job at its next progress report.
    """
    next_report_time = 0.0

    def on_progress(description: str, completed: int, total: int) -> None:
        nonlocal next_report_time
        if time.monotonic() >= next_report_time:
            if channel.has_pending_input():
                raise Cancelled
            channel.send_message(JobProgress(description, completed, total))
            next_report_time = time.monotonic() + _PROGRESS_INTERVAL_SECONDS

    def run_function() -> Any:
        try:
            with Database(data_directory) as db:
                return function(db, on_progress, *args)
        except Cancelled as cancelled:
            return cancelled

    channel.send_message(JobResult(capture_failure(data_directory, run_function)))
