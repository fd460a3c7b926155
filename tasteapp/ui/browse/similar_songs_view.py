"""The "More like this" view: the songs most similar to the seed songs, each with its reason."""

from PySide6.QtWidgets import QWidget

from tasteapp.domain.opinions import Subject
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.songs.annotated_table import AnnotatedSongTable
from tasteapp.ui.songs.table_dependencies import SongTableDependencies
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.inputs import SegmentedControl
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.ui.widgets.page_stack import PageStack
from tasteapp.ui.widgets.subject_actions import SubjectActions
from tasteapp.worker.queries.graph import find_similar_songs

_MAX_RESULTS = 50
_EMPTY_HINTS = {
    "Taste": "Songs are alike when they share an artist, an album, a genre or your sittings. Add or play more music.",
    "Sound": "This needs the songs' files to have been analysed. That happens in the background after a scan.",
}


class SimilarSongsView(QWidget):
    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        subject_actions: SubjectActions,
        table_dependencies: SongTableDependencies,
    ) -> None:
        super().__init__()
        self._library = library
        self._tasks = tasks
        self._seed_song_ids: list[int] = []
        self.title, self.similarity_selector = ElidedLabel("", "title"), SegmentedControl("Alike in", _EMPTY_HINTS)
        self.table, self.empty_state = AnnotatedSongTable(table_dependencies, "Rating", "Confidence"), EmptyState()
        title_layout = create_vbox(spacing=0)
        title_layout.addWidget(create_label("MORE LIKE", "section"))
        title_layout.addWidget(self.title)
        toolbar = create_hbox(spacing=10, margins=(8, 0, 16, 0))
        toolbar.addLayout(title_layout, stretch=1)
        toolbar.addWidget(self.similarity_selector)
        toolbar.addWidget(
            create_button("Play", lambda: subject_actions.play_rows(self.table.song_model.rows), primary=True)
        )
        self._pages = PageStack(self.table, self.empty_state)
        column = create_vbox(self, margins=(8, 12, 0, 0))
        column.addLayout(toolbar)
        column.addWidget(self._pages, stretch=1)
        self.setFocusProxy(self._pages)
        self.similarity_selector.changed.connect(self._request_songs)

    def show_target(self, song_ids: list[int]) -> None:
        if song_ids:
            title_suffix = f" and {len(song_ids) - 1:,} more" if len(song_ids) > 1 else ""
            self.title.setText(self._library.snapshot.catalogue.get_name(Subject("song", song_ids[0])) + title_suffix)
            self._seed_song_ids = song_ids
            self._request_songs()

    def _request_songs(self) -> None:
        self.table.show_songs({})
        task = self._tasks.submit_coalesced_query(
            self,
            find_similar_songs,
            self._seed_song_ids,
            _MAX_RESULTS,
            "sound" if self.similarity_selector.selected_text == "Sound" else "taste",
        )
        task.on_success(self._show_songs)

    def _show_songs(self, matches: list[tuple[int, str]]) -> None:
        self.table.show_songs(dict(matches))
        self.empty_state.show_text("Nothing like it yet", _EMPTY_HINTS[self.similarity_selector.selected_text])
        self._pages.show_page(self.table if matches else self.empty_state)
