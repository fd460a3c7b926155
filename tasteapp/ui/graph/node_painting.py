"""Paints a node of the relations graph, its label, and the ripple animation of a rating change."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from tasteapp.ui.graph.node_layout import DETAIL_HEIGHT, NAME_HEIGHT, LayoutNode, format_star_contribution
from tasteapp.ui.widgets.drawing import ALIGN_CENTRE, ALIGN_LEFT, ALIGN_RIGHT, draw_text, fit_text, get_font, to_point
from tasteapp.ui.widgets.theme import apply_opacity, get_rating_colour, get_sign_colour, get_theme_colours
from tasteapp.worker.queries.relation_nodes import format_signed_stars


def paint_pill(painter: QPainter, rect: QRectF) -> None:
    painter.setPen(QPen(get_theme_colours().line, 1))
    painter.setBrush(get_theme_colours().raised)
    painter.drawRoundedRect(rect, 11, 11)


def paint_node(painter: QPainter, layout_node: LayoutNode) -> None:
    centre, radius = to_point(layout_node.position), layout_node.radius
    painter.setPen(Qt.PenStyle.NoPen)
    if layout_node.node.subject:
        painter.setBrush(get_theme_colours().window)
        painter.drawEllipse(centre, radius + 2, radius + 2)
    painter.setBrush(
        get_rating_colour(layout_node.rating) if layout_node.node.subject else get_sign_colour(layout_node.stars or 0)
    )
    painter.drawEllipse(centre, radius, radius)
    if layout_node.node.is_hand_rated:
        painter.setPen(QPen(get_theme_colours().accent, 1.6))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(centre, radius + 2.4, radius + 2.4)
    if layout_node.is_hub and radius >= 11:
        square = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
        text = f"{layout_node.rating:.1f}"
        draw_text(painter, square, text, get_font(11, bold=True), get_theme_colours().window, ALIGN_CENTRE)


def paint_label(painter: QPainter, layout_node: LayoutNode) -> None:
    if layout_node.label is None:
        return
    node, rect = layout_node.node, QRectF(*layout_node.label)
    if layout_node.is_caption:
        paint_pill(painter, rect)
        rect.adjust(8, 3, -8, -3)
    label_offset = rect.center().x() - layout_node.position.real
    if abs(label_offset) < 1 or layout_node.is_caption:
        alignment = ALIGN_CENTRE
    else:
        alignment = ALIGN_LEFT if label_offset > 0 else ALIGN_RIGHT
    line = QRectF(rect.left(), rect.top(), rect.width(), NAME_HEIGHT)
    draw_text(painter, line, node.name, get_font(12, layout_node.is_hub), get_theme_colours().text, alignment)
    stars, stars_width = fit_text(format_star_contribution(node), get_font(11), rect.width())
    stars_width += 5 * bool(stars and node.detail)
    detail, detail_width = fit_text(node.detail, get_font(11), rect.width() - stars_width)
    spare_width = rect.width() - stars_width - detail_width
    left = rect.left() + spare_width * {ALIGN_LEFT: 0, ALIGN_CENTRE: 0.5, ALIGN_RIGHT: 1}[alignment]
    line = QRectF(left, line.bottom(), stars_width + detail_width + 1, DETAIL_HEIGHT)
    # Put the star contribution on the side next to the node, so that a branch's values form a column.
    stars_side, detail_side = (ALIGN_RIGHT, ALIGN_LEFT) if alignment == ALIGN_RIGHT else (ALIGN_LEFT, ALIGN_RIGHT)
    draw_text(painter, line, stars, get_font(11), get_sign_colour(node.stars or 0), stars_side)
    draw_text(painter, line, detail, get_font(11), get_theme_colours().muted, detail_side)


def paint_ripple(painter: QPainter, layout_node: LayoutNode, change: float, progress: float) -> None:
    """Paint an expanding ring and a badge for a `change` in stars, at animation `progress` from 0 to 1."""
    colour = get_sign_colour(change)
    ripple_radius = layout_node.radius + 3 + (10 + 26 * min(abs(change), 1)) * progress**0.5
    painter.setPen(QPen(apply_opacity(colour, 1 - progress), 2))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(to_point(layout_node.position), ripple_radius, ripple_radius)
    inward_offset = (layout_node.radius + 27) * (-1 if layout_node.position.real > 0 else 1)
    centre = layout_node.position + (
        inward_offset if layout_node.parent is not None else -1j * (layout_node.radius + 16)
    )
    badge = QRectF(centre.real - 22, centre.imag - 9, 44, 18)
    painter.setOpacity(1 - progress**4)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(badge, 9, 9)
    draw_text(
        painter, badge, format_signed_stars(change), get_font(11, bold=True), get_theme_colours().window, ALIGN_CENTRE
    )
    painter.setOpacity(1)
