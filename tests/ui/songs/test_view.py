import time

import pytest
from PySide6.QtCore import QPoint, Qt

from tasteapp.domain.songs import Tags
from tasteapp.ui.songs.cell_delegate import compute_stars_rect
from tasteapp.ui.songs.columns import COLUMNS, RATING, TITLE
from tasteapp.ui.songs.details_dialog import SongDetailsDialog
from tests.support.factories import create_songs, write_audio
from tests.support.window_helpers import (
    HTML_TITLE,
    create_two_artist_library,
    get_hand_ratings,
    rate_by_keyboard,
    wait_until_idle,
)


@pytest.fixture
def window(db, open_window):
    create_two_artist_library(db, time.time())
    return open_window()


@pytest.fixture
def view(window):
    return window.get_view("Songs")


def test_the_first_run_shows_the_welcome_page_until_a_directory_is_dropped(qtbot, open_window, tmp_path):
    window = open_window()
    view = window.get_view("Songs")
    assert view.welcome.isVisible()
    write_audio(tmp_path / "music" / "air.flac")
    window.open_paths([tmp_path / "music"])
    qtbot.waitUntil(view.table.isVisible, timeout=60_000)
    assert view.table.song_model.ids.tolist() == [1]


def test_typing_in_the_table_searches(qtbot, view):
    qtbot.keyClicks(view.table, "z")
    qtbot.keyClicks(view.search, "inc -bold")
    assert view.table.song_model.ids.tolist() == [7, 8, 9, 10, 11]
    view.search.setText("rating:high")
    assert "takes a number" in view.empty_state.hint.text()


def test_keys_rate_the_whole_selection_and_undo_reverts_it(qtbot, window, view, cli):
    view.search.setText("zinc")
    view.table.selectAll()
    rate_by_keyboard(qtbot, view.table, "4")
    assert get_hand_ratings(window) == dict.fromkeys(range(7, 13), 4)
    view.table.select_song(7)
    rate_by_keyboard(qtbot, view.table, "+")
    view.table.select_song(8)
    rate_by_keyboard(qtbot, view.table, "0")
    wait_until_idle(qtbot, window)
    assert [song["hand_rating"] for song in cli("songs", "zinc", "--format", "json").json()] == [4.5, None, 4, 4, 4, 4]
    for _ in range(3):
        window.services.undo_stack.undo()
    wait_until_idle(qtbot, window)
    assert get_hand_ratings(window) == {}


def test_a_click_gives_stars_or_a_half_and_the_same_click_clears(qtbot, window, view):
    stars_rect = compute_stars_rect(view.table.visualRect(view.table.song_model.index(0, COLUMNS.index(RATING))))
    for x_fraction, stars in ((0.7, {1: 4}), (0.43, {1: 2.5}), (0.43, {})):
        point = QPoint(stars_rect.left() + round(x_fraction * stars_rect.width()), stars_rect.center().y())
        qtbot.mouseClick(view.table.viewport(), Qt.MouseButton.LeftButton, pos=point)
        assert get_hand_ratings(window) == stars


def test_a_changing_rating_moves_neither_rows_nor_selection(qtbot, window, view, db):
    view.sort_by_section(COLUMNS.index(RATING))
    order = view.table.song_model.ids.tolist()
    assert set(order[:6]) == set(range(1, 7))
    view.table.select_song(order[0])
    rate_by_keyboard(qtbot, view.table, "1")
    wait_until_idle(qtbot, window)
    assert (view.table.song_model.ids.tolist(), view.table.get_selected_ids().tolist()) == (order, order[:1])
    create_songs(db, [Tags("Newcomer")])
    qtbot.waitUntil(lambda: len(view.table.song_model.ids) == 13, timeout=20_000)
    visible_ids = view.table.song_model.ids.tolist()
    assert 0 < visible_ids.index(13) < 12
    visible_ids.remove(13)
    assert (visible_ids, view.table.get_selected_ids().tolist()) == (order, order[:1])


def test_fileless_songs_are_hidden_until_the_checkbox_is_checked(qtbot, window, view, cli, tmp_path):
    cli("scan", write_audio(tmp_path / "music" / "air.flac").parent)
    qtbot.waitUntil(lambda: view.table.song_model.ids.tolist() == [13], timeout=20_000)
    view.unplayable_checkbox.click()
    assert len(view.table.song_model.ids) == 13


def test_html_in_a_title_stays_text(qtbot, window, view):
    view.table.select_song(12)
    tooltip = view.table.currentIndex().data(Qt.ItemDataRole.ToolTipRole)
    assert "<img" not in tooltip
    assert (window.explanation_panel.heading.title.text(), window.explanation_panel.heading.title.textFormat()) == (
        HTML_TITLE,
        Qt.PlainText,
    )


def test_columns_and_sorting_persist_across_a_restart(window, view, open_window):
    next(action for action in view.table.header.build_columns_menu().actions() if action.text() == "Year").trigger()
    view.sort_by_section(COLUMNS.index(TITLE))
    view.sort_by_section(COLUMNS.index(TITLE))
    order = view.table.song_model.ids.tolist()
    window.close()
    table = open_window().get_view("Songs").table
    assert "Year" in [column.name for column in table.header.get_column_states()]
    assert table.song_model.ids.tolist() == order != sorted(order)


def test_destructive_actions_are_in_the_manage_submenu(view):
    view.table.select_song(1)
    entries = {action.text(): action for action in view.table.build_song_menu().actions()}
    manage_entries = [action.text() for action in entries["Manage"].menu().actions()]
    assert "Play next\tCtrl+Shift+E" in entries
    assert "Forget…" in manage_entries
    assert "Join as one recording" not in manage_entries


def test_end_selects_the_song_that_the_panel_then_shows(qtbot, window, view):
    view.table.select_song(1)
    qtbot.keyClick(view.table, Qt.Key.Key_End, Qt.KeyboardModifier.ControlModifier)
    assert view.table.get_selected_ids().tolist() == [window.explanation_panel.song_id] == [12]


def test_consecutive_ratings_are_all_stored_and_the_last_is_reported(qtbot, window, view):
    view.table.select_song(1)
    rate_by_keyboard(qtbot, view.table, "4")
    qtbot.keyClick(view.table, Qt.Key.Key_Down)
    for character in "3+":
        rate_by_keyboard(qtbot, view.table, character)
    wait_until_idle(qtbot, window)
    assert get_hand_ratings(window) == {1: 4, 2: 3.5}
    assert window.status.message.message_label.text().startswith("Gave 3.5 ★ to “Amber 2”")


def test_the_details_dialog_shows_the_path_and_format(qtbot, cli, open_window, tmp_path):
    path = write_audio(tmp_path / "music" / "air.flac", sample_rate=48000)
    cli("scan", path.parent)
    window = open_window()
    window.services.song_actions["Details…"]([1])
    wait_until_idle(qtbot, window)
    values = window.findChild(SongDetailsDialog).value_labels
    assert values["File"].text() == str(path)
    assert values["Format"].text().startswith("FLAC") and "48 kHz" in values["Format"].text()


def test_a_key_adds_the_selection_to_the_queue(qtbot, window, view):
    view.table.select_song(4)
    qtbot.keyClick(view.table, Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    assert window.services.player.queue.song_ids.tolist() == [4]
