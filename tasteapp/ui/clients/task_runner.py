"""Runs queries, reads, writes and jobs off the GUI thread, and reports their failures."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate

from PySide6.QtCore import QObject, Signal

from tasteapp.runtime.progress import Cancelled, ProgressCallback
from tasteapp.store.database import Database
from tasteapp.ui.clients.database_reader import DatabaseReader
from tasteapp.ui.clients.database_writer import DatabaseWriter
from tasteapp.ui.clients.job import Job
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task import JobTask, Task, WriteTask
from tasteapp.ui.clients.worker_client import WorkerClient
from tasteapp.worker.failures import Failure

if TYPE_CHECKING:  # the GUI process does not load the rating model
    from tasteapp.worker.session import LibrarySession

type QueryFunction[**Args, Result] = Callable[Concatenate[LibrarySession, Args], Result]
type DatabaseFunction[**Args, Result] = Callable[Concatenate[Database, Args], Result]
type JobFunction[**Args, Result] = Callable[Concatenate[Database, ProgressCallback, Args], Result]


class TaskRunner(QObject):
    """The functions of queries and jobs run in other processes, so they and their arguments must be picklable."""

    job_started = Signal(object)  # a `Job` that needs a progress bar
    write_finished = Signal()  # a write or a job has ended, with any outcome

    def __init__(
        self,
        data_directory: Path,
        worker: WorkerClient,
        reader: DatabaseReader,
        writer: DatabaseWriter,
        messages: StatusMessages,
    ) -> None:
        super().__init__()
        self._data_directory = data_directory
        self._worker = worker
        self._reader = reader
        self._writer = writer
        self._messages = messages
        self.running_jobs: set[Job] = set()

    def submit_query[**Args, Result](
        self, function: QueryFunction[Args, Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> Task[Result]:
        """Call `function(session, ...)` in the worker process."""
        task = Task[Result]()
        self._worker.submit_query(_bind_keywords(function, kwargs), args, task.resolve, None)
        return task

    def submit_coalesced_query[**Args, Result](
        self, key: Hashable, function: QueryFunction[Args, Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> Task[Result]:
        """Like `submit_query`, but of the pending queries with the same `key` only the newest resolves."""
        task = Task[Result]()
        self._worker.submit_query(_bind_keywords(function, kwargs), args, task.resolve, key)
        return task

    def submit_read[**Args, Result](
        self, function: DatabaseFunction[Args, Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> Task[Result]:
        """Call `function(db, ...)` on the reader thread, which waits for neither the worker nor the write lock."""

        def finish_read(outcome: Result | Failure) -> None:
            if isinstance(outcome, Failure):
                self._messages.report_failure(outcome)
            else:
                task.resolve(outcome)

        task = Task[Result]()
        self._reader.submit_read(lambda db: function(db, *args, **kwargs), finish_read)
        return task

    def submit_write[**Args, Result](
        self, function: DatabaseFunction[Args, Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> WriteTask[Result]:
        """Call `function(db, ...)` on the writer thread. The task resolves once the snapshot includes the change."""

        def finish_write(outcome: Result | Failure) -> None:
            task.finished.resolve(None)
            self._resolve_after_refresh(task, outcome)

        task = WriteTask[Result]()
        self._writer.submit_write(_bind_keywords(function, kwargs), args, finish_write)
        return task

    def start_background_job[**Args, Result](
        self, title: str, function: JobFunction[Args, Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> JobTask[Result]:
        """Call `function(db, progress, ...)` in a new process. The task resolves as that of `submit_write` does."""

        def finish_job(outcome: Result | Failure | Cancelled) -> None:
            self.running_jobs.discard(task.job)
            self._resolve_after_refresh(task, outcome)

        task = JobTask[Result](Job(title, self._data_directory, _bind_keywords(function, kwargs), args))
        self.running_jobs.add(task.job)
        task.job.finished.connect(finish_job)
        return task

    def start_job[**Args, Result](
        self, title: str, function: JobFunction[Args, Result], /, *args: Args.args, **kwargs: Args.kwargs
    ) -> JobTask[Result]:
        """Like `start_background_job`, with a progress bar and a Cancel button."""
        task = self.start_background_job(title, function, *args, **kwargs)
        self.job_started.emit(task.job)
        return task

    def request_refresh(self) -> Task[None]:
        """Make the worker read the latest writes. The task resolves even if the refresh fails."""
        task = Task[None]()
        self._worker.request_refresh(lambda _: task.resolve(None))
        return task

    def close_jobs(self) -> None:
        for job in self.running_jobs:
            job.cancel()  # all at once, so that their exit timeouts overlap
        for job in self.running_jobs:
            job.close()

    def _resolve_after_refresh[Result](self, task: Task[Result], outcome: Result | Failure | Cancelled) -> None:
        # A failed or cancelled job may have committed part of its work, so it needs the refresh too.
        self.write_finished.emit()
        refresh = self.request_refresh()
        if isinstance(outcome, Failure):
            self._messages.report_failure(outcome)
        elif not isinstance(outcome, Cancelled):
            refresh.on_success(lambda _: task.resolve(outcome))


def _bind_keywords[Result](function: Callable[..., Result], keywords: Mapping[str, object]) -> Callable[..., Result]:
    """The clients forward only positional arguments."""
    return partial(function, **keywords) if keywords else function
