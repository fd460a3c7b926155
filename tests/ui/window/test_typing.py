"""Typed text searches, and never rates or starts playback."""

import string
import time

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from tasteapp.domain.opinions import Subject
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.progress import ignore_progress
from tasteapp.ui.widgets.rating_menu import RATING_HINT
from tests.support.factories import write_audio
from tests.support.window_helpers import (
    create_two_artist_library,
    get_hand_ratings,
    get_key_receiver,
    open_rating_menu,
    rate_by_keyboard,
    send_text,
    wait_until_idle,
)

Modifier = Qt.KeyboardModifier
QUERIES = st.text(string.digits + "+-= ,.'azZ", min_size=1, max_size=8).filter(lambda text: text[0] != " ")


@pytest.fixture
def window(db, open_window, qtbot):
    create_two_artist_library(db, time.time())
    window = open_window()
    qtbot.waitUntil(window.isActiveWindow)
    return window


@pytest.fixture
def table(window):
    table = window.get_view("Songs").table
    table.select_song(1)
    return table


@pytest.fixture
def play_requests(window):
    """The queue is empty, so each press of Play emits `empty_queue_played`."""
    requests = []
    window.services.player.empty_queue_played.connect(lambda: requests.append("play"))
    return requests


def open_view(qtbot, window, name):
    window.services.navigator.navigate_to_view(name)
    wait_until_idle(qtbot, window)
    return window.get_view(name)


@pytest.mark.parametrize(
    ("view_name", "widget_name"),
    [("Songs", "table"), ("Songs", "sidebar"), ("Albums", "grid"), ("Artists", "order"), ("History", "table")],
)
def test_any_text_reaches_the_search_box_intact(qtbot, window, play_requests, view_name, widget_name):
    view = open_view(qtbot, window, view_name)
    widget = window.sidebar.views if widget_name == "sidebar" else getattr(view, widget_name)

    @settings(max_examples=15, suppress_health_check=[HealthCheck.too_slow])
    @given(QUERIES, st.booleans())
    @example("2-step", True)
    @example("3's", True)
    @example("1,000", True)
    @example("3 doors", True)
    @example("the 1975", False)
    def check_query(query, waits_for_results):
        view.search.clear()
        wait_until_idle(qtbot, window)
        widget.setFocus()
        if widget_name in ("table", "grid"):
            qtbot.keyClick(widget, Qt.Key.Key_Down)
        for character in query:
            send_text(qtbot, character)
            if waits_for_results:
                wait_until_idle(qtbot, window)
        assert (view.search.text(), window.services.undo_stack.count(), play_requests) == (query, 0, [])

    check_query()


@pytest.mark.parametrize("view_name", ["Songs", "Albums", "History"])
@pytest.mark.parametrize("refocus", ["find", "enter", "navigate"])
def test_no_character_is_lost_when_the_list_replaces_the_empty_state(qtbot, window, view_name, refocus):
    view = open_view(qtbot, window, view_name)
    send_text(qtbot, "zzzq")
    wait_until_idle(qtbot, window)
    assert view.empty_state.isVisible()
    if refocus == "find":
        qtbot.keyClick(get_key_receiver(), Qt.Key.Key_F, Modifier.ControlModifier)
        view = window.get_view("Songs")
    elif refocus == "enter":
        qtbot.keyClick(get_key_receiver(), Qt.Key.Key_Return)
        view.search.selectAll()
    else:
        window.services.navigator.navigate_to_view(view_name)
    for character in "amber":
        send_text(qtbot, character)
        wait_until_idle(qtbot, window)
    assert (view.search.text(), view.empty_state.isVisible()) == ("amber", False)


def test_a_digit_in_a_list_without_search_shows_the_hint(qtbot, window):
    window.services.player.enqueue_songs([1, 2])
    open_view(qtbot, window, "Queue").table.select_song(1)
    send_text(qtbot, "4+0")
    assert (window.services.undo_stack.count(), window.status.message.message_label.text()) == (0, RATING_HINT)


def test_text_in_the_graph_goes_to_its_search_box(qtbot, window):
    window.services.navigator.navigate_to_view("Graph", Subject("song", 1))
    wait_until_idle(qtbot, window)
    send_text(qtbot, "3 doors")
    assert (window.get_view("Graph").search_box.text(), window.services.undo_stack.count()) == ("3 doors", 0)


def test_space_plays_once_the_focus_is_on_the_results(qtbot, window, table, play_requests):
    send_text(qtbot, "amber 1")
    qtbot.keyClick(get_key_receiver(), Qt.Key.Key_Return)
    send_text(qtbot, " ")
    assert play_requests == ["play"]


def test_space_is_type_ahead_text_in_the_directory_tree(qtbot, window, db, tmp_path, play_requests):
    scan_library(db, ignore_progress, [write_audio(tmp_path / "music" / "air.flac").parent])
    view = open_view(qtbot, window, "Artists")
    view.tabs.select_option("Folders")
    qtbot.waitUntil(lambda: view.directory_browser.tree.topLevelItemCount() > 0, timeout=60_000)
    view.setFocus()
    send_text(qtbot, "3 Doors Down")
    assert play_requests == []
    qtbot.keyClick(get_key_receiver(), Qt.Key.Key_Down)
    send_text(qtbot, " ")
    assert play_requests == ["play"]


@pytest.mark.parametrize(
    ("modifier_key", "modifiers"),
    [
        (Qt.Key.Key_Shift, Modifier.ShiftModifier),
        (Qt.Key.Key_AltGr, Modifier.GroupSwitchModifier),
        (Qt.Key.Key_Alt, Modifier.ControlModifier | Modifier.AltModifier),
        (Qt.Key.Key_Control, Modifier.ControlModifier),
    ],
)
def test_the_rating_menu_accepts_a_digit_with_modifiers(qtbot, window, table, modifier_key, modifiers):
    window.services.player.enqueue_songs([2])
    open_rating_menu(qtbot, table)
    QApplication.sendEvent(get_key_receiver(), QKeyEvent(QEvent.Type.KeyPress, modifier_key, modifiers))
    qtbot.keyPress(get_key_receiver(), Qt.Key.Key_4, modifiers)
    assert (get_hand_ratings(window), QApplication.activePopupWidget()) == ({1: 4}, None)


def test_text_cancels_the_rating_menu_and_is_searched_for(qtbot, window, table):
    open_rating_menu(qtbot, table)
    send_text(qtbot, "blink 182")
    assert (window.get_view("Songs").search.text(), get_hand_ratings(window)) == ("blink 182", {})


def test_arrow_keys_give_a_half_to_a_whole_selection(qtbot, window, table):
    table.selectAll()
    open_rating_menu(qtbot, table)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        qtbot.keyClick(get_key_receiver(), key)
    assert get_hand_ratings(window) == dict.fromkeys(range(1, 13), 4.5)


def test_teach_ignores_steps_from_its_blank_stars_and_accepts_the_rating_menu(qtbot, window):
    teach = open_view(qtbot, window, "Teach")
    song_id = teach.song_id
    teach.stars.setFocus()
    send_text(qtbot, "+-")
    assert get_hand_ratings(window) == {}
    rate_by_keyboard(qtbot, teach, "4")
    assert get_hand_ratings(window) == {song_id: 4}
