"""The page that the Songs view shows while the library is empty."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLabel

from tasteapp.ui.widgets.empty_state import EmptyState
from tasteapp.ui.widgets.labels import create_label, set_role
from tasteapp.ui.widgets.theme import get_icon


class WelcomePage(EmptyState):
    def __init__(self, buttons: dict[str, Callable[[], object]]) -> None:
        super().__init__(
            "Welcome to Tasteapp",
            "Play your music as you always do. Every song gets a rating, and a reason for it.\n"
            "Bring your history from iTunes, Spotify or Last.fm and the ratings are good from the start.",
        )
        set_role(self.title, "title")
        logo = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        logo.setPixmap(get_icon("tasteapp").pixmap(QSize(96, 96), self.devicePixelRatioF()))
        self.column.insertWidget(1, logo)
        for text, callback in buttons.items():
            self.add_button(text, callback)
        hint = create_label(
            "Or drop a folder or an exported file on this window. Your music files are only read.", "muted", True
        )
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.column.insertWidget(self.column.count() - 1, hint)
