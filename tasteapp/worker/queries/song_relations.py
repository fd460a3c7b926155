"""The relations tree of a song: its rating's reasons, the songs that influence it, and co-listened songs."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tasteapp.domain.audio_features import WEAK_SIMILARITY
from tasteapp.domain.opinions import GroupKind, Subject
from tasteapp.domain.ratings import Explanation, Reason, SongInfluence
from tasteapp.runtime.formatting import format_times
from tasteapp.runtime.ranking import select_top_positive
from tasteapp.worker.queries import cached_queries
from tasteapp.worker.queries.relation_nodes import (
    MIN_EDGE_STARS,
    LeafSpec,
    RelationBranch,
    RelationNode,
    RelationOutline,
    Relations,
    build_node,
    describe_effect,
    format_signed_stars,
    get_song_subject,
)

if TYPE_CHECKING:
    from tasteapp.worker.session import LibrarySession


HAND_RATING_CAPTION = "Hand rating"
OWN_CAPTION = "The song itself"
COPIES_CAPTION = "Copies"
VERSIONS_CAPTION = "Versions"
SOUND_CAPTION = "Sounds like"
SESSION_CAPTION = "Same sitting"
_CAPTION_BY_REASON = {"same recording": COPIES_CAPTION, "version": VERSIONS_CAPTION, "sound": SOUND_CAPTION}
_GROUP_ORDER: tuple[GroupKind, ...] = ("artist", "album", "work", "composer", "genre")
_MAX_SONGS = 18  # with `_MAX_REASONS`, eleven two-line labels per side, which fill a 720-pixel window
_MAX_REASONS = 4
_MIN_BRANCH_LEAVES, _MAX_BRANCH_LEAVES = 3, 6
_MAX_GROUPS_PER_KIND = 3
_MAX_INFLUENCES = 200


def build_song_relations(session: LibrarySession, row: int, outline: RelationOutline | None) -> Relations:
    """The stars of the hubs sum to the song's rating minus the baseline."""
    explanation = _expand_explanation(session, row)
    influences = session.inference.compute_influences(row, _MAX_INFLUENCES)
    outline = outline or _build_outline(session, row, explanation, influences)
    influence_by_edge = {
        (_get_hub(influence), get_song_subject(session, influence.row)): influence.stars for influence in influences
    }
    # A reason without a branch, such as the era, is assigned to `OWN_CAPTION`.
    reasons_by_hub: dict[Subject | str, list[Reason]] = {hub: [] for hub in outline}
    for reason in explanation.reasons:
        hub = reason.subject or _get_caption(reason.name)
        reasons_by_hub[hub if hub in outline else OWN_CAPTION].append(reason)
    branches = []
    for hub, leaf_specs in outline.items():
        reasons = reasons_by_hub[hub]
        stars = sum(reason.stars for reason in reasons) if reasons or hub == OWN_CAPTION else None
        description = "\n".join(f"{reason.text} ({format_signed_stars(reason.stars)})" for reason in reasons)
        description = description or (
            "Often heard together; that moves no rating" if hub == SESSION_CAPTION else "It adds next to nothing"
        )
        leaves = []
        for target, note in leaf_specs:
            if isinstance(target, str):
                named_reasons = [reason for reason in reasons if reason.name == target]
                text = "\n".join(reason.text for reason in named_reasons) or "This no longer counts"
                leaf_stars = sum(reason.stars for reason in named_reasons)
                leaves.append(RelationNode(target.capitalize(), stars=leaf_stars, description=text))
            else:
                influence = influence_by_edge.get((hub, target))
                lines = [note]
                if influence is not None:
                    lines += [_describe_song_history(session, target), f"It {describe_effect(influence, 'this song')}"]
                leaves.append(build_node(session, target, influence, "\n".join(filter(None, lines))))
        if stars and leaves and hub != OWN_CAPTION and abs(sum(leaf.stars or 0 for leaf in leaves)) < abs(stars) / 2:
            description += "\nMost of that comes from beyond the songs shown"
        node = (
            RelationNode(hub, stars=stars, description=description)
            if isinstance(hub, str)
            else build_node(session, hub, stars, description)
        )
        branches.append(RelationBranch(node, leaves))
    centre_description = (
        f"A typical song gets {explanation.baseline:.2f} stars; the edges that meet here make up the rest"
    )
    centre = get_song_subject(session, row)
    return Relations(build_node(session, centre, description=centre_description), branches, outline, int(centre.key))


def _describe_song_history(session: LibrarySession, song: Subject) -> str:
    """Return a sentence with the hand rating, plays and skips of `song`, or "" if it has none."""
    snapshot, row = session.snapshot, session.get_row(int(song.key))
    stars, plays, skips = snapshot.opinions.songs.stars[row], snapshot.counts.plays[row], snapshot.counts.skips[row]
    facts = [
        f"gave it {stars:g} ★" if not np.isnan(stars) else "",
        f"played it {format_times(plays)}" if plays else "",
        f"skipped it {format_times(skips)}" if skips else "",
    ]
    return f"You {', '.join(parts)}" if (parts := list(filter(None, facts))) else ""


def _expand_explanation(session: LibrarySession, row: int) -> Explanation:
    """Split each group's contribution out of the "other" reason, because every group has its own edge."""
    explanation, catalogue = session.inference.explain_rating(row), session.evidence.catalogue
    explained_subjects = {reason.subject for reason in explanation.reasons}
    minor_reasons = [
        Reason(group.kind, stars, f"{catalogue.get_name(group)} says little either way", group)
        for group, stars in session.inference.compute_group_contributions(row).items()
        if group not in explained_subjects
    ]
    remainder = sum(reason.stars for reason in explanation.reasons if reason.name == "other")
    remainder -= sum(reason.stars for reason in minor_reasons)
    named_reasons = [reason for reason in explanation.reasons if reason.name != "other"]
    return replace(
        explanation,
        reasons=(*named_reasons, *minor_reasons, Reason("other", remainder, "Smaller influences, taken together")),
    )


def _build_outline(
    session: LibrarySession, row: int, explanation: Explanation, influences: list[SongInfluence]
) -> RelationOutline:
    catalogue, sound = session.evidence.catalogue, session.evidence.sound
    candidates: dict[Subject | str, dict[int, str]] = {
        catalogue.get_subject(kind, code): {}
        for kind in _GROUP_ORDER
        for code in catalogue.groups[kind].get_group_codes(row)[:_MAX_GROUPS_PER_KIND].tolist()
    }
    copies_mask = catalogue.recording == catalogue.recording[row]
    for caption, related_mask, note in (
        (COPIES_CAPTION, copies_mask, "The same recording"),
        (VERSIONS_CAPTION, (catalogue.version == catalogue.version[row]) & ~copies_mask, "Another version"),
    ):
        rows = np.flatnonzero(related_mask)[: _MAX_BRANCH_LEAVES + 1].tolist()
        candidates[caption] = {other: f"{note}, on {catalogue.album[other] or 'no album'}" for other in rows}
    for influence in influences:
        if abs(influence.stars) >= MIN_EDGE_STARS and (influence.subject is None or influence.subject in candidates):
            candidates.setdefault(_get_hub(influence), {}).setdefault(influence.row, "")
    for group in [hub for hub in candidates if isinstance(hub, Subject) and len(candidates[hub]) < _MIN_BRANCH_LEAVES]:
        # Pad with the most played members, so that the graph is navigable before any song has an influence.
        members = catalogue.find_member_rows(group)
        for other in members[
            select_top_positive(1 + session.snapshot.counts.plays[members], _MAX_BRANCH_LEAVES)
        ].tolist():
            if (
                len(candidates[group]) < _MIN_BRANCH_LEAVES
                and other != row
                and not any(other in rows for rows in candidates.values())
            ):
                candidates[group][other] = f"Same {group.kind}"

    def is_similar_in_sound(other: int) -> bool:
        """Dissimilar songs also have an influence, but must not be listed under `SOUND_CAPTION`."""
        return bool(sound.vectors[row] @ sound.vectors[other] > WEAK_SIMILARITY)

    # Songs cited by the audio reason are removed from the other branches.
    cited_ids = next((reason.song_ids for reason in explanation.reasons if reason.name == "sound"), ())
    cited = list(filter(is_similar_in_sound, catalogue.find_rows(cited_ids[:_MAX_BRANCH_LEAVES]).tolist()))
    for hub in candidates.keys() - {COPIES_CAPTION, VERSIONS_CAPTION}:
        candidates[hub] = {other: note for other, note in candidates[hub].items() if other not in cited}
    candidates[SOUND_CAPTION] = {
        other: sound.describe_similarity(row, other)
        for other in (*cited, *sound.find_nearest(row, _MAX_BRANCH_LEAVES)[0].tolist())
        if is_similar_in_sound(other)
    }
    co_occurrences = cached_queries.get_listening_sessions(session).find_co_occurring(
        np.flatnonzero(copies_mask), np.arange(len(catalogue)), _MAX_BRANCH_LEAVES
    )
    candidates[SESSION_CAPTION] = {
        int(other): f"Heard in {count} sittings with it" for other, count in zip(*co_occurrences, strict=True)
    }

    selected = _allocate_leaves(candidates, row)
    outline: RelationOutline = {
        hub: [LeafSpec(get_song_subject(session, other), candidates[hub][other]) for other in rows]
        for hub, rows in selected.items()
        if rows or not isinstance(hub, str)
    }
    if any(reason.name == "hand rating" for reason in explanation.reasons):
        outline = {HAND_RATING_CAPTION: [], **outline}
    own_reason_names = [
        reason.name
        for reason in explanation.reasons
        if (reason.subject or _get_caption(reason.name)) not in outline and abs(reason.stars) >= MIN_EDGE_STARS
    ]
    return {OWN_CAPTION: [LeafSpec(name) for name in dict.fromkeys(own_reason_names)][:_MAX_REASONS], **outline}


def _allocate_leaves(candidates: dict[Subject | str, dict[int, str]], centre: int) -> dict[Subject | str, list[int]]:
    """Assign songs to hubs round-robin, so that every kind of relation appears and no song appears twice."""
    selected: dict[Subject | str, list[int]] = {hub: [] for hub in candidates}
    seen = {centre}
    hub_order = sorted(
        candidates, key=lambda hub: (hub not in (COPIES_CAPTION, VERSIONS_CAPTION), isinstance(hub, str))
    )
    for round_index in range(_MAX_BRANCH_LEAVES):
        for hub in hub_order:
            for other in candidates[hub]:
                if other not in seen and len(seen) <= _MAX_SONGS and len(selected[hub]) <= round_index:
                    seen.add(other)
                    selected[hub].append(other)
    return selected


def _get_hub(influence: SongInfluence) -> Subject | str:
    return influence.subject or _get_caption(influence.via)


def _get_caption(reason: str) -> str:
    return _CAPTION_BY_REASON.get(reason, reason.capitalize())
