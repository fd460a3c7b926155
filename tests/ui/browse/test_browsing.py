import gc
import itertools
import statistics
import time
import weakref

import pytest
from mutagen.flac import FLAC
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel

from tasteapp.domain.opinions import GROUP_KINDS, Subject
from tasteapp.domain.songs import Tags
from tasteapp.ui.widgets.subject_actions import get_view_name
from tests.support.factories import create_listens, create_songs, write_audio
from tests.support.window_helpers import HTML_TITLE, rate_by_keyboard

UNUSUAL_NAMES = ["Long " * 40, "夜に駆ける", "أم كلثوم", HTML_TITLE, "two\nlines"]


def list_card_names(view):
    cards = view.grid.cards
    return [cards.index(row).data().split("\n")[0] for row in range(cards.rowCount())]


def list_song_titles(table):
    return [table.song_model.snapshot.catalogue.title[row] for row in table.song_model.rows]


def test_albums_sort_search_and_open_in_disc_and_track_order(song_ids, visit, qtbot):
    albums = visit("Albums")
    order = list_card_names(albums)
    assert order.index("Blue") < order.index("Hum")
    albums.order.setCurrentText("Newest")
    visit.wait_until_idle()
    assert list_card_names(albums) == ["Hum", "Best of Nina", "On Stage", "Dock", "Blue", "Sonatas"]
    qtbot.keyClicks(albums.search, "NINA blu")
    visit.wait_until_idle()
    assert list_card_names(albums) == ["Blue"]
    albums.grid.setCurrentIndex(albums.grid.cards.index(0))
    qtbot.keyClick(albums.grid, Qt.Key.Key_Return)
    visit.wait_until_idle()
    page = albums.page
    assert page.isVisible() and list_song_titles(page.table) == [f"Blue {n}" for n in range(5)]
    assert (
        page.rating_label.text()
        == f"{visit.services.library.snapshot.ratings.rating[page.table.song_model.rows].mean():.1f}"
    )
    assert page.trend.trend.z_score > 0
    page.opinion.stars.rated.emit(2.0)
    visit.wait_until_idle()
    assert (page.rating_label.text(), page.confidence.text()) == ("2.0", "Your rating")


def test_composers_works_and_genres_have_grids_and_rating_keeps_the_card_order(song_ids, visit, qtbot):
    artists = visit("Artists")
    order = list_card_names(artists)
    artists.grid.setCurrentIndex(artists.grid.cards.index(0))
    rate_by_keyboard(qtbot, artists.grid, "1")
    visit.wait_until_idle()
    assert list_card_names(artists) == order and "1.0 stars" in artists.grid.currentIndex().data()
    for tab, names in (
        ("Composers", {"Weill", "Haydn"}),
        ("Works", {"Sonata"}),
        ("Genres", {"Jazz", "Noise", "Soul", "Classical"}),
    ):
        artists.tabs.select_option(tab)
        visit.wait_until_idle()
        assert set(list_card_names(artists)) == names


def test_directory_tree_matches_the_disk_and_an_album_plays_in_track_order(cli, visit, tmp_path):
    for number, (name, disc, track) in enumerate([("a", 2, 1), ("b", 1, 10), ("c", 1, 2)]):
        flac_file = FLAC(write_audio(tmp_path / "music" / "Set" / f"{name}.flac", 0.2, 300 + 50 * number))
        flac_file.update(title=name, artist="X", album="Set", discnumber=str(disc), tracknumber=str(track))
        flac_file.save()
    write_audio(tmp_path / "music" / "Other" / "d.flac", 0.2)
    cli("scan", tmp_path / "music")
    artists = visit("Artists")
    artists.tabs.select_option("Folders")
    visit.wait_until_idle()
    root_item = artists.directory_browser.tree.topLevelItem(0)
    assert [root_item.child(index).text(0) for index in range(root_item.childCount())] == ["Other", "Set"]
    assert list_song_titles(artists.directory_browser.table) == ["d", "c", "b", "a"]
    artists.directory_browser.tree.setCurrentItem(root_item.child(1))
    visit.wait_until_idle()
    assert list_song_titles(artists.directory_browser.table) == ["c", "b", "a"]
    catalogue = visit.services.library.snapshot.catalogue
    albums = visit("Albums")
    card = albums.grid.visualRect(albums.grid.cards.index(list_card_names(albums).index("Set")))
    position = albums.grid.viewport().mapTo(visit.window, card.center())
    QTest.mouseDClick(visit.window.windowHandle(), Qt.MouseButton.LeftButton, pos=position)
    assert catalogue.get_name(Subject("song", visit.services.player.current_song_id)) == "c"


def test_trends_match_the_history_and_support_navigation_and_image_export(song_ids, visit, qtbot, tmp_path):
    trends = visit("Trends")
    assert (trends.rising.series[0].name, trends.fading.series[0].name) == ("Nina", "Drone")
    assert list_song_titles(trends.forgotten) == ["Hum 0"]
    assert all(trends.gems.annotations.values()) and list_song_titles(trends.gems)[0].startswith("Blue")
    for name, card in trends.cards.items():
        card.save_button.click()
        card.findChild(QFileDialog).fileSelected.emit(str(tmp_path / f"{name}.png"))
        card.findChild(QFileDialog).close()
        assert (tmp_path / f"{name}.png").stat().st_size > 5000
    trends.kind.select_option("Genres")
    visit.wait_until_idle()
    qtbot.mouseClick(trends.fading, Qt.MouseButton.LeftButton, pos=QPoint(40, 20))
    assert visit.window.get_view("Artists").page.subject == Subject("genre", "noise")
    visit("Trends")
    while trends.previous_year_button.isEnabled():
        trends.previous_year_button.click()
        visit.wait_until_idle()
    trends.calendar.item_activated.emit(int(trends.calendar.calendar.plays.argmax()))
    visit.wait_until_idle()
    assert list_song_titles(visit.window.get_view("Songs").table) == ["Hum 0"]


def test_trends_refresh_after_a_listen_but_not_after_a_rating(song_ids, db, visit, qtbot):
    trends = visit("Trends")
    series = trends.stream.series
    visit.services.opinion_controller.rate_songs([song_ids["Coda"]], 5)
    visit.wait_until_idle()
    assert trends.stream.series is series
    create_listens(db, song_ids["Sonata: I. Allegro"], time.time())
    qtbot.waitUntil(lambda: "Trio" in [group.name for group in trends.stream.series], timeout=60_000)


def test_similar_songs_have_reasons_and_an_empty_state_without_audio_analysis(song_ids, visit):
    view = visit("More like this", [song_ids["Blue 3"]])
    assert list_song_titles(view.table)[0].startswith("Blue") and "Blue 3" not in list_song_titles(view.table)
    assert "Nina" in next(iter(view.table.annotations.values()))
    view.similarity_selector.select_option("Sound")
    visit.wait_until_idle()
    assert view.empty_state.isVisible()


def test_every_view_shows_the_empty_library_state(visit):
    for name in ("Albums", "Artists", "Graph", "Trends"):
        assert visit(name).empty_library_state.isVisible()


@pytest.mark.parametrize("names", [[None], UNUSUAL_NAMES], ids=["one song without tags", "unusual names"])
def test_unusual_tags_render_without_overlapping_labels(db, visit, names):
    tags = [Tags(title, name, name, composer=name, genre=name) for title in names for name in names]
    for number, song_id in enumerate(ids := create_songs(db, tags)):
        create_listens(db, song_id, time.time() - 250 * number, times=1 + number % 4)
    for name in ("Albums", "Artists", "Graph", "Trends"):
        visit(name).grab()
    catalogue, failures = visit.services.library.snapshot.catalogue, []
    visit.services.messages.failed.connect(failures.append)
    groups = [
        catalogue.get_subject(kind, code) for kind in GROUP_KINDS for code in range(min(len(catalogue.groups[kind]), 2))
    ]
    for subject in [*groups, *(Subject("song", song_id) for song_id in ids[::6])]:
        graph = visit("Graph", subject)
        graph.grab()
        boxes = [layout_node.label for layout_node in graph.relations_canvas.layout_nodes[1:]]
        assert all(boxes) and not any(box.has_overlap(other) for box, other in itertools.combinations(boxes, 2))
        visit(get_view_name(subject), subject)
    assert visit.window.width() == 1280 and not failures


@pytest.mark.parametrize("kind", ["song", "album", "artist", "composer", "genre"])
def test_html_in_a_name_is_displayed_literally(db, visit, kind):
    (song_id,) = create_songs(db, [Tags(HTML_TITLE, HTML_TITLE, HTML_TITLE, composer=HTML_TITLE, genre=HTML_TITLE)])
    visit("Songs")
    subject = (
        Subject("song", song_id) if kind == "song" else visit.services.library.snapshot.catalogue.get_subject(kind, 0)
    )
    # The Songs view displays a title in a table cell, not in a label.
    for view_name in ["Graph"] if kind == "song" else ["Graph", get_view_name(subject)]:
        view = visit(view_name, subject)
        labels = [label for label in view.findChildren(QLabel) if label.isVisible() and "Bold" in label.text()]
        assert labels, f"no label in view {view_name!r} contains the name"
        for label in labels:
            assert HTML_TITLE in label.text()
            assert label.textFormat() == Qt.TextFormat.PlainText
            assert HTML_TITLE in QTextDocumentFragment.fromHtml(label.toolTip()).toPlainText()


def test_visible_and_hidden_views_include_added_songs(song_ids, db, visit, qtbot):
    albums, graph = visit("Albums"), visit("Graph")
    initial_song_count = len(graph.map_canvas.scene.packing.songs)
    with qtbot.waitSignal(visit.services.library.library_changed, timeout=60_000):
        create_songs(db, [Tags("New", "Aaron", "Arrival")])
    visit.wait_until_idle()
    assert len(graph.map_canvas.scene.packing.songs) == initial_song_count + 1
    assert "Arrival" in list_card_names(visit("Albums")) and albums.count.text() == "7 albums"


def test_one_day_of_history_has_no_trend(db, visit):
    create_listens(db, *create_songs(db, [Tags("Air", "Bach", "Suites")]), time.time() - 600)
    assert visit("Artists", Subject("artist", "bach")).page.trend.trend is None


def test_chart_hit_testing_matches_the_rendered_items(song_ids, visit, qtbot):
    trends = visit("Trends")
    stream, calendar = trends.stream, trends.calendar
    image, hits_by_colour = stream.grab().toImage(), {}
    for x, y in itertools.product(range(0, stream.width() - 150, 9), range(3, stream.height() - 3, 3)):
        if len(colours := {image.pixel(x + 1, y + step) for step in (-3, 0, 3)}) == 1:
            hits_by_colour.setdefault(colours.pop(), []).append(stream.find_item_at(QPointF(x + 1, y)))
    bands = {statistics.mode(hits) for hits in hits_by_colour.values()}
    assert {0, 1} <= bands
    days = {
        calendar.find_item_at(QPointF(x, y)) for x in range(calendar.width()) for y in range(0, calendar.height(), 4)
    }
    assert days >= set(range(365))
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Down):
        qtbot.keyClick(calendar, key)
    assert calendar.selected_index == 8 and "9 January" in calendar.accessibleDescription()


def test_hidden_views_release_old_snapshots(song_ids, visit):
    snapshots = []
    for name in visit("Songs").window().sidebar.get_view_names():
        visit(name)
        snapshots.append(weakref.ref(visit.services.library.snapshot))
        visit.services.opinion_controller.rate_songs([song_ids["Coda"]], 1 + len(snapshots) % 5)
        visit.wait_until_idle()
    visit("Songs")
    gc.collect()
    assert not any(snapshot() for snapshot in snapshots)


def test_ungrouped_button_lists_songs_without_an_album(db, visit):
    create_songs(db, [Tags("Air", "Bach", "Suites"), Tags("Stray", "Bach")])
    visit("Albums").ungrouped_button.click()
    assert list_song_titles(visit.window.get_view("Songs").table) == ["Stray"]
