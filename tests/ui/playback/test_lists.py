"""Tests of the Queue and History views."""

import time

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tasteapp.domain.listens import EndReason
from tasteapp.player.queue_filler import GeneratedSong
from tasteapp.ui.playback.queue_edits import MAX_UNDO_STEPS
from tasteapp.ui.songs.model import encode_song_mime_data
from tasteapp.ui.widgets.theme import get_theme_colours
from tests.support.factories import create_listens


def open_view(window, name):
    window.services.navigator.navigate_to_view(name)
    view = window.get_view(name)
    view.table.setFocus()
    return view


def send_drag_events(song_ids, target, point, event_types=(QDragEnterEvent, QDragMoveEvent, QDropEvent)):
    mime = encode_song_mime_data(song_ids)
    for kind in event_types:
        QApplication.sendEvent(target, kind(QPointF(point), Qt.CopyAction, mime, Qt.LeftButton, Qt.NoModifier))


def test_the_queue_is_edited_by_menu_keys_and_drops(music, window, qtbot):
    player = window.services.player
    actions = window.services.song_actions
    view = open_view(window, "Queue")
    assert view.empty_state.isVisible()
    actions["Add to queue"]([1, 2, 1])
    actions["Play next"]([3])
    assert list(view.table.song_model.ids) == [1, 3, 2, 1]
    assert [view.get_annotation(position).is_current for position in range(4)] == [True, False, False, False]
    view.table.setFocus()
    view.table.selectRow(3)
    qtbot.keyClick(view.table, Qt.Key.Key_Up, Qt.KeyboardModifier.AltModifier)
    assert (list(player.queue.song_ids), list(view.table.get_selected_positions())) == ([1, 3, 1, 2], [2])
    qtbot.keyClick(view.table, Qt.Key.Key_Delete)
    view.table.insert_requested.emit([2], 1)
    assert list(view.table.song_model.ids) == [1, 2, 3, 2]
    view.table.play_from(3)
    assert (player.queue.index, len(player.queue)) == (3, 4)
    view.clear_button.click()
    assert list(view.table.song_model.ids) == [2]


def test_undo_and_redo_of_queue_edits_do_not_interrupt_playback(audio_server, music, window, qtbot):
    player = window.services.player
    undo = window.services.undo_stack
    view = open_view(window, "Queue")
    player.play([1, 2, 3], 1)
    view.table.selectRow(0)
    qtbot.keyClick(view.table, Qt.Key.Key_Delete)
    view.clear_button.click()
    for step, songs in [(undo.undo, [2, 3]), (undo.undo, [1, 2, 3]), (undo.redo, [2, 3]), (undo.redo, [2])]:
        step()
        assert (list(view.table.song_model.ids), player.current_song_id, player.is_playing) == (songs, 2, True)


def test_queue_undo_history_is_bounded(music, window):
    for _ in range(MAX_UNDO_STEPS + 2):
        window.services.song_actions["Add to queue"]([1])
    while window.services.undo_stack.canUndo():
        window.services.undo_stack.undo()
    assert len(window.services.player.queue) == 2


def test_table_shows_a_drop_indicator_and_sidebar_accepts_drops(music, window):
    sidebar, table = window.sidebar.views, open_view(window, "Queue").table
    for name in ("Songs", "Queue"):
        send_drag_events(
            [1, 2], sidebar.viewport(), sidebar.visualItemRect(sidebar.findItems(name, Qt.MatchExactly)[0]).center()
        )
    assert list(table.song_model.ids) == [1, 2]
    row_boundary = QPoint(2, table.rowViewportPosition(1))
    send_drag_events([3], table.viewport(), row_boundary, (QDragEnterEvent, QDragMoveEvent))
    assert table.viewport().grab().toImage().pixelColor(row_boundary) == get_theme_colours().accent
    send_drag_events([3], table.viewport(), row_boundary, (QDropEvent,))
    assert (list(table.song_model.ids), table.drop_position) == ([1, 3, 2], None)


def test_delete_key_is_ignored_when_the_table_lacks_focus(music, db, open_window, qtbot, wait_until):
    create_listens(db, 1, time.time() - 100)
    window = open_window()
    window.services.player.enqueue_songs([1, 2])
    wait_until(window.isActiveWindow)
    for name in ("Queue", "History"):
        table = open_view(window, name).table
        wait_until(lambda table=table: len(table.song_model.ids))
        table.selectRow(0)
        window.sidebar.views.setFocus()
        qtbot.keyClick(window.sidebar.views, Qt.Key.Key_Delete)
    assert not window.services.undo_stack.count()


def test_playing_from_a_row_queues_the_rows_above_it_too(music, window):
    window.get_view("Songs").table.play_from(2)
    assert (list(window.services.player.queue.song_ids), window.services.player.current_song_id) == ([1, 2, 3], 3)


def test_queue_shows_the_reason_for_each_generated_song(music, window):
    window.services.player.play_from_source(
        "Mix", lambda request, on_songs: on_songs([GeneratedSong(n, f"Why {n}") for n in (2, 3)])
    )
    view = open_view(window, "Queue")
    assert (view.summary.text(), view.get_annotation(0).text, view.get_annotation(1).text) == ("Mix", "Why 2", "Why 3")
    view.end_mix_button.click()
    assert window.services.player.source_title is None


def test_removing_a_listen_updates_ratings_and_is_undoable(music, db, open_window, qtbot, wait_until):
    create_listens(db, 1, time.time() - 100, times=2)
    create_listens(db, 1, time.time() - 50, EndReason.NEXT)
    create_listens(db, 3, time.time() - 10, EndReason.STOPPED)
    before = db.execute("SELECT * FROM listens").fetchall()
    window = open_window()
    services, view = window.services, open_view(window, "History")
    wait_until(lambda: len(view.table.song_model.ids) == 4)
    outcomes = [view.get_annotation(position).text.partition(" · ")[2] for position in range(4)]
    assert outcomes == ["Stopped at 0:05, not counted", "Skipped at 0:05", "Played", "Played"]
    rating = services.library.snapshot.ratings.rating[0]
    view.table.setFocus()
    view.table.selectRow(1)
    qtbot.keyClick(view.table, Qt.Key.Key_Delete)
    wait_until(lambda: len(view.table.song_model.ids) == 3)
    assert (services.library.snapshot.counts.plays[0], services.library.snapshot.counts.skips[0]) == (2, 0)
    assert services.library.snapshot.ratings.rating[0] > rating
    assert not len(view.table.get_selected_positions())
    services.undo_stack.undo()
    wait_until(lambda: len(view.table.song_model.ids) == 4)
    assert db.execute("SELECT * FROM listens").fetchall() == before
    view.search.setText("three")
    wait_until(lambda: list(view.table.song_model.ids) == [3])


def test_a_long_queue_opens_at_the_playing_song(music, window, wait_until):
    window.services.player.play([1, 2, 3] * 100, 150)
    view = open_view(window, "Queue")
    wait_until(lambda: view.table.rowAt(0) == 148)
