import sys
import zipfile

import pytest

from tasteapp.audio.analysis.file_analysis import analyse_file
from tasteapp.runtime.errors import UserError
from tests.support.audio_synthesis import MINOR, generate_chords, write_samples

mido = pytest.importorskip("mido")
music21 = pytest.importorskip("music21")


def build_cadence(mark=None):
    """Return a cadence of half notes in D minor, repeated four times."""
    part = music21.stream.Part([mark] if mark else [])
    for steps in MINOR * 4:
        part.append(music21.chord.Chord([62 + step for step in (steps[0] - 12, *steps)], quarterLength=2))
    return music21.stream.Score([part])


def write_score(score, path):
    return score.write({".mid": "midi", ".mxl": "mxl"}.get(path.suffix, "musicxml"), path)


@pytest.mark.parametrize("suffix", [".mid", ".musicxml", ".mxl", ".xml"])
def test_a_score_has_the_same_attributes_as_its_recording(tmp_path, suffix):
    score = analyse_file(
        write_score(build_cadence(music21.tempo.MetronomeMark(number=100)), tmp_path / f"piece{suffix}")
    )
    recording = analyse_file(write_samples(tmp_path / "piece.wav", generate_chords(2, MINOR, 1.2, rounds=4)))
    assert [score.to_dict()[name] for name in ("tempo", "key", "mode", "loudness")] == [100, "D", "minor", None]
    assert score.note_density == pytest.approx(1 / 1.2, rel=0.05)
    for name in ("key", "mode", "note_density", "harmony", "harmonic_change"):
        assert getattr(score, name) == pytest.approx(getattr(recording, name), rel=0.2), name


def test_a_half_note_tempo_is_converted_to_quarter_notes(tmp_path):
    mark = music21.tempo.MetronomeMark(number=45, referent=2.0)
    assert analyse_file(write_score(build_cadence(mark), tmp_path / "piece.musicxml")).tempo == 90


def test_an_unmarked_score_has_no_tempo(tmp_path):
    assert analyse_file(write_score(build_cadence(), tmp_path / "piece.musicxml")).to_dict()["tempo"] is None


@pytest.mark.parametrize("suffix", [".mid", ".musicxml"])
def test_the_tempo_is_the_one_that_lasts_longest(tmp_path, suffix):
    score = build_cadence(music21.tempo.MetronomeMark(number=60))
    score.parts[0].insert(4, music21.tempo.MetronomeMark(number=150))
    result = analyse_file(write_score(score, tmp_path / f"piece{suffix}"))
    assert result.tempo == 150
    assert result.note_density == pytest.approx(16 / (4 + 28 * 0.4), rel=0.01)


def test_a_transposing_instrument_is_analysed_at_sounding_pitch(tmp_path):
    score = build_cadence()
    score.parts[0].insert(0, music21.instrument.Clarinet())
    score.parts[0].atSoundingPitch = False
    assert analyse_file(write_score(score, tmp_path / "piece.musicxml")).to_dict()["key"] == "C"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_musicxml_is_read_in_other_encodings_and_letter_cases(tmp_path, encoding):
    plain = write_score(build_cadence(), tmp_path / "piece.musicxml")
    text = plain.read_text().replace('encoding="utf-8"', f'encoding="{encoding.removesuffix("-sig").upper()}"')
    (tmp_path / "OTHER.XML").write_text(text, encoding=encoding, newline="\r\n")
    assert analyse_file(tmp_path / "OTHER.XML").to_dict() == analyse_file(plain).to_dict()


def test_drums_have_onsets_but_no_key(tmp_path):
    hits = [mido.Message("note_on", channel=9, note=36, time=480) for _ in range(20)]
    mido.MidiFile(tracks=[mido.MidiTrack([*hits, mido.MetaMessage("end_of_track", time=480)])]).save(tmp_path / "a.mid")
    result = analyse_file(tmp_path / "a.mid").to_dict()
    assert (result["note_density"], result["key"]) == (2, None)


@pytest.mark.parametrize("name", ["a.mid", "a.musicxml", "a.mxl"])
@pytest.mark.parametrize("content", [b"", b"MThd\0\0\0\6\0\1", b"<plist><dict/></plist>"])
def test_non_score_input_raises_a_user_error(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=r"^Cannot read .* as a score: it .+$"):
        analyse_file(tmp_path / name)


def test_a_score_above_the_unpacked_size_limit_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.mxl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.xml", bytes(101_000_000))
    with pytest.raises(UserError, match="larger than 100 MB"):
        analyse_file(tmp_path / "a.mxl")


def test_a_score_that_lasts_for_days_is_refused(tmp_path):
    endless = [mido.Message("note_on", note=60), mido.Message("note_off", note=60, time=200_000_000)]
    mido.MidiFile(tracks=[mido.MidiTrack(endless)]).save(tmp_path / "a.mid")
    with pytest.raises(UserError, match="longer than 24 hours"):
        analyse_file(tmp_path / "a.mid")


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mido", None)
    with pytest.raises(UserError, match="extra 'scores'"):
        analyse_file(tmp_path / "a.mid")
