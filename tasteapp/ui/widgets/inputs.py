"""The segmented control and the search box."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QToolButton, QWidget

from tasteapp.catalogue.search import MAX_SEARCH_LENGTH
from tasteapp.ui.widgets.layouts import create_hbox
from tasteapp.ui.widgets.theme import get_icon


class SegmentedControl(QWidget):
    """A row of mutually exclusive buttons."""

    changed = Signal()

    def __init__(self, name: str, options: Iterable[str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.buttons = {text: QToolButton() for text in options}
        self._group = QButtonGroup(self)
        row = create_hbox(self, spacing=2)
        for text, button in self.buttons.items():
            button.setText(text)
            button.setAccessibleName(text)
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self._group.addButton(button)
            row.addWidget(button)
        self.select_option(next(iter(self.buttons)))
        self._group.buttonToggled.connect(lambda _, is_checked: self.changed.emit() if is_checked else None)

    @property
    def selected_text(self) -> str:
        return next(text for text, button in self.buttons.items() if button.isChecked())

    def select_option(self, text: str) -> None:
        self.buttons[text].setChecked(True)


class SearchBox(QLineEdit):
    def __init__(self, placeholder: str, width: int | None = 180) -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True, maxLength=MAX_SEARCH_LENGTH)
        self.setAccessibleName(placeholder)
        self.addAction(get_icon("search", "muted"), QLineEdit.ActionPosition.LeadingPosition)
        if width:
            self.setFixedWidth(width)

    def start_search(self, text: str) -> None:
        """Take the focus and replace the query with `text`, which was typed in another widget."""
        self.setFocus()
        self.selectAll()
        self.insert(text)
