"""Joins and splits recordings by hand, and lists a song's copies in the Why panel."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QHBoxLayout, QWidget

from tasteapp.domain.matching.recordings import RecordingLink
from tasteapp.domain.opinions import Subject
from tasteapp.runtime.formatting import format_count
from tasteapp.store.database import Database
from tasteapp.store.opinions import load_links, restore_links, set_links
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.navigator import Navigator
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.clients.undo_command import CallbackUndoCommand
from tasteapp.ui.songs.song_list import SongList
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_vbox

MAX_JOINED_SONGS = 100  # a larger selection is probably an accidental Select All
_CONFLICTING_RATINGS_NOTE = "Those that you rated keep their own ratings."


def find_recording_copies(library: LibraryModel, song_ids: Sequence[int]) -> list[int]:
    """Return the ids of all songs that share a recording with any of `song_ids`, including those songs."""
    catalogue = library.snapshot.catalogue
    rows = catalogue.find_rows(song_ids)
    return list(catalogue.ids[np.isin(catalogue.recording, catalogue.recording[rows[rows >= 0]])].tolist())


def join_recordings(
    library: LibraryModel, tasks: TaskRunner, messages: StatusMessages, undo_stack: QUndoStack, song_ids: Sequence[int]
) -> None:
    if not 2 <= len(song_ids) <= MAX_JOINED_SONGS:
        messages.show_message(f"Select from 2 to {MAX_JOINED_SONGS} songs to join them as one recording.")
        return
    target_id, *other_ids = find_recording_copies(library, song_ids)
    _push_link_change(tasks, undo_stack, "join", lambda links: links | dict.fromkeys(other_ids, target_id))
    song_count = format_count(len(other_ids) + 1, "song")
    if _has_conflicting_hand_ratings(library, [target_id, *other_ids]):
        messages.show_message(f"{song_count} now share their history. {_CONFLICTING_RATINGS_NOTE}")
    else:
        messages.show_message(f"{song_count} now share their history and rating.")


def split_recordings(
    library: LibraryModel, tasks: TaskRunner, messages: StatusMessages, undo_stack: QUndoStack, song_ids: Sequence[int]
) -> None:
    split_ids = set(song_ids)
    catalogue = library.snapshot.catalogue
    remaining_ids = [song_id for song_id in find_recording_copies(library, song_ids) if song_id not in split_ids]
    representatives = dict(
        zip(catalogue.recording[catalogue.find_rows(remaining_ids)].tolist(), remaining_ids, strict=True)
    )

    def unlink_songs(links: dict[int, int | None]) -> dict[int, int | None]:
        # Relink songs whose link target is being split off, so that they stay joined to each other.
        orphan_ids = [song_id for song_id in remaining_ids if links.get(song_id) in split_ids]
        recordings = catalogue.recording[catalogue.find_rows(orphan_ids)].tolist()
        retained_links = {
            song_id: representatives[recording] for song_id, recording in zip(orphan_ids, recordings, strict=True)
        }
        return links | retained_links | dict.fromkeys(split_ids)

    _push_link_change(tasks, undo_stack, "split", unlink_songs)
    messages.show_message(f"{format_count(len(split_ids), 'song')} now rated apart from any copies.")


def _has_conflicting_hand_ratings(library: LibraryModel, song_ids: Sequence[int]) -> bool:
    stars = library.snapshot.opinions.songs.stars[library.snapshot.catalogue.find_rows(song_ids)]
    return len(set(stars[~np.isnan(stars)].tolist())) > 1


def _push_link_change(
    tasks: TaskRunner,
    undo_stack: QUndoStack,
    name: str,
    transform_links: Callable[[dict[int, int | None]], dict[int, int | None]],
) -> None:
    # Used only on the writer thread, which runs `apply_change` and `revert_change` in submission order.
    changed_ids: list[int] = []
    previous_links: list[RecordingLink] = []

    def apply_change(db: Database) -> None:
        nonlocal changed_ids, previous_links
        changed_ids, previous_links = [], []  # a failed write leaves nothing to undo
        with db.write_transaction():
            links = dict(load_links(db))
            changes = [RecordingLink(*link) for link in transform_links(links).items() if link not in links.items()]
            set_links(db, changes)
        changed_ids = [link.song_id for link in changes]
        previous_links = [RecordingLink(song_id, links[song_id]) for song_id in changed_ids if song_id in links]

    def revert_change(db: Database) -> None:
        restore_links(db, changed_ids, previous_links)

    undo_stack.push(
        CallbackUndoCommand(name, lambda: tasks.submit_write(apply_change), lambda: tasks.submit_write(revert_change))
    )


class CopiesSection(QWidget):
    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        navigator: Navigator,
        messages: StatusMessages,
        undo_stack: QUndoStack,
    ) -> None:
        super().__init__()
        self._library = library
        self._navigator = navigator
        self._song_id = 0
        self.sentence = create_label("", "muted", wrap=True)
        buttons = QHBoxLayout()
        buttons.addWidget(create_button("Show", self._show_copies))
        buttons.addWidget(
            create_button(
                "Not the same", lambda: split_recordings(library, tasks, messages, undo_stack, [self._song_id])
            )
        )
        buttons.addStretch()
        column = create_vbox(self, spacing=6)
        column.addWidget(create_label("SAME RECORDING", "section"))
        column.addWidget(self.sentence)
        column.addLayout(buttons)

    def show_song(self, song_id: int) -> None:
        self._song_id = song_id
        copy_ids = find_recording_copies(self._library, [song_id])
        other_songs = format_count(len(copy_ids) - 1, "other song")
        if _has_conflicting_hand_ratings(self._library, copy_ids):
            self.sentence.setText(f"It shares its history with {other_songs}. {_CONFLICTING_RATINGS_NOTE}")
        else:
            self.sentence.setText(f"It shares its history and rating with {other_songs}.")
        self.setVisible(len(copy_ids) > 1)

    def _show_copies(self) -> None:
        song_id = self._song_id
        self._navigator.navigate_to_view(
            "Songs", SongList("The same recording", find_recording_copies(self._library, [song_id]))
        )
        self._navigator.set_focused_subject(Subject("song", song_id))
