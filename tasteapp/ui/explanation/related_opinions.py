"""The Why panel section for rating a song's work, album, artists, composer or genre."""

from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QWidget

from tasteapp.domain.opinions import GroupKind, Subject
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.opinion_controller import OpinionController
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_vbox
from tasteapp.ui.widgets.opinion_bar import OpinionBar
from tasteapp.ui.widgets.text_keys import propagate_text_keys

_KIND_DESCRIPTIONS: dict[GroupKind, str] = {
    "work": "The piece, whoever performs it",
    "album": "The album as a whole",
    "artist": "The artist, over all their songs",
    "composer": "The composer, whoever performs them",
    "genre": "The whole genre",
}


class _NoWheelComboBox(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel must scroll the panel, not change the selected subject


class RelatedOpinions(QWidget):
    def __init__(self, library: LibraryModel, tasks: TaskRunner, opinion_controller: OpinionController) -> None:
        super().__init__()
        self._library = library
        self._subjects: list[Subject] = []
        self.subject_selector = _NoWheelComboBox(minimumContentsLength=10)
        self.subject_selector.setAccessibleName("What to rate")
        self.subject_selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        propagate_text_keys(self.subject_selector)
        self.description_label = create_label("", "muted", wrap=True)
        self.opinion = OpinionBar(library, tasks, opinion_controller)
        column = create_vbox(self, spacing=6)
        for widget in (
            create_label("ALSO RATE", "section"),
            self.subject_selector,
            self.description_label,
            self.opinion,
        ):
            column.addWidget(widget)
        self.subject_selector.currentIndexChanged.connect(self._on_subject_selected)

    def show_song(self, song_id: int) -> None:
        catalogue = self._library.snapshot.catalogue
        row = int(catalogue.find_rows([song_id])[0])
        subjects = [
            catalogue.get_subject(kind, code)
            for kind in _KIND_DESCRIPTIONS
            for code in catalogue.groups[kind].get_group_codes(row)
        ]
        if subjects != self._subjects:
            self._subjects = subjects
            self.subject_selector.clear()
            self.subject_selector.addItems(
                [f"{subject.kind.capitalize()}: {catalogue.get_name(subject)}" for subject in subjects]
            )
        self.setVisible(bool(subjects))

    def _on_subject_selected(self, index: int) -> None:
        if index >= 0 and (subject := self._subjects[index]).kind != "song":
            self.description_label.setText(_KIND_DESCRIPTIONS[subject.kind])
            self.opinion.show_subject(subject)
