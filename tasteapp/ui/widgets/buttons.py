"""Factories for buttons, popup menus and widget-scoped shortcuts."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QPushButton, QToolButton, QWidget

from tasteapp.ui.widgets.labels import escape_mnemonics, format_tooltip
from tasteapp.ui.widgets.theme import get_icon


def create_button(text: str, callback: Callable[[], object], primary: bool = False) -> QPushButton:
    button = QPushButton(escape_mnemonics(text))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # if a click took focus, Space would press the button again
    button.setProperty("role", "primary" if primary else "")
    button.clicked.connect(lambda: callback())
    return button


def create_tool_button(icon_name: str, name: str, callback: Callable[[], object], size: int = 18) -> QToolButton:
    button = QToolButton()
    button.setIcon(get_icon(icon_name))
    button.setIconSize(QSize(size, size))
    button.setToolTip(format_tooltip(name))
    button.setAccessibleName(name)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(lambda: callback())
    return button


def create_popup_menu(parent: QWidget) -> QMenu:
    """Return a single-use menu that is deleted on close."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def add_shortcut(widget: QWidget, keys: str, callback: Callable[[], object]) -> None:
    """Bind `keys` to `callback` while `widget` or one of its children has focus."""
    QShortcut(QKeySequence(keys), widget, callback).setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
