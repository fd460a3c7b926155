"""Real audio files and small libraries for tests."""

import av
import numpy as np

from tasteapp.domain.listens import EndReason, Listen, StartReason
from tasteapp.store.history import add_listen
from tasteapp.store.songs import add_songs

NOW = 1_800_000_000.0

CODECS = {
    ".mp3": "libmp3lame",
    ".flac": "flac",
    ".ogg": "vorbis",
    ".opus": "libopus",
    ".m4a": "aac",
    ".wav": "pcm_s16le",
    ".aiff": "pcm_s16be",
    ".wma": "wmav2",
    ".wv": "wavpack",
}


def write_audio(path, seconds=1.0, frequency_hz=440.0, sample_rate=48_000):
    """Write a stereo sine tone in the format that the suffix of `path` names, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    phases = 2 * np.pi * frequency_hz * np.arange(round(seconds * sample_rate)) / sample_rate
    tone = (8000 * np.sin(phases)).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(np.repeat(tone, 2)[None], format="s16", layout="stereo")
    frame.sample_rate, frame.pts = sample_rate, 0
    with av.open(str(path), "w") as container:
        stream = container.add_stream(CODECS[path.suffix.lower()], rate=sample_rate, options={"strict": "experimental"})
        stream.cctx.bit_rate = 128_000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def create_songs(db, tags, added_at=None):
    """Store songs without files, and return their ids."""
    return list(add_songs(db, [(song_tags, added_at) for song_tags in tags]))


def create_listens(db, song_id, at, ended=EndReason.FINISHED, times=1):
    """Store `times` listens at intervals of one day, the last at `at`."""
    with db.write_transaction():
        for days_before in range(times):
            heard = 200.0 if ended == EndReason.FINISHED else 5.0
            add_listen(db, Listen(song_id, at - 86_400 * days_before, StartReason.AUTOMATIC, ended, heard, heard))
