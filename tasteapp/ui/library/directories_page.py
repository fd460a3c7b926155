"""The settings page that lists, adds and removes music directories."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QWidget

from tasteapp.runtime.formatting import format_count
from tasteapp.store.database import Database
from tasteapp.store.music_directories import (
    MusicDirectory,
    count_scan_problems,
    count_songs_under,
    list_music_directories,
)
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.library.dialogs import prompt_for_choice
from tasteapp.ui.library.scan_scheduler import ScanScheduler
from tasteapp.ui.library.text_table import TextTable
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox


class _DirectoryOverview(NamedTuple):
    song_counts: dict[MusicDirectory, int]
    problem_count: int


def _load_overview(db: Database) -> _DirectoryOverview:
    song_counts = {directory: count_songs_under(db, directory.path) for directory in list_music_directories(db)}
    return _DirectoryOverview(song_counts, count_scan_problems(db))


class MusicDirectoriesPage(QWidget):
    def __init__(
        self, library: LibraryModel, tasks: TaskRunner, messages: StatusMessages, scan_scheduler: ScanScheduler
    ) -> None:
        super().__init__()
        self._tasks = tasks
        self._messages = messages
        self._scan_scheduler = scan_scheduler
        self.table = TextTable("Music folders", ("Folder", "Songs", "State"))
        self.remove_button = create_button("Remove…", self._remove_selected)
        self._rescan_button = create_button("Rescan", scan_scheduler.rescan_directories)
        self.remove_button.setEnabled(False)  # enabled by `_show_overview`
        self._hint_label = create_label("", "muted", wrap=True)
        self.watch_checkbox = QCheckBox("Watch these folders, and rescan them when Tasteapp starts")
        self.watch_checkbox.setChecked(scan_scheduler.is_automatic)
        self.watch_checkbox.toggled.connect(scan_scheduler.set_automatic)
        buttons = create_hbox(spacing=8)
        for action_button in (
            create_button("Add folder…", scan_scheduler.choose_music_directory),
            self.remove_button,
            self._rescan_button,
        ):
            buttons.addWidget(action_button)
        buttons.addStretch()
        column = create_vbox(self, spacing=10, margins=(8, 8, 8, 8))
        column.addWidget(self.table, stretch=1)
        column.addLayout(buttons)
        column.addWidget(self.watch_checkbox)
        column.addWidget(self._hint_label)
        library.topics_changed.connect(self._on_topics_changed)
        scan_scheduler.watching_changed.connect(self._reload_directories)
        self._reload_directories()

    def _on_topics_changed(self, topics: set[str]) -> None:
        if topics & {"folders", "songs"}:
            self._reload_directories()

    def _reload_directories(self) -> None:
        self._tasks.submit_read(_load_overview).on_success(self._show_overview)

    def _show_overview(self, overview: _DirectoryOverview) -> None:
        music_directories = overview.song_counts
        self.table.show_rows(
            [
                (directory.path, f"{song_count:,}", self._format_state(directory))
                for directory, song_count in overview.song_counts.items()
            ]
        )
        self.remove_button.setEnabled(bool(music_directories))
        self._rescan_button.setEnabled(bool(music_directories))
        if not music_directories:
            self._hint_label.setText("Add the folder that holds your music. Its files are only read.")
        elif problem_count := overview.problem_count:
            self._hint_label.setText(
                f"{format_count(problem_count, 'file')} could not be read. File ▸ Scan problems says why."
            )
        else:
            self._hint_label.setText("If a folder has moved, add it again: its songs follow, with their history.")

    def _format_state(self, music_directory: MusicDirectory) -> str:
        if not music_directory.online:
            return "Offline"
        if cause := self._scan_scheduler.watch_errors.get(music_directory.path):
            return f"Not watched: {cause}"
        return "Online"

    def _remove_selected(self) -> None:
        path = self.table.rows[self.table.currentIndex().row()][0]
        retention_text = "Its files stay on the disk. Songs that you have heard or rated stay in the library, offline."
        if prompt_for_choice("Remove this folder from the library?", f"{path}\n\n{retention_text}", "Remove folder"):
            from tasteapp.jobs.scan.music_directories import remove_music_directory

            self._tasks.submit_write(remove_music_directory, Path(path)).on_success(self._messages.show_message)
