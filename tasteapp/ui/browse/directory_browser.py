"""A lazily loaded directory tree, beside a table of the songs in the selected directory and its subdirectories."""

from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QSplitter, QTreeWidget, QTreeWidgetItem

from tasteapp.catalogue.directory_tree import DirectoryNode
from tasteapp.runtime.array_types import IntArray
from tasteapp.runtime.formatting import format_count
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.songs.header import build_column_states
from tasteapp.ui.songs.table import SongTable
from tasteapp.ui.songs.table_dependencies import SongTableDependencies
from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.labels import format_tooltip
from tasteapp.ui.widgets.layouts import create_vbox
from tasteapp.ui.widgets.live_view import LiveView
from tasteapp.ui.widgets.page_stack import PageStack
from tasteapp.ui.widgets.subject_actions import SubjectActions
from tasteapp.ui.widgets.text_keys import get_typed_text
from tasteapp.worker.queries.browse import list_directory_songs, list_subdirectories

_PATH_ROLE = Qt.ItemDataRole.UserRole


class _DirectoryTree(QTreeWidget):
    """After a typed character, Space is type-ahead text until a navigation key, a click or a change of focus."""

    _is_typing = False

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            if event.key() not in (Qt.Key.Key_Space, Qt.Key.Key_Shift, Qt.Key.Key_AltGr):
                self._is_typing = bool(get_typed_text(event))
            elif self._is_typing:
                event.accept()
                return True
        elif event.type() == QEvent.Type.FocusOut:
            self._is_typing = False
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_typing = False
        super().mousePressEvent(event)


class DirectoryBrowser(LiveView):
    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        subject_actions: SubjectActions,
        table_dependencies: SongTableDependencies,
    ) -> None:
        super().__init__(library)
        self._library = library
        self._tasks = tasks
        self._subject_actions = subject_actions
        self._selected_path = ""
        self._loaded_paths: set[str] = set()
        self._generation = 0
        self.tree, self.table = _DirectoryTree(), SongTable(table_dependencies)
        self.tree.setAccessibleName("Folders")
        self.tree.setHeaderHidden(True)
        self.tree.setUniformRowHeights(True)
        self.tree.setExpandsOnDoubleClick(False)
        self.tree.setIndentation(14)
        self.tree.setProperty("role", "bare")
        self.table.header.show_columns(build_column_states("#", "Title", "Artist", "Rating", "Time"))
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(self.tree)
        self._splitter.addWidget(self.table)
        self._splitter.setSizes([240, 530])
        self._splitter.setStretchFactor(1, 1)
        self.empty_state = EmptyState(
            "No folders yet", "Add a folder of music, and you can browse it here as it is on disk."
        )
        self._splitter.setFocusProxy(self.tree)
        self._pages = PageStack(self._splitter, self.empty_state)
        create_vbox(self).addWidget(self._pages)
        self.setFocusProxy(self._pages)
        self.tree.itemExpanded.connect(self._load_children)
        self.tree.currentItemChanged.connect(self._on_current_item_changed)
        self.tree.itemActivated.connect(self._play_directory)

    def refresh_view(self, rows_changed: bool) -> None:
        if rows_changed:
            self._tasks.submit_coalesced_query(self, list_subdirectories, "").on_success(self._reset_tree)

    def _reset_tree(self, directories: list[DirectoryNode]) -> None:
        selected_path = self._selected_path or (directories[0].path if directories else "")
        self._generation += 1
        self._loaded_paths.clear()
        self.tree.clear()
        self._selected_path = selected_path
        self._pages.show_page(self._splitter if directories else self.empty_state)
        self._add_children(self.tree.invisibleRootItem(), self._generation, directories)

    def _load_children(self, item: QTreeWidgetItem) -> None:
        if (path := item.data(0, _PATH_ROLE)) not in self._loaded_paths:
            self._loaded_paths.add(path)
            task = self._tasks.submit_query(list_subdirectories, path)
            task.on_success(partial(self._add_children, item, self._generation))

    def _add_children(self, parent: QTreeWidgetItem, generation: int, directories: list[DirectoryNode]) -> None:
        if generation != self._generation:  # `_reset_tree` deleted `parent` while the query was pending
            return
        items = [QTreeWidgetItem([directory.name]) for directory in directories]
        for item, directory in zip(items, directories, strict=True):
            item.setData(0, _PATH_ROLE, directory.path)
            item.setToolTip(0, format_tooltip(f"{directory.path}\n{format_count(directory.song_count, 'song')}"))
            if directory.has_subdirectories:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        parent.addChildren(items)
        for item, directory in zip(items, directories, strict=True):
            if self._selected_path.startswith(directory.path):
                item.setExpanded(directory.has_subdirectories)
            if self._selected_path == directory.path:
                self.tree.setCurrentItem(item)

    def _on_current_item_changed(self, item: QTreeWidgetItem | None) -> None:
        if item is not None:
            self._selected_path = item.data(0, _PATH_ROLE)
            task = self._tasks.submit_coalesced_query(self.table, list_directory_songs, self._selected_path)
            task.on_success(self._show_songs)

    def _show_songs(self, song_ids: IntArray) -> None:
        self.table.show_rows(self._library.snapshot.catalogue.find_rows(song_ids))
        self.table.scrollToTop()

    def _play_directory(self, item: QTreeWidgetItem) -> None:
        task = self._tasks.submit_query(list_directory_songs, item.data(0, _PATH_ROLE))
        task.on_success(lambda ids: self._subject_actions.play_rows(self._library.snapshot.catalogue.find_rows(ids)))
