"""The Qt item model of the song table, backed by the snapshot's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QMimeData, QModelIndex, QPersistentModelIndex, Qt

from tasteapp.runtime.array_types import IntArray
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.songs.columns import COLUMNS, CONFIDENCE, RATING, TITLE, Column
from tasteapp.ui.widgets.labels import format_tooltip
from tasteapp.ui.widgets.rating_menu import RATING_HINT

Index = QModelIndex | QPersistentModelIndex

SONGS_MIME_TYPE = "application/x-tasteapp-songs"
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled


def encode_song_mime_data(song_ids: IntArray | Sequence[int]) -> QMimeData:
    mime = QMimeData()
    mime.setData(SONGS_MIME_TYPE, np.asarray(song_ids, np.int64).tobytes())
    return mime


def decode_song_mime_data(mime: QMimeData) -> list[int]:
    return list(np.frombuffer(mime.data(SONGS_MIME_TYPE).data(), np.int64).tolist())


class SongModel(QAbstractTableModel):
    def __init__(self, library: LibraryModel) -> None:
        super().__init__()
        self._library = library
        self.snapshot = library.snapshot  # the snapshot that `rows` indexes
        self._sort_indicators: dict[Column, str] = {}
        self.rows = self.ids = np.empty(0, np.int64)
        self._has_playable_songs = False

    def show_rows(self, rows: IntArray) -> None:
        self.beginResetModel()
        self.snapshot = self._library.snapshot
        self.rows, self.ids = rows, self.snapshot.catalogue.ids[rows]
        self._has_playable_songs = bool(self.snapshot.catalogue.available.any())
        self.endResetModel()

    def is_unplayable(self, row: int) -> bool:
        """Return whether to mark `row` as unplayable. Fileless songs are marked only if some song is playable."""
        catalogue = self.snapshot.catalogue
        return not catalogue.available[row] and bool(self._has_playable_songs or catalogue.path.codes[row] >= 0)

    def set_sort_indicator(self, column: Column | None, descending: bool) -> None:
        self._sort_indicators = {column: "↓ " if descending else "↑ "} if column else {}
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(COLUMNS) - 1)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(COLUMNS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _FLAGS

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            column = COLUMNS[section]
            if role == _Role.DisplayRole:
                return self._sort_indicators.get(column, "") + column.name
            if role == _Role.TextAlignmentRole:
                is_left_aligned = column.is_text or column in (RATING, CONFIDENCE)
                alignment = Qt.AlignmentFlag.AlignLeft if is_left_aligned else Qt.AlignmentFlag.AlignRight
                return alignment | Qt.AlignmentFlag.AlignVCenter
        return None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole, _Role.AccessibleTextRole):
            return None
        column, row = COLUMNS[index.column()], int(self.rows[index.row()])
        text = column.format_cell(self.snapshot, row)
        if role == _Role.DisplayRole:
            return text
        ratings, is_hand_rated = self.snapshot.ratings, not np.isnan(self.snapshot.opinions.songs.stars[row])
        if column is RATING:
            text = f"{text} stars, {'given by you' if is_hand_rated else 'inferred'}"
            if role == _Role.ToolTipRole:
                text += f"\n{RATING_HINT}"
        elif column is CONFIDENCE and not is_hand_rated:
            text = f"Confidence {text}; probably {ratings.low[row]:.1f} to {ratings.high[row]:.1f} stars"
        elif column is TITLE and self.is_unplayable(row):
            text += "\nIts file is offline" if self.snapshot.catalogue.path[row] else "\nImported, and has no file"
        return format_tooltip(text) if role == _Role.ToolTipRole and text else text
