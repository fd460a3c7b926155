"""Handles to the results of asynchronous calls."""

from collections.abc import Callable
from typing import Self

from shiboken6 import isValid

from tasteapp.ui.clients.job import Job


class Task[Result]:
    """Resolves on the GUI thread in a later event-loop iteration, or never if the call fails or is superseded."""

    def __init__(self) -> None:
        self._callbacks: list[Callable[[Result], object]] = []

    def on_success(self, callback: Callable[[Result], object]) -> Self:
        """Register `callback`. As with a Qt slot, a method of a deleted `QObject` is not called."""
        self._callbacks.append(callback)
        return self

    def resolve(self, result: Result) -> None:
        callbacks, self._callbacks = self._callbacks, []
        for callback in callbacks:
            if isValid(getattr(callback, "__self__", callback)):
                callback(result)


class WriteTask[Result](Task[Result]):
    """A task whose `finished` resolves as soon as the write has committed or failed, without waiting for the worker."""

    def __init__(self) -> None:
        super().__init__()
        self.finished = Task[None]()


class JobTask[Result](Task[Result]):
    """A task whose `job` reports progress and can be cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job
