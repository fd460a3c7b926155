"""The time of a first scan and of an unchanged rescan, with a plain mutagen loop as the baseline.

Usage: python -m tests.benchmarks.scan_speed MUSIC_DIRECTORY [FILE_COUNT]

An existing MUSIC_DIRECTORY is only read. Otherwise it is created with FILE_COUNT tagged files (default 10,000).
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tasteapp.jobs.scan.scanner import scan_library
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database

TASTEAPP = str(Path(sys.executable).with_name("tasteapp"))
ROUND_COUNT = 5
FORMATS = [".mp3"] * 10 + [".flac"] * 4 + [".m4a"] * 3 + [".ogg"] * 2 + [".opus"]
TRACKS_PER_ALBUM = 12
# Prints the time of the loop only, excluding interpreter startup and file discovery.
BARE_LOOP = """
import pathlib, sys, time, mutagen
paths = [str(path) for path in pathlib.Path(sys.argv[1]).rglob("*") if path.is_file()]
began = time.perf_counter()
for path in paths:
    mutagen.File(path)
print(time.perf_counter() - began)
"""


def create_music_files(music_directory, count):
    """The files have few tags and no covers, which is the baseline's best case."""
    from tests.support.factories import write_audio
    from tests.support.tag_writer import write_tags

    with tempfile.TemporaryDirectory() as temporary_directory:
        for number in range(count):
            album, track = divmod(number, TRACKS_PER_ALBUM)
            suffix, frequency_hz = FORMATS[album % len(FORMATS)], 200 + number % 199
            if not (tone := Path(temporary_directory, f"{frequency_hz}{suffix}")).exists():
                write_audio(tone, 1, frequency_hz)
            path = music_directory / f"Artist {album // 4}" / f"Album {album}" / f"{track + 1:02} Song {number}{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            names = {"title": f"Song {number}", "artist": f"Artist {album // 4}", "album": f"Album {album}"}
            write_tags(
                shutil.copy(tone, path), **names, track=track + 1, year=1960 + album % 60, genre=f"Genre {album % 20}"
            )


def time_call(function, *args, **options):
    start_time = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start_time


def run_round(music):
    with tempfile.TemporaryDirectory() as temporary_directory:
        command = [TASTEAPP, "--data", temporary_directory, "scan", music]
        seconds = {"bare mutagen loop": float(subprocess.check_output([sys.executable, "-c", BARE_LOOP, music]))}
        seconds["first scan, whole command"] = time_call(subprocess.run, command, check=True, capture_output=True)
        with Database(Path(temporary_directory)) as db:
            seconds["unchanged rescan, start-up aside"] = time_call(scan_library, db, ignore_progress)
        return seconds


def main(music_directory, count="10000"):
    music = Path(music_directory)
    if not music.exists():
        create_music_files(music, int(count))
    rounds = [run_round(music) for _ in range(ROUND_COUNT)]
    medians = {name: statistics.median(timings[name] for timings in rounds) for name in rounds[0]}
    for name, seconds in medians.items():
        range_text = f"{min(timings[name] for timings in rounds):.3f}–{max(timings[name] for timings in rounds):.3f}"
        print(
            f"{name:34}{seconds:7.3f} s ({range_text})  {medians['bare mutagen loop'] / seconds:5.1f}× the loop's speed"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
