"""Carries messages, warnings and failures from any component to the status area."""

from PySide6.QtCore import QObject, Signal

from tasteapp.worker.failures import Failure


class StatusMessages(QObject):
    message_posted = Signal(str)
    warning_retracted = Signal(str)
    failed = Signal(object)  # a `Failure`

    def show_message(self, text: str) -> None:
        self.message_posted.emit(text)

    def show_warning(self, text: str) -> None:
        self.report_failure(Failure(text))

    def retract_warning(self, text: str) -> None:
        """Hide the current warning if it equals `text`."""
        self.warning_retracted.emit(text)

    def report_failure(self, failure: Failure) -> None:
        self.failed.emit(failure)
