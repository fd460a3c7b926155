"""Analysis of MIDI and MusicXML scores into the same attributes as recordings."""

from math import nan
from pathlib import Path

import numpy as np

from tasteapp.audio.analysis.harmony import compute_harmony_attributes
from tasteapp.audio.analysis.spectra import MIN_MIDI_NOTE, NOTE_COUNT, NOTE_RATE
from tasteapp.audio.decoding.excerpts import Float32Array
from tasteapp.audio.decoding.score_files import SCORE_READERS, Score
from tasteapp.domain.audio_features import AudioAttributes
from tasteapp.runtime.errors import UserError

# A long opera lasts about five hours.
MAX_DURATION_HOURS = 24
# Closer notes count as one onset, as in the analysis of a recording.
MIN_ONSET_INTERVAL_SECONDS = 0.05


def is_score(path: Path) -> bool:
    return path.suffix.lower() in SCORE_READERS


def analyse_score(path: Path) -> AudioAttributes:
    score = _read_score(path)
    if not score.notes:
        raise UserError(f"{path} holds no notes")
    starts, ends, pitches = np.array(score.notes).T
    starts, ends = starts - starts.min(), ends - starts.min()
    seconds = max(ends.max(), MIN_ONSET_INTERVAL_SECONDS)
    if seconds > MAX_DURATION_HOURS * 3600:
        raise UserError(f"{path} lasts longer than {MAX_DURATION_HOURS} hours")
    pitched_mask = ~np.isnan(pitches)
    piano_roll = _build_piano_roll(starts[pitched_mask], ends[pitched_mask], pitches[pitched_mask].astype(int), seconds)
    return AudioAttributes(
        tempo=max(score.seconds_at_tempo, key=score.seconds_at_tempo.__getitem__, default=nan),
        note_density=float(_count_onsets(starts) / seconds),
        **compute_harmony_attributes(piano_roll),
    )


def _read_score(path: Path) -> Score:
    if not is_score(path):
        raise UserError(f"{path} is not a score: its name must end in {', '.join(SCORE_READERS)}")
    try:
        return SCORE_READERS[path.suffix.lower()](path)
    except (UserError, PermissionError, FileNotFoundError) as error:
        raise UserError(f"Cannot read {path} as a score: {error}") from error
    except ImportError as error:
        raise UserError("Reading scores needs Tasteapp's optional extra 'scores': pip install '.[scores]'") from error
    # mido and music21 raise arbitrary exception types on malformed input.
    except Exception as error:
        detail = str(error).strip().partition("\n")[0] or "it ends too early"
        raise UserError(f"Cannot read {path} as a score: it is damaged or another kind of file ({detail})") from error


def _count_onsets(starts: np.ndarray) -> int:
    count, last = 0, -np.inf
    for start in np.unique(starts).tolist():
        if start - last >= MIN_ONSET_INTERVAL_SECONDS:
            count, last = count + 1, start
    return count


def _build_piano_roll(starts: np.ndarray, ends: np.ndarray, pitches: np.ndarray, seconds: float) -> Float32Array:
    """Return the fraction of each frame in which each note is on, in the shape of `compute_note_strengths`."""
    notes = pitches - MIN_MIDI_NOTE
    notes = notes.clip(notes % 12, NOTE_COUNT - 12 + notes % 12)
    steps = np.zeros((int(seconds * NOTE_RATE) + 2, NOTE_COUNT))
    for times, sign in ((starts, 1), (ends, -1)):
        fraction, frame = np.modf(times * NOTE_RATE)
        np.add.at(steps, (frame.astype(int), notes), sign * (1 - fraction))
        np.add.at(steps, (frame.astype(int) + 1, notes), sign * fraction)
    return np.cumsum(steps, axis=0).round(6).astype(np.float32)[None]
