"""Measures the time heard of each listen, and emits the `Listen` when it ends."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal

from tasteapp.domain.listens import EndReason, Listen, ListenOutcome, ListenTable, StartReason


@dataclass
class _ActiveListen:
    song_id: int
    started_at: float
    start_reason: StartReason
    length: float | None
    is_private: bool
    is_already_counted: bool
    heard_seconds: float = 0.0


class ListenTracker(QObject):
    listen_ended = Signal(int, bool)  # the song id and whether it was skipped; also emitted for unrecorded listens
    listen_recorded = Signal(object)  # a `Listen` to store in the history

    def __init__(self, parent: QObject, clock: Callable[[], float]) -> None:
        super().__init__(parent)
        self.position = 0.0
        self.is_private = False
        self.private_song_ids: set[int] = set()
        self.is_counted = False  # if true, resuming the current song records no further listen
        self._clock = clock
        self._active_listen: _ActiveListen | None = None

    @property
    def is_active(self) -> bool:
        return self._active_listen is not None

    def begin_listen(self, song_id: int, start_reason: StartReason, length: float | None) -> None:
        self._active_listen = _ActiveListen(
            song_id, self._clock(), start_reason, length, self.is_private, self.is_counted
        )

    def reset_position(self) -> None:
        self.position, self.is_counted = 0.0, False

    def update_position(self, position: float) -> None:
        if self._active_listen:
            self._active_listen.heard_seconds += max(position - self.position, 0.0)
        self.position = position

    def set_private(self, private: bool) -> None:
        """Enabling `private` also marks the active listen; disabling it does not unmark that listen."""
        self.is_private = private
        if self._active_listen and private:
            self._active_listen.is_private = True

    def end_listen(self, end_reason: EndReason) -> None:
        """End the active listen. No signal is emitted if its `heard_seconds` is 0."""
        active, self._active_listen = self._active_listen, None
        if active and active.is_private:
            self.private_song_ids.add(active.song_id)
        if not active or not active.heard_seconds:
            return
        listen = Listen(
            active.song_id,
            active.started_at,
            active.start_reason,
            end_reason,
            round(active.heard_seconds, 2),
            round(self.position, 2),
        )
        outcome = classify_listen(listen, active.length)
        is_unrecorded = active.is_private or active.is_already_counted
        # A play that is interrupted and then resumed must not count twice.
        self.is_counted = is_unrecorded or outcome == ListenOutcome.PLAY
        if not is_unrecorded:
            self.listen_recorded.emit(listen)
        # A mix names skips in its reasons, which are saved outside private mode, so a private skip is withheld there.
        is_reportable = self.is_private or not active.is_private
        self.listen_ended.emit(active.song_id, outcome == ListenOutcome.SKIP and is_reportable)


def classify_listen(listen: Listen, length: float | None) -> ListenOutcome:
    columns = np.array([[0, 0, *listen[1:], length]], float).T
    return ListenOutcome(ListenTable(*columns).outcome[0])
