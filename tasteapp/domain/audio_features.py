"""The audio attributes and embedding of a song, and their columnar form with similarity search."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from math import isnan, nan
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tasteapp.runtime.array_types import BoolArray, FloatArray, IntArray
from tasteapp.runtime.errors import UserError

KEYS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
MODES = ("minor", "major")
_MAJOR_KEY_SPELLINGS = {"C#": "Db", "G#": "Ab"}  # enharmonic spellings with the simpler major key signature
SPEECH_THRESHOLD = 0.5
# Cosine similarities. Those of unrelated songs lie within about WEAK_SIMILARITY of zero.
WEAK_SIMILARITY = 0.15
STRONG_SIMILARITY = 0.4

AttributeDict = dict[str, float | str | None]


@dataclass(frozen=True)
class AudioAttributes:
    """An attribute is NaN where it is undefined, such as the key of silence or the tempo of a drone."""

    tempo: float = nan  # beats per minute
    rhythm: float = nan  # strength of the pulse, 0 to 1
    energy: float = nan  # 0 to 1
    loudness: float = nan  # dBFS
    dynamics: float = nan  # dB between loud and quiet moments
    brightness: float = nan  # spectral centroid, Hz
    noisiness: float = nan  # 0 to 1
    speechiness: float = nan  # 0 to 1
    key: float = nan  # index into KEYS
    mode: float = nan  # index into MODES
    harmony: float = nan  # fit to plain triads, 0 to 1
    harmonic_change: float = nan  # chord changes per minute
    note_density: float = nan  # onsets per second

    def to_dict(self) -> AttributeDict:
        return next(_iter_attribute_dicts(self.to_array()[:, None]))

    def to_array(self) -> FloatArray:
        return _round_attributes(np.array(astuple(self), float))


@dataclass(frozen=True)
class AudioAnalysis:
    attributes: AudioAttributes
    vector: NDArray[np.float32] | None  # None for silence or very short audio
    fingerprint: bytes
    seconds: float


ATTRIBUTE_NAMES = tuple(field.name for field in fields(AudioAttributes))
_NAMED_VALUES = {"key": KEYS, "mode": MODES}
_KEY_PATTERN = re.compile(r"(?:([a-g])([#b]?))?[ -]?(m|min|minor|maj|major)?")
# By attribute: its display name, and the largest difference that is described as similar.
_SIMILARITY_TOLERANCES = {
    "tempo": ("tempo", 5.0),
    "energy": ("energy", 0.08),
    "rhythm": ("pulse", 0.06),
    "brightness": ("brightness", 150.0),
    "dynamics": ("dynamics", 1.2),
}
# The differences at which a term of the transition smoothness falls to 0.5.
_TEMPO_STEP_OCTAVES = 0.15
_ENERGY_STEP = 0.2
_KEY_STEP_FIFTHS = 2.0


def _round_attributes(values: FloatArray) -> FloatArray:
    """Round to the displayed precision, so that a search for a displayed value matches."""
    return np.where(np.abs(values) < 10, values.round(3), values.round(1))


def _iter_attribute_dicts(columns: Iterable[FloatArray]) -> Iterator[AttributeDict]:
    """Yield one dictionary per row of `columns`, which are in the order of `ATTRIBUTE_NAMES`."""
    for values in zip(*map(_format_column, ATTRIBUTE_NAMES, columns, strict=True), strict=True):
        attributes = dict(zip(ATTRIBUTE_NAMES, values, strict=True))
        if attributes["mode"] == "major":
            attributes["key"] = _MAJOR_KEY_SPELLINGS.get(str(attributes["key"]), attributes["key"])
        yield attributes


def _format_column(name: str, column: FloatArray) -> list[float | str | None]:
    names = _NAMED_VALUES.get(name)
    return [None if isnan(value) else names[int(value)] if names else value for value in column.tolist()]


def describe_row(attributes: Mapping[str, FloatArray], row: int) -> AttributeDict | None:
    """Return the attributes of the song at `row`, or None if it has not been analysed."""
    return describe_rows(attributes, np.array([row]))[0]


def describe_rows(attributes: Mapping[str, FloatArray], rows: IntArray) -> list[AttributeDict | None]:
    results: list[AttributeDict | None] = [None] * len(rows)
    analysed_positions = np.flatnonzero(~np.isnan(attributes["energy"][rows]))
    analysed_rows = rows[analysed_positions]
    attribute_dicts = _iter_attribute_dicts(attributes[name][analysed_rows] for name in ATTRIBUTE_NAMES)
    for position, attribute_dict in zip(analysed_positions.tolist(), attribute_dicts, strict=True):
        results[position] = attribute_dict
    return results


def match_key(attributes: Mapping[str, FloatArray], key_text: str) -> BoolArray:
    """Return the mask of songs in `key_text`: a key ("F#", "Bb", "Am", "c major") or a mode ("major", "minor")."""
    match = _KEY_PATTERN.fullmatch(key_text.strip().lower().translate(str.maketrans("♯♭", "#b")))
    if not match or not match[0]:
        raise UserError("Write a key or a mode such as key:F#, key:Am or mode:minor")
    letter, accidental, mode = match.groups("")
    match_mask = np.ones(len(attributes["key"]), bool)
    if letter:
        match_mask &= attributes["key"] == (KEYS.index(letter.upper()) + {"#": 1, "b": -1, "": 0}[accidental]) % 12
    if mode:
        match_mask &= attributes["mode"] == mode.startswith("maj")
    return match_mask


@dataclass(frozen=True)
class AudioFeatures:
    """Embeddings and attributes by catalogue row.

    `vectors @ vectors[row]` is the cosine similarity: 1 for a copy, about 0 for unrelated songs.
    """

    vectors: NDArray[np.float32]  # unit norm; zero if unanalysed or silent; no columns if no song is analysed
    attributes: dict[str, FloatArray]  # NaN where unknown

    @classmethod
    def create_empty(cls, song_count: int) -> Self:
        return cls(np.zeros((song_count, 0), np.float32), dict.fromkeys(ATTRIBUTE_NAMES, np.full(song_count, nan)))

    @classmethod
    def build_from_vectors(
        cls, song_count: int, rows: IntArray, values: FloatArray, vectors: NDArray[np.floating]
    ) -> Self:
        """`values[i]`, in the order of `ATTRIBUTE_NAMES`, and `vectors[i]` belong to the song at `rows[i]`."""
        columns = np.full((len(ATTRIBUTE_NAMES), song_count), nan)
        columns[:, rows] = _round_attributes(values).T
        audible_mask = vectors.any(axis=1)
        centred = vectors[audible_mask].astype(np.float32)
        # Subtract the library mean. The pseudo-count of 2 keeps the vectors of a very small library non-zero.
        centred -= centred.sum(axis=0) / (len(centred) + 2)
        unit_vectors = np.zeros((song_count, vectors.shape[1]), np.float32)
        unit_vectors[rows[audible_mask]] = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        return cls(unit_vectors, dict(zip(ATTRIBUTE_NAMES, columns, strict=True)))

    @cached_property
    def analysed_mask(self) -> BoolArray:
        """True where the song has a non-zero vector."""
        return np.asarray(self.vectors.any(axis=1))

    @cached_property
    def silent_mask(self) -> BoolArray:
        """True where the song was analysed but has no vector: it is silent, or shorter than a second."""
        return ~np.isnan(self.attributes["energy"]) & ~self.analysed_mask

    @cached_property
    def analysed_rows(self) -> IntArray:
        return np.flatnonzero(self.analysed_mask)

    def find_nearest(
        self, row: int, count: int, candidate_mask: BoolArray | None = None
    ) -> tuple[IntArray, FloatArray]:
        """Return the `count` most similar rows and their similarities, descending. Empty if `row` has no vector."""
        eligible_mask = (self.analysed_rows != row) & self.analysed_mask[row]
        if candidate_mask is not None:
            eligible_mask &= candidate_mask[self.analysed_rows]
        rows = self.analysed_rows[eligible_mask]
        similarities = (self.vectors @ self.vectors[row])[rows].astype(float)
        top_indices = np.argpartition(-similarities, count)[:count] if count < len(rows) else np.arange(len(rows))
        top_indices = top_indices[np.argsort(-similarities[top_indices], kind="stable")]
        return rows[top_indices], similarities[top_indices]

    def describe_similarity(self, row: int, other: int) -> str:
        """Return a phrase for the listener that names at most two attributes in which the songs are close."""
        similarity = self.vectors[row] @ self.vectors[other]
        if similarity <= WEAK_SIMILARITY:
            return "Not much alike in sound"
        distances = {
            label: abs(self.attributes[name][row] - self.attributes[name][other]) / tolerance
            for name, (label, tolerance) in _SIMILARITY_TOLERANCES.items()
            if self.attributes[name][row] and self.attributes[name][other]  # 0 means that the quality is absent
        }
        shared_labels = sorted(
            (label for label, distance in distances.items() if distance <= 1), key=distances.__getitem__
        )[:2]
        if similarity > STRONG_SIMILARITY:
            return f"Similar {_format_word_list(['tone', *shared_labels])}"
        return (
            f"Loosely alike in sound, with similar {_format_word_list(shared_labels)}"
            if shared_labels
            else "Loosely alike in sound"
        )

    def compute_transition_smoothness(self, row: int, rows: IntArray) -> FloatArray:
        """Score the transition from `row` to each of `rows`, from 0 (abrupt) to 1. An unknown term counts as 0.5."""
        tempo, energy, key, mode = (self.attributes[name] for name in ("tempo", "energy", "key", "mode"))
        # Tempo is compared modulo octaves, and key on the circle of fifths, with a minor key as its relative major.
        octaves = (np.log2(tempo[rows] / tempo[row]) + 0.5) % 1 - 0.5
        fifths = ((key[rows] - key[row] - 3 * (mode[rows] - mode[row])) * 7 + 6) % 12 - 6
        steps = [octaves / _TEMPO_STEP_OCTAVES, (energy[rows] - energy[row]) / _ENERGY_STEP, fifths / _KEY_STEP_FIFTHS]
        tempo_score, energy_score, key_score = np.nan_to_num(1 / (1 + np.square(steps)), nan=0.5)
        timbre_score = (1 + self.vectors[rows] @ self.vectors[row]) / 2
        return np.asarray(0.4 * timbre_score + 0.3 * energy_score + 0.2 * tempo_score + 0.1 * key_score, float)


def _format_word_list(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
