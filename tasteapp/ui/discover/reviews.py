"""The panel that lists public reviews of one item or by one author."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QWidget

from tasteapp.domain.service_protocol import Review, Vote, convert_unit_to_stars
from tasteapp.jobs.sync.reviews import REVIEW_PAGE_SIZE, delete_review, fetch_reviews, vote_on_review
from tasteapp.store.opinions import load_note
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.discover.publish_dialog import PublishDialog, ReviewTarget
from tasteapp.ui.discover.sync_controller import SyncController
from tasteapp.ui.widgets.buttons import create_button, create_tool_button
from tasteapp.ui.widgets.formatting import format_date
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.worker.failures import Failure

_PREVIEW_LENGTH = 600  # characters shown while a review is collapsed
_SMALL_BUTTON_STYLE = "QPushButton { padding: 3px 8px; }"


class ReviewsPanel(QWidget):
    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        settings: SettingsStore,
        messages: StatusMessages,
        sync_controller: SyncController,
    ) -> None:
        super().__init__()
        self._library = library
        self._tasks = tasks
        self._settings = settings
        self._messages = messages
        self._sync_controller = sync_controller
        self.review_target: ReviewTarget | None = None
        self._author: str | None = None
        self._request_id = 0
        self.cards: list[ReviewCard] = []
        self.title = ElidedLabel(role="heading")
        self.message = create_label("", "muted", wrap=True)
        self.back = create_tool_button(
            "back", "Back to the reviews of this music", lambda: self.show_item(self.review_target)
        )
        self.write_button = create_button("Write a review…", self._request_publish_dialog)
        self.more_button = create_button("More reviews", self._request_reviews)
        heading = create_hbox()
        heading.addWidget(self.back)
        heading.addWidget(self.title, stretch=1)
        content = QWidget()
        self._card_layout = create_vbox(spacing=8)
        content_layout = create_vbox(content, spacing=8, margins=(0, 0, 4, 0))
        content_layout.addLayout(self._card_layout)
        content_layout.addWidget(self.message)
        content_layout.addWidget(self.more_button)
        content_layout.addStretch()
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(content)
        column = create_vbox(self, spacing=8)
        column.addLayout(heading)
        column.addWidget(scroll, stretch=1)
        column.addWidget(self.write_button)
        self.show_item(None)

    def show_item(self, review_target: ReviewTarget | None) -> None:
        self.review_target, self._author = review_target, None
        self.title.setText(f"Reviews of {review_target.name}" if review_target else "Reviews")
        self.write_button.setText("Write a review…")
        if review_target and review_target.subject:
            task = self._tasks.submit_read(load_note, review_target.subject, self._library.snapshot.catalogue)
            task.on_success(partial(self._update_write_button, review_target))
        self._reload_reviews()

    def show_author(self, review: Review) -> None:
        self._author = review.author
        self.title.setText(f"Reviews by {_format_author_name(review)}")
        self._reload_reviews()

    def toggle_vote(self, card: ReviewCard, vote: Vote) -> None:
        """Submit `vote` for the review of `card`, or retract it if it is already the current vote."""
        new_vote = None if vote == card.vote else vote
        self._sync_controller.call_service(
            card, partial(self._on_voted, card, new_vote), vote_on_review, card.review.id, new_vote
        )

    def delete_review(self, review: Review) -> None:
        self._sync_controller.call_service(self, self._on_deleted, delete_review, review.item)

    def _update_write_button(self, review_target: ReviewTarget, note: str | None) -> None:
        if note and review_target == self.review_target and not any(card.review.mine for card in self.cards):
            self.write_button.setText("Publish my note…")

    def _on_voted(self, card: ReviewCard, vote: Vote | None, result: object) -> None:
        card.show_vote(card.vote if self._report_failure(result) else vote)

    def _on_deleted(self, result: object) -> None:
        if not self._report_failure(result):
            self._reload_reviews()

    def _report_failure(self, result: object) -> bool:
        """Show a warning and return True if `result` is a `Failure`."""
        if isinstance(result, Failure):
            self._messages.show_warning(result.message)
        return isinstance(result, Failure)

    def _reload_reviews(self) -> None:
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards = []
        self.back.setVisible(bool(self._author))
        self.write_button.setVisible(bool(self.review_target) and not self._author)
        self._request_reviews()

    def _request_reviews(self) -> None:
        self._request_id += 1
        self.more_button.hide()
        self.message.setText(
            "Asking the service…" if self.review_target else "Select something to read what people say."
        )
        if self.review_target:
            item = None if self._author else self.review_target.item
            on_result = partial(self._show_reviews, self._request_id)
            self._sync_controller.call_service(self, on_result, fetch_reviews, item, self._author, len(self.cards))

    def _show_reviews(self, request_id: int, result: list[Review] | Failure) -> None:
        if request_id != self._request_id:
            return
        if isinstance(result, Failure):
            self.message.setText(result.message)
        else:
            for review in result:
                self.cards.append(ReviewCard(self, review, by_author=bool(self._author)))
                self._card_layout.addWidget(self.cards[-1])
            self.message.setText("" if self.cards else "Nobody has reviewed this yet.")
            if not self._author and any(review.mine for review in result):
                self.write_button.setText("Replace my review…")
        self.more_button.setText("Try again" if isinstance(result, Failure) else "More reviews")
        self.more_button.setVisible(isinstance(result, Failure) or len(result) == REVIEW_PAGE_SIZE)

    def _request_publish_dialog(self) -> None:
        if (review_target := self.review_target) and review_target.subject:
            task = self._tasks.submit_read(load_note, review_target.subject, self._library.snapshot.catalogue)
            task.on_success(partial(self._open_publish_dialog, review_target))
        elif review_target:
            self._open_publish_dialog(review_target, None)

    def _open_publish_dialog(self, review_target: ReviewTarget, note: str | None) -> None:
        draft = note or next((card.review.text for card in self.cards if card.review.mine), "")
        dialog = PublishDialog(
            self._library, self._settings, self._messages, self._sync_controller, review_target, self, draft
        )
        dialog.accepted.connect(self._reload_reviews)
        dialog.open()


class ReviewCard(QFrame):
    def __init__(self, panel: ReviewsPanel, review: Review, by_author: bool) -> None:
        super().__init__()
        self.setStyleSheet(_SMALL_BUTTON_STYLE)
        self.setProperty("role", "card")
        self.review, self.vote = review, review.vote
        self.buttons: dict[str, QPushButton] = {}
        subject = " – ".join(filter(None, (review.by, review.name))) or review.item
        self.heading = ElidedLabel(subject if by_author else f"By {_format_author_name(review)}")
        self.heading.setStyleSheet("QLabel { font-weight: 600; }")
        facts = (
            review.value is not None and f"{round(convert_unit_to_stars(review.value), 1):g} ★",
            review.match is not None and not review.mine and f"{review.match:.0%} taste match",
            format_date(review.time),
        )
        self.facts = create_label(" · ".join(fact for fact in facts if fact), "muted", wrap=True)
        is_truncated = len(review.text) > _PREVIEW_LENGTH
        self.text = create_label(review.text[:_PREVIEW_LENGTH] + "…" * is_truncated, wrap=True)
        self._actions = create_hbox(spacing=4)
        column = create_vbox(self, spacing=4, margins=(12, 10, 12, 10))
        for part in (self.heading, self.facts, self.text):
            column.addWidget(part)
        if is_truncated:
            self.buttons["expand"] = create_button("Read it all", self._expand_text)
            column.addWidget(self.buttons["expand"])
        column.addSpacing(2)
        column.addLayout(self._actions)
        if review.mine:
            self._add_button("delete", "Delete", partial(panel.delete_review, review))
            self._actions.addWidget(create_label(f"{review.helpful:,} found it helpful", "muted"))
        else:
            self._add_button("helpful", "Helpful", partial(panel.toggle_vote, self, "helpful")).setCheckable(True)
            self._add_button("report", "Report", partial(panel.toggle_vote, self, "report")).setCheckable(True)
            self.show_vote(review.vote)
        if review.author and not by_author:
            self._add_button("author", "All mine" if review.mine else "All theirs", partial(panel.show_author, review))
            self.buttons["author"].setAccessibleName(f"All reviews by {_format_author_name(review)}")
        self._actions.addStretch()

    def show_vote(self, vote: Vote | None) -> None:
        self.vote = vote
        helpful = self.review.helpful + (vote == "helpful") - (self.review.vote == "helpful")
        self.buttons["helpful"].setText(f"Helpful · {helpful:,}" if helpful else "Helpful")
        for name in ("helpful", "report"):
            self.buttons[name].setChecked(vote == name)

    def _add_button(self, name: str, text: str, callback: Callable[[], object]) -> QPushButton:
        self.buttons[name] = create_button(text, callback)
        self._actions.addWidget(self.buttons[name])
        return self.buttons[name]

    def _expand_text(self) -> None:
        self.text.setText(self.review.text)
        self.buttons["expand"].hide()


def _format_author_name(review: Review) -> str:
    return "you" if review.mine else review.pen_name or "a listener"
