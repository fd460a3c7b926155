"""Scans of the temporary files left by tag writes, and of files stored by an older `READER_VERSION`."""

import subprocess
import sys
import time

import pytest

from tasteapp.jobs.scan.scanner import get_or_add_songs, rescan_library_paths, scan_library
from tasteapp.runtime.progress import ignore_progress
from tasteapp.sources.tags.audio_files import read_file
from tasteapp.sources.tags.temporary_files import delete_abandoned_files, list_temporary_files
from tasteapp.store.database import Database
from tasteapp.store.files import find_songs_by_path, upsert_files
from tests.support.tag_bytes import build_frame, build_id3, write_mp3
from tests.support.tag_writer import write_tagged_audio

PAUSED_WRITER = """
import pathlib, sys
from tasteapp.sources.tags.rating_writer import write_rating
replace = pathlib.Path.replace
pathlib.Path.replace = lambda *paths: (print(flush=True), input(), replace(*paths))
write_rating(pathlib.Path(sys.argv[1]), 4.0)
"""


@pytest.mark.parametrize("is_killed", [True, False])
@pytest.mark.parametrize("cleanup", ["scan", "rescan", "write", "symlink", "loose"])
def test_a_temporary_file_is_deleted_only_after_its_writer_is_killed(tmp_path, cleanup, is_killed):
    music_directory = tmp_path / "music"
    music_directory.mkdir()
    path = write_tagged_audio((tmp_path / "other" if cleanup in ("symlink", "loose") else music_directory) / "a.flac")
    if cleanup == "symlink":
        (music_directory / "link.flac").symlink_to(path)
    with Database(tmp_path / "data") as db:
        scan_library(db, ignore_progress, [music_directory])
        if cleanup == "loose":
            get_or_add_songs(db, [path], time.time())
        run_cleanup = {
            "rescan": lambda: rescan_library_paths(db, ignore_progress, [str(music_directory)]),
            "write": lambda: delete_abandoned_files(path.parent, time.time() + (0 if is_killed else 86_400)),
        }.get(cleanup, lambda: scan_library(db, ignore_progress))
        command = [sys.executable, "-c", PAUSED_WRITER, path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            assert list_temporary_files(path.parent)
            if is_killed:
                writer.kill()
                writer.wait()
            run_cleanup()
            if not is_killed:
                writer.communicate(b"\n")
    assert list(path.parent.iterdir()) == [path]
    assert read_file(str(path)).stars == (None if is_killed else 4)


def test_an_unmodified_file_keeps_its_song_when_the_reader_computes_another_audio_id(tmp_path):
    path = write_mp3(tmp_path / "music" / "a.mp3", suffix=build_id3(4, build_frame(4, b"TIT2", b"\3Kelp"), 0x10))
    with Database(tmp_path / "data") as db:
        scan_library(db, ignore_progress, [path.parent])
        song_ids = find_songs_by_path(db, [str(path)])
        with db.write_transaction():
            upsert_files(db, [(song_ids[str(path)], read_file(str(path))._replace(audio_id="old"))], 1)
            db.execute("UPDATE songs SET title = 'a'")
        report = scan_library(db, ignore_progress)
        assert (report.added_count, report.missing_count, find_songs_by_path(db, [str(path)])) == (0, 0, song_ids)
