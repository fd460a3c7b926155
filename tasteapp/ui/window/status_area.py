"""The status area: a transient message, a persistent warning and a progress row per running job."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton, QWidget

from tasteapp.ui.clients.job import Job
from tasteapp.ui.widgets.buttons import create_tool_button
from tasteapp.ui.widgets.labels import ElidedLabel, LabelRole, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.worker.processes import JobProgress

_MESSAGE_TIMEOUT_MS = 8000
_BAR_STEPS = 1000
_MARGINS = (16, 4, 10, 4)


class StatusArea(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("status")
        self.message, self.warning = Notice(""), Notice("warning")
        self._rows = create_vbox(self, spacing=0)
        self._rows.addWidget(self.warning)
        self._rows.addWidget(self.message)
        self._expiry_timer = QTimer(self, singleShot=True, interval=_MESSAGE_TIMEOUT_MS)
        self._expiry_timer.timeout.connect(self.message.hide)

    def show_message(self, text: str) -> None:
        self.message.show_text(text)
        self._expiry_timer.start()

    def show_warning(self, text: str) -> None:
        """Show `text` until it is dismissed, retracted or replaced by another warning."""
        self.warning.show_text(text)

    def retract_warning(self, text: str) -> None:
        if self.warning.message_label.text() == text:
            self.warning.hide()

    def add_job(self, job: Job) -> None:
        self._rows.addWidget(JobRow(job))


class Notice(QWidget):
    def __init__(self, role: LabelRole) -> None:
        super().__init__(visible=False)
        self.message_label = create_label("", role, wrap=True)
        row = create_hbox(self, margins=_MARGINS)
        row.addWidget(self.message_label, stretch=1)
        row.addWidget(create_tool_button("close", "Dismiss", self.hide))

    def show_text(self, text: str) -> None:
        self.message_label.setText(text)
        self.setVisible(bool(text))


class JobRow(QWidget):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self._title = job.title
        self._label = ElidedLabel(f"{job.title}…")
        self._bar = QProgressBar(textVisible=False, maximum=0)
        self._bar.setAccessibleName(job.title)
        self._bar.setFixedWidth(180)
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setAccessibleName(f"Cancel {job.title}")
        row = create_hbox(self, spacing=12, margins=_MARGINS)
        row.addWidget(self._label, stretch=1)
        row.addWidget(self._bar)
        row.addWidget(self.cancel_button)
        self.cancel_button.clicked.connect(job.cancel)
        self.cancel_button.clicked.connect(lambda: self.cancel_button.setEnabled(False))
        job.progressed.connect(self._show_progress)
        job.finished.connect(self.deleteLater)

    def _show_progress(self, progress: JobProgress) -> None:
        if progress.total:
            progress_text = f"{progress.completed / progress.total:.0%}"
        else:
            progress_text = f"{progress.completed:,}" if progress.completed else ""
        self._label.setText(
            " · ".join(part for part in dict.fromkeys((self._title, progress.description, progress_text)) if part)
        )
        self._bar.setMaximum(_BAR_STEPS if progress.total else 0)
        self._bar.setValue(_BAR_STEPS * progress.completed // max(progress.total, 1))
