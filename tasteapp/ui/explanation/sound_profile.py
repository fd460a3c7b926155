"""The Why panel section that shows a song's tempo, key and audio attribute meters."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from tasteapp.domain.audio_features import SPEECH_THRESHOLD, AttributeDict, describe_row
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.theme import get_theme_colours

# By attribute: the label, the meter's (minimum, maximum), and a description for each third of that range.
_METERS = {
    "energy": ("Energy", (0.2, 0.9), ("calm", "moderate", "intense")),
    "rhythm": ("Pulse", (0.0, 0.8), ("loose", "steady", "driving")),
    "brightness": ("Tone", (500.0, 3000.0), ("dark", "warm", "bright")),
    "dynamics": ("Dynamics", (2.0, 20.0), ("even", "varied", "wide")),
    "harmonic_change": ("Chords", (0.0, 55.0), ("slow", "moving", "restless")),
}
_BAR_HEIGHT = 5
_ACCIDENTALS = str.maketrans("#b", "♯♭")


class Meter(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__(accessibleName=name)
        self.setFixedHeight(_BAR_HEIGHT)
        self.fraction = 0.0

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            filled_width = _BAR_HEIGHT + self.fraction * (self.width() - _BAR_HEIGHT)
            for colour, width in (
                (get_theme_colours().line, self.width()),
                (get_theme_colours().inferred, filled_width),
            ):
                painter.setBrush(colour)
                painter.drawRoundedRect(QRectF(0, 0, width, _BAR_HEIGHT), _BAR_HEIGHT / 2, _BAR_HEIGHT / 2)


class SoundProfile(QWidget):
    def __init__(self, library: LibraryModel) -> None:
        super().__init__(accessibleName="Sound profile")
        self._library = library
        self._song_id = 0
        self._heading, self.summary = create_label("SOUND", "section"), create_label(wrap=True)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(4)
        grid.addWidget(self._heading, 0, 0, 1, 3)
        grid.addWidget(self.summary, 1, 0, 1, 3)
        grid.setColumnStretch(1, 1)
        # Fit the longest description, so that the meter width is the same for every song.
        grid.setColumnMinimumWidth(2, self.fontMetrics().horizontalAdvance("moderate "))
        self.meters = {
            attribute: (create_label(name, "muted"), Meter(name), create_label(role="muted"))
            for attribute, (name, _, _) in _METERS.items()
        }
        for grid_row, widgets in enumerate(self.meters.values(), start=2):
            for column, widget in enumerate(widgets):
                grid.addWidget(widget, grid_row, column)
        library.ratings_changed.connect(self._refresh_view)

    def show_song(self, song_id: int) -> None:
        self._song_id = song_id
        self._refresh_view()

    def _refresh_view(self) -> None:
        snapshot = self._library.snapshot
        row = snapshot.catalogue.find_row(self._song_id)
        sound = None if row is None else describe_row(snapshot.sound, row)
        for label in (self._heading, self.summary):
            label.setVisible(row is not None and bool(sound or snapshot.catalogue.available[row]))
        self.summary.setText(_format_summary(sound) if sound else "Its sound has not been analysed.")
        for attribute, (name, meter, description_label) in self.meters.items():
            value = sound[attribute] if sound and sound["loudness"] is not None else None
            for widget in (name, meter, description_label):
                widget.setVisible(value is not None)
            if isinstance(value, float):
                _, value_range, descriptions = _METERS[attribute]
                meter.fraction = float(np.interp(value, value_range, (0, 1)))
                description_label.setText(
                    descriptions[min(int(meter.fraction * len(descriptions)), len(descriptions) - 1)]
                )
                meter.setAccessibleDescription(description_label.text())
                meter.update()


def _format_summary(sound: AttributeDict) -> str:
    if sound["loudness"] is None:
        return "Silence"
    if float(sound["speechiness"] or 0) > SPEECH_THRESHOLD:
        return "Mostly speech"
    tempo = f"{sound['tempo']:.0f} BPM" if sound["tempo"] else "No steady beat"
    if not sound["mode"]:
        return tempo
    return f"{tempo} · {str(sound['key']).translate(_ACCIDENTALS)} {sound['mode']}"
