"""Which opinion is in effect after imports, tag edits and exports, through the command line."""

import itertools
import json
import os
import shutil
import time

import pytest
from mutagen.flac import FLAC

from tasteapp.cli.main import run
from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.domain.precedence import FIRST_SCAN_TIME
from tasteapp.jobs.write_ratings import write_ratings
from tasteapp.runtime.progress import Cancelled
from tasteapp.store.opinions import add_opinions, load_note
from tests.support.import_fixtures import (
    DAY,
    T0,
    build_itunes_track,
    write_itunes_library,
    write_tagged_flac,
    write_text_file,
)

HEADER = "Title,Artist,Rating\n"


def get_stars(cli):
    return {song["title"]: song["hand_rating"] for song in cli("songs", "--format", "json").json()}


def import_file(cli, path):
    [summary] = cli("import", path, "--format", "json").json()
    return summary


def edit_tags(path, **tags):
    audio = FLAC(path)
    audio.update(tags)
    audio.save()
    os.utime(path, ns=(time.time_ns(),) * 2)  # the kernel's own timestamp can lag the clock


@pytest.fixture
def tide(cli, tmp_path):
    path = write_tagged_flac(tmp_path / "music" / "tide.flac", title="Tide", artist="Nina Vale", album="Harbour")
    cli("scan", path.parent)
    return path


def test_a_blank_cell_withdraws_no_rating_note_or_count(cli, db, tmp_path):
    import_file(cli, write_text_file(tmp_path / "all.csv", "Title,Artist,Rating,Plays,Notes\nTide,Ana,5,9,our song\n"))
    for name in ("party.csv", "all.csv"):
        import_file(cli, write_text_file(tmp_path / name, f"Title,Artist,Rating,Plays\nTide,Ana,,\n{name},Ana,3,1\n"))
        song = cli("songs", "tide", "--format", "json").json()[0]
        assert (song["hand_rating"], song["plays"], load_note(db, Subject("song", song["id"]))) == (5, 9, "our song")


def test_a_date_in_a_cell_is_not_the_date_of_a_rating(cli, tmp_path):
    import_file(cli, write_itunes_library(tmp_path / "Library.xml", [build_itunes_track("Tide", Rating=40)]))
    sheet = write_text_file(tmp_path / "a.csv", "Title,Artist,Rating,Date Added\nTide,Nina Vale,5,2012-03-04\n")
    assert import_file(cli, sheet)["displaced"] == 1
    assert get_stars(cli) == {"Tide": 5}


def test_a_sheet_that_is_saved_again_counts_again_after_another_contradicted_it(cli, tmp_path):
    first = write_text_file(tmp_path / "v1.csv", f"{HEADER}Tide,Ana,5\n")
    os.utime(first, (T0, T0))
    import_file(cli, first)
    import_file(cli, write_text_file(tmp_path / "v2.csv", f"{HEADER}Tide,Ana,2\n"))
    assert "imported before" in import_file(cli, first)["outcome"]
    first.touch()
    import_file(cli, first)
    assert get_stars(cli) == {"Tide": 5}


def test_only_an_edit_in_a_known_source_displaces_a_hand_rating(cli, tide, tmp_path):
    cli("rate", 1, 5)
    summary = import_file(cli, write_text_file(tmp_path / "a.csv", f"{HEADER}Tide,Nina Vale,2\n"))
    assert (summary["outranked"], get_stars(cli)["Tide"]) == (1, 5)
    import_file(cli, write_text_file(tmp_path / "a.csv", f"{HEADER}Tide,Nina Vale,2\nEbb,Ana,1\n"))
    assert get_stars(cli)["Tide"] == 5
    summary = import_file(cli, write_text_file(tmp_path / "a.csv", f"{HEADER}Tide,Nina Vale,3\n"))
    assert (summary["displaced"], get_stars(cli)["Tide"]) == (1, 3)
    cli("imports", "--undo", summary["batch_id"])
    assert get_stars(cli)["Tide"] == 5


def test_a_song_first_rated_in_itunes_after_its_hand_rating_takes_that_rating(cli, tide, tmp_path):
    import_file(cli, write_itunes_library(tmp_path / "old.xml", [build_itunes_track("Tide")]))
    cli("rate", 1, 5)
    import_file(
        cli, write_itunes_library(tmp_path / "new.xml", [build_itunes_track("Tide", Rating=40)], at=time.time() + 2)
    )
    assert get_stars(cli) == {"Tide": 2}


def test_an_export_dated_before_a_hand_rating_or_an_imported_export_displaces_nothing(cli, tide, tmp_path):
    cli("rate", 1, 5)
    for rating, exported_at in ((20, time.time() + 2), (40, T0), (60, T0 + DAY)):
        import_file(
            cli,
            write_itunes_library(tmp_path / "Library.xml", [build_itunes_track("Tide", Rating=rating)], at=exported_at),
        )
        assert get_stars(cli) == {"Tide": 5}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_library_id_lets_the_newest_export_withdraw_in_any_order_of_import(cli, tmp_path, order):
    exports = [
        [
            build_itunes_track("Tide", Rating=100),
            build_itunes_track("Ebb", Rating=20),
            build_itunes_track("Gull", Rating=60),
        ],
        [build_itunes_track("Tide", Rating=80), build_itunes_track("Ebb")],
        [build_itunes_track("Tide"), build_itunes_track("Ebb", Rating=40)],
    ]
    for index in order:
        import_file(cli, write_itunes_library(tmp_path / "Library.xml", exports[index], at=T0 + index * DAY))
    assert get_stars(cli) == {"Tide": None, "Ebb": 2, "Gull": 3}


def test_future_dates_are_reported_and_left_out(cli, tmp_path):
    listens = write_text_file(
        tmp_path / "a.csv", "artist,track,utc_time\nAna,Tide,2096-01-01 10:00\nAna,Ebb,2020-01-01 10:00\n"
    )
    assert import_file(cli, listens)["skipped"] == {"dated in the future": 1}
    assert get_stars(cli) == {"Ebb": None}
    totals = write_text_file(tmp_path / "b.csv", "Title,Artist,Plays,Last Played\nGull,Ana,3,2096-01-01\n")
    assert import_file(cli, totals)["unread"] == {"date in the future": 1}


@pytest.mark.parametrize("preserves_timestamp", [False, True])
def test_write_ratings_imports_another_players_newer_tag(cli, tide, tmp_path, preserves_timestamp):
    import_file(cli, write_itunes_library(tmp_path / "Library.xml", [build_itunes_track("Tide", Rating=40)]))
    status = tide.stat()
    edit_tags(tide, rating="100")
    if preserves_timestamp:
        os.utime(tide, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "1 newer rating" in cli("write-ratings").stdout
    assert (get_stars(cli), FLAC(tide)["rating"]) == ({"Tide": 5}, ["100"])


def test_an_edit_of_one_tag_displaces_a_written_rating_which_can_be_restored(cli, tide):
    cli("rate", 1, 5)
    cli("write-ratings")
    edit_tags(tide, rating="40")  # FMPS_RATING still has 5 stars
    output = cli("scan")
    assert "1 with a different rating" in output.stdout + output.stderr
    current, earlier = cli("opinions", 1, "--format", "json").json()
    assert (current["value"], current["source"], current["in_effect"]) == (2, "the file's tag", True)
    assert (earlier["value"], earlier["source"], earlier["in_effect"]) == (5, "Tasteapp", False)
    assert "5 stars, from Tasteapp" in cli("opinions", 1, "--restore", earlier["id"]).stdout
    assert get_stars(cli) == {"Tide": 5}
    assert "no opinion number 99" in cli("opinions", 1, "--restore", 99).stderr


def test_a_hand_rating_takes_precedence_over_an_earlier_tag_edit_scanned_later(cli, tide):
    edit_tags(tide, rating="40")
    cli("rate", 1, 5)
    cli("scan")
    assert get_stars(cli) == {"Tide": 5}


def test_written_stars_are_no_opinion_even_if_the_write_was_interrupted(cli, db, tide, tmp_path):
    def cancel_at_second_file(title, done_count, total_count):
        if title == "Writing ratings" and done_count:
            raise Cancelled

    write_tagged_flac(tide.with_stem("ebb"), frequency_hz=880, title="Ebb", artist="Ana")
    cli("scan")
    batch_id = import_file(cli, write_text_file(tmp_path / "a.csv", f"{HEADER}Tide,Nina Vale,4\nEbb,Ana,4\n"))[
        "batch_id"
    ]
    with pytest.raises(Cancelled):
        write_ratings(db, cancel_at_second_file, None, False, time.time())
    cli("scan")
    cli("imports", "--undo", batch_id)
    assert FLAC(tide)["rating"] == ["80"]
    assert get_stars(cli) == {"Tide": None, "Ebb": None}


def test_ratings_in_tasteapps_own_csv_are_no_opinion(cli, tide, tmp_path):
    for stars in (3, 5):
        cli("rate", 1, stars)
        own_csv = write_text_file(tmp_path / "songs.csv", cli("songs", "--format", "csv").stdout)
        cli("rate", 1, 1)
        import_file(cli, own_csv)
        assert get_stars(cli) == {"Tide": 1}


@pytest.fixture
def run_other(tmp_path, capsys):
    """Return a function that runs a command on a second library and returns its standard output."""

    def run_command(*arguments):
        capsys.readouterr()
        assert run(["--data", str(tmp_path / "other"), *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return run_command


@pytest.mark.parametrize("is_scanned_first", [False, True])
def test_an_export_restores_hand_ratings_clears_and_forgotten_songs(cli, tmp_path, run_other, is_scanned_first):
    music = tmp_path / "music"
    for index, (title, tags) in enumerate({"A": {}, "B": {"rating": "80"}, "C": {"rating": "60"}}.items(), 1):
        write_tagged_flac(
            music / f"{title}.flac", frequency_hz=300 * index, title=title, artist="Nina Vale", album="Harbour", **tags
        )
    for arguments in (("scan", music), ("rate", 1, 5), ("forget", 2, "--yes"), ("rate", 3, "clear")):
        cli(*arguments)
    cli("export", tmp_path / "all.json")
    if is_scanned_first:
        run_other("scan", music)
    run_other("import", tmp_path / "all.json")
    run_other("scan", music)
    run_other(
        "import",
        write_itunes_library(
            tmp_path / "a.xml", [build_itunes_track(title, Rating=40) for title in "ABC"], at=time.time() + 2
        ),
    )
    assert [song["hand_rating"] for song in json.loads(run_other("songs", "--format", "json"))] == [5, None, None]
    assert [song["title"] for song in json.loads(run_other("songs", "is:hidden", "--format", "json"))] == ["B"]


@pytest.mark.parametrize(
    ("name", "rows", "expected_stars"),
    [
        ("a.csv", "Tide,Nina Vale,1\nJolene,Dolly,4\n", 5),  # an unrelated sheet with the same name
        ("a.csv", "Tide,Nina Vale,4\nEbb,Ana,2\nTypo,Ana,8\n", 5),  # unchanged cells, now read as out of 10
        ("a (1).csv", "Tide,Nina Vale,1\nEbb,Ana,2\n", 1),  # a second download
    ],
)
def test_a_source_is_identified_by_name_scale_and_song_overlap(cli, tide, tmp_path, name, rows, expected_stars):
    import_file(cli, write_text_file(tmp_path / "a.csv", f"{HEADER}Tide,Nina Vale,4\nEbb,Ana,2\n"))
    cli("rate", 1, 5)
    summary = import_file(cli, write_text_file(tmp_path / name, HEADER + rows))
    assert get_stars(cli)["Tide"] == expected_stars
    assert any("ids 1" in note for note in summary["notes"])


def move_library(cli, run_other, music_directory, is_scanned_first):
    """Return the hand ratings of a second library that has the export and `music_directory`."""
    export_path = music_directory.with_suffix(".json")
    cli("export", export_path)
    if is_scanned_first:
        run_other("scan", music_directory)
    shutil.rmtree(music_directory.with_name("music"))
    run_other("import", export_path)
    run_other("scan", music_directory)
    return [song["hand_rating"] for song in json.loads(run_other("songs", "--format", "json"))]


@pytest.mark.parametrize("is_scanned_first", [False, True])
def test_an_old_copy_of_a_file_displaces_no_hand_rating(cli, tide, tmp_path, run_other, is_scanned_first):
    edit_tags(tide, rating="40")
    cli("scan")
    shutil.copytree(tide.parent, tmp_path / "copy")
    cli("rate", 1, 5)
    cli("write-ratings")
    os.utime(tmp_path / "copy" / tide.name, ns=(time.time_ns(),) * 2)
    assert move_library(cli, run_other, tmp_path / "copy", is_scanned_first) == [5]


def store_as_schema_1(db, stars):
    """Store the state that migration leaves for a file whose tag reader version 1 parsed as `stars`."""
    with db.write_transaction("opinions"):
        db.execute("UPDATE files SET reader_version = 1, rating_tags = json_object('', ?)", [stars])
        db.execute("DELETE FROM opinions")
    add_opinions(db, [Opinion(Subject("song", 1), "stars", stars, T0, "tag", effective_at=FIRST_SCAN_TIME)])


@pytest.mark.parametrize("is_scanned_first", [False, True])
@pytest.mark.parametrize(("hand_stars", "expected_stars"), [(None, 5), (3, 3)])
def test_a_scale_that_was_misread_is_corrected_and_is_no_edit(
    cli, db, tide, tmp_path, run_other, is_scanned_first, hand_stars, expected_stars
):
    edit_tags(tide, rating="1.0")
    cli("scan")
    store_as_schema_1(db, 1)
    if hand_stars:
        cli("rate", 1, hand_stars)
    shutil.copytree(tide.parent, tmp_path / "copy", copy_function=shutil.copyfile)
    assert move_library(cli, run_other, tmp_path / "copy", is_scanned_first) == [expected_stars]


def test_a_tag_that_schema_1_did_not_store_is_no_edit(cli, db, tide):
    edit_tags(tide, fmps_rating="0.8", rating="40")
    cli("scan")
    store_as_schema_1(db, 4)
    cli("rate", 1, 5)
    edit_tags(tide, genre="Folk")
    cli("scan")
    assert [entry["value"] for entry in cli("opinions", 1, "--format", "json").json()] == [5, 4, 2]


def test_a_forgotten_song_that_was_rated_again_imports_tag_edits(cli, tide):
    cli("forget", 1, "--yes")
    cli("rate", 1, 4)
    edit_tags(tide, rating="40")
    cli("write-ratings")
    assert (get_stars(cli), FLAC(tide)["rating"]) == ({"Tide": 2}, ["40"])


def test_a_blank_of_one_merged_entry_does_not_withdraw_the_rating_of_another(cli, tmp_path):
    tracks = [build_itunes_track("Tide", Persistent_ID="1"), build_itunes_track("Tied", Persistent_ID="2", Rating=100)]
    for index in range(3):
        import_file(cli, write_itunes_library(tmp_path / "a.xml", tracks[: 1 if index else 2], at=T0 + index * DAY))
        if index == 1:
            cli("merge", 1, 2, "--yes")
    assert get_stars(cli) == {"Tide": 5}
