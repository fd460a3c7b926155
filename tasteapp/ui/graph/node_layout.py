"""Scales the two-sided tree layout to the viewport, and adds Bézier edges and greedy label placement."""

from dataclasses import dataclass, field, replace
from math import isnan

import numpy as np
from PySide6.QtGui import QPainterPath

from tasteapp.ui.graph.label_layout import LabelBox, LabelLayout
from tasteapp.ui.graph.legend import compute_edge_width
from tasteapp.ui.graph.tree_layout import compute_tree_layout, count_required_lines
from tasteapp.ui.widgets.drawing import fit_text, get_font, to_complex, to_point
from tasteapp.worker.queries.relation_nodes import RelationNode, Relations, format_signed_stars

CENTRE_RADIUS = 38.0
NAME_HEIGHT, DETAIL_HEIGHT = 16, 14
_LABEL_WIDTH_FRACTION = 0.18  # of the scene width, reserved on each side for leaf labels
_HUB_LABEL_WIDTH = 124
_MARGIN = 12


@dataclass
class LayoutNode:
    node: RelationNode
    position: complex
    parent: int | None  # index into the list of layout nodes; None for the centre, which is at index 0
    radius: float
    label: LabelBox | None = None
    is_hub: bool = False
    # Equal to node.rating and node.stars, except in the copies that interpolate_from() returns.
    rating: float = field(init=False)
    stars: float | None = field(init=False)

    def __post_init__(self) -> None:
        self.rating, self.stars = self.node.rating, self.node.stars

    @property
    def key(self) -> object:
        """The node's identity across layouts."""
        return self.node.subject or self.node.name

    @property
    def is_caption(self) -> bool:
        """True for a hub that only titles its branch and has no subject."""
        return self.is_hub and self.node.subject is None

    def contains_point(self, point: complex) -> bool:
        is_on_label = self.label is not None and self.label.has_overlap(LabelBox(point.real, point.imag, 0, 0))
        return is_on_label or abs(point - self.position) <= self.radius + 4

    def interpolate_from(self, previous: LayoutNode, progress: float) -> LayoutNode:
        """Return the linear interpolation between `previous` (`progress` 0) and this node (`progress` 1)."""

        def interpolate_value(start: float, end: float) -> float:
            return end if isnan(start) else start + (end - start) * progress

        position = previous.position + (self.position - previous.position) * progress
        displacement = position - self.position
        label = self.label and self.label._replace(
            left=self.label.left + displacement.real, top=self.label.top + displacement.imag
        )
        layout_node = replace(
            self, position=position, radius=interpolate_value(previous.radius, self.radius), label=label
        )
        layout_node.rating = interpolate_value(previous.rating, self.rating)
        layout_node.stars = None if self.stars is None else interpolate_value(previous.stars or 0, self.stars)
        return layout_node


def compute_required_height(relations: Relations) -> float:
    line_count = count_required_lines([len(branch.leaves) for branch in relations.branches])
    return line_count * (NAME_HEIGHT + DETAIL_HEIGHT + 2) + _MARGIN


def compute_node_layout(relations: Relations, width: float, height: float) -> list[LayoutNode]:
    """Lay out a `width` by `height` scene centred on 0. Return the centre, then each hub followed by its leaves."""
    half_extent = complex(width * (0.5 - _LABEL_WIDTH_FRACTION) - _MARGIN, height / 2 - _MARGIN / 2)

    def scale_point(point: complex) -> complex:
        return complex(point.real * half_extent.real, point.imag * half_extent.imag)

    layout_nodes = [LayoutNode(relations.centre, 0j, None, CENTRE_RADIUS)]
    branch_layouts = compute_tree_layout([len(branch.leaves) for branch in relations.branches])
    for (hub, leaves), branch_layout in zip(relations.branches, branch_layouts, strict=True):
        hub_index = len(layout_nodes)
        hub_radius = 8 + 11 * hub.support if hub.subject else 4
        layout_nodes.append(LayoutNode(hub, scale_point(branch_layout.hub), 0, hub_radius, is_hub=True))
        for leaf, position in zip(leaves, branch_layout.leaves, strict=True):
            radius = 4 + 7 * leaf.support if leaf.subject else 2 + compute_edge_width(leaf.stars or 0) / 2
            layout_nodes.append(LayoutNode(leaf, scale_point(position), hub_index, radius))
    _assign_label_boxes(layout_nodes, width / 2 - _MARGIN)
    return layout_nodes


def build_edge_path(start: complex, end: complex) -> QPainterPath:
    """Return a cubic Bézier curve with horizontal end tangents, so that the edges of a branch merge at their hub."""
    bend = (end - start).real * 0.55
    path = QPainterPath(to_point(start))
    path.cubicTo(to_point(start + bend), to_point(end - bend), to_point(end))
    return path


def format_star_contribution(node: RelationNode) -> str:
    return "" if node.stars is None else format_signed_stars(node.stars)


def _assign_label_boxes(layout_nodes: list[LayoutNode], max_x: float) -> None:
    """Greedy placement in the order leaves, captions, other hubs. Except for captions, prefer boxes clear of edges."""
    label_layout = LabelLayout()
    paths = [
        build_edge_path(layout_nodes[layout_node.parent].position, layout_node.position)
        for layout_node in layout_nodes
        if layout_node.parent is not None
    ]
    edge_points = np.array(
        [to_complex(path.pointAtPercent(step / 12)) for path in paths for step in range(1, 12)], complex
    )

    def has_edge_overlap(box: LabelBox) -> bool:
        offsets = edge_points - complex(box.left + box.width / 2, box.top + box.height / 2)
        return bool(((np.abs(offsets.real) < box.width / 2 + 3) & (np.abs(offsets.imag) < box.height / 2 + 3)).any())

    for layout_node in layout_nodes:
        if not layout_node.is_caption:
            centre, radius = layout_node.position, layout_node.radius
            label_layout.reserve_box(LabelBox(centre.real - radius, centre.imag - radius, 2 * radius, 2 * radius))
    for layout_node in sorted(layout_nodes[1:], key=lambda item: (item.is_hub, not item.is_caption)):
        candidates = _list_label_candidates(layout_node, max_x)
        layout_node.label = label_layout.reserve_first_free_box(
            candidates if layout_node.is_caption else sorted(candidates, key=has_edge_overlap)
        )


def _list_label_candidates(layout_node: LayoutNode, max_x: float) -> list[LabelBox]:
    """Return boxes in order of preference. A leaf's label is limited to abs(x) <= `max_x`."""
    node, x, y = layout_node.node, layout_node.position.real, layout_node.position.imag
    second_line = f"{format_star_contribution(node)}  {node.detail}".strip()
    height = NAME_HEIGHT + DETAIL_HEIGHT * bool(second_line)

    def measure_label_width(max_width: float) -> float:
        return 2 + max(
            fit_text(node.name, get_font(12, layout_node.is_hub), max_width)[1],
            fit_text(second_line, get_font(11), max_width)[1],
        )

    if not layout_node.is_hub:
        width = measure_label_width(max_x - abs(x) - 16)
        return [LabelBox(x + 16 if x > 0 else x - 16 - width, y - height / 2, width, height)]
    widths = [measure_label_width(_HUB_LABEL_WIDTH * fraction) for fraction in (1, 0.8, 0.6)]
    if layout_node.is_caption:
        x_offsets = (0, -14, -28) if x > 0 else (0, 14, 28)
        return [
            LabelBox(x + x_offset - width / 2 - 9, y - height / 2 - 3, width + 18, height + 6)
            for width in widths
            for x_offset in x_offsets
        ]
    top_above, top_below = y - layout_node.radius - 3 - height, y + layout_node.radius + 3
    tops = (top_above, top_below) if y < 0 else (top_below, top_above)
    # Prefer the side facing the centre, because the edges to the leaves occupy the other side.
    inward_lefts = [x + layout_node.radius - width if x > 0 else x - layout_node.radius for width in widths]
    lefts = [(left, x - width / 2) for left, width in zip(inward_lefts, widths, strict=True)]
    return [
        LabelBox(left, top, width, height)
        for width, left_pair in zip(widths, lefts, strict=True)
        for top in tops
        for left in left_pair
    ]
