"""The relations tree of a group: its best and worst songs, overlapping groups, and co-listened groups."""

from typing import TYPE_CHECKING

import numpy as np

from tasteapp.catalogue.ordering import select_cover_row
from tasteapp.domain.opinions import GroupKind, Subject
from tasteapp.runtime.array_types import IntArray
from tasteapp.runtime.formatting import format_count
from tasteapp.runtime.ranking import select_top_positive
from tasteapp.worker.queries import cached_queries
from tasteapp.worker.queries.relation_nodes import (
    LeafSpec,
    RelationBranch,
    RelationNode,
    RelationOutline,
    Relations,
    build_node,
    compute_mean_rating,
    describe_effect,
    get_song_subject,
)
from tasteapp.worker.queries.song_relations import SESSION_CAPTION

if TYPE_CHECKING:
    from tasteapp.worker.session import LibrarySession


BEST_SONGS_CAPTION, WEAKEST_SONGS_CAPTION = "Best songs", "Weakest songs"
# Maximum leaves by centre kind and related kind, chosen so that each tree has about twenty.
_RELATED_GROUP_LIMITS: dict[GroupKind, dict[GroupKind, int]] = {
    "artist": {"album": 5, "artist": 2, "composer": 2, "genre": 2},
    "album": {"artist": 4, "work": 2, "composer": 3, "genre": 2},
    "genre": {"artist": 7, "album": 4},
    "composer": {"work": 4, "artist": 3, "album": 3, "genre": 1},
    "work": {"composer": 2, "artist": 4, "album": 4, "genre": 1},
}
_MAX_BEST_SONGS, _MAX_WEAKEST_SONGS, _MAX_CO_LISTENED_GROUPS = 6, 3, 4


def build_group_relations(
    session: LibrarySession, kind: GroupKind, code: int, outline: RelationOutline | None
) -> Relations:
    """An edge's stars are Σ (song rating − library mean) / group size, over the group's songs that it covers."""
    catalogue, mean_rating = session.evidence.catalogue, compute_mean_rating(session)
    centre, rows = catalogue.get_subject(kind, code), catalogue.groups[kind].get_member_rows(code)
    outline = outline or _build_outline(session, kind, code, rows)
    contributions = np.zeros(len(catalogue))
    contributions[rows] = (session.snapshot.ratings.rating[rows] - mean_rating) / len(rows)
    average_label = f"this {kind}'s average"
    branches = []
    for caption, leaf_specs in outline.items():
        leaves, covered_mask = [], np.zeros(len(catalogue), bool)
        for target, note in leaf_specs:
            assert isinstance(target, Subject)
            members = catalogue.find_member_rows(target)
            covered_mask[members], stars = True, float(contributions[members].sum())
            if caption == SESSION_CAPTION:
                leaves.append(build_node(session, target, None, "Often heard together; that moves no rating", note))
            else:
                prefix = "It" if target.kind == "song" else "Through the songs in common, it"
                leaves.append(
                    build_node(session, target, stars, f"{prefix} {describe_effect(stars, average_label)}", note)
                )
        if caption == SESSION_CAPTION:
            hub = RelationNode(SESSION_CAPTION, description="That moves no rating")
        else:
            total = float(contributions[covered_mask].sum())
            description = f"Taken together, this branch {describe_effect(total, average_label)}"
            hub = RelationNode(str(caption), stars=total, description=description)
        branches.append(RelationBranch(hub, leaves))
    description = (
        f"Its songs average {mean_rating + contributions.sum():.2f} stars, and the library's {mean_rating:.2f}"
    )
    node = build_node(
        session, centre, description=description, detail=f"{kind.capitalize()} · {format_count(len(rows), 'song')}"
    )
    return Relations(node, branches, outline, int(catalogue.ids[select_cover_row(catalogue, rows)]))


def _build_outline(session: LibrarySession, kind: GroupKind, code: int, rows: IntArray) -> RelationOutline:
    catalogue, rating = session.evidence.catalogue, session.snapshot.ratings.rating
    distinct = rows[np.unique(catalogue.recording[rows], return_index=True)[1]]
    ranked = distinct[np.lexsort((-session.snapshot.counts.plays[distinct], -rating[distinct]))].tolist()
    label_column = catalogue.album if kind == "artist" else catalogue.artist
    outline: RelationOutline = {
        caption: [LeafSpec(get_song_subject(session, row), label_column[row] or "") for row in selected_rows]
        for caption, selected_rows in (
            (BEST_SONGS_CAPTION, ranked[:_MAX_BEST_SONGS]),
            (WEAKEST_SONGS_CAPTION, ranked[_MAX_BEST_SONGS:][-_MAX_WEAKEST_SONGS:]),
        )
    }
    for other_kind, count in _RELATED_GROUP_LIMITS[kind].items():
        groups = catalogue.groups[other_kind]
        shared_counts = np.bincount(groups.list_memberships(rows)[1], minlength=len(groups))
        if other_kind == kind:
            shared_counts[code] = 0
        outline["Appears with" if other_kind == kind else f"{other_kind.capitalize()}s"] = [
            LeafSpec(catalogue.get_subject(other_kind, other), f"{format_count(shared_counts[other], 'song')}")
            for other in select_top_positive(shared_counts, count).tolist()
        ]
    co_occurrences = cached_queries.get_listening_sessions(session).find_co_occurring(
        rows, catalogue.groups[kind].primary, _MAX_CO_LISTENED_GROUPS
    )
    outline[SESSION_CAPTION] = [
        LeafSpec(catalogue.get_subject(kind, int(other)), f"{session_count} sittings")
        for other, session_count in zip(*co_occurrences, strict=True)
    ]
    return {caption: leaf_specs for caption, leaf_specs in outline.items() if leaf_specs}
