"""The Songs view: the whole library or a `SongList`, with search and sorting."""

import time
from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QCheckBox, QWidget

from tasteapp.catalogue.search import search_songs
from tasteapp.domain.opinions import Subject
from tasteapp.runtime.array_types import IntArray
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.formatting import format_count
from tasteapp.store.settings import Setting
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.lifecycle import Lifecycle
from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.songs.columns import COLUMNS, sort_rows
from tasteapp.ui.songs.header import ColumnState
from tasteapp.ui.songs.song_list import SongList
from tasteapp.ui.songs.table import SongTable
from tasteapp.ui.songs.table_dependencies import SongTableDependencies
from tasteapp.ui.songs.welcome_page import WelcomePage
from tasteapp.ui.widgets.buttons import add_shortcut, create_tool_button
from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.inputs import SearchBox
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.ui.widgets.page_stack import PageStack

SHOWN_COLUMNS = Setting("songs.columns", list[ColumnState], [])
SORTED_BY = Setting("songs.sorted_by", tuple[str, bool], ("", False))

_SEARCH_HELP = "Words, or fields such as artist:bach rating:>4 confidence:<0.5 played:>1y tempo:120..130"


class SongsView(QWidget):
    def __init__(
        self,
        library: LibraryModel,
        settings: SettingsStore,
        table_dependencies: SongTableDependencies,
        lifecycle: Lifecycle,
        welcome_buttons: dict[str, Callable[[], object]],
    ) -> None:
        super().__init__()
        self._library = library
        self._settings = settings
        self._song_list: SongList | None = None
        self._is_song_list_sorted = False
        self._sorted_ids, self._sorted_values = np.empty(0, np.int64), np.empty(0)
        name, self._descending = settings.get_value(SORTED_BY)
        self._sorted_by = next((column for column in COLUMNS if column.name == name), None)
        self.title, self.count = ElidedLabel("Songs", "title"), create_label("", "muted")
        self.back = create_tool_button("close", "Show all songs", lambda: self.show_target(""))
        self.unplayable_checkbox = QCheckBox("Songs without a file")
        self.unplayable_checkbox.setToolTip("Also list imported and offline songs")
        self.search = self.typing_target = SearchBox("Search", 250)
        self.search.setToolTip(_SEARCH_HELP)
        self.table = SongTable(table_dependencies)
        self.empty_state, self.welcome = EmptyState(), WelcomePage(welcome_buttons)
        self._build_layout()

        self.table.header.show_columns(settings.get_value(SHOWN_COLUMNS))
        self.table.header.setSectionsClickable(True)
        self.table.header.sectionClicked.connect(self.sort_by_section)
        self.search.textChanged.connect(self._restart_search)
        self.search.returnPressed.connect(self._focus_results)
        add_shortcut(self.search, "Down", self._focus_results)
        add_shortcut(self, "Esc", self._on_back_requested)
        self.unplayable_checkbox.setChecked(library.shows_unplayable)
        self.unplayable_checkbox.clicked.connect(library.set_show_unplayable)
        library.library_changed.connect(self._on_library_changed)
        library.became_current.connect(self._refresh_rows)  # the initial order came from the cached snapshot
        lifecycle.closing.connect(self._save_settings)
        self._refresh_rows()

    def show_target(self, target: SongList | Subject | str) -> None:
        """Show a `SongList` or a group's songs, select a song, or search for a string, by the type of `target`."""
        catalogue = self._library.snapshot.catalogue
        if isinstance(target, Subject) and target.kind == "song":
            if not self.table.select_song(int(target.key)):
                self.show_target("")
                if not self.table.select_song(int(target.key)):
                    self.show_target(SongList(catalogue.get_name(target), [int(target.key)]))
                    self.table.select_song(int(target.key))
            self.setFocus()
            return
        if isinstance(target, Subject):
            rows = catalogue.sort_in_album_order(catalogue.find_member_rows(target))
            target = SongList(catalogue.get_name(target), catalogue.ids[rows].tolist())
        self._song_list = target if isinstance(target, SongList) else None
        self._is_song_list_sorted = False
        self.search.blockSignals(True)
        self.search.setText("" if isinstance(target, SongList) else target)
        self.search.blockSignals(False)
        self._restart_search()

    def sort_by_section(self, section: int) -> None:
        column = COLUMNS[section]
        self._descending = not self._descending if column is self._sorted_by else not column.is_text
        self._sorted_by, self._is_song_list_sorted = column, True
        self._restart_search()

    def _build_layout(self) -> None:
        toolbar = create_hbox(spacing=10, margins=(16, 12, 16, 6))
        for widget in (self.title, self.back, self.count):
            toolbar.addWidget(widget)
        toolbar.addStretch()
        toolbar.addWidget(self.unplayable_checkbox)
        toolbar.addWidget(self.search)
        self._results = PageStack(self.table, self.empty_state)
        self._library_page = QWidget()
        column = create_vbox(self._library_page, spacing=0)
        column.addLayout(toolbar)
        results_layout = create_hbox(margins=(8, 0, 0, 0))
        results_layout.addWidget(self._results)
        column.addLayout(results_layout, stretch=1)
        self._library_page.setFocusProxy(self._results)
        self._pages = PageStack(self._library_page, self.welcome)
        create_vbox(self).addWidget(self._pages)
        self.setFocusProxy(self._pages)

    def _find_matching_rows(self) -> IntArray:
        snapshot, text = self._library.snapshot, self.search.text()
        catalogue = snapshot.catalogue
        match_mask = search_songs(snapshot, text, time.time())
        if self._song_list:
            rows = catalogue.find_rows(self._song_list.song_ids)
            rows = rows[rows >= 0]
            return rows[match_mask[rows]]
        words = text.lower().split()
        if "is:hidden" not in words:
            match_mask &= ~catalogue.hidden if "is:offline" in words else self._library.get_visible_song_mask()
        return catalogue.default_sort_order[match_mask[catalogue.default_sort_order]]

    def _refresh_rows(self, keep_order: bool = False) -> None:
        snapshot = self._library.snapshot
        try:
            rows = self._find_matching_rows()
            hint = "Try fewer words, or a field such as artist:bach or rating:>4."
        except UserError as error:
            rows, hint = np.empty(0, np.int64), f"{error}."
        column = self._sorted_by if self._is_song_list_sorted or not self._song_list else None
        if column:
            values = column.get_sort_values(snapshot)
            if keep_order and column.depends_on_ratings:
                # Reuse the previous sort values so that rows do not move. Only new songs use current values.
                previous_rows = snapshot.catalogue.find_rows(self._sorted_ids)
                values[previous_rows[previous_rows >= 0]] = self._sorted_values[previous_rows >= 0]
            self._sorted_ids, self._sorted_values = snapshot.catalogue.ids, values
            rows = sort_rows(rows, values, self._descending)
        if not np.array_equal(rows, self.table.song_model.rows):
            self.table.show_rows(rows)
        self.table.song_model.set_sort_indicator(column, self._descending)
        self.title.setText(self._song_list.title if self._song_list else "Songs")
        self.back.setVisible(self._song_list is not None)
        self.count.setText(format_count(len(rows), "song"))
        available = snapshot.catalogue.available
        self.unplayable_checkbox.setVisible(not self._song_list and bool(available.any() and not available.all()))
        self.empty_state.show_text("No songs match", hint)
        self._results.show_page(self.table if len(rows) else self.empty_state)
        self._pages.show_page(self.welcome if self._library.is_empty else self._library_page)
        if not len(snapshot.catalogue):
            self.empty_state.show_text("Opening your library…", "")

    def _restart_search(self) -> None:
        self._refresh_rows()
        self.table.scrollToTop()

    def _on_library_changed(self) -> None:
        self._refresh_rows(keep_order=True)

    def _focus_results(self) -> None:
        if len(self.table.song_model.ids):
            self.table.setFocus()
            if len(selected := self.table.get_selected_ids()) <= 1:
                self.table.select_song(int((selected if len(selected) else self.table.song_model.ids)[0]))

    def _on_back_requested(self) -> None:
        if self.search.text():
            self.search.clear()
        elif self._song_list:
            self.show_target("")

    def _save_settings(self) -> None:
        self._settings.set_value(SHOWN_COLUMNS, self.table.header.get_column_states())
        self._settings.set_value(SORTED_BY, (self._sorted_by.name if self._sorted_by else "", self._descending))
