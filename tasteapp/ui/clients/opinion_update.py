"""An opinion given in the window, which is displayed before the worker has read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tasteapp.catalogue.snapshot import Snapshot
from tasteapp.domain.opinions import Aspect, Opinions, Subject
from tasteapp.domain.ratings import Ratings
from tasteapp.runtime.array_types import FloatArray, IntArray


@dataclass(eq=False)
class OpinionUpdate:
    aspect: Aspect
    value: float | str | None
    song_ids: IntArray
    groups: Sequence[Subject] = ()

    def apply_to_snapshot(self, snapshot: Snapshot) -> Snapshot:
        """Return a copy of `snapshot` with the stars of `song_ids` replaced. Other aspects change nothing."""
        if self.aspect != "stars" or not len(self.song_ids):
            return snapshot
        rows = snapshot.catalogue.find_rows(self.song_ids)

        def copy_with_value(column: FloatArray, value: float) -> FloatArray:
            column = column.copy()
            column[rows[rows >= 0]] = value
            return column

        value = np.nan if self.value is None else float(self.value)
        songs, ratings = snapshot.opinions.songs, snapshot.ratings
        songs = replace(songs, stars=copy_with_value(songs.stars, value))
        if self.value is not None:
            rating, low, high = (
                copy_with_value(column, value) for column in (ratings.rating, ratings.low, ratings.high)
            )
            ratings = Ratings(rating, low, high, copy_with_value(ratings.confidence, 1))
        return replace(snapshot, opinions=Opinions(songs, snapshot.opinions.groups), ratings=ratings)
