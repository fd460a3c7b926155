"""The list of recommendations. Each row has a placeholder cover, a title and a reason."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QPainter, QPen
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from tasteapp.domain.service_protocol import Discovery
from tasteapp.ui.clients.cover_cache import create_placeholder_cover
from tasteapp.ui.widgets.labels import format_tooltip
from tasteapp.ui.widgets.theme import get_theme_colours

Index = QModelIndex | QPersistentModelIndex
_TILE_SIZE, _PADDING = 46, 9


def format_discovery_title(discovery: Discovery) -> str:
    return " – ".join(filter(None, (discovery.name, discovery.by)))


class DiscoveryList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.discoveries: list[Discovery] = []
        self.setAccessibleName("Music that you may like")
        self.setStyleSheet("QListView { background: transparent; border: none; }")
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_DiscoveryDelegate(self))

    @property
    def selected_discovery(self) -> Discovery | None:
        return self.discoveries[row] if (row := self.currentRow()) >= 0 else None

    def show_discoveries(self, discoveries: list[Discovery]) -> None:
        self.clear()
        self.discoveries = discoveries
        for discovery in discoveries:
            item = QListWidgetItem(format_discovery_title(discovery), self)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, discovery.why or "")
            item.setToolTip(format_tooltip(f"{item.text()}\n{discovery.why or ''}".strip()))


class _DiscoveryDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(_TILE_SIZE, max(_TILE_SIZE, 3 * option.fontMetrics.height()) + 2 * _PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        name, reason = index.data(), index.data(Qt.ItemDataRole.AccessibleDescriptionRole)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            has_focus = option.state & QStyle.StateFlag.State_HasFocus
            painter.setPen(QPen(get_theme_colours().accent if has_focus else get_theme_colours().selection))
            painter.setBrush(get_theme_colours().selection)
            painter.drawRoundedRect(option.rect.toRectF().adjusted(0.5, 0.5, -4.5, -0.5), 9, 9)
        painter.drawPixmap(
            option.rect.left() + _PADDING,
            option.rect.center().y() - _TILE_SIZE // 2,
            create_placeholder_cover(name, _TILE_SIZE),
        )

        text_rect = option.rect.adjusted(_TILE_SIZE + 2 * _PADDING + 2, _PADDING, -_PADDING, -_PADDING)
        line_height = option.fontMetrics.height()
        reason_height = (
            option.fontMetrics.boundingRect(text_rect, Qt.TextFlag.TextWordWrap, reason).height() if reason else 0
        )
        text_rect.setTop(text_rect.top() + max(text_rect.height() - line_height - reason_height, 0) // 2)
        painter.setPen(get_theme_colours().muted)
        painter.drawText(text_rect.adjusted(0, line_height, 0, 0), Qt.TextFlag.TextWordWrap, reason)
        bold_font = QFont(option.font)
        bold_font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(bold_font)
        painter.setPen(get_theme_colours().text)
        elided_name = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, text_rect.width())
        painter.drawText(text_rect, Qt.TextFlag.TextSingleLine, elided_name)
        painter.restore()
