"""The editor for the stars, like, dislike and note of a song or a group."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QWidget

from tasteapp.domain.opinions import Subject
from tasteapp.store.opinions import load_note
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.opinion_controller import OpinionController
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.widgets.buttons import create_tool_button
from tasteapp.ui.widgets.labels import create_label, format_tooltip
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.ui.widgets.stars import StarsEditor
from tasteapp.ui.widgets.theme import get_icon

_MAX_NOTE_PREVIEW_LENGTH = 300


class OpinionBar(QWidget):
    def __init__(
        self, library: LibraryModel, tasks: TaskRunner, opinion_controller: OpinionController, star_size: int = 20
    ) -> None:
        super().__init__()
        self._library = library
        self._tasks = tasks
        self._opinion_controller = opinion_controller
        self.subject: Subject | None = None
        self._like = 0
        self.stars = StarsEditor(star_size)
        self.like = create_tool_button("like", "Like", lambda: self._toggle_like(1))
        self.dislike = create_tool_button("dislike", "Dislike", lambda: self._toggle_like(-1))
        self.note_button = create_tool_button("note", "Note", self._prompt_for_note)
        self.note = create_label("", "muted", wrap=True)
        row = create_hbox(spacing=2)
        row.addWidget(self.stars)
        row.addSpacing(8)
        for button in (self.like, self.dislike, self.note_button):
            row.addWidget(button)
        row.addStretch()
        column = create_vbox(self, spacing=2)
        column.addLayout(row)
        column.addWidget(self.note)
        self.like.setCheckable(True)
        self.dislike.setCheckable(True)
        self.stars.rated.connect(self._rate_subject)
        library.ratings_changed.connect(self._refresh_view)

    def show_subject(self, subject: Subject) -> None:
        if subject != self.subject:
            self.subject = subject
            self._show_note(subject, None)  # clear the previous subject's note while this one loads
        self._refresh_view()

    def _refresh_view(self) -> None:
        snapshot, subject = self._library.snapshot, self.subject
        index = snapshot.catalogue.find_index(subject) if subject else None
        self.setEnabled(index is not None)
        if subject is None or index is None:
            return
        opinions = snapshot.opinions.songs if subject.kind == "song" else snapshot.opinions.groups[subject.kind]
        is_hand_rated = not math.isnan(opinions.stars[index])
        inferred_stars = snapshot.ratings.rating[index] if subject.kind == "song" else 0
        self.stars.show_rating(float(opinions.stars[index] if is_hand_rated else inferred_stars), is_hand_rated)
        noun = "recording" if subject.kind == "song" else subject.kind
        self.stars.setAccessibleName(f"Your rating of this {noun}")
        self.stars.setToolTip(format_tooltip(f"Rate this {noun}; click your rating again to clear it"))
        self._like = int(opinions.like[index])
        self.like.setChecked(self._like > 0)
        self.like.setIcon(get_icon("like", "accent" if self._like > 0 else "muted"))
        self.dislike.setChecked(self._like < 0)
        self.dislike.setIcon(get_icon("dislike", "negative" if self._like < 0 else "muted"))
        self._tasks.submit_read(load_note, subject, snapshot.catalogue).on_success(partial(self._show_note, subject))

    def _show_note(self, subject: Subject, note: str | None) -> None:
        if subject != self.subject:
            return
        note = note or ""
        self.note_button.setIcon(get_icon("note", "accent" if note else "muted"))
        self.note.setText(f"“{note[:_MAX_NOTE_PREVIEW_LENGTH]}{'…' * (len(note) > _MAX_NOTE_PREVIEW_LENGTH)}”")
        self.note.setVisible(bool(note))

    def _rate_subject(self, stars: float | None) -> None:
        if self.subject:
            self.stars.show_rating(stars or 0, stars is not None)
            self._opinion_controller.rate_subjects([self.subject], stars)

    def _toggle_like(self, like: int) -> None:
        if self.subject:
            self._opinion_controller.set_opinion([self.subject], "like", None if like == self._like else like)

    def _prompt_for_note(self) -> None:
        if subject := self.subject:
            task = self._tasks.submit_read(load_note, subject, self._library.snapshot.catalogue)
            task.on_success(partial(self._open_note_dialog, subject))

    def _open_note_dialog(self, subject: Subject, note: str | None) -> None:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        dialog.setWindowTitle(self._library.snapshot.catalogue.get_name(subject))
        dialog.setLabelText(f"Your note on this {'recording' if subject.kind == 'song' else subject.kind}:")
        dialog.setTextValue(note or "")
        dialog.textValueSelected.connect(
            lambda text: self._opinion_controller.set_opinion([subject], "note", text.strip() or None)
        )
        dialog.open()
