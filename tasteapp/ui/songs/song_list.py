"""A titled list of song ids, used as a navigation target of the Songs view."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SongList:
    title: str
    song_ids: Sequence[int]
