"""Labelled audio for training and benchmarks: soundtracks, rendered scores, drum loops and synthesised speech."""

import itertools
import random
import subprocess
import wave
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import mido
from music21 import corpus, key, meter

from tasteapp.audio.decoding.container import open_audio

RENDER_SAMPLE_RATE = 22050
SOUND_FONT = "/usr/share/sounds/sf2/TimGM6mb.sf2"
# General MIDI: piano, harpsichord, organ, guitar, violin, strings, choir, clarinet, flute.
MIDI_PROGRAMS = (0, 0, 6, 19, 24, 40, 48, 52, 71, 73)
KICK, SNARE, HAT, OPEN_HAT, CLAP = 36, 38, 42, 46, 39
# The steps at which each drum is hit, with sixteen steps per bar.
DRUM_PATTERNS: dict[str, dict[int, Sequence[int]]] = {
    "rock": {KICK: (0, 8), SNARE: (4, 12), HAT: range(0, 16, 2)},
    "quarters": {KICK: (0, 8), SNARE: (4, 12), HAT: range(0, 16, 4)},
    "sixteenths": {KICK: (0, 8, 10), SNARE: (4, 12), HAT: range(16)},
    "house": {KICK: range(0, 16, 4), CLAP: (4, 12), OPEN_HAT: range(2, 16, 4)},
    "hip-hop": {KICK: (0, 7, 10), SNARE: (4, 12), HAT: range(0, 16, 2)},
    "bare": {KICK: (0, 8), SNARE: (4, 12)},
}
MIN_TRACK_SECONDS = 30  # shorter files are sound effects and jingles
MAX_RENDER_SECONDS = 70
_VORBIS_OPTIONS = ("-vn", "-map_metadata", "-1", "-ar", "44100", "-ac", "2", "-c:a", "libvorbis", "-q:a", "3")

Note = tuple[float, float, int, int, int]
"""Start and length in quarter notes, then MIDI pitch, velocity and channel."""


def iter_soundtracks(package_directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield the package name and path of each track of at least MIN_TRACK_SECONDS."""
    for path in sorted(package_directory.rglob("*")):
        if path.suffix in (".ogg", ".opus", ".mp3") and path.is_file() and not path.is_symlink():
            with open_audio(path) as container:
                seconds = (container.duration or 0) / av.time_base
            if seconds >= MIN_TRACK_SECONDS:
                yield path.relative_to(package_directory).parts[0], path


def create_untagged_copies(package_directory: Path, output_directory: Path) -> dict[Path, str]:
    """Re-encode the tracks as untagged Vorbis, numbered in random order. Return the package name by output path."""
    tracks = list(iter_soundtracks(package_directory))
    random.Random(0).shuffle(tracks)
    output_directory.mkdir(parents=True, exist_ok=True)
    temporary_path = output_directory.with_name("unfinished.ogg")
    copies = {output_directory / f"{number:03}.ogg": track for number, track in enumerate(tracks)}
    for copy_path, (_, path) in copies.items():
        if not copy_path.exists():
            with open_audio(path) as container:
                skip = ["-skip_initial_bytes", str(container.container_options.get("skip_initial_bytes", 0))]
            subprocess.run(
                ["ffmpeg", "-nostdin", "-v", "error", "-y", *skip, "-i", path, *_VORBIS_OPTIONS, temporary_path],
                check=True,
            )
            temporary_path.rename(copy_path)
    return {copy_path: package for copy_path, (package, _) in copies.items()}


def render_midi(midi_file: mido.MidiFile, output_path: Path) -> None:
    """Save `midi_file` beside `output_path`, and render up to MAX_RENDER_SECONDS of it as a WAV file."""
    midi_path = output_path.with_suffix(".mid")
    midi_file.save(midi_path)
    command = ["fluidsynth", "-niq", "-g", "0.6", "-r", str(RENDER_SAMPLE_RATE), "-T", "raw", "-F", "-", SOUND_FONT]
    with subprocess.Popen([*command, midi_path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as synthesiser:
        assert synthesiser.stdout is not None
        samples = synthesiser.stdout.read(int(min(midi_file.length + 1, MAX_RENDER_SECONDS) * RENDER_SAMPLE_RATE) * 4)
        synthesiser.kill()  # a note without a note-off would render indefinitely
    with wave.open(str(output_path), "wb") as file:
        file.setparams((2, 2, RENDER_SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(samples)


def build_midi(notes: Iterable[Note], bpm: float, program: int, ticks: int = 480) -> mido.MidiFile:
    events: list[tuple[float, int, int, int, int]] = []
    for start, length, pitch, velocity, channel in notes:
        events += [(start, 1, pitch, velocity, channel), (start + length, 0, pitch, 0, channel)]
    track = [mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm)), mido.Message("program_change", program=program)]
    current_tick = 0
    for time, _, pitch, velocity, channel in sorted(events):
        delta_ticks = round(time * ticks) - current_tick
        track.append(mido.Message("note_on", note=pitch, velocity=velocity, channel=channel, time=delta_ticks))
        current_tick += delta_ticks
    return mido.MidiFile(ticks_per_beat=ticks, tracks=[mido.MidiTrack(track)])


def render_classical_scores(output_directory: Path, split_index: int, count: int) -> None:
    """Render `count` chorales and `count` fiddle tunes, randomly transposed and at a random tempo.

    `split_index` (0 or 1) selects one half of music21's corpus. The key label is the key signature's major or relative
    minor, whichever has the last bass note as its tonic. Files are named BPM_TONIC_MODE_N.wav, and BPM is 0 if the beat
    is not a quarter note.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    for collection in ("bach", "ryansMammoth"):
        rng = random.Random(collection + "0" * (split_index + 1))
        paths = [path for path in sorted(corpus.getComposer(collection)) if path.suffix in (".mxl", ".abc")][
            split_index::2
        ]
        rng.shuffle(paths)
        rendered_count = 0
        for path in paths:
            score: Any = corpus.parse(path)  # the declared type is a union of stream classes
            flat = score.stripTies().flatten()
            signature = flat.getElementsByClass(key.KeySignature).first()
            notes = [(float(n.offset), float(n.quarterLength), p.midi) for n in flat.notes for p in n.pitches]
            notes = [note for note in notes if note[1] > 0]
            end = max(start + length for start, length, _ in notes)
            bass = min(pitch for start, length, pitch in notes if start + length == end) % 12
            mode = signature and {0: "major", 9: "minor"}.get((bass - 7 * signature.sharps) % 12)
            if not mode or end > 130:
                continue
            shift, bpm = rng.randint(-5, 4), rng.randint(60, 170)
            beat_is_quarter = flat.getElementsByClass(meter.TimeSignature).first().ratioString in ("2/4", "3/4", "4/4")
            performed_notes = [
                (start, length * 0.95, pitch + shift, rng.randint(70, 95), 0) for start, length, pitch in notes
            ]
            name = f"{bpm * beat_is_quarter}_{(bass + shift) % 12}_{mode}_{collection}{rendered_count}.wav"
            render_midi(build_midi(performed_notes, bpm, rng.choice(MIDI_PROGRAMS)), output_directory / name)
            if (rendered_count := rendered_count + 1) == count:
                break


def render_band_scores(output_directory: Path, source_directory: Path, tempo_factors: Sequence[float] = (1,)) -> None:
    """Render each constant-tempo MIDI file in `source_directory` at each of `tempo_factors`, as BPM_N.wav."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(sorted(source_directory.rglob("*.mid"))):
        try:
            midi_file = mido.MidiFile(path, clip=True)
        except OSError, mido.KeySignatureError:
            continue
        tempos = {message.tempo for track in midi_file.tracks for message in track if message.type == "set_tempo"}
        ticks = midi_file.ticks_per_beat
        for tempo_factor in tempo_factors if len(tempos) == 1 else ():
            midi_file.ticks_per_beat = round(ticks * tempo_factor)
            bpm = mido.tempo2bpm(*tempos) * midi_file.ticks_per_beat / ticks
            render_midi(midi_file, output_directory / f"{bpm:.1f}_{number}.wav")


def render_drum_loops(output_directory: Path, tempos: Iterable[int]) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for (name, pattern), bpm in itertools.product(DRUM_PATTERNS.items(), tempos):
        notes = [
            (bar * 4 + step / 4, 0.2, drum, 75 if drum == HAT else 110, 9)
            for bar in range(bpm // 12)
            for drum, steps in pattern.items()
            for step in steps
        ]
        render_midi(build_midi(notes, bpm, 0), output_directory / f"{bpm}_{name}.wav")


def render_speech(output_directory: Path, text: str, voice_names: Iterable[str]) -> None:
    """Synthesise a random passage of `text` with each espeak-ng voice, at a random speed and pitch."""
    output_directory.mkdir(parents=True, exist_ok=True)
    words, rng = text.split(), random.Random(text)
    for voice in voice_names:
        start = rng.randrange(len(words) - 150)
        settings = ["-v", voice, "-s", str(rng.randint(120, 220)), "-p", str(rng.randint(25, 75))]
        subprocess.run(
            ["espeak-ng", *settings, "-w", output_directory / f"{voice}.wav", "--stdin"],
            input=" ".join(words[start : start + rng.randint(25, 150)]).encode(),
            check=True,
        )
