"""Time and peak memory of imports through the command line.

Usage: python -m tests.benchmarks.import_speed [listens|itunes] [SIZE]

`listens` imports SIZE listens as a Spotify zip, then the same ones as Last.fm scrobbles, and times reading them back.
`itunes` imports a library of SIZE tracks, then a newer export of it, with plistlib's parse time as the baseline.
"""

import csv
import os
import plistlib
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.domain.listens import EndReason, Listen, StartReason
from tasteapp.jobs.imports.importer import import_files
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database
from tasteapp.store.history import add_listen, extend_history, load_history
from tasteapp.store.songs import load_songs

START = datetime(2015, 1, 1, tzinfo=UTC)
ROWS_PER_FILE = 16_000  # the approximate size of a file in Spotify's export
IGNORED_FIELDS = {
    "platform": "android",
    "conn_country": "ZZ",
    "ip_addr": "192.0.2.1",
    "spotify_track_uri": "spotify:track:" + "x" * 22,
    **dict.fromkeys(("episode_name", "episode_show_name", "spotify_episode_uri", "offline_timestamp")),
    **dict.fromkeys(("shuffle", "skipped", "offline", "incognito_mode"), False),
}


def generate_names(song):
    return f"Chanson n° {song}", f"Artist {song // 25}", f"Album {song // 10}"


def write_histories(work_directory, listens):
    rng = random.Random(1)
    with (
        zipfile.ZipFile(work_directory / "spotify.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        (work_directory / "scrobbles.csv").open("w", newline="", encoding="utf-8") as file,
    ):
        scrobbles = csv.writer(file)
        scrobbles.writerow(["utc_time", "track", "artist", "album"])
        for first in range(0, listens, ROWS_PER_FILE):
            rows = []
            for number in range(first, min(first + ROWS_PER_FILE, listens)):
                title, artist, album = generate_names(int(listens / 15 * rng.random() ** 3))
                start_time, finished = START + timedelta(seconds=230 * number), rng.random() < 0.7
                heard = 200 if finished else 9
                rows.append(
                    {
                        "ts": f"{start_time + timedelta(seconds=heard):%Y-%m-%dT%H:%M:%SZ}",
                        "ms_played": 1000 * heard,
                        "master_metadata_track_name": title,
                        "master_metadata_album_artist_name": artist,
                        "master_metadata_album_album_name": album,
                        "reason_start": "trackdone",
                        "reason_end": "trackdone" if finished else "fwdbtn",
                    }
                    | IGNORED_FIELDS
                )
                scrobbles.writerow([f"{start_time:%d %b %Y, %H:%M}", title, artist, album])
            archive.writestr(f"Streaming_History_Audio_{first}.json", msgspec.json.format(msgspec.json.encode(rows)))


def write_library(path, tracks, plays):
    def build_track(song):
        title, artist, album = generate_names(song)
        day = datetime.fromtimestamp(1.5e9 + song * 100, UTC).replace(tzinfo=None)
        return {
            "Track ID": song,
            "Persistent ID": f"{song:016X}",
            "Name": title,
            "Artist": artist,
            "Album": album,
            "Genre": f"Genre {song % 40}",
            "Kind": "AAC audio file",
            "Track Type": "File",
            "Year": 1970 + song % 50,
            "Size": 7_000_000,
            "Total Time": 200_000 + song,
            "Bit Rate": 256,
            "Sample Rate": 44_100,
            "Date Added": day,
            "Play Date UTC": day,
            "Play Count": plays + song % 9,
            "Rating": song % 6 * 20,
            "Track Number": song % 10 + 1,
            "Location": f"file:///Music/Artist%20{song // 25}/Album/{song}.m4a",
        }

    library = {"Library Persistent ID": "A1", "Tracks": {str(song): build_track(song) for song in range(tracks)}}
    path.write_bytes(plistlib.dumps(library))


def time_subprocess(label, *arguments):
    start_time = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime
    print(f"{label:44} {wall:7.2f} s {cpu:7.2f} s CPU {usage.ru_maxrss / 1000:6.0f} MB")


def time_cli_command(label, work_directory, *arguments):
    time_subprocess(label, "-c", "from tasteapp.cli.main import main; main()", "--data", work_directory, *arguments)


def time_call(label, function, *arguments):
    start_time, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    print(f"{label:44} {time.perf_counter() - start_time:7.3f} s {time.process_time() - cpu:6.3f} s CPU")
    return result


def time_listens(work_directory, size):
    write_histories(work_directory, size)
    data = work_directory / "data"
    time_cli_command("import Spotify zip", data, "import", work_directory / "spotify.zip")
    time_cli_command("import the same listens from Last.fm", data, "import", work_directory / "scrobbles.csv")
    time_cli_command("export both", data, "export", work_directory / "all.json")
    time_cli_command("restore both", work_directory / "restored", "import", work_directory / "all.json")
    with Database(data) as db:
        catalogue = Catalogue.build_from_songs(load_songs(db))
        history = time_call(f"load_history, {2 * size:,} stored rows", load_history, db, catalogue)
        assert len(history.listens) == size
        (data / "derived" / "listens").unlink(missing_ok=True)
        time_call("load_history without its cache", load_history, db, catalogue)
        add_listen(db, Listen(1, time.time(), StartReason.PICKED, EndReason.FINISHED))
        time_call("extend_history", extend_history, db, catalogue, history)


def time_itunes(work_directory, size):
    old, new = work_directory / "old.xml", work_directory / "new.xml"
    write_library(old, size, 0)
    write_library(new, size, 1)
    time_subprocess("plistlib, as a process", "-c", f"import plistlib; plistlib.load(open({str(old)!r}, 'rb'))")
    time_cli_command("tasteapp import, as a process", work_directory / "data", "import", old)
    time_call("plistlib", lambda: len(plistlib.loads(old.read_bytes())))
    time_call(
        "import, new database included",
        lambda: import_files(Database(work_directory / "again"), ignore_progress, [old], 0),
    )
    time_call(
        "import of a newer export", lambda: import_files(Database(work_directory / "again"), ignore_progress, [new], 0)
    )


if __name__ == "__main__":
    run, default_size = (time_itunes, 20_000) if "itunes" in sys.argv else (time_listens, 1_000_000)
    with tempfile.TemporaryDirectory() as temporary_directory:
        run(Path(temporary_directory), int(sys.argv[2]) if len(sys.argv) > 2 else default_size)
