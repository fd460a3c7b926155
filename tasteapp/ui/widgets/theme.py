"""The light and dark colour themes, and icons tinted with their colours."""

import math
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from string import Template

from PySide6.QtCore import QByteArray, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from tasteapp.runtime.resources import RESOURCE_DIRECTORY
from tasteapp.store.settings import Setting

THEME = Setting("window.theme", str, "system")
NEUTRAL_STARS = 3.0
SATURATION_STARS = 1.5  # distance from `NEUTRAL_STARS` at which a rating's colour is fully saturated
_MIN_VISIBLE_CHANGE = 0.001


@dataclass(frozen=True)
class ThemeColours:
    window: QColor
    panel: QColor
    raised: QColor
    line: QColor
    hover: QColor
    selection: QColor
    text: QColor
    muted: QColor
    faint: QColor
    accent: QColor  # also the star colour of hand ratings
    on_accent: QColor
    inferred: QColor
    positive: QColor  # blue, with orange for `negative`: distinguishable with common colour blindness
    negative: QColor


def _parse_colours(hex_codes: str) -> ThemeColours:
    return ThemeColours(*(QColor(f"#{code}") for code in hex_codes.split()))


DARK = _parse_colours(
    "15161b 1c1d24 262832 31343f 23252e 343745 ecedf2 a0a4b4 686c7c f5b03e 1c1d24 7f93bd 5fb0f0 f08a5d"
)
LIGHT = _parse_colours(
    "ffffff f4f4f7 ffffff dcdde4 ebecf1 dfe1ea 1b1c22 5f6372 9a9eac e08c00 1b1c22 8397c2 1d70b8 c4501b"
)
_current_colours = LIGHT


def get_theme_colours() -> ThemeColours:
    """Return the current colours. Call this at paint time, because `apply_theme` replaces them."""
    return _current_colours


def apply_opacity(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))


def blend_colours(first: QColor, second: QColor, fraction: float) -> QColor:
    """Interpolate linearly in RGB, from `first` at `fraction` 0 to `second` at 1."""
    pairs = ((first.red(), second.red()), (first.green(), second.green()), (first.blue(), second.blue()))
    red, green, blue = (round(start + fraction * (end - start)) for start, end in pairs)
    return QColor(red, green, blue)


def get_rating_colour(stars: float) -> QColor:
    """Map `stars` to orange at 1.5, grey at 3 and blue at 4.5. NaN maps to grey."""
    saturation = 0.0 if math.isnan(stars) else (stars - NEUTRAL_STARS) / SATURATION_STARS
    return blend_colours(
        _current_colours.faint,
        _current_colours.positive if saturation > 0 else _current_colours.negative,
        min(abs(saturation), 1),
    )


def get_sign_colour(change: float) -> QColor:
    if abs(change) < _MIN_VISIBLE_CHANGE:
        return _current_colours.muted
    return _current_colours.positive if change > 0 else _current_colours.negative


def apply_theme(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    global _current_colours
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if choice == "dark" or (choice != "light" and system_is_dark) else LIGHT
    if theme is _current_colours and application.styleSheet():
        return
    _current_colours = theme
    icon_directory = Path(str(RESOURCE_DIRECTORY), "icons").as_posix()
    application.setPalette(_build_palette(theme))
    hex_colours = {field.name: getattr(theme, field.name).name() for field in fields(theme)}
    template = Template((RESOURCE_DIRECTORY / "style.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(template.substitute(hex_colours, icons=icon_directory))


def _build_palette(theme: ThemeColours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(theme.raised, theme.window)
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)),
        (theme.raised, (role.Base, role.ToolTipBase)),
        (theme.panel, (role.AlternateBase,)),
        (theme.selection, (role.Highlight,)),
        (theme.accent, (role.Accent,)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.positive, (role.Link,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, colour)
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, theme.faint)
    return palette


@cache
def get_icon(name: str, colour: str = "text") -> QIcon:
    """Return resources/icons/`name`.svg, with black replaced by the `ThemeColours` field named `colour`."""
    return QIcon(_TintedIcon(name, colour))


@cache
def _load_svg_renderer(name: str, colour: str) -> QSvgRenderer:
    svg = (RESOURCE_DIRECTORY / "icons" / f"{name}.svg").read_text(encoding="utf-8")
    return QSvgRenderer(QByteArray(svg.replace('"#000"', f'"{colour}"').encode()))


class _TintedIcon(QIconEngine):
    def __init__(self, name: str, colour: str) -> None:
        super().__init__()
        self._name, self._colour = name, colour

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        colour = _current_colours.faint if mode == QIcon.Mode.Disabled else getattr(_current_colours, self._colour)
        _load_svg_renderer(self._name, colour.name()).render(painter, rect)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        if size.isEmpty():  # QPainter cannot open a null pixmap
            return QPixmap()
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _TintedIcon(self._name, self._colour)
