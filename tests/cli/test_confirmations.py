import io
import shutil

import pytest

from tasteapp.cli.main import run
from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.store.listen_edits import remove_listens
from tasteapp.store.opinions import add_opinions, load_values_in_effect
from tests.support.factories import NOW, create_listens
from tests.support.import_fixtures import (
    T0,
    build_itunes_track,
    run_import,
    summarize_songs,
    write_itunes_library,
    write_scrobbles,
    write_tagged_flac,
)


class TerminalInput(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def type_answer(monkeypatch):
    """Return a function that replaces stdin with a TTY holding an answer. Until it is called, stdin is a pipe."""
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    return lambda answer: monkeypatch.setattr("sys.stdin", TerminalInput(f"{answer}\n"))


@pytest.fixture
def export_path(cli, db, tmp_path):
    run_import(
        db,
        write_itunes_library(
            tmp_path / "a.xml",
            [build_itunes_track("Tide", Rating=100), build_itunes_track("Ebb", Rating=20), build_itunes_track("Gull")],
        ),
    )
    run_import(db, write_scrobbles(tmp_path / "a.csv", [("Tide", T0), ("Pier", T0 + 900)]))
    create_listens(db, 3, T0, times=2)
    assert cli("export", tmp_path / "all.json.gz").exit_code == 0
    return tmp_path / "all.json.gz"


def run_in_library(data_directory, *arguments):
    return run(["--data", str(data_directory), *map(str, arguments)])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(("forget", 1), "Earlier backups and exports keep"), (("merge", 1, 2), "opinions conflict: “")],
)
def test_command_asks_and_refuses_without_a_terminal(cli, db, export_path, type_answer, arguments, expected):
    before = summarize_songs(db)
    result = cli(*arguments)
    assert (result.exit_code, "--yes" in result.stderr, expected in result.stderr) == (1, True, True)
    type_answer("")
    assert (cli(*arguments).exit_code, summarize_songs(db)) == (130, before)
    type_answer("y")
    assert (cli(*arguments).exit_code, len(summarize_songs(db))) == (0, len(before) - 1)


@pytest.mark.parametrize(
    ("aspect", "values", "expected_exit_code"),
    [("stars", (4, 4), 0), ("stars", (4, None), 1), ("like", (1, -1), 1), ("note", ("a", "b"), 1)],
)
def test_merge_asks_only_if_an_opinion_would_be_displaced(cli, db, export_path, aspect, values, expected_exit_code):
    add_opinions(db, [Opinion(Subject("song", 3), aspect, values[0], NOW)])
    add_opinions(db, [Opinion(Subject("song", 4), aspect, values[1], NOW + 1)])
    assert cli("merge", 3, 4).exit_code == expected_exit_code


def test_merge_of_two_files_asks_if_their_ratings_differ(cli, tmp_path):
    for frequency_hz in (440, 880):
        write_tagged_flac(
            tmp_path / "music" / f"{frequency_hz}.flac", frequency_hz=frequency_hz, title=str(frequency_hz)
        )
    cli("scan", tmp_path / "music")
    cli("rate", 1, 5)
    cli("rate", 2, 1)
    question = cli("merge", 1, 2)
    assert (question.exit_code, "each keeps its own" in question.stderr, "will have" in question.stderr) == (
        1,
        True,
        False,
    )
    result = cli("merge", 1, 2, "--yes")
    assert (result.stdout, "Linked 2 songs" in result.stderr, "Merged" in result.stderr) == ("1\n", True, False)
    assert [(song["hand_rating"], song["rating"]) for song in cli("songs", "--format", "json").json()] == [
        (5, 5),
        (1, 1),
    ]


def test_export_of_an_empty_library_does_not_replace_a_full_one_unasked(export_path, tmp_path, capsys):
    before = export_path.read_bytes()
    assert run_in_library(tmp_path / "empty", "export", export_path) == 1
    assert "lacks: 4 songs, 4 listens, 2 opinions. Exporting would overwrite that file." in capsys.readouterr().err
    assert export_path.read_bytes() == before
    assert run_in_library(tmp_path / "empty", "export", export_path, "--yes") == 0
    assert export_path.read_bytes() != before


def test_export_asks_if_a_copy_of_the_library_has_rated_a_song_since(cli, db, export_path, tmp_path):
    for arguments in (("import", export_path), ("rate", 3, 5), ("export", export_path)):
        assert run_in_library(tmp_path / "copy", *arguments) == 0
    add_opinions(db, [Opinion(Subject("song", 1), "stars", 2, NOW, "tag")])  # takes the id of the copy's rating
    assert "lacks: 1 opinion" in cli("export", export_path).stderr


@pytest.mark.parametrize("has_digest", [True, False], ids=["current release", "written by 0.2.0"])
def test_nightly_export_needs_no_confirmation_after_deletions(cli, db, export_path, has_digest):
    for delete in (
        lambda: remove_listens(db, [4]),
        lambda: cli("forget", 1, "--yes"),
        lambda: cli("imports", "--undo", 1),
    ):
        delete()
        if not has_digest:
            with db.write_transaction():
                db.execute("DELETE FROM resume")
        assert cli("export", export_path).exit_code == 0
    assert [(song.title, song.plays) for song in summarize_songs(db)] == [("Gull", 1), ("Pier", 1)]


def test_nightly_export_needs_no_confirmation_after_everything_is_forgotten(cli, export_path):
    cli("forget", 1, 2, 3, 4, "--yes")
    assert cli("export", export_path).exit_code == 0


def test_export_asks_if_a_copy_of_the_library_has_diverged(cli, export_path, tmp_path):
    assert run_in_library(tmp_path / "copy", "import", export_path) == 0
    assert run_in_library(tmp_path / "copy", "export", export_path) == 0
    run_in_library(tmp_path / "copy", "rate", 3, 4)
    assert run_in_library(tmp_path / "copy", "export", export_path) == 0
    assert "lacks: 1 opinion." in cli("export", export_path).stderr
    cli("rate", 4, 2)
    assert "lacks: 1 opinion." in cli("export", export_path).stderr


def test_export_asks_after_start_afresh(data_directory, export_path, tmp_path):
    closed_directory = shutil.copytree(data_directory, tmp_path / "closed")
    assert run_in_library(closed_directory, "backups", "start-afresh") == 0
    assert run_in_library(closed_directory, "export", export_path) == 1


def test_export_asks_before_it_replaces_an_unreadable_export(cli, export_path, tmp_path):
    (tmp_path / "newer.json").write_text('{"tasteapp_export": 99}')
    question = cli("export", tmp_path / "newer.json").stderr
    assert "newer Tasteapp" in question and "would overwrite that file" in question


def test_star_playlists_replace_only_their_own_files_unasked(cli, tmp_path):
    cli("scan", write_tagged_flac(tmp_path / "music" / "a.flac", title="Tide").parent)
    arguments = ("export", tmp_path / "stars", "--star-playlists")
    assert [cli(*arguments).exit_code for _ in range(2)] == [0, 0]
    own_playlist = tmp_path / "stars" / "Tasteapp 1 star.m3u8"
    own_playlist.write_text("mine.mp3\n")
    assert f"{own_playlist.name}. Exporting would overwrite them." in cli(*arguments).stderr
    assert own_playlist.read_text() == "mine.mp3\n"
    assert cli(*arguments, "--yes").exit_code == 0


@pytest.mark.parametrize(
    "edit_text", [lambda text: text + "mine.mp3\n", lambda text: text.replace("a.flac", "b.flac")], ids=["add", "swap"]
)
def test_an_edited_star_playlist_is_not_replaced_unasked(cli, tmp_path, edit_text):
    cli("scan", write_tagged_flac(tmp_path / "music" / "a.flac", title="Tide").parent)
    cli("rate", 1, 5)
    arguments = ("export", tmp_path / "stars", "--star-playlists")
    cli(*arguments)
    playlist_path = tmp_path / "stars" / "Tasteapp 5 stars.m3u8"
    expected_text = edit_text(playlist_path.read_text())
    playlist_path.write_text(expected_text)
    assert (cli(*arguments).exit_code, playlist_path.read_text()) == (1, expected_text)
    assert [cli(*arguments, *option).exit_code for option in (["--yes"], [])] == [0, 0]


def test_undo_of_an_import_asks_on_a_terminal_and_backs_up_in_a_script(
    cli, db, data_directory, export_path, type_answer
):
    assert cli("imports", "--undo", 2).exit_code == 0
    [backup_path] = (data_directory / "backups").glob("*.db")
    assert b"Pier" in backup_path.read_bytes()
    type_answer("n")
    before = summarize_songs(db)
    assert (cli("imports", "--undo", 1).exit_code, summarize_songs(db)) == (130, before)


@pytest.mark.parametrize(
    ("aspect", "values", "expected"),
    [
        ("stars", (4, 2), "will have 2 stars."),
        ("stars", (4, None), "will have no stars."),
        ("like", (1, -1), "will have a dislike."),
        ("note", ("a", "b"), "will have the note of “Pier”."),
    ],
)
def test_merge_question_names_the_opinion_that_wins(cli, db, export_path, aspect, values, expected):
    add_opinions(db, [Opinion(Subject("song", 3), aspect, values[0], NOW)])
    add_opinions(db, [Opinion(Subject("song", 4), aspect, values[1], NOW + 1)])
    assert f"The merged song, “Gull”, {expected}" in cli("merge", 3, 4).stderr
    assert cli("merge", 3, 4, "--yes") == (0, "3\n", "Merged into the song with id ")
    assert load_values_in_effect(db, [3]).get(("song", 3, aspect)) == values[1]
