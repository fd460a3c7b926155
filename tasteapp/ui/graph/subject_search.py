"""A search box whose completions are the songs, albums, artists, composers and genres to centre the graph on."""

from PySide6.QtCore import QModelIndex, QStringListModel, Signal
from PySide6.QtWidgets import QCompleter

from tasteapp.domain.opinions import Subject
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.widgets.inputs import SearchBox
from tasteapp.worker.queries.graph import find_subjects


class SubjectSearchBox(SearchBox):
    subject_selected = Signal(object)

    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__("Centre on…")
        self.matches: list[tuple[Subject, str]] = []
        self._completion_model = QStringListModel(self)
        self._completer = QCompleter(self._completion_model, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(16)
        self._completer.setWidget(self)
        self._completer.activated[QModelIndex].connect(lambda index: self._select_match(index.row()))  # type: ignore[index]
        self.textEdited.connect(
            lambda text: tasks.submit_coalesced_query(self, find_subjects, text).on_success(self._show_matches)
        )
        self.returnPressed.connect(self._select_current_match)

    def _show_matches(self, matches: list[tuple[Subject, str]]) -> None:
        self.matches = matches if self.text() else []
        self._completion_model.setStringList([" ".join(line.split()) for _, line in self.matches])
        self._completer.complete(self.rect().adjusted(-140, 0, 0, 0))

    def _select_current_match(self) -> None:
        popup = self._completer.popup()
        self._select_match(max(popup.currentIndex().row(), 0) if popup else 0)

    def _select_match(self, match_index: int) -> None:
        if match_index < len(self.matches):
            subject = self.matches[match_index][0]
            self.clear()
            self._show_matches([])
            self.subject_selected.emit(subject)
