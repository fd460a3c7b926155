"""Time the worker's mix and playlist queries.

Usage: python -m tests.benchmarks.mix_speed DATA_DIRECTORY   (make one with tests.benchmarks.synthetic)
"""

import sys
import time
from pathlib import Path

import numpy as np

from tasteapp.worker.queries.mix import MixSource, continue_mix, generate_mix
from tasteapp.worker.queries.playlist_sequencing import build_playlist_to_length, forecast_enjoyment, reorder_playlist
from tasteapp.worker.session import LibrarySession


def time_calls(name, call, repeat_count=30):
    durations_ms = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        call()
        durations_ms.append(1000 * (time.perf_counter() - start_time))
    median, first, worst = np.median(durations_ms), durations_ms[0], max(durations_ms)
    print(f"{name:32} median {median:7.1f} ms, first {first:7.1f}, worst {worst:7.1f}")


def main(data_directory):
    now = time.time()
    session = LibrarySession.open_up_to_date(data_directory, now)
    catalogue = session.snapshot.catalogue
    queued_ids = [pick.song_id for pick in generate_mix(session, MixSource(), 50, 0.5, now)]
    sources = {
        "library": MixSource(),
        "search": MixSource(search="year:>1990"),
        "song": MixSource(song_id=queued_ids[0]),
    }
    for name, source in sources.items():
        time_calls(f"next pick, {name}", lambda source=source: continue_mix(session, source, 1, 0.5, now, queued_ids))
    time_calls(
        "next pick, after skips", lambda: continue_mix(session, MixSource(), 1, 0.5, now, queued_ids, queued_ids[-3:])
    )
    time_calls("mix of 100", lambda: generate_mix(session, MixSource(), 100, 0.5, now), 3)
    for size in (20, 200, 2000, 10_000):
        ids = catalogue.ids[:size].tolist()
        time_calls(
            f"predict {size:,} songs", lambda ids=ids: forecast_enjoyment(session.snapshot, catalogue.find_rows(ids)), 3
        )
        time_calls(f"reorder {size:,} songs", lambda ids=ids: reorder_playlist(session, ids), 3)
    time_calls("build two hours", lambda: build_playlist_to_length(session, queued_ids[:5], 120, now), 3)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
