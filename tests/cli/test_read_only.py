"""Commands on a library in a read-only directory, such as an old disk mounted for recovery."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tasteapp.cli.main import run
from tasteapp.domain.songs import Tags
from tasteapp.store.database import Database
from tests.support.factories import NOW, create_listens, create_songs
from tests.support.import_fixtures import run_import, summarize_songs
from tests.support.next_schema import install_next_schema

NOBODY_UID = 65_534
pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows ignores directory permission bits")


@pytest.fixture
def data_directory():
    """Create it outside pytest's base directory, which the user `nobody` cannot traverse."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        Path(temporary_directory).chmod(0o777)
        yield Path(temporary_directory, "data")


@contextmanager
def make_read_only(data_directory):
    original_uid = os.geteuid()
    for path in (*data_directory.rglob("*"), data_directory):
        path.chmod(0o555)
    os.seteuid(original_uid or NOBODY_UID)  # root bypasses permission checks
    try:
        yield
    finally:
        os.seteuid(original_uid)


@pytest.fixture(params=["closed", "crashed"])
def library(data_directory, tmp_path, request):
    with Database(tmp_path / "live") as db:
        create_listens(db, *create_songs(db, [Tags("Tide")]), NOW, times=3)
        if request.param == "closed":
            db.close()
        shutil.copytree(db.data_directory, data_directory, ignore=shutil.ignore_patterns("*-shm"))
    # Import the commands' modules now, because `nobody` may be unable to read the source files.
    for command in (["--help"], ["songs"], ["export", str(tmp_path / "all.json")]):
        run(["--data", str(db.data_directory), *command])


def test_it_is_exported_whole(cli, data_directory, library, tmp_path):
    with make_read_only(data_directory):
        assert cli("export", data_directory.parent / "all.json").exit_code == 0
    with Database(tmp_path / "other") as other:
        run_import(other, data_directory.parent / "all.json")
        assert [(song.title, song.plays) for song in summarize_songs(other)] == [("Tide", 3)]


def test_an_older_schema_is_read_without_migrating_the_file(data_directory, library, monkeypatch):
    install_next_schema(monkeypatch, data_directory.parent)
    with make_read_only(data_directory), Database(data_directory, allow_read_only=True) as db:
        assert (db.is_memory_copy, db["listens"].count_where("extra IS NULL")) == (True, 3)


def test_it_is_listed_and_a_change_is_refused_in_one_line(cli, data_directory, library):
    with make_read_only(data_directory):
        assert "Favourites" in cli("playlists").stdout
        assert [song["plays"] for song in cli("songs", "--format", "json").json()] == [3]
        result = cli("rate", 1, 5)
    assert (result.exit_code, "writable" in result.stderr) == (1, True)
