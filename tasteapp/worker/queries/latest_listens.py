"""The query for the History view: the latest listens of the songs that match a search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tasteapp.catalogue.search import search_songs
from tasteapp.domain.listens import ListenTable
from tasteapp.runtime.array_types import IntArray
from tasteapp.runtime.errors import UserError

if TYPE_CHECKING:
    from tasteapp.worker.session import LibrarySession


@dataclass(frozen=True)
class LatestListens:
    listens: ListenTable  # newest first
    song_ids: IntArray
    total_count: int  # number of matches before truncation to `max_count`
    search_error: str = ""  # the message for an invalid query, or empty


def get_latest_listens(session: LibrarySession, query: str, max_count: int, now: float) -> LatestListens:
    listens, search_error = session.evidence.history.listens, ""
    try:
        matching_indices = np.flatnonzero(search_songs(session.snapshot, query, now)[listens.row])
    except UserError as error:
        matching_indices, search_error = np.empty(0, np.int64), f"{error}."
    latest = listens.select_rows(matching_indices[::-1][:max_count])
    return LatestListens(latest, session.evidence.catalogue.ids[latest.row], len(matching_indices), search_error)
