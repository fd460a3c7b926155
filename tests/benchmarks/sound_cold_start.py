"""Cold-start AUC from audio alone, after rating five untagged songs each of a liked and a disliked soundtrack.

Usage: python -m tests.benchmarks.sound_cold_start SOUNDTRACK_DIRECTORY CACHE_DIRECTORY

It uses the command line, first on a library of only the two soundtracks, then on one of all soundtracks.
"""

import io
import itertools
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from tasteapp.cli.main import run
from tasteapp.store.database import Database
from tasteapp.training.audio_data import create_untagged_copies

RATED_SONG_COUNT = 5
DRAW_COUNT = 2


def run_cli(data_directory, *arguments):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as printed, redirect_stderr(io.StringIO()) as messages:
        assert run(["--data", str(data_directory), *map(str, arguments)]) == 0, messages.getvalue()
    printed.flush()
    return printed.buffer.getvalue()


def measure_auc(analysed_directory, loved, disliked, is_pair_only, rng):
    with tempfile.TemporaryDirectory() as temporary_directory:
        data_directory = shutil.copytree(analysed_directory, Path(temporary_directory, "data"))
        if is_pair_only:
            with Database(data_directory) as db, db.write_transaction("songs"):
                db.execute(f"DELETE FROM songs WHERE id NOT IN {(*loved, *disliked)}")
        loved, disliked = (rng.sample(ids, len(ids)) for ids in (loved, disliked))
        for ids, stars in ((loved, 5), (disliked, 1)):
            for song_id in ids[:RATED_SONG_COUNT]:
                run_cli(data_directory, "rate", song_id, stars)
        rating = {
            song["id"]: song["rating"] for song in json.loads(run_cli(data_directory, "songs", "--format", "json"))
        }
    return np.mean(
        [
            (np.sign(rating[liked_id] - rating[disliked_id]) + 1) / 2
            for liked_id in loved[RATED_SONG_COUNT:]
            for disliked_id in disliked[RATED_SONG_COUNT:]
        ]
    )


def main(soundtracks, cache_directory):
    copies = create_untagged_copies(soundtracks, cache_directory / "alike")
    analysed_directory = cache_directory / "library"
    run_cli(analysed_directory, "scan", cache_directory / "alike")
    run_cli(analysed_directory, "analyse")
    songs = json.loads(run_cli(analysed_directory, "songs", "--format", "json"))
    names = sorted(name for name, count in Counter(copies.values()).items() if count >= 2 * RATED_SONG_COUNT)
    ids = {name: [song["id"] for song in songs if copies[Path(song["path"])] == name] for name in names}
    for is_pair_only in (True, False):
        rng = random.Random(0)
        by_pair = {
            pair: np.mean(
                [
                    measure_auc(analysed_directory, ids[a], ids[b], is_pair_only, rng)
                    for a, b in (pair, pair[::-1]) * DRAW_COUNT
                ]
            )
            for pair in itertools.combinations(names, 2)
        }
        worst = min(by_pair, key=by_pair.get)
        print("two soundtracks:" if is_pair_only else "all soundtracks:", end=" ")
        print(f"AUC {np.mean(list(by_pair.values())):.3f}; worst pair {by_pair[worst]:.3f}, {' and '.join(worst)}")


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
