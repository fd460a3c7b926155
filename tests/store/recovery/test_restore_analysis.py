"""A restore keeps sound analysis and predictions, and works across schema versions."""

import numpy as np
import pytest

from tasteapp.domain.audio_features import AudioAnalysis, AudioAttributes
from tasteapp.domain.matching.fingerprints import FRAMES_PER_EXCERPT
from tasteapp.domain.service_protocol import Prediction
from tasteapp.jobs.opinions import rate_song
from tasteapp.runtime.errors import UserError
from tasteapp.store.audio_analyses import save_analyses, save_fingerprint_clusters
from tasteapp.store.database import DATABASE_FILE_NAME, SCHEMA_VERSION
from tasteapp.store.predictions import replace_predictions
from tasteapp.store.recovery.backups import create_backup
from tests.store.recovery.test_restore import create_backed_up_library, restore_oldest_backup, scan_second_directory
from tests.support.factories import NOW
from tests.support.import_fixtures import write_corrupt_root_page
from tests.support.next_schema import install_next_schema


def store_analysis(db, audio_id):
    generator = np.random.default_rng(list(audio_id.encode()))
    analysis = AudioAnalysis(
        AudioAttributes(tempo=90), generator.normal(size=64), generator.bytes(6 * FRAMES_PER_EXCERPT), 200.0
    )
    save_analyses(db, [(audio_id, analysis)])
    save_fingerprint_clusters(db, db.execute("SELECT id, id FROM sounds WHERE audio_id = ?", [audio_id]).fetchall())


def load_analyses(db):
    query = "SELECT audio_id, attributes, vector, bits FROM sounds LEFT JOIN fingerprints ON id = sound_id"
    return {audio_id: values for audio_id, *values in db.execute(query)}


@pytest.fixture
def db(tmp_path):
    """Audio "old" is in the only backup, and "new" was analysed after it."""
    db = create_backed_up_library(tmp_path)
    next(db.data_directory.glob("backups/*.db")).unlink()
    store_analysis(db, "old")
    replace_predictions(db, {1: Prediction(0.1, 0, 1, 0.5), 2: Prediction(0.2, 0, 1, 0.5)})
    create_backup(db.conn, db.data_directory, NOW, "manual")
    store_analysis(db, "new")
    replace_predictions(db, {1: Prediction(0.9, 0, 1, 0.5)})
    return db


def test_later_analysis_and_predictions_are_kept(db):
    tables = ("sounds", "fingerprints", "takes", "predictions")
    expected = [list(db[table].rows) for table in tables]
    with restore_oldest_backup(db)[0] as db:
        assert [list(db[table].rows) for table in tables] == expected


def test_an_id_that_was_reused_keeps_both_analyses(db):
    expected = load_analyses(db)
    with db.write_transaction():
        db.execute("DELETE FROM sounds")
    store_analysis(db, "new")
    with restore_oldest_backup(db)[0] as db:
        assert load_analyses(db) == expected
        assert db.execute("SELECT audio_id FROM takes JOIN sounds ON id = sound_id").fetchall() == [("new",)]


@pytest.mark.parametrize(
    ("table", "audio_ids", "predicted_ratings"),
    [
        ("listens", ["old", "new"], [0.9]),
        ("takes", ["old", "new"], [0.9]),
        ("predictions", ["old", "new"], [0.1, 0.2]),
        ("sounds", ["old"], [0.9]),
        ("fingerprints", ["old"], [0.9]),
    ],
)
def test_corruption_loses_only_the_affected_analyses(db, table, audio_ids, predicted_ratings):
    analyses = load_analyses(db)
    db.close()
    write_corrupt_root_page(db.data_directory / DATABASE_FILE_NAME, table)
    db, result = restore_oldest_backup(db)
    with db:
        assert load_analyses(db) == {audio_id: analyses[audio_id] for audio_id in audio_ids}
        assert [row["rating"] for row in db["predictions"].rows] == predicted_ratings
    assert result.is_complete == (table != "listens")


@pytest.mark.parametrize("damaged_table", [None, "listens"])
def test_a_library_with_an_older_schema_is_salvaged(db, tmp_path, monkeypatch, damaged_table):
    rate_song(db, 1, 1.5, NOW)
    scan_second_directory(db, tmp_path)
    expected = {table: db[table].count for table in ("opinions", "files", "batches", "listens")}
    db.close()
    if damaged_table:
        write_corrupt_root_page(db.data_directory / DATABASE_FILE_NAME, damaged_table)
    install_next_schema(monkeypatch, tmp_path)
    db, result = restore_oldest_backup(db)
    with db:
        assert {table: db[table].count_where("extra IS NULL") for table in expected} == expected
    assert result.is_complete == (damaged_table is None)


def test_a_library_with_a_newer_schema_is_rejected_unchanged(db):
    db.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    db.close()
    content = (db.data_directory / DATABASE_FILE_NAME).read_bytes()
    with pytest.raises(UserError, match="newer Tasteapp"):
        restore_oldest_backup(db)
    assert (db.data_directory / DATABASE_FILE_NAME).read_bytes() == content
