"""The base class of views that refresh when the library snapshot changes."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from tasteapp.ui.clients.library_model import LibraryModel


class LiveView(QWidget):
    """Calls `refresh_view` on each change while visible. While hidden, it defers the call until it is shown."""

    def __init__(self, library: LibraryModel) -> None:
        super().__init__()
        self._rows_changed = self._is_stale = True
        library.library_changed.connect(self._on_library_changed)
        library.ratings_changed.connect(self._on_ratings_changed)

    def refresh_view(self, rows_changed: bool) -> None:
        raise NotImplementedError

    def release_snapshot(self) -> None:
        """Called on a change while hidden. Override it to drop references that keep the old snapshot in memory."""

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_if_stale()

    def _on_library_changed(self) -> None:
        self._rows_changed = True
        self._on_ratings_changed()

    def _on_ratings_changed(self) -> None:
        self._is_stale = True
        if self.isVisible():
            self._refresh_if_stale()
        else:
            self.release_snapshot()

    def _refresh_if_stale(self) -> None:
        if self._is_stale:
            rows_changed, self._is_stale, self._rows_changed = self._rows_changed, False, False
            self.refresh_view(rows_changed)
