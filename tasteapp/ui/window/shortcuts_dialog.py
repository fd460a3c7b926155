"""The keyboard shortcuts dialog, generated from the menus and the registered song actions."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from tasteapp.ui.widgets.rating_menu import RATING_SHORTCUT
from tasteapp.ui.window.main_window import MainWindow
from tasteapp.ui.window.song_actions import SongAction

_KEYS_OUTSIDE_MENUS = {
    "In a list of songs": [
        ("Rate the selection", f"{RATING_SHORTCUT}, then 1 to 5"),
        ("Half a star more or less", f"{RATING_SHORTCUT}, then + or -"),
        ("Clear the hand rating", f"{RATING_SHORTCUT}, then 0"),
        ("Play", "Enter"),
        ("Search", "Start typing"),
        ("Leave a search or a listing", "Esc"),
    ],
    "In Teach": [
        ("Rate", "1 to 5"),
        ("Rate with halves", RATING_SHORTCUT),
        ("Pass", "Right"),
        ("Play or stop the excerpt", "E"),
    ],
}


class ShortcutsDialog(QDialog):
    def __init__(self, main_window: MainWindow, song_actions: dict[str, SongAction]) -> None:
        super().__init__(main_window)
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.keys = QTreeWidget(columnCount=2)
        self.keys.setHeaderHidden(True)
        self.keys.setAccessibleName("Keyboard shortcuts")
        menus = (action.menu() for action in main_window.menuBar().actions())
        menu_shortcuts = {
            menu.title().replace("&", ""): _collect_shortcuts(menu) for menu in menus if isinstance(menu, QMenu)
        }
        song_shortcuts = [(action.text, action.keys) for action in song_actions.values() if action.keys]
        shortcuts_by_group = _KEYS_OUTSIDE_MENUS | {"On the selected songs": song_shortcuts} | menu_shortcuts
        for group_title, shortcuts in shortcuts_by_group.items():
            if shortcuts:
                group_item = QTreeWidgetItem(self.keys, [group_title])
                group_item.addChildren([QTreeWidgetItem(list(pair)) for pair in shortcuts])
        self.keys.expandAll()
        self.keys.setColumnWidth(0, 320)
        QVBoxLayout(self).addWidget(self.keys)
        self.resize(500, 560)


def _collect_shortcuts(menu: QMenu) -> list[tuple[str, str]]:
    shortcuts = []
    for action in menu.actions():
        if isinstance(submenu := action.menu(), QMenu):
            shortcuts += [(f"{action.iconText()}: {text}", keys) for text, keys in _collect_shortcuts(submenu)]
        elif not action.shortcut().isEmpty():
            shortcuts.append((action.iconText(), action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)))
    return shortcuts
