"""Runs audio analysis whenever unanalysed songs exist, with a progress bar and pause button in the sidebar."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QGridLayout, QProgressBar, QSizePolicy, QWidget

from tasteapp.jobs.audio_analysis import ANALYSIS_PAUSED, AnalysisReport, analyse_in_background, get_analysis_progress
from tasteapp.runtime.progress import Cancelled
from tasteapp.ui.clients.job import Job
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.lifecycle import Lifecycle
from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.widgets.buttons import create_tool_button
from tasteapp.ui.widgets.labels import ElidedLabel, format_tooltip
from tasteapp.ui.widgets.theme import get_icon

# Delays the disk reads of analysis until the window has opened and any scan has finished.
_START_DELAY_MS = 3000


class BackgroundAnalysis(QWidget):
    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        settings: SettingsStore,
        messages: StatusMessages,
        lifecycle: Lifecycle,
    ) -> None:
        super().__init__(visible=False)
        self._tasks = tasks
        self._settings = settings
        self._messages = messages
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._job: Job | None = None
        self._is_paused = settings.get_value(ANALYSIS_PAUSED)
        self.title, self.count = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Sound analysis")
        self.button = create_tool_button("pause", "", self._toggle_pause, size=14)
        grid = QGridLayout(self)
        grid.setContentsMargins(10, 6, 4, 6)
        grid.setSpacing(3)
        grid.addWidget(self.title, 0, 0)
        grid.addWidget(self.count, 1, 0)
        grid.addWidget(self.button, 0, 1, 2, 1)
        grid.addWidget(self.bar, 2, 0, 1, 2)
        self._delay_timer = QTimer(self, singleShot=True, interval=_START_DELAY_MS)
        self._delay_timer.timeout.connect(self._request_pending_counts)
        library.topics_changed.connect(self._on_topics_changed)
        lifecycle.closing.connect(self._delay_timer.stop)
        self._delay_timer.start()
        self._show_state()

    def _on_topics_changed(self, topics: set[str]) -> None:
        # While paused, a command-line process may complete the analysis.
        if "songs" in topics or (self._is_paused and "sound" in topics):
            self._delay_timer.start()

    def _request_pending_counts(self) -> None:
        if self._job:
            self._delay_timer.start()
        else:
            self._tasks.submit_coalesced_query("sound work", get_analysis_progress).on_success(self._start_analysis)

    def _start_analysis(self, counts: tuple[int, int] | None) -> None:
        if self._job:
            return
        self.setVisible(counts is not None)
        if counts:
            self._show_progress("Analysing sound", *counts)
        if counts and not self._is_paused:
            self._job = self._tasks.start_background_job("Sound analysis", analyse_in_background, time.time()).job
            self._job.progressed.connect(
                lambda report: self._show_progress(report.description, report.completed, report.total)
            )
            self._job.finished.connect(self._on_analysis_finished)

    def _on_analysis_finished(self, result: object) -> None:
        self._job = None
        if isinstance(result, Cancelled):
            self._request_pending_counts()  # the user may have resumed while the job was being cancelled
            return
        self.hide()
        if isinstance(result, AnalysisReport) and result.decode_errors:
            self._messages.show_message(f"{result.format_summary()} {result.decode_errors[0]}")

    def _toggle_pause(self) -> None:
        self._is_paused = not self._is_paused
        self._settings.set_value(ANALYSIS_PAUSED, self._is_paused)
        self._show_state()
        if self._job and self._is_paused:
            self._job.cancel()
        elif not self._job:
            self._request_pending_counts()

    def _show_state(self) -> None:
        action = "Resume sound analysis" if self._is_paused else "Pause sound analysis"
        self.title.setText("Analysis paused" if self._is_paused else "Analysing sound")
        self.button.setIcon(get_icon("play" if self._is_paused else "pause"))
        self.button.setAccessibleName(action)
        self.button.setToolTip(format_tooltip(action))

    def _show_progress(self, stage: str, completed_count: int, total: int) -> None:
        self.bar.setMaximum(total)
        self.bar.setValue(completed_count)
        self.count.setText(f"{completed_count:,} of {total:,}")
        if not self._is_paused:
            self.title.setText(stage)
