"""Read MIDI (with mido) and MusicXML (with music21) into timed notes. Both parsers are optional."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import nan
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np

from tasteapp.runtime.errors import UserError

# A long opera is about 50 MB of MusicXML, or 2.5 MB of MIDI.
MAX_XML_BYTES, MAX_MIDI_BYTES = 100_000_000, 5_000_000
DRUM_CHANNEL = 9
# The MIDI default, also applied to MusicXML without a metronome mark.
DEFAULT_TEMPO = 120.0


@dataclass(frozen=True)
class Score:
    notes: list[tuple[float, float, float]]  # start and end in seconds, and MIDI pitch: NaN for a drum
    seconds_at_tempo: dict[float, float]  # keyed by quarter notes per minute; empty if no tempo is marked


def read_midi(path: Path) -> Score:
    import mido

    _check_size(path.stat().st_size, MAX_MIDI_BYTES)
    midi_file = mido.MidiFile(path, clip=True)
    if midi_file.ticks_per_beat <= 0:
        raise UserError("it is timed in film frames, not in beats")
    time_seconds, tempo = 0.0, DEFAULT_TEMPO
    seconds_at_tempo: dict[float, float] = defaultdict(float)
    active_notes: dict[tuple[int, int], float] = {}
    finished_notes = []
    for message in midi_file:
        time_seconds += message.time
        seconds_at_tempo[tempo] += message.time
        if message.type == "set_tempo":
            tempo = mido.tempo2bpm(message.tempo)
        elif message.type in ("note_on", "note_off"):
            key = (message.channel, message.note)
            if key in active_notes:
                finished_notes.append((active_notes.pop(key), time_seconds, key))
            if message.type == "note_on" and message.velocity:
                active_notes[key] = time_seconds
    finished_notes += [(start, time_seconds, key) for key, start in active_notes.items()]
    notes = [(start, end, nan if channel == DRUM_CHANNEL else pitch) for start, end, (channel, pitch) in finished_notes]
    return Score(notes, seconds_at_tempo)


def read_musicxml(path: Path) -> Score:
    from music21 import converter, harmony, tempo

    _check_size(path.stat().st_size, MAX_XML_BYTES)
    if is_zipfile(path):
        with ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), MAX_XML_BYTES)
    # forceSource keeps music21 from reading and writing pickles in a shared temporary directory.
    score = converter.parseFile(path, format="musicxml", forceSource=True)
    score.toSoundingPitch(inPlace=True)
    score.stripTies(inPlace=True)
    flat = score.flatten()
    marks = {float(mark.offset): bpm for mark in flat[tempo.MetronomeMark] if (bpm := mark.getQuarterBPM())}
    tempos = {0.0: next(iter(marks.values()), DEFAULT_TEMPO)} | marks
    quarters = np.array([*tempos, flat.highestTime], float)
    lengths = np.diff(quarters) * 60 / list(tempos.values())
    seconds_at_tempo: dict[float, float] = defaultdict(float)
    for bpm, seconds in zip(tempos.values(), lengths, strict=True):
        seconds_at_tempo[float(bpm)] += seconds
    note_rows = np.array(
        [
            (note.offset, note.offset + note.quarterLength, pitch)
            for note in flat.notes
            if not isinstance(note, harmony.Harmony)
            for pitch in [pitch.midi for pitch in note.pitches] or [nan]
        ],
        float,
    ).reshape(-1, 3)
    note_rows[:, :2] = np.interp(note_rows[:, :2], quarters, [0, *np.cumsum(lengths)])
    return Score([(start, end, pitch) for start, end, pitch in note_rows.tolist()], seconds_at_tempo if marks else {})


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise UserError(f"it is larger than {max_bytes // 1_000_000} MB")


SCORE_READERS: dict[str, Callable[[Path], Score]] = {
    **dict.fromkeys((".mid", ".midi", ".kar"), read_midi),
    **dict.fromkeys((".musicxml", ".mxl", ".xml"), read_musicxml),
}
