import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasteapp.jobs.scan.scanner import rescan_library_paths, scan_library
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database
from tasteapp.store.songs import load_songs
from tests.support.tag_writer import write_tagged_audio, write_tags

SONG_IDS = (1, 2, 3)
RELATIVE_PATHS = ("a/1.mp3", "a/2.mp3", "b/1.mp3", "b/2.mp3")
STEPS = st.tuples(
    st.sampled_from(SONG_IDS),
    st.sampled_from([*RELATIVE_PATHS, None]),  # the destination, which is overwritten; None deletes the file
    st.booleans(),  # whether to retag the file
    st.sampled_from([None, "", "a", "b"]),  # the subdirectory to rescan afterwards
)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    directory = tmp_path_factory.mktemp("originals")
    return {
        song: write_tagged_audio(directory / f"{song}.mp3", 200 * song, title=f"Song {song}", artist="Band")
        for song in SONG_IDS
    }


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=8))
def test_each_song_keeps_its_audio_after_any_sequence_of_moves_and_scans(tmp_path_factory, originals, steps):
    root = tmp_path_factory.mktemp("music")
    path_by_song = {song: root / relative_path for song, relative_path in zip(SONG_IDS, RELATIVE_PATHS, strict=False)}
    for song, path in path_by_song.items():
        path.parent.mkdir(exist_ok=True)
        shutil.copy(originals[song], path)
    with Database(tmp_path_factory.mktemp("data")) as db:
        scan_library(db, ignore_progress, [root])
        for song, relative_path, retagged, rescanned in steps:
            if song in path_by_song:
                path_by_song.pop(song).unlink()
            if relative_path:
                path = shutil.copy(originals[song], root / relative_path)
                path_by_song = {
                    other: other_path for other, other_path in path_by_song.items() if other_path != path
                } | {song: path}
                if retagged:
                    write_tags(path, title=f"Another name for {song}")
            if rescanned is not None:
                rescan_library_paths(db, ignore_progress, [str(root / rescanned)])
        scan_library(db, ignore_progress)
        actual = {song.id: song.path if song.available else None for song in load_songs(db)}
    assert actual == {song: str(path_by_song[song]) if song in path_by_song else None for song in SONG_IDS}
