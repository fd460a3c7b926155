"""Factories for box layouts and card frames."""

from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

Margins = tuple[int, int, int, int]  # left, top, right, bottom


def create_vbox(parent: QWidget | None = None, spacing: int = 6, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.TopToBottom, parent, spacing, margins)


def create_hbox(parent: QWidget | None = None, spacing: int = 6, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.LeftToRight, parent, spacing, margins)


def create_card_frame() -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    return frame


def _create_box_layout(
    direction: QBoxLayout.Direction, parent: QWidget | None, spacing: int, margins: Margins
) -> QBoxLayout:
    layout = QBoxLayout(direction, parent)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    return layout
