"""Base class of the queue and history views: a song table with a cover and an annotation per row."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from tasteapp.ui.clients.cover_cache import CoverCache
from tasteapp.ui.songs.annotation_delegate import AnnotationDelegate, SongAnnotation
from tasteapp.ui.songs.header import ColumnState, build_column_states
from tasteapp.ui.songs.model import Index
from tasteapp.ui.songs.table import SongTable
from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.ui.widgets.page_stack import PageStack

_COLUMNS = [ColumnState("Title", 400), ColumnState("Artist", 170), *build_column_states("Rating", "Time")]


class AnnotatedListView(QWidget):
    """Subclasses implement `get_annotation` and `refresh_view`. A hidden view defers its refresh until shown."""

    def __init__(self, covers: CoverCache, title: str, table: SongTable) -> None:
        super().__init__()
        self.table = table
        self.summary, self.empty_state = ElidedLabel(role="muted"), EmptyState()
        self._is_stale = True
        AnnotationDelegate(covers, table, self.get_annotation)
        table.setAccessibleName(title)
        table.header.show_columns(_COLUMNS)
        table.selectionModel().currentRowChanged.connect(self._update_accessible_description)

        self.heading = QWidget()
        self.header_layout = create_hbox(self.heading, spacing=10, margins=(8, 12, 16, 6))
        self.header_layout.addWidget(create_label(title, "title"))
        self.header_layout.addWidget(self.summary, stretch=1)
        self._pages = PageStack(table, self.empty_state)
        column = create_vbox(self, spacing=0, margins=(8, 0, 0, 0))
        column.addWidget(self.heading)
        column.addWidget(self._pages, stretch=1)
        self.setFocusProxy(self._pages)

    def get_annotation(self, position: int) -> SongAnnotation:
        raise NotImplementedError

    def refresh_view(self) -> None:
        raise NotImplementedError

    def invalidate_view(self) -> None:
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            self.refresh_view()

    def show_table_or_empty_state(self) -> None:
        self._pages.show_page(self.table if len(self.table.song_model.rows) else self.empty_state)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._is_stale = False
            self.refresh_view()

    def _update_accessible_description(self, current: Index) -> None:
        self.table.setAccessibleDescription(self.get_annotation(current.row()).text if current.isValid() else "")
