"""Runs a job in a child process and reports its progress and result as Qt signals."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Never

from PySide6.QtCore import QObject, Signal

from tasteapp.runtime.subprocess_client import SubprocessClient
from tasteapp.worker.failures import Failure
from tasteapp.worker.processes import JobEvent, JobProgress, JobResult, run_job

_CLOSE_TIMEOUT_SECONDS = 2.0

_logger = logging.getLogger(__name__)


class Job(QObject):
    progressed = Signal(object)  # a `JobProgress`
    finished = Signal(object)  # the function's return value, a `Failure` or a `Cancelled`
    _event_received = Signal(object)
    _process_exited = Signal()

    def __init__(self, title: str, data_directory: Path, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        super().__init__()
        self.title = title
        self._result_event: JobResult | None = None
        self._event_received.connect(self._on_event)
        self._process_exited.connect(self._on_process_exited)
        self._client: SubprocessClient[Never, JobEvent] = SubprocessClient(
            "job", partial(run_job, data_directory, function, args), self._forward_event, self._forward_exit
        )
        self._client.start()

    def cancel(self) -> None:
        self._client.request_shutdown()

    def close(self) -> None:
        """Stop the job without emitting `finished`."""
        self.blockSignals(True)
        self._client.close(_CLOSE_TIMEOUT_SECONDS)

    # The client holds these bound methods, which keeps this object alive while the reader thread can emit on it.
    def _forward_event(self, event: JobEvent) -> None:
        self._event_received.emit(event)

    def _forward_exit(self) -> None:
        self._process_exited.emit()

    def _on_event(self, event: JobEvent) -> None:
        if isinstance(event, JobProgress):
            self.progressed.emit(event)
        else:
            self._result_event = event

    def _on_process_exited(self) -> None:
        if self._result_event:
            self.finished.emit(self._result_event.result)
        else:
            _logger.warning("Job process exited with code %s and no result", self._client.process.exitcode)
            self.finished.emit(Failure(f"{self.title} stopped unexpectedly"))
