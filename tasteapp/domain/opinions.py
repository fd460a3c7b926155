"""Explicit feedback (stars, likes and notes) on songs and on groups of songs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tasteapp.runtime.array_types import FloatArray, IntArray

GroupKind = Literal["artist", "album", "genre", "composer", "work"]
GROUP_KINDS: tuple[GroupKind, ...] = ("artist", "album", "genre", "composer", "work")
SubjectKind = Literal["song", "artist", "album", "genre", "composer", "work"]
Aspect = Literal["stars", "like", "note"]
Origin = Literal["tag", "import", "hand"]

MIN_STARS = 1.0
MAX_STARS = 5.0


class Subject(NamedTuple):
    """A song id or a group key. Unlike rows and codes, these stay valid when the catalogue is rebuilt."""

    kind: SubjectKind
    key: int | str


class Opinion(NamedTuple):
    """`value` is stars from 1 to 5, a like of 1 or -1, or a note's text. None clears the previous value."""

    subject: Subject
    aspect: Aspect
    value: float | str | None
    at: float
    origin: Origin = "hand"
    # As in `precedence.OpinionRecord`. Without `effective_at`, it is ordered after every stored opinion.
    source: str | None = None
    source_name: str | None = None
    effective_at: float | None = None
    received_at: float | None = None


@dataclass(frozen=True)
class CurrentOpinions:
    """The effective stars and likes, by song row or by group code."""

    stars: FloatArray
    like: IntArray  # 1, -1, or 0 for none
    at: FloatArray  # the later of the timestamps of `stars` and `like`


@dataclass(frozen=True)
class Opinions:
    songs: CurrentOpinions
    groups: dict[GroupKind, CurrentOpinions]
