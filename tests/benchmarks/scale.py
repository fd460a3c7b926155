"""Time the window, the command line and the web API at several library sizes, and print one table.

Usage: xvfb-run -a python -m tests.benchmarks.scale [SONGS...]   (default: 2000 20000 200000)
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.import_speed import write_histories
from tests.benchmarks.scan_speed import create_music_files
from tests.benchmarks.synthetic import build_library
from tests.support.service_driver import COMMAND, run_service_process

FILES_PER_SONG = 0.1  # audio files are slow to generate; `scan_speed` measures larger counts
REQUEST_COUNT = 50


def time_call(run, *args, **options):
    start_time = time.perf_counter()
    run(*args, **options)
    return time.perf_counter() - start_time


def measure_command_line(temporary_directory, song_count):
    create_music_files(temporary_directory / "music", round(song_count * FILES_PER_SONG))
    write_histories(temporary_directory, song_count)
    lines = {
        "first `songs`, with a full fit": "data songs id:1",
        "`songs` with a search": "data songs artist:sol rating:>4",
        "`songs --format json`, all": "data songs --format json",
        "`rate`": "data rate 7 4",
        "`why` after a rating": "data why 8",
        "`similar`": "data similar 8 -n 20",
        "`mix -n 100`": "data mix -n 100",
        "`export`": "data export all.json",
        "`import` of that export": "restored import all.json",
        "`import`, a listen for each song": "imported import spotify.zip",
        "`scan`, a file for every ten songs": "scanned scan music",
        "`scan` again": "scanned scan music",
    }
    subprocess_options = {
        "cwd": temporary_directory,
        "check": True,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    for name, line in lines.items():
        seconds = time_call(subprocess.run, [*COMMAND, "--data", *line.split()], **subprocess_options)
        yield f"{name}, s", round(seconds, 2)


def measure_window(temporary_directory, song_count):
    line = [sys.executable, "-m", "tests.benchmarks.window_scale", temporary_directory / "data"]
    subprocess.run([*line, "--only-start"], check=True)
    yield from json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout).items()


def measure_web_api(temporary_directory, song_count):
    """Time a service with `song_count` ratings, a tenth as many items and a twentieth as many users."""
    rng = np.random.default_rng(0)
    users = rng.integers(song_count // 20, size=song_count)
    items = (rng.random(song_count) ** 2 * (song_count // 10)).astype(int)
    values = np.clip(0.6 + 0.2 * np.sin(users) * np.cos(items) + rng.normal(0, 0.15, song_count), 0, 1)
    rows = zip(users.tolist(), items.tolist(), values.tolist(), strict=True)
    ratings = [{"user": str(user), "item": f"recording:{item}", "value": value} for user, item, value in rows]
    with run_service_process() as service:
        yield "loading the ratings, s", round(time_call(service.load_rows, "ratings", ratings), 2)
        yield "`service fit`, s", service.fit()["command_seconds"]
        for path, body in {
            "predict": lambda n: {"user": str(n), "items": [f"recording:{n}"]},
            "top_predict": lambda n: {"user": str(n), "type": "recording", "n": 10},
            "similarity": lambda n: {"item1": "recording:0", "item2": f"recording:{n}"},
            "top_similarity": lambda n: {"item": f"recording:{n}", "n": 10},
            "ratings": lambda n: {"ratings": [{"user": str(n), "item": "recording:1", "value": 0.5}]},
        }.items():
            times = [time_call(service.post, path, **body(n)) for n in range(REQUEST_COUNT)]
            yield f"`/v1/{path}`, median ms", round(1000 * statistics.median(times), 1)


def main(sizes):
    table = {}
    for song_count in sizes:
        with tempfile.TemporaryDirectory() as temporary_directory:
            build_library(Path(temporary_directory, "data"), song_count)
            for interface in (measure_command_line, measure_window, measure_web_api):
                for name, figure in interface(Path(temporary_directory), song_count):
                    print(song_count, name, figure, file=sys.stderr)
                    table.setdefault(
                        f"{interface.__name__.removeprefix('measure_').replace('_', ' ')} | {name}", []
                    ).append(figure)
    print(f"| Interface | Songs | {' | '.join(f'{song_count:,}' for song_count in sizes)} |")
    print("|---" * (len(sizes) + 2) + "|")
    for name, figures in table.items():
        print(f"| {name} | {' | '.join(map(str, figures))} |")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [2000, 20_000, 200_000])
