"""Kill scans, tag writes and backups at random moments, and check that nothing is lost or damaged.

Usage: python -m tests.benchmarks.scan_crash_recovery [KILL_COUNT]
"""

import multiprocessing
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tasteapp.jobs.backups import back_up_now
from tasteapp.jobs.opinions import rate_song
from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.jobs.write_ratings import write_ratings
from tasteapp.runtime.progress import ignore_progress
from tasteapp.sources.tags.audio_files import read_file
from tasteapp.store.database import Database
from tasteapp.store.recovery.backups import find_integrity_error, list_backups
from tasteapp.store.recovery.restore import find_latest_valid_backup
from tasteapp.store.songs import load_songs
from tests.benchmarks.scan_speed import create_music_files

FILE_COUNT = 1100
RATED_SONG_COUNT = 60
# The maximum delay of the kill, in seconds, after the job reports this progress description.
MAX_DELAY_BY_JOB = {"Reading tags": 0.2, "Writing ratings": 0.05, "Backing up": 0.01}


def run_job(data_directory, job, started):
    def report_progress(description, completed, total):
        if description == job:
            started.set()

    with Database(data_directory) as db:
        if job == "Reading tags":
            scan_library(db, report_progress)
        elif job == "Writing ratings":
            write_ratings(db, report_progress, None, False, time.time())
        else:
            back_up_now(db, report_progress, time.time())


def read_file_contents(music_directory):
    files = [read_file(str(path)) for path in music_directory.rglob("[!.]*.*")]
    return {file.tags.title: (file.audio_id, file.tags) for file in files}


def main(kill_count="60"):
    rng, interrupted_counts = random.Random(0), Counter()
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as temporary_directory, Database(Path(temporary_directory, "data")) as db:
        music_directory = Path(temporary_directory, "music")
        create_music_files(music_directory, FILE_COUNT)
        original = read_file_contents(music_directory)
        scan_library(db, ignore_progress, [music_directory])
        titles = {song.id: song.tags.title for song in load_songs(db)}
        for number in range(int(kill_count)):
            job = list(MAX_DELAY_BY_JOB)[number % len(MAX_DELAY_BY_JOB)]
            for song_id in rng.sample(sorted(titles), RATED_SONG_COUNT):
                rate_song(db, song_id, rng.randint(1, 5), time.time())
            if job == "Reading tags":
                shutil.move(next(music_directory.iterdir()), music_directory / f"moved {number}")
                for path in music_directory.rglob("[!.]*.*"):
                    path.touch()
            started = context.Event()
            process = context.Process(target=run_job, args=(db.data_directory, job, started))
            process.start()
            assert started.wait(120)
            time.sleep(rng.uniform(0, MAX_DELAY_BY_JOB[job]))
            process.kill()
            process.join()
            interrupted_counts[job] += process.exitcode != 0
            assert find_integrity_error(db.conn) is None
            assert read_file_contents(music_directory) == original
            scan_library(db, ignore_progress)
            assert {song.id: song.tags.title for song in load_songs(db) if song.available} == titles
            assert db["opinions"].count_where("origin = 'hand'") == RATED_SONG_COUNT * (number + 1)
            assert find_latest_valid_backup(db.data_directory) == next(iter(list_backups(db.data_directory)), None)
        written_count = sum(bool(read_file(song.path).stars) for song in load_songs(db))
    assert written_count, "every kill came before the first write"
    print(f"Nothing lost or damaged. Interrupted jobs: {dict(interrupted_counts)}; files rated: {written_count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
