"""A diagram of the rating network. Edge width shows a weight's magnitude, and colour its sign."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from tasteapp.domain.ratings import ModelSummary
from tasteapp.ui.widgets.labels import format_tooltip
from tasteapp.ui.widgets.theme import apply_opacity, get_theme_colours

_NODE_RADIUS = 4.5
_MAX_EDGE_WIDTH = 4.5
_MIN_RELATIVE_WEIGHT = 0.02  # of the layer's largest weight


class NetworkDiagram(QWidget):
    def __init__(self) -> None:
        super().__init__(accessibleName="The network", mouseTracking=True)
        self._summary: ModelSummary | None = None
        self._hovered_index: int | None = None

    def show_network(self, summary: ModelSummary) -> None:
        self._summary = summary if all(summary.layers) else None
        self.setFixedHeight(max(map(len, summary.layers)) * (self.fontMetrics().height() + 4))
        self.setAccessibleDescription(" ".join(summary.feature_descriptions))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (summary := self._summary):
            return
        theme, line_height = get_theme_colours(), self.fontMetrics().height()
        positions = self._compute_node_positions(summary)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for layer, weights in enumerate(summary.weights):
                relative_weights = np.abs(weights) / (np.abs(weights).max() or 1)
                for source, target in np.argwhere(relative_weights > _MIN_RELATIVE_WEIGHT).tolist():
                    relative_weight = float(relative_weights[source, target])
                    is_dimmed = layer == 0 and self._hovered_index not in (None, source)
                    colour = theme.positive if weights[source, target] > 0 else theme.negative
                    pen = QPen(
                        apply_opacity(colour, 0.06 if is_dimmed else 0.25 + 0.6 * relative_weight),
                        0.6 + _MAX_EDGE_WIDTH * relative_weight,
                    )
                    painter.strokePath(_build_edge_path(positions[layer][source], positions[layer + 1][target]), pen)
            for layer, names in enumerate(summary.layers):
                for node, (name, position) in enumerate(zip(names, positions[layer], strict=True)):
                    painter.setPen(QPen(theme.panel, 2))
                    painter.setBrush(theme.accent if layer == len(positions) - 1 else theme.muted)
                    painter.drawEllipse(position, _NODE_RADIUS, _NODE_RADIUS)
                    painter.setPen(theme.accent if layer == 0 and node == self._hovered_index else theme.text)
                    if layer == 0:
                        label_rect = QRectF(0, position.y() - line_height / 2, position.x() - 10, line_height)
                        painter.drawText(label_rect, Qt.AlignmentFlag.AlignRight, name)
                    else:
                        y_offset = 0 if layer == len(positions) - 1 else line_height * 0.6
                        painter.drawText(
                            QRectF(position.x() + 10, position.y() - line_height / 2 - y_offset, 200, line_height), name
                        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._summary:
            descriptions = self._summary.feature_descriptions
            self._hovered_index = min(
                max(int(event.position().y() / self.height() * len(descriptions)), 0), len(descriptions) - 1
            )
            QToolTip.showText(event.globalPosition().toPoint(), format_tooltip(descriptions[self._hovered_index]), self)
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered_index = None
        self.update()

    def _compute_node_positions(self, summary: ModelSummary) -> list[list[QPointF]]:
        left_margin, right_margin = (
            max(map(self.fontMetrics().horizontalAdvance, summary.layers[end])) + 14 for end in (0, -1)
        )
        layer_x_values = np.linspace(left_margin, self.width() - right_margin, len(summary.layers))
        return [
            [QPointF(x, (node + 0.5) * self.height() / len(names)) for node in range(len(names))]
            for x, names in zip(layer_x_values.tolist(), summary.layers, strict=True)
        ]


def _build_edge_path(start: QPointF, end: QPointF) -> QPainterPath:
    path, middle_x = QPainterPath(start), (start.x() + end.x()) / 2
    path.cubicTo(QPointF(middle_x, start.y()), QPointF(middle_x, end.y()), end)
    return path
