import itertools

import mutagen
import pytest

from tasteapp.domain.matching.recordings import RecordingLink
from tasteapp.jobs.audio_analysis import analyse_library
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.progress import Cancelled, ignore_progress
from tasteapp.store import audio_analyses as stored
from tasteapp.store.opinions import set_links
from tasteapp.worker.evidence_reader import EvidenceReader
from tests.support.audio_synthesis import generate_low_energy_audio, generate_melody, write_samples
from tests.support.factories import NOW, create_listens


@pytest.fixture
def music(tmp_path):
    return tmp_path / "music"


def scan_song_ids(db, music):
    """Scan `music` and return the song ids by file name."""
    scan_library(db, ignore_progress, [music], NOW)
    return {path.rpartition("/")[2]: song_id for song_id, path in db.execute("SELECT song_id, path FROM files")}


def get_analysed_ids(db):
    evidence = EvidenceReader(db).read(NOW)
    return set(evidence.catalogue.ids[evidence.sound.analysed_mask].tolist())


def cancel_after_count(count):
    def report_progress(description, completed, total):
        if completed == count:
            raise Cancelled

    return report_progress


def is_same_recording(db, first_id, second_id):
    catalogue = EvidenceReader(db).read(NOW).catalogue
    return len(set(catalogue.recording[catalogue.find_rows([first_id, second_id])])) == 1


def test_analysis_order_is_rated_songs_then_most_played_interleaved_with_untagged(db, cli, music):
    for seed, name in enumerate(("tagged", "once", "rated", "untagged", "often")):
        write_samples(
            music / f"{name}.flac",
            generate_low_energy_audio(seed),
            {} if name == "untagged" else {"artist": "A", "title": name},
        )
    ids = scan_song_ids(db, music)
    cli("rate", ids["rated.flac"], 2)
    create_listens(db, ids["often.flac"], NOW, times=9)
    create_listens(db, ids["once.flac"], NOW)
    expected = set()
    for names in (["rated"], ["often", "untagged"], ["once"]):
        with pytest.raises(Cancelled):
            analyse_library(db, cancel_after_count(len(expected) + len(names)), NOW)
        expected |= {ids[f"{name}.flac"] for name in names}
        assert get_analysed_ids(db) == expected
    assert analyse_library(db, ignore_progress, NOW).analysed_count == 1


def test_results_are_committed_incrementally(db, music):
    for seed in range(3):
        write_samples(music / f"{seed}.wav", generate_low_energy_audio(seed))
    scan_song_ids(db, music)
    saved = []
    analyse_library(
        db, lambda *_: saved.append(len(get_analysed_ids(db))), NOW, clock=itertools.count(step=30).__next__
    )
    assert saved[:3] == [0, 1, 2]


def test_a_moved_and_retagged_file_is_not_analysed_again(db, music):
    path = write_samples(music / "before.flac", generate_low_energy_audio(1))
    scan_song_ids(db, music)
    analyse_library(db, ignore_progress, NOW)
    tagged = mutagen.File(path.rename(music / "after.flac"))
    tagged["title"] = "Another name"
    tagged.save()
    ids = scan_song_ids(db, music)
    assert analyse_library(db, ignore_progress, NOW).analysed_count == 0
    assert get_analysed_ids(db) == {ids["after.flac"]}


def test_a_newer_analyser_version_reanalyses_files(db, music):
    write_samples(music / "a.wav", generate_melody(1))
    scan_song_ids(db, music)
    analyse_library(db, ignore_progress, NOW)
    with db.write_transaction("sound"):
        db.execute("UPDATE sounds SET analyser_version = 0")
    assert not get_analysed_ids(db)
    assert analyse_library(db, ignore_progress, NOW).analysed_count == 1


def test_an_unavailable_file_is_retried_once_it_is_available(db, music):
    write_samples(music / "a.wav", generate_low_energy_audio(1))
    scan_song_ids(db, music)
    unmounted_directory = music.rename(music.with_name("away"))
    assert "1 had gone" in analyse_library(db, ignore_progress, NOW).format_summary()
    unmounted_directory.rename(music)
    assert analyse_library(db, ignore_progress, NOW).analysed_count == 1


def test_unavailable_files_are_queried_once_regardless_of_the_batch_count(db, music, monkeypatch):
    for seed in range(4):
        write_samples(music / f"{seed}.wav", generate_low_energy_audio(seed))
    scan_song_ids(db, music)
    monkeypatch.setattr("tasteapp.jobs.audio_analysis.SONGS_PER_ROUND", 1)
    unmounted_directory, statements = music.rename(music.with_name("away")), []
    db.conn.set_trace_callback(statements.append)
    assert len(analyse_library(db, ignore_progress, NOW).unreachable_audio_ids) == 4
    assert sum("path, size" in statement for statement in statements) == 2
    unmounted_directory.rename(music)
    assert analyse_library(db, ignore_progress, NOW).analysed_count == 4


def test_an_undecodable_file_is_reported_once_and_stops_nothing(db, music):
    broken = write_samples(music / "broken.flac", generate_low_energy_audio(1))
    write_samples(music / "good.flac", generate_low_energy_audio(2))
    write_samples(music / "silent.flac", 0 * generate_low_energy_audio(2))
    ids = scan_song_ids(db, music)
    broken.write_bytes(bytes(broken.stat().st_size))
    report = analyse_library(db, ignore_progress, NOW)
    assert (report.analysed_count, len(report.decode_errors)) == (2, 1)
    assert get_analysed_ids(db) == {ids["good.flac"]}
    assert not stored.list_unanalysed_files(db)


def test_matching_audio_joins_an_untagged_copy_in_another_encoding(db, music):
    write_samples(music / "tagged.flac", generate_melody(1), {"artist": "A", "title": "Song"})
    write_samples(music / "other.flac", generate_melody(2))
    scan_song_ids(db, music)
    analyse_library(db, ignore_progress, NOW)
    write_samples(music / "rip.mp3", generate_melody(1))
    ids = scan_song_ids(db, music)
    assert not is_same_recording(db, ids["tagged.flac"], ids["rip.mp3"])
    analyse_library(db, ignore_progress, NOW)
    assert is_same_recording(db, ids["tagged.flac"], ids["rip.mp3"])
    assert not is_same_recording(db, ids["tagged.flac"], ids["other.flac"])


def test_different_audio_splits_same_named_songs_unless_manually_linked(db, music):
    for name, samples in (
        ("a.flac", generate_melody(1)),
        ("a.mp3", generate_melody(1)),
        ("b.flac", generate_melody(1, 13.2, note_seconds=0.275, decay=5)),
    ):
        write_samples(music / name, samples, {"artist": "A", "title": "Song"})
    ids = scan_song_ids(db, music)
    assert is_same_recording(db, ids["a.flac"], ids["b.flac"])
    analyse_library(db, ignore_progress, NOW)
    assert is_same_recording(db, ids["a.flac"], ids["a.mp3"])
    assert not is_same_recording(db, ids["a.flac"], ids["b.flac"])
    set_links(db, [RecordingLink(ids["b.flac"], ids["a.flac"])])
    assert is_same_recording(db, ids["a.flac"], ids["b.flac"])


def test_matching_that_was_stopped_is_finished_next_time(db, music):
    def stop_matching(description, completed, total):
        if description.startswith("Matching"):
            raise Cancelled

    write_samples(music / "a.flac", generate_melody(1))
    write_samples(music / "b.mp3", generate_melody(1))
    ids = scan_song_ids(db, music)
    with pytest.raises(Cancelled):
        analyse_library(db, stop_matching, NOW)
    analyse_library(db, ignore_progress, NOW)
    assert is_same_recording(db, *ids.values())
