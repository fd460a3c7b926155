"""The Trends view: most played, rising and fading groups, the play calendar, and song suggestions."""

from functools import partial
from typing import Any
from weakref import ref

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea, QStackedWidget, QWidget

from tasteapp.domain.opinions import GroupKind
from tasteapp.runtime.array_types import SECONDS_PER_YEAR
from tasteapp.runtime.formatting import format_count
from tasteapp.taste.analytics.activity import PlayCalendar
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.navigator import Navigator
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.songs.annotated_table import AnnotatedSongTable
from tasteapp.ui.songs.song_list import SongList
from tasteapp.ui.songs.table_dependencies import SongTableDependencies
from tasteapp.ui.trends.calendar_chart import CalendarChart
from tasteapp.ui.trends.chart import ChartCard
from tasteapp.ui.trends.movers_chart import MoversChart
from tasteapp.ui.trends.stream_chart import StreamChart
from tasteapp.ui.trends.trend_formatting import format_trend_date
from tasteapp.ui.widgets.buttons import create_tool_button
from tasteapp.ui.widgets.formatting import format_date
from tasteapp.ui.widgets.inputs import SegmentedControl
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.ui.widgets.live_view import LiveView
from tasteapp.ui.widgets.subject_actions import create_empty_library_state
from tasteapp.worker.queries.trends import (
    MAX_VISIBLE_SUGGESTIONS,
    Suggestions,
    Trends,
    build_calendar,
    build_suggestions,
    compute_trends,
    list_songs_played_on,
)

_SPANS = {"All time": None, "3 years": 3 * SECONDS_PER_YEAR, "Year": SECONDS_PER_YEAR, "3 months": SECONDS_PER_YEAR / 4}


class TrendsView(LiveView):
    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        navigator: Navigator,
        messages: StatusMessages,
        table_dependencies: SongTableDependencies,
    ) -> None:
        super().__init__(library)
        self._library = library
        self._tasks = tasks
        self._navigator = navigator
        self._messages = messages
        self._suggested_ids: dict[AnnotatedSongTable, list[int]] = {}
        self._charted_inputs = self._get_chart_input_refs()
        self.kind, self.span = SegmentedControl("Trends of", ("Artists", "Genres")), SegmentedControl("Over", _SPANS)
        self.stream, self.rising, self.fading = StreamChart(), MoversChart("Rising"), MoversChart("Fading")
        self.calendar = CalendarChart()
        self.previous_year_button = create_tool_button(
            "back", "The year before", partial(self._shift_year, -1), size=16
        )
        self.next_year_button = create_tool_button("forward", "The year after", partial(self._shift_year, 1), size=16)
        self.forgotten = AnnotatedSongTable(table_dependencies, "Rating")
        self.gems = AnnotatedSongTable(table_dependencies, "Rating")
        self.cards = {
            "stream": ChartCard(messages, "Most played", self.stream),
            "rising": ChartCard(messages, "Rising", self.rising),
            "fading": ChartCard(messages, "Fading", self.fading),
            "calendar": ChartCard(
                messages, "Calendar", self.calendar, self.previous_year_button, self.next_year_button
            ),
            "forgotten": self._create_song_card("Forgotten favourites", self.forgotten),
            "gems": self._create_song_card("Likely gems", self.gems),
        }
        self.hint_label = create_label("", "muted", wrap=True)
        self.empty_library_state = create_empty_library_state(navigator, "No trends yet")
        self._build_layout()
        self.kind.changed.connect(self._request_trends)
        self.span.changed.connect(self._request_trends)
        for chart in (self.stream, self.rising, self.fading):
            chart.item_activated.connect(partial(self._open_group, chart))
        self.calendar.item_activated.connect(self._open_day)

    def refresh_view(self, rows_changed: bool) -> None:
        self._pages.setCurrentWidget(self.page if len(self._library.snapshot.catalogue) else self.empty_library_state)
        previous_inputs, self._charted_inputs = self._charted_inputs, self._get_chart_input_refs()
        # The charts depend only on play counts and exclusions, so a rating change needs no new query.
        if rows_changed or any(
            previous_ref() is not current_ref()
            for previous_ref, current_ref in zip(previous_inputs, self._charted_inputs, strict=True)
        ):
            self._request_trends()
            self._request_calendar(self.calendar.calendar.year if self.calendar.calendar else None)
        # Do not refresh a focused table: playing or rating a song would remove its row during the interaction.
        if rows_changed or not (self.forgotten.hasFocus() or self.gems.hasFocus()):
            self._tasks.submit_coalesced_query(self.gems, build_suggestions).on_success(self._show_suggestions)

    def _get_chart_input_refs(self) -> tuple[ref[Any], ...]:
        """Return weak references, which detect a replaced input without keeping an old snapshot's arrays alive."""
        return ref(self._library.snapshot.counts), ref(self._library.snapshot.exclusion_mask)

    def _request_trends(self) -> None:
        kind: GroupKind = "artist" if self.kind.selected_text == "Artists" else "genre"
        task = self._tasks.submit_coalesced_query(self.stream, compute_trends, kind, _SPANS[self.span.selected_text])
        task.on_success(self._show_trends)

    def _request_calendar(self, year: int | None) -> None:
        self._tasks.submit_coalesced_query(self.calendar, build_calendar, year).on_success(self._show_calendar)

    def _show_trends(self, result: Trends) -> None:
        self.stream.show_series(result.most_played)
        row_count = max(len(result.rising), len(result.falling), 1)
        self.rising.show_series(result.rising, row_count)
        self.fading.show_series(result.falling, row_count)
        trend = result.most_played[0].trend if result.most_played else None
        for widget in (self.kind, self.span, self.cards["forgotten"]):
            widget.setVisible(result.has_dates)
        for name, series in (("stream", result.most_played), ("rising", result.rising), ("fading", result.falling)):
            self.cards[name].setVisible(bool(result.rising or result.falling) if name != "stream" else bool(series))
            if trend:
                since = f"share of plays since {format_trend_date(trend.split_time, trend)}"
                self.cards[name].caption.setText(since if series else "none clearly so")
        self.hint_label.setVisible(trend is None)
        if trend:
            estimate_note = ", estimated from last-played dates" if trend.is_approximate else ""
            self.cards["stream"].caption.setText(
                f"{format_trend_date(trend.start, trend)} to {format_trend_date(trend.end, trend)}{estimate_note}"
            )
        elif result.has_dates:
            self.hint_label.setText(
                f"The songs played in this time name no {self.kind.selected_text.lower()} in their tags."
            )
        else:
            self.hint_label.setText(
                "Trends and the calendar need plays with dates. Listen here for a while, or import a history "
                "from Spotify, Last.fm or ListenBrainz, or an iTunes library with last-played dates."
            )

    def _show_calendar(self, result: PlayCalendar | None) -> None:
        card = self.cards["calendar"]
        card.setVisible(result is not None)
        self.calendar.show_calendar(result)
        if result:
            plays = format_count(int(result.plays.sum()), "dated play")
            days = format_count(int((result.plays > 0).sum()), "day")
            card.title.setText(f"Calendar {result.year}")
            card.caption.setText(f"{plays} on {days}; longest streak {format_count(result.max_streak_days, 'day')}")
            self.previous_year_button.setEnabled(result.year > result.years[0])
            self.next_year_button.setEnabled(result.year < result.years[-1])

    def _show_suggestions(self, result: Suggestions) -> None:
        snapshot = self._library.snapshot

        def describe_history(song_id: int) -> str:
            row = snapshot.catalogue.find_rows([song_id])[0]
            last = format_date(snapshot.counts.last_played[row], "MMMM yyyy")
            return f"{format_count(int(snapshot.counts.plays[row]), 'play')}{f', the last in {last}' if last else ''}"

        self._suggested_ids = {self.forgotten: result.forgotten_favourite_ids, self.gems: list(result.unheard_reasons)}
        self.forgotten.show_songs(
            {song_id: describe_history(song_id) for song_id in result.forgotten_favourite_ids[:MAX_VISIBLE_SUGGESTIONS]}
        )
        self.gems.show_songs(dict(list(result.unheard_reasons.items())[:MAX_VISIBLE_SUGGESTIONS]))
        for name, songs, caption in (
            ("forgotten", self.forgotten, "loved once, and silent for over six months"),
            ("gems", self.gems, "never heard, and expected to please"),
        ):
            self.cards[name].caption.setText(caption if songs.annotations else f"{caption}: none so far")
            songs.setFixedHeight(songs.verticalHeader().defaultSectionSize() * len(songs.annotations))
            songs.setVisible(bool(songs.annotations))

    def _shift_year(self, step: int) -> None:
        if current_calendar := self.calendar.calendar:
            self._request_calendar(current_calendar.years[current_calendar.years.index(current_calendar.year) + step])

    def _open_group(self, chart: StreamChart | MoversChart, item_index: int) -> None:
        self._navigator.navigate_to_view("Artists", chart.series[item_index].subject)

    def _open_day(self, day_index: int) -> None:
        if (current_calendar := self.calendar.calendar) and current_calendar.plays[day_index]:
            title = self.calendar.describe_item(day_index)[0]
            task = self._tasks.submit_query(list_songs_played_on, current_calendar.get_date(day_index))
            task.on_success(lambda ids: self._navigator.navigate_to_view("Songs", SongList(title, ids)))

    def _create_song_card(self, title: str, songs: AnnotatedSongTable) -> ChartCard:
        songs.setAccessibleName(title)
        open_all_button = create_tool_button(
            "songs",
            f"All of “{title}”",
            lambda: self._navigator.navigate_to_view("Songs", SongList(title, self._suggested_ids.get(songs, []))),
            size=16,
        )
        return ChartCard(self._messages, title, songs, open_all_button)

    def _build_layout(self) -> None:
        header = create_hbox(spacing=18, margins=(16, 12, 16, 6))
        header.addWidget(create_label("Trends", "title"))
        header.addWidget(self.kind)
        header.addStretch()
        header.addWidget(self.span)
        content = QWidget()
        grid = QGridLayout(content)
        grid.setSpacing(10)
        grid.setContentsMargins(16, 2, 10, 14)
        grid.addWidget(self.hint_label, 0, 0, 1, 2)
        for name, row in (("stream", 1), ("calendar", 3), ("forgotten", 4), ("gems", 5)):
            grid.addWidget(self.cards[name], row, 0, 1, 2)
        for column_index, name in enumerate(("rising", "fading")):
            grid.addWidget(self.cards[name], 2, column_index)
            grid.setColumnStretch(column_index, 1)
        grid.setRowStretch(6, 1)
        self.page = QScrollArea(widgetResizable=True)
        self.page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.page.setWidget(content)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.page)
        self._pages.addWidget(self.empty_library_state)
        column = create_vbox(self, spacing=0)
        column.addLayout(header)
        column.addWidget(self._pages, stretch=1)
