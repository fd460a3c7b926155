import time
from dataclasses import replace

import pytest

from tasteapp.domain.listens import EndReason, Listen, StartReason
from tasteapp.domain.opinions import Subject
from tasteapp.domain.songs import Tags
from tasteapp.jobs.export import export_library
from tasteapp.jobs.opinions import rate_song
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database
from tasteapp.store.journal import (
    BulkOpinion,
    JournalEntry,
    append_journal_entry,
    apply_journal_entry,
    build_pending_rows,
    delete_bulk_opinion,
    get_last_opinion_id,
    list_journal_files,
    recover_temporary_files,
    replay_journal_files,
)
from tests.support.factories import NOW, create_songs
from tests.support.import_fixtures import dump_tables, run_import
from tests.support.next_schema import install_next_schema
from tests.support.small_disk import limit_file_size

LISTEN = JournalEntry(listen=Listen(1, NOW + 0.123, StartReason.PICKED, EndReason.FINISHED, 3.0, 3.0))
RATING = JournalEntry(statement=BulkOpinion("stars", 4.5, NOW + 0.456, [1], [Subject("artist", "10000maniacs")]))


def test_the_journal_left_by_a_crash_is_stored_once(db, data_directory):
    create_songs(db, [Tags("Air")])
    for entry in (LISTEN, RATING):
        append_journal_entry(data_directory, entry)
    replay_journal_files(db, list_journal_files(data_directory))
    for entry in (LISTEN, RATING):  # as after a crash between the commit and the deletion of the journal file
        append_journal_entry(data_directory, entry)
    replay_journal_files(db, list_journal_files(data_directory))
    assert (db["listens"].count, db["opinions"].count, list_journal_files(data_directory)) == (1, 2, [])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        bytes(100),
        b'{"listen":null,"statement":{"aspect":"sta',
        b'{"rating":{"stars":4}}',
        b'{"statement":{"aspect":"note","value":"\xff","at":1,"song_ids":[1],"groups":[]}}',
        b'{"statement":{"aspect":"stars","value":"four","at":1,"song_ids":[1],"groups":[]}}',
        b'{"statement":{"aspect":"stars","value":4,"at":1,"song_ids":[9223372036854775808],"groups":[]}}',
    ],
)
def test_an_invalid_file_is_quarantined_logged_and_reported_once(db, data_directory, cli, content):
    create_songs(db, [Tags("Air")])
    invalid_path = append_journal_entry(data_directory, RATING)
    invalid_path.write_bytes(content)
    append_journal_entry(data_directory, LISTEN)
    assert ["could not be read" in cli("songs").stderr for _ in range(2)] == [True, False]
    assert (db["listens"].count, db["opinions"].count, list_journal_files(data_directory)) == (1, 0, [])
    assert [path.read_bytes() for path in data_directory.glob("waiting/*.invalid")] == [content]
    assert invalid_path.name in (data_directory / "tasteapp.log").read_text()


def test_a_partial_write_leaves_no_journal_file_and_is_logged(db, data_directory, caplog):
    with limit_file_size(20):
        append_journal_entry(data_directory, RATING)
    assert list((data_directory / "waiting").iterdir()) == []
    assert "Cannot write journal file" in caplog.text


def test_a_complete_temporary_file_is_recovered(db, data_directory):
    path = append_journal_entry(data_directory, RATING)
    path.rename(path.with_suffix(".tmp"))
    assert list_journal_files(data_directory) == []
    recover_temporary_files(data_directory)
    assert list_journal_files(data_directory) == [path]


def test_ratings_replay_in_order_although_the_clock_goes_back(db, data_directory, monkeypatch):
    create_songs(db, [Tags("Air")])
    rate_song(db, 1, 1, NOW)
    for stars, timestamp in ((2.0, NOW - 1000), (3.0, NOW - 2000)):
        monkeypatch.setattr(time, "time_ns", lambda timestamp=timestamp: int(timestamp * 1e9))
        append_journal_entry(
            data_directory,
            JournalEntry(statement=BulkOpinion("stars", stars, timestamp, [1], [], get_last_opinion_id(db))),
        )
    replay_journal_files(db, list_journal_files(data_directory))
    assert [row["value"] for row in db["opinions"].rows] == [1, 2, 3]


def test_an_entry_that_a_command_stored_first_is_stored_once_and_can_be_undone(db, data_directory, cli):
    create_songs(db, [Tags("Air")])
    paths = [append_journal_entry(data_directory, entry) for entry in (LISTEN, RATING)]
    cli("rate", 1, 2)
    for entry, path in zip((LISTEN, RATING), paths, strict=True):
        apply_journal_entry(db, entry, path)
    assert (db["listens"].count, [row["value"] for row in db["opinions"].rows]) == (1, [4.5, 4.5, 2])
    delete_bulk_opinion(db, RATING.statement)
    assert [row["value"] for row in db["opinions"].rows] == [2]


def test_a_command_counts_the_journal_while_another_process_holds_the_write_lock(db, data_directory, cli):
    create_songs(db, [Tags("Air")])
    paths = [append_journal_entry(data_directory, entry) for entry in (LISTEN, RATING)]
    with db.write_transaction():
        (song,) = cli("songs", "--format", "json").json()
    assert (song["plays"], song["rating"], list_journal_files(data_directory)) == (1, 4.5, paths)


def test_pending_rows_match_a_schema_with_more_columns(data_directory, tmp_path, monkeypatch):
    install_next_schema(monkeypatch, tmp_path)
    entry = replace(RATING, listen=LISTEN.listen)
    with Database(data_directory) as db:
        create_songs(db, [Tags("Air")])
        rows = build_pending_rows(db, [entry])
        apply_journal_entry(db, entry, append_journal_entry(data_directory, entry))
        for table, row_count in (("listens", 1), ("opinions", 2)):
            assert [len(row) for row in rows[table]] == [len(db[table].columns)] * row_count
            assert [row[:8] for row in rows[table]] == [row[:8] for row in db.execute(f"SELECT * FROM {table}")]
            assert {row[-1] for row in rows[table]} == {None}


def test_a_stored_journal_entry_is_deleted(db, data_directory):
    create_songs(db, [Tags("Air")])
    assert len(apply_journal_entry(db, RATING, append_journal_entry(data_directory, RATING))) == 2
    assert list_journal_files(data_directory) == []


def test_an_old_journal_entry_does_not_replace_a_later_rating(db, data_directory):
    create_songs(db, [Tags("Air")])
    append_journal_entry(data_directory, RATING)
    rate_song(db, 1, 2, NOW + 60)
    replay_journal_files(db, list_journal_files(data_directory))
    assert [(row["kind"], row["value"]) for row in db["opinions"].rows] == [("song", 2), ("artist", 4.5)]


def test_an_export_holds_journal_entries_once_and_leaves_the_journal(db, data_directory, tmp_path):
    create_songs(db, [Tags("Air")])
    rate_song(db, 1, 2, NOW)
    stored = JournalEntry(LISTEN.listen._replace(at=NOW - 99))
    apply_journal_entry(db, stored, append_journal_entry(data_directory, stored))
    orphan_entries = (
        JournalEntry(LISTEN.listen._replace(song_id=7)),
        JournalEntry(statement=BulkOpinion("like", 1, NOW, [7], [])),
    )
    journal_files = [append_journal_entry(data_directory, entry) for entry in (stored, LISTEN, RATING, *orphan_entries)]
    db.execute("PRAGMA query_only = ON")
    export_library(db, ignore_progress, tmp_path / "all.json", NOW)
    db.execute("PRAGMA query_only = OFF")
    replay_journal_files(db, journal_files)
    with Database(tmp_path / "other") as other:
        run_import(other, tmp_path / "all.json")
        assert (other["listens"].count, other["opinions"].count) == (2, 3)
        assert all(dump_tables(other)[name] == dump_tables(db)[name] for name in ("listens", "opinions"))
