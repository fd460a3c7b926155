"""The rating menu, opened by `RATING_SHORTCUT`. Digits rate while it is open, and search otherwise.

Modifier+digit is not an option: Ctrl and Alt are already bound, and some layouts need Shift or AltGr to type a digit.
"""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QMenu, QWidget

from tasteapp.domain.opinions import MAX_STARS, MIN_STARS

RATING_SHORTCUT = "Ctrl+B"  # not adjacent to Ctrl+F, which is followed by arbitrary text
RATING_HINT = f"To rate the selection, press {RATING_SHORTCUT}, then 1 to 5."

_HALF_STEPS: dict[int, float] = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Equal: 0.5, Qt.Key.Key_Minus: -0.5}
_MODIFIER_KEYS = (Qt.Key.Key_Shift, Qt.Key.Key_Control, Qt.Key.Key_Alt, Qt.Key.Key_AltGr)


def get_stars_for_key(key: int, current_stars: float = 0) -> float | None:
    """Return the stars that `key` selects, 0 to clear, or None. + and - need a nonzero `current_stars` to step from."""
    if Qt.Key.Key_0 <= key <= Qt.Key.Key_5:
        return float(key - Qt.Key.Key_0)
    if current_stars and key in _HALF_STEPS:
        return min(max(round(2 * current_stars) / 2 + _HALF_STEPS[key], MIN_STARS), MAX_STARS)
    return None


def format_rating_message(stars: float | None, subject_name: str) -> str:
    outcome = f"Gave {stars:g} ★ to {subject_name}" if stars else f"Cleared the rating of {subject_name}"
    return f"{outcome}. Edit ▸ Undo takes that back."


class RatingMenu(QMenu):
    def __init__(self, parent: QWidget, on_rated: Callable[[float | None], object], current_stars: float = 0) -> None:
        """`current_stars` is the rating that + and - step from; 0 disables them."""
        super().__init__(parent)
        self.setAccessibleName("Rating")
        self._current_stars = current_stars
        for half_count in range(10, 1, -1):
            stars = half_count / 2
            self._add_choice("★" * int(stars) + ("½" if half_count % 2 else f"\t{stars:g}"), on_rated, stars)
        self.addSeparator()
        for text, key in (("Half a star more", Qt.Key.Key_Plus), ("Half a star less", Qt.Key.Key_Minus)):
            if stepped_stars := get_stars_for_key(key, current_stars):
                self._add_choice(f"{text}\t{QKeySequence(key).toString()}", on_rated, stepped_stars)
        self._add_choice("Clear\t0", on_rated, 0)

    def open_at(self, global_position: QPoint) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.popup(global_position)

    def open_at_current_item(self, view: QAbstractItemView) -> None:
        item_rect = view.visualRect(view.currentIndex()).intersected(view.viewport().rect())
        self.open_at(view.viewport().mapToGlobal(item_rect.bottomLeft()))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride:  # Ctrl+digit would otherwise rate the playing song
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        stars = get_stars_for_key(event.key(), self._current_stars)
        is_repeated_shortcut = QKeySequence(event.keyCombination()) == QKeySequence(RATING_SHORTCUT)
        if event.key() in _MODIFIER_KEYS or is_repeated_shortcut:  # QMenu would close on Alt, which is part of AltGr
            return
        if stars is not None:
            self.setActiveAction(next(action for action in self.actions() if action.data() == stars))
            # Unlike `QAction.trigger`, Return also closes the parent menus.
            super().keyPressEvent(QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier))
        elif event.text() and event.text().isprintable():  # close, so that a later digit in the text cannot rate
            self.close()
            if parent := self.parentWidget():
                QCoreApplication.sendEvent(parent, event)
        else:
            super().keyPressEvent(event)

    def _add_choice(self, text: str, on_rated: Callable[[float | None], object], stars: float) -> None:
        self.addAction(text, partial(on_rated, stars or None)).setData(stars)


def add_rating_menu(
    menu: QMenu, title: str, on_rated: Callable[[float | None], object], current_stars: float = 0
) -> None:
    rating_menu = RatingMenu(menu, on_rated, current_stars)
    rating_menu.setTitle(f"{title}\t{RATING_SHORTCUT}")
    menu.addMenu(rating_menu)
