"""The placeholder for a view without content: a title, a hint and optional buttons."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QWidget

from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox


class EmptyState(QWidget):
    def __init__(self, title: str = "", hint: str = "") -> None:
        super().__init__()
        self.title, self.hint = create_label(title, "heading", wrap=True), create_label(hint, "muted", wrap=True)
        self._buttons = create_hbox(spacing=10)
        self._buttons.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.column = create_vbox(self, spacing=10, margins=(32, 24, 32, 24))
        self.column.addStretch(2)
        for label in (self.title, self.hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self.column.addWidget(label)
        self.column.addSpacing(6)
        self.column.addLayout(self._buttons)
        self.column.addStretch(3)

    def show_text(self, title: str, hint: str) -> None:
        self.title.setText(title)
        self.hint.setText(hint)

    def add_button(self, text: str, callback: Callable[[], object]) -> QPushButton:
        """Append a button. The first one added has the primary style."""
        push_button = create_button(text, callback, primary=not self._buttons.count())
        self._buttons.addWidget(push_button)
        return push_button
