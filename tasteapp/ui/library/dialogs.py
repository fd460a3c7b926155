"""Confirmation dialogs for operations that modify files or listening history."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QDialog, QPushButton, QWidget

from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox

DIALOG_WIDTH = 480


class BaseDialog(QDialog):
    """A dialog with a heading, a `body` layout and a button row. It is deleted on close."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(DIALOG_WIDTH)
        self.body, self._buttons = create_vbox(spacing=8), create_hbox(spacing=8)
        column = create_vbox(self, 14, (24, 20, 24, 20))
        column.addWidget(create_label(title, "heading", wrap=True))
        column.addLayout(self.body, 1)
        column.addLayout(self._buttons)
        self._buttons.addStretch()

    def add_button(self, text: str, callback: Callable[[], object], primary: bool = False) -> QPushButton:
        push_button = create_button(text, callback, primary)
        self._buttons.addWidget(push_button)
        if primary:
            push_button.setDefault(True)
            push_button.setFocus()
        return push_button

    def accept_and_run(self, callback: Callable[[], object]) -> None:
        self.accept()
        callback()


class ConfirmationDialog(BaseDialog):
    """Has a button for each of `answers` (label to callback). Enter cancels, so it never confirms by accident."""

    def __init__(
        self, parent: QWidget | None, title: str, text: str, answers: Mapping[str, Callable[[], object]]
    ) -> None:
        super().__init__(parent, title)
        self.text = create_label(text, wrap=True)
        self.body.addWidget(self.text)
        cancel_button = self.add_button("Cancel" if answers else "Close", self.reject)
        cancel_button.setDefault(True)
        cancel_button.setFocus()
        for answer, callback in answers.items():
            # With autoDefault, Enter would activate the focused button instead of Cancel.
            self.add_button(answer, partial(self.accept_and_run, callback)).setAutoDefault(False)

    def sizeHint(self) -> QSize:
        """Compute the height at the actual width. Qt's default assumes a narrower width, and is too tall."""
        width = max(DIALOG_WIDTH, self.minimumSizeHint().width())
        return QSize(width, self.heightForWidth(width))


def prompt_for_choice(title: str, text: str, *answers: str) -> str | None:
    """Show a modal dialog and return the selected answer, or None if cancelled. No main window is required."""
    window, selected_answers = QApplication.activeWindow(), list[str]()
    parent = window if window and window.isVisible() else None
    ConfirmationDialog(
        parent, title, text, {answer: partial(selected_answers.append, answer) for answer in answers}
    ).exec()
    return selected_answers[0] if selected_answers else None
