"""The Mix view: the source selector, the discovery slider, and the queue with each song's selection reason."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent, QUndoStack
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from tasteapp.player.player import Player
from tasteapp.taste.sequencing.mix_weights import compute_discovery_share
from tasteapp.ui.clients.cover_cache import CoverCache
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.navigator import Navigator
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.playback.queue_view import QueueView
from tasteapp.ui.playback.slider import SlimSlider
from tasteapp.ui.playlists.controller import PlaylistController
from tasteapp.ui.playlists.mix_controller import MixController
from tasteapp.ui.songs.columns import COLUMNS, RATING, TITLE
from tasteapp.ui.songs.header import ColumnState
from tasteapp.ui.songs.table_dependencies import SongTableDependencies
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_card_frame, create_hbox, create_vbox

_COLUMNS = [ColumnState(TITLE.name, 500), ColumnState("Artist", 130), ColumnState(RATING.name, RATING.width)]
_SLIDER_STEPS = 20
_SLIDER_DEBOUNCE_MS = 250  # upcoming songs are regenerated once the slider has been idle this long


class MixQueueView(QueueView):
    """A queue view with no heading and taller rows for the reasons. It keeps the current song centred."""

    def __init__(
        self,
        library: LibraryModel,
        navigator: Navigator,
        messages: StatusMessages,
        player: Player,
        covers: CoverCache,
        undo_stack: QUndoStack,
        table_dependencies: SongTableDependencies,
    ) -> None:
        super().__init__(library, navigator, messages, player, covers, undo_stack, table_dependencies)
        self.heading.hide()
        self.table.verticalHeader().setDefaultSectionSize(3 * self.fontMetrics().height() + 14)
        self.table.setAccessibleName("Songs of the mix")
        self.table.header.hide()
        self.table.header.show_columns(_COLUMNS)

    def refresh_view(self) -> None:
        super().refresh_view()
        current_index = self.table.song_model.index(
            int(self.table.queue_indices.searchsorted(self._player.queue.index)), COLUMNS.index(TITLE)
        )
        self.table.scrollTo(current_index, self.table.ScrollHint.PositionAtCenter)


class MixView(QWidget):
    def __init__(
        self,
        library: LibraryModel,
        navigator: Navigator,
        messages: StatusMessages,
        player: Player,
        covers: CoverCache,
        undo_stack: QUndoStack,
        table_dependencies: SongTableDependencies,
        mix_controller: MixController,
        playlist_controller: PlaylistController,
        get_current_search: Callable[[], str],
    ) -> None:
        super().__init__()
        self._library = library
        self._player = player
        self._mix_controller = mix_controller
        self._playlist_controller = playlist_controller
        self._get_current_search = get_current_search
        self._start_callbacks: list[Callable[[], None]] = []
        self.title = ElidedLabel("Mix", "title")
        self.source = QComboBox()
        self.start = create_button("Start", lambda: self._start_callbacks[self.source.currentIndex()](), primary=True)
        self.stop = create_button("End the mix", player.clear_queue_source)
        self.discovery = SlimSlider("From favourites to discovery", "accent", tracking=True)
        self.discovery_label = ElidedLabel(role="muted")
        self.queue_view = MixQueueView(library, navigator, messages, player, covers, undo_stack, table_dependencies)
        self.idle_state = EmptyState()
        self._pages = QStackedWidget()
        self._debounce_timer = QTimer(self, singleShot=True, interval=_SLIDER_DEBOUNCE_MS)
        self._build_layout()

        self.discovery.always_shows_knob = True
        self.discovery.setRange(0, _SLIDER_STEPS)
        self.discovery.setPageStep(_SLIDER_STEPS // 4)
        self.discovery.setValue(round(mix_controller.discovery * _SLIDER_STEPS))
        self.discovery.valueChanged.connect(self._on_slider_moved)
        self._debounce_timer.timeout.connect(
            lambda: mix_controller.set_discovery(self.discovery.value() / _SLIDER_STEPS)
        )
        player.queue_changed.connect(self._show_state)
        library.library_changed.connect(self._show_state)
        playlist_controller.changed.connect(self._list_sources)
        mix_controller.started.connect(self._list_sources)
        self._update_discovery_label()
        self._show_state()

    def showEvent(self, event: QShowEvent) -> None:
        self._list_sources()

    def _build_layout(self) -> None:
        self.source.setAccessibleName("What to mix")
        self.source.setFixedWidth(210)
        top = create_hbox(spacing=10)
        top.addWidget(self.title, stretch=1)
        for part in (self.source, self.start, self.stop):
            top.addWidget(part)
        slider_row = create_hbox(spacing=14)
        for widget in (create_label("Favourites"), self.discovery, create_label("Discovery")):
            slider_row.addWidget(widget)
        card = create_card_frame()
        card_layout = create_vbox(card, spacing=4, margins=(18, 12, 18, 10))
        card_layout.addLayout(slider_row)
        card_layout.addWidget(self.discovery_label, alignment=Qt.AlignmentFlag.AlignHCenter)
        self._pages.addWidget(self.idle_state)
        self._pages.addWidget(self.queue_view)
        column = create_vbox(self, spacing=10, margins=(16, 12, 16, 0))
        column.addLayout(top)
        column.addWidget(card)
        column.addWidget(self._pages, stretch=1)
        self.setFocusProxy(self.start)

    def _list_sources(self) -> None:
        mix_controller, catalogue = self._mix_controller, self._library.snapshot.catalogue
        # Each entry is (label, start callback, whether it is the latest mix's source).
        sources: list[tuple[str, Callable[[], None], bool]] = [
            ("The whole library", mix_controller.start_library_mix, False)
        ]
        for text in filter(None, dict.fromkeys((self._get_current_search(), mix_controller.source.search))):
            sources.append(
                (
                    f"Search: {text}",
                    partial(mix_controller.start_search_mix, text),
                    text == mix_controller.source.search,
                )
            )
        for song_id in dict.fromkeys((mix_controller.source.song_id, self._player.current_song_id)):
            if song_id is not None and (row := catalogue.find_row(song_id)) is not None:
                name = f"Like “{catalogue.title[row] or 'Untitled'}”"
                sources.append(
                    (name, partial(mix_controller.start_song_mix, song_id), song_id == mix_controller.source.song_id)
                )
        for header in self._playlist_controller.headers:
            sources.append(
                (
                    header.name,
                    partial(mix_controller.start_playlist_mix, header),
                    header.id == mix_controller.source.playlist_id,
                )
            )
        self.source.clear()
        self.source.addItems([name for name, _, _ in sources])
        self._start_callbacks = [start for _, start, _ in sources]
        is_running = self._player.source_title is not None
        active_indices = (index for index, (_, _, is_latest) in enumerate(sources) if is_latest and is_running)
        self.source.setCurrentIndex(next(active_indices, 0))

    def _on_slider_moved(self) -> None:
        self._update_discovery_label()
        self._debounce_timer.start()

    def _update_discovery_label(self) -> None:
        share = compute_discovery_share(self.discovery.value() / _SLIDER_STEPS)
        self.discovery_label.setText(
            f"About {share:.0%} songs that you have hardly heard; more while you have few favourites"
        )

    def _show_state(self) -> None:
        title = self._player.source_title
        has_playable_songs = bool(self._library.snapshot.catalogue.available.any())
        self.title.setText(title or "Mix")
        self.stop.setVisible(title is not None)
        self.start.setText("Start anew" if title else "Start")
        self.start.setEnabled(has_playable_songs)
        self._pages.setCurrentWidget(self.queue_view if title else self.idle_state)
        if has_playable_songs:
            hint = "Press Start for songs without end, picked by your taste.\nSkip freely: the mix learns from it."
            self.idle_state.show_text("A shuffle that knows you", hint)
        else:
            self.idle_state.show_text("Nothing to mix yet", "Drop a folder of music on this window.")
