"""A dialog that lists every column value of one song, and the audio format of its file."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QWidget

from tasteapp.jobs.audio_format import describe_format
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.songs.columns import COLUMNS
from tasteapp.ui.widgets.labels import create_label


class SongDetailsDialog(QDialog):
    def __init__(self, library: LibraryModel, tasks: TaskRunner, row: int, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Song details")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(520)
        self._form = QFormLayout(self, horizontalSpacing=16)
        self._form.setContentsMargins(20, 16, 20, 16)
        snapshot = library.snapshot
        self.value_labels = {
            column.name: self._add_row(column.name, text)
            for column in COLUMNS
            if (text := column.format_cell(snapshot, row))
        }
        if snapshot.catalogue.available[row] and (path := snapshot.catalogue.path[row]):
            self.value_labels["Format"] = self._add_row("Format", "…")
            format_job = tasks.start_background_job("Reading the file", describe_format, path).job
            format_job.finished.connect(self._show_format)

    def _add_row(self, name: str, text: str) -> QLabel:
        value_label = create_label(text, wrap=True)
        value_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._form.addRow(create_label("Track" if name == "#" else name, "muted"), value_label)
        return value_label

    def _show_format(self, result: object) -> None:
        self.value_labels["Format"].setText(result if isinstance(result, str) else "Unknown")
