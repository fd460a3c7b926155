"""The dialog that publishes a note or new text as a public review."""

import math
from typing import NamedTuple, Self

from PySide6.QtWidgets import QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from tasteapp.domain.opinions import Subject
from tasteapp.jobs.sync.payload import get_service_item_key
from tasteapp.jobs.sync.reviews import publish_review
from tasteapp.store.settings import Setting
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.discover.service_dialog import ServiceCallDialog
from tasteapp.ui.discover.sync_controller import SyncController
from tasteapp.ui.widgets.labels import create_label

PEN_NAME = Setting("service.pen_name", str, "")
_MAX_PEN_NAME_LENGTH = 80


class ReviewTarget(NamedTuple):
    item: str
    name: str
    subject: Subject | None = None  # None if the item is not in the library

    @classmethod
    def build_from_subject(cls, library: LibraryModel, messages: StatusMessages, subject: Subject) -> Self | None:
        """Return the target for `subject`, or show a warning and return None if it has no service item key."""
        if item := get_service_item_key(library.snapshot, subject):
            return cls(item, library.snapshot.catalogue.get_name(subject), subject)
        messages.show_warning(
            "The service is not told of music that is hidden or left out, or that has no artist or title"
        )
        return None

    def get_hand_rating(self, library: LibraryModel) -> float | None:
        snapshot, subject = library.snapshot, self.subject
        if subject is None or (index := snapshot.catalogue.find_index(subject)) is None:
            return None
        opinions = snapshot.opinions.songs if subject.kind == "song" else snapshot.opinions.groups[subject.kind]
        return None if math.isnan(stars := float(opinions.stars[index])) else stars


class PublishDialog(ServiceCallDialog[None]):
    def __init__(
        self,
        library: LibraryModel,
        settings: SettingsStore,
        messages: StatusMessages,
        sync_controller: SyncController,
        review_target: ReviewTarget,
        parent: QWidget,
        draft: str,
    ) -> None:
        super().__init__(sync_controller, "Publish a review", "Publish", parent)
        self._settings = settings
        self._messages = messages
        self._item, self._stars = review_target.item, review_target.get_hand_rating(library)
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setAccessibleName("Your review")
        self.text.setPlainText(draft)
        self.pen_name = QLineEdit(
            settings.get_value(PEN_NAME), placeholderText="Optional", maxLength=_MAX_PEN_NAME_LENGTH
        )
        stars = f", with your {self._stars:g} ★" if self._stars else ""
        audience = (
            f"Everyone on the service can read this review of “{review_target.name}”{stars}, find your other reviews, "
            "and see how well your taste matches theirs."
        )
        form = QFormLayout()
        form.addRow("Pen &name", self.pen_name)
        self.body.addWidget(create_label(audience, "muted", wrap=True))
        self.body.addWidget(self.text, stretch=1)
        self.body.addLayout(form)
        self.text.setFocus()
        self.resize(520, 380)

    def on_confirmed(self) -> None:
        self.call_service(publish_review, self._item, self.text.toPlainText(), self._stars, self.pen_name.text())

    def on_succeeded(self, result: None) -> None:
        self._settings.set_value(PEN_NAME, self.pen_name.text().strip())
        self._messages.show_message("Your review is published")
