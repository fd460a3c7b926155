"""The sentences that tell the listener why a song was picked."""

from typing import TYPE_CHECKING

import numpy as np

from tasteapp.runtime.array_types import SECONDS_PER_DAY
from tasteapp.runtime.formatting import format_days
from tasteapp.taste.sequencing.mix_weights import RecordingListenTotals
from tasteapp.taste.sequencing.mixer import MixPick

if TYPE_CHECKING:
    from tasteapp.taste.inference import Inference

_MIN_FAVOURITE_STARS = 3.8
_LOW_RATING_STARS = 2.8
_MIN_REASON_STARS = 0.05  # a smaller reason is not quoted
_MIN_SMOOTHNESS = 0.7
_MIN_ABSENCE_DAYS = 60


def explain_pick(
    pick: MixPick, inference: Inference, listen_totals: RecordingListenTotals, similarity_reason: str | None = None
) -> str:
    """`similarity_reason` describes the pick's relation to the mix's seed song, if there is one."""
    evidence = inference.evidence
    if pick.role == "start":
        return "The song that this mix starts from."
    if pick.role == "movement":
        works = evidence.catalogue.groups["work"]
        return f"Continues {works.names[works.primary[pick.row]]}."
    sentences = [f"A change of course after {pick.skip_run_length} skips"] if pick.skip_run_length else []
    sentences += [similarity_reason] if similarity_reason else []
    sentences += _describe_rating(pick, inference, listen_totals)
    if (
        pick.previous_row is not None
        and evidence.sound.compute_transition_smoothness(pick.previous_row, np.array([pick.row]))[0] >= _MIN_SMOOTHNESS
    ):
        sentences.append("Flows from the song before")
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences)


def _describe_rating(pick: MixPick, inference: Inference, listen_totals: RecordingListenTotals) -> list[str]:
    row, evidence = pick.row, inference.evidence
    stars, rating = evidence.opinions.songs.stars[row], inference.ratings.rating[row]
    days = (evidence.now - np.fmax(listen_totals.last_played[row], listen_totals.last_skipped[row])) / SECONDS_PER_DAY
    absence_sentences = [f"Not heard for {format_days(days)}"] if days >= _MIN_ABSENCE_DAYS else []
    if not np.isnan(stars):
        return [f"You gave it {stars:g} stars", *absence_sentences]
    best_reason = inference.find_best_reason(row)
    # Drop the negative clause, which only the Why panel shows.
    positive_sentences = (
        [best_reason.text.partition(". But ")[0]] if best_reason and best_reason.stars >= _MIN_REASON_STARS else []
    )
    if not listen_totals.plays[row] + listen_totals.skips[row]:
        return ["Not heard yet", *positive_sentences]
    if rating < _LOW_RATING_STARS:
        return [
            "Another chance, in case the skips came at a bad moment" if listen_totals.skips[row] else "A long shot",
            *absence_sentences,
        ]
    if rating >= _MIN_FAVOURITE_STARS:
        return ["A favourite", *positive_sentences, *absence_sentences]
    if pick.role == "discovery":
        return ["Heard too little to be sure", *positive_sentences, *absence_sentences]
    return [*(positive_sentences or ["Its turn to come round again"]), *absence_sentences]
