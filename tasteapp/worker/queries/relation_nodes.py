"""The nodes of a relations tree, which has three levels: the centre, the branch hubs and their leaves."""

from dataclasses import dataclass
from math import isnan, nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tasteapp.domain.opinions import Subject
from tasteapp.runtime.array_types import FloatArray
from tasteapp.worker.queries import cached_queries

if TYPE_CHECKING:
    from tasteapp.worker.session import LibrarySession


MIN_EDGE_STARS = 0.001  # smaller influences get no edge
_SUPPORT_HALF_SATURATION_SONGS = 3  # the confidence-weighted song count at which support is 0.5


class LeafSpec(NamedTuple):
    """A leaf without its values. `target` is a subject or a reason name."""

    target: Subject | str
    note: str = ""


RelationOutline = dict[Subject | str, list[LeafSpec]]
"""Leaves by hub, which is a group or a caption. Reusing an outline keeps the layout stable when ratings change."""


@dataclass(frozen=True)
class RelationNode:
    """A song, a group, or a caption if `subject` is None. `stars` and `description` describe the edge to its parent."""

    name: str
    detail: str = ""
    subject: Subject | None = None
    rating: float = nan
    confidence: float = 0.0
    support: float = 0.0  # 0 to 1
    is_hand_rated: bool = False
    stars: float | None = None  # None if the relation affects no rating
    description: str = ""


class RelationBranch(NamedTuple):
    hub: RelationNode
    leaves: list[RelationNode]


@dataclass(frozen=True)
class Relations:
    centre: RelationNode
    branches: list[RelationBranch]
    outline: RelationOutline
    cover_song_id: int  # the song whose cover represents the centre


def build_node(
    session: LibrarySession, subject: Subject, stars: float | None = None, description: str = "", detail: str = ""
) -> RelationNode:
    snapshot = session.snapshot
    catalogue = snapshot.catalogue
    index = catalogue.find_index(subject)
    if index is None:
        return RelationNode("No longer in the library")
    if subject.kind == "song":
        ratings, opinions, default_detail = snapshot.ratings, snapshot.opinions.songs, catalogue.artist[index] or ""
    else:
        ratings = cached_queries.get_group_ratings(session, subject.kind)
        opinions = snapshot.opinions.groups[subject.kind]
        default_detail = subject.kind.capitalize()
    confidence = float(ratings.confidence[index])
    song_count = None if subject.kind == "song" else catalogue.groups[subject.kind].sizes[index]
    return RelationNode(
        name=catalogue.get_name(subject),
        detail=detail or default_detail,
        subject=subject,
        rating=float(ratings.rating[index]),
        confidence=confidence,
        support=confidence if song_count is None else float(compute_support(confidence, song_count)),
        is_hand_rated=not isnan(opinions.stars[index]),
        stars=stars,
        description=description,
    )


def compute_support(confidence: ArrayLike, song_count: ArrayLike) -> FloatArray:
    """Return the amount of evidence for a group's rating, from 0 to 1; it saturates in `confidence · song_count`."""
    effective_song_count = np.asarray(confidence) * np.asarray(song_count)
    return np.asarray(effective_song_count / (effective_song_count + _SUPPORT_HALF_SATURATION_SONGS))


def compute_mean_rating(session: LibrarySession) -> float:
    rating = session.snapshot.ratings.rating
    return float(rating.mean()) if len(rating) else nan


def get_song_subject(session: LibrarySession, row: int) -> Subject:
    return Subject("song", int(session.evidence.catalogue.ids[row]))


def format_signed_stars(stars: float) -> str:
    return f"{'+' if stars > 0 else '−'}{abs(stars):.2f}" if round(stars, 2) else "≈0"


def describe_effect(stars: float, target_label: str) -> str:
    """Return a verb phrase such as "lifts this song by 0.25 stars"."""
    if abs(stars) < MIN_EDGE_STARS:
        return f"hardly moves {target_label}"
    size = f"{abs(stars):.2f}" if round(stars, 2) else "under 0.01"
    return f"{'lifts' if stars > 0 else 'lowers'} {target_label} by {size} stars"
