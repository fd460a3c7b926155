"""Refills the queue from an unbounded asynchronous source, such as the mix."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tasteapp.player.queue import PlayQueue

# Large enough for a few quick skips, and small enough that each song is selected with recent context.
LOOKAHEAD_SONG_COUNT = 3
_MAX_HISTORY_SONGS = 50


class GeneratedSong(NamedTuple):
    song_id: int
    reason: str


class RefillRequest(NamedTuple):
    queued_ids: list[int]  # the songs that precede the requested ones, oldest first
    song_count: int
    declined_ids: list[int]  # songs that the user recently removed from the queue


QueueSource = Callable[[RefillRequest, Callable[[Sequence[GeneratedSong]], None]], None]


class QueueFiller:
    def __init__(self, title: str, source: QueueSource, queue: PlayQueue, on_filled: Callable[[int], None]) -> None:
        """`on_filled` receives the queue index of the first new song."""
        self.title = title
        self.declined_ids: list[int] = []
        self._source = source
        self._queue = queue
        self._on_filled = on_filled
        self._pending_request: RefillRequest | None = None
        self._is_replacing = False

    def refill_queue(self, replace_upcoming: bool = False) -> None:
        """Request songs if fewer than `LOOKAHEAD_SONG_COUNT` are upcoming. The request supersedes any pending one.

        With `replace_upcoming`, the result replaces the upcoming generated songs.
        """
        queue = self._queue
        self._is_replacing |= replace_upcoming
        stale_indices = queue.get_generated_indices(queue.index + 1) if self._is_replacing else np.empty(0, np.int64)
        retained_ids = np.delete(queue.song_ids, stale_indices)
        count = LOOKAHEAD_SONG_COUNT - len(retained_ids[queue.index + 1 :])
        if count > 0 or len(stale_indices):
            queued_ids = retained_ids[max(queue.index - _MAX_HISTORY_SONGS, 0) :][-2 * _MAX_HISTORY_SONGS :].tolist()
            request = RefillRequest(queued_ids, max(count, 1), self.declined_ids[-_MAX_HISTORY_SONGS:])
            self._pending_request = request
            self._source(request, lambda songs: self._on_songs_generated(request, songs))

    def cancel(self) -> None:
        self._pending_request, self._is_replacing = None, False

    def _on_songs_generated(self, request: RefillRequest, songs: Sequence[GeneratedSong]) -> None:
        if request is not self._pending_request:
            return
        queue = self._queue
        if self._is_replacing and songs:
            queue.remove_songs(queue.get_generated_indices(queue.index + 1))
        self._pending_request, self._is_replacing = None, False
        queue.insert_songs(len(queue), [song.song_id for song in songs], [song.reason for song in songs])
        self._on_filled(len(queue) - len(songs))
