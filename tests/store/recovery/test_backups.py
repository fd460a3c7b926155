import gc
import sqlite3
from contextlib import closing

import pytest

from tasteapp.domain.songs import Tags
from tasteapp.jobs.backups import back_up_if_due, update_backups
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.errors import UserError
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store import database
from tasteapp.store.database import DATABASE_FILE_NAME, Database
from tasteapp.store.errors import CorruptLibraryError
from tasteapp.store.journal import BulkOpinion, JournalEntry, append_journal_entry, list_journal_files
from tasteapp.store.recovery.backups import create_backup, list_backups
from tasteapp.store.songs import load_songs
from tests.support.factories import NOW, create_listens, create_songs
from tests.support.import_fixtures import write_corrupt_root_page
from tests.support.tag_writer import write_tagged_audio

DAY = 86_400


@pytest.fixture
def library_path(data_directory):
    """A closed library of one song, with a listen from before its backup and two from after."""
    with Database(data_directory) as db:
        create_songs(db, [Tags("Kept")])
        create_listens(db, 1, NOW - 9 * DAY)
        create_backup(db.conn, data_directory, NOW, "daily")
        create_listens(db, 1, NOW, times=2)
    return data_directory / DATABASE_FILE_NAME


def test_backups_are_retained_daily_then_weekly(db):
    assert back_up_if_due(db, ignore_progress, NOW) is None
    create_songs(db, [Tags("A")])
    backup_paths = [back_up_if_due(db, ignore_progress, NOW + half * DAY / 2) for half in range(80)]
    ages = [39 - round((backup.created_at.timestamp() - NOW) / DAY) for backup in list_backups(db.data_directory)]
    assert sum(map(bool, backup_paths)) == 40
    assert ages[:3] == [0, 1, 2] and len(ages) <= 7 and ages[-1] >= 21


def test_the_newest_backup_survives_a_clock_set_back(db):
    create_songs(db, [Tags("A")])
    backup_paths = [back_up_if_due(db, ignore_progress, NOW - 400 * DAY * step) for step in range(9)]
    assert list_backups(db.data_directory)[0].path == backup_paths[-1]


def test_a_migration_is_preceded_by_a_backup(data_directory, monkeypatch):
    Database(data_directory).close()
    monkeypatch.setattr(database, "SCHEMA_VERSION", database.SCHEMA_VERSION + 1)
    Database(data_directory).close()
    (backup,) = list_backups(data_directory)
    with closing(sqlite3.connect(backup.path)) as copy:
        assert (backup.kind, *copy.execute("PRAGMA user_version")) == ("migration", (database.SCHEMA_VERSION - 1,))


def test_a_library_from_a_newer_release_is_rejected_unchanged(data_directory, library_path):
    with closing(sqlite3.connect(library_path)) as library:
        library.execute("PRAGMA user_version = 999")
    before = library_path.read_bytes()
    with pytest.raises(UserError, match="newer Tasteapp"):
        Database(data_directory)
    assert library_path.read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"garbage" * 1000], ids=["emptied", "overwritten"])
def test_a_corrupt_library_is_reported_and_restored_from_the_command_line(cli, data_directory, library_path, content):
    library_path.write_bytes(content)
    result = cli("songs")
    assert result.exit_code == 1 and result.stderr.endswith("run `tasteapp backups restore`\n")
    assert "Damage may have cost some" in cli("backups", "restore").stdout
    assert [(song["title"], song["plays"]) for song in cli("songs", "--format", "json").json()] == [("Kept", 1)]
    assert [path.read_bytes() for path in data_directory.glob(f"replaced-*/{DATABASE_FILE_NAME}")] == [content]


def test_a_corrupt_library_replaces_no_backup_and_its_later_listens_are_salvaged(cli, data_directory, library_path):
    write_corrupt_root_page(library_path, "songs")
    with Database(data_directory) as db, pytest.raises(CorruptLibraryError):
        back_up_if_due(db, ignore_progress, NOW + 2 * DAY)
    assert len(list_backups(data_directory)) == 1
    assert "is damaged" in cli("songs").stderr
    gc.collect()  # the command ran in this process, so only garbage collection closes its connection
    assert cli("backups", "restore").exit_code == 0
    assert cli("songs", "--format", "json").json()[0]["plays"] == 3


def test_songs_scanned_since_a_backup_keep_their_tag_ratings_and_playlists(cli, data_directory, library_path, tmp_path):
    with Database(data_directory) as db:
        scan_library(
            db, ignore_progress, [write_tagged_audio(tmp_path / "music/a.flac", title="A", RATING="80").parent]
        )
        with db.write_transaction():
            playlist = db.execute("INSERT INTO playlists (name) VALUES ('Mine')").lastrowid
            db.execute("INSERT INTO playlist_entries VALUES (?1, 0, 2), (?1, 1, 1)", [playlist])
    assert "Damage" not in cli("backups", "restore").stdout
    cli("scan")
    assert [(song["id"], song["hand_rating"]) for song in cli("songs", "title:a", "--format", "json").json()] == [
        (2, 4)
    ]
    with Database(data_directory) as db:
        assert db.execute("SELECT song_id FROM playlist_entries ORDER BY position").fetchall() == [(2,), (1,)]


def test_restoring_an_older_then_a_newer_backup_reassigns_no_listen(cli, data_directory, library_path):
    with Database(data_directory) as db:
        create_songs(db, [Tags("Imported")])
        create_backup(db.conn, data_directory, NOW, "manual")
    library_path.write_bytes(b"")
    cli("backups", "restore", 1)
    with Database(data_directory) as db:
        create_listens(db, *create_songs(db, [Tags("Heard")]), NOW)
    cli("backups", "restore", 2)
    plays = {song["title"]: song["plays"] for song in cli("songs", "--format", "json").json()}
    assert plays == {"Kept": 3, "Imported": 0, "Heard": 1}


def test_a_corrupt_backup_is_skipped(cli, data_directory, library_path):
    cli("backups", "make")
    write_corrupt_root_page(list_backups(data_directory)[0].path, "listens")
    assert "damaged too" in cli("backups", "restore", 2).stderr
    assert list_backups(data_directory)[1].local_time_text in cli("backups", "restore").stdout


def test_a_library_that_is_open_is_not_replaced(cli, data_directory, library_path):
    with Database(data_directory):
        assert "close Tasteapp" in cli("backups", "restore").stderr


def test_starting_afresh_keeps_the_old_library_and_its_backups(cli, data_directory, library_path):
    append_journal_entry(data_directory, JournalEntry(statement=BulkOpinion("stars", 1.0, NOW, [1], [])))
    cli("backups", "start-afresh")
    assert list_journal_files(data_directory) == []
    assert cli("songs", "--format", "json").json() == []
    assert len(list(data_directory.glob("replaced-*/**/*.db"))) == 2


@pytest.mark.parametrize(("limit", "cause"), [("max_page_count = 1", "is full"), ("query_only = ON", "is read-only")])
def test_a_full_or_read_only_disk_raises_a_user_error_and_loses_nothing(db, limit, cause):
    create_songs(db, [Tags("Kept")])
    db.execute(f"PRAGMA {limit}")
    with pytest.raises(UserError, match=cause):
        create_songs(db, [Tags("x" * 1000)] * 1000)
    assert [song.tags.title for song in load_songs(db)] == ["Kept"]


def test_listens_between_daily_backups_cause_recent_backups(db, data_directory):
    (song_id,) = create_songs(db, [Tags("Air")])
    update_backups(db, ignore_progress, NOW)
    update_backups(db, ignore_progress, NOW + 60)
    assert [backup.kind for backup in list_backups(data_directory)] == ["daily"]
    for hour in range(1, 25):
        create_listens(db, song_id, NOW + 3600 * hour)
        update_backups(db, ignore_progress, NOW + 3600 * hour)
    assert [backup.kind for backup in list_backups(data_directory)] == ["daily", "recent", "recent", "recent", "daily"]


def test_an_import_on_the_command_line_is_backed_up(cli, data_directory, tmp_path):
    (sheet := tmp_path / "songs.csv").write_text("title,artist,rating\nAir,Bach,4\n")
    cli("import", sheet)
    (data_directory / "library.db").write_bytes(b"garbage" * 1000)
    assert cli("backups", "restore").exit_code == 0
    assert [song["hand_rating"] for song in cli("songs", "--format", "json").json()] == [4]
