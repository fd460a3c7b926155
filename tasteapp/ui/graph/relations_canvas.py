"""The relations graph: one subject at the centre and its relations in a two-sided tree."""

from math import isnan

from PySide6.QtCore import QEasingCurve, QRectF, QVariantAnimation
from PySide6.QtGui import QPainter, QPainterPathStroker, QPaintEvent, QRadialGradient, QResizeEvent

from tasteapp.domain.opinions import Subject
from tasteapp.ui.clients.cover_cache import CoverCache
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.graph.canvas import Canvas
from tasteapp.ui.graph.legend import LEGEND_HEIGHT, create_edge_pen, paint_legend
from tasteapp.ui.graph.node_layout import (
    CENTRE_RADIUS,
    LayoutNode,
    build_edge_path,
    compute_node_layout,
    compute_required_height,
)
from tasteapp.ui.graph.node_painting import paint_label, paint_node, paint_pill, paint_ripple
from tasteapp.ui.widgets.drawing import ALIGN_CENTRE, draw_circular_pixmap, draw_text, get_font, to_point
from tasteapp.ui.widgets.theme import apply_opacity, get_rating_colour, get_theme_colours
from tasteapp.worker.queries.relation_nodes import RelationNode, Relations

_SCENE_WIDTH, _SCENE_HEIGHT = 760, 480  # minimum size that fits every label; scaled to the viewport
_MAX_FIT_SCALE = 1.35
_TRANSITION_MS, _RIPPLE_MS = 320, 2200
_DIMMED_OPACITY = 0.25
_EDGE_HIT_WIDTH = 12


def describe_node(node: RelationNode) -> list[str]:
    rating_source = "your rating" if node.is_hand_rated else f"{node.confidence:.0%} confident"
    return [
        node.name,
        node.detail,
        "" if isnan(node.rating) else f"{node.rating:.1f} stars, {rating_source}",
        node.description,
    ]


class RelationsCanvas(Canvas):
    def __init__(self, library: LibraryModel, covers: CoverCache) -> None:
        super().__init__()
        self._library = library
        self._covers = covers
        self.setAccessibleName("Graph of relations. The List button shows the same as a list.")
        self.relations: Relations | None = None
        self.layout_nodes: list[LayoutNode] = []
        self.rating_changes: dict[object, float] = {}  # change in stars, by LayoutNode.key, for the ripple
        self._previous_nodes: list[LayoutNode] = []
        self._scene_height: float = _SCENE_HEIGHT
        self._highlighted_index: int | None = None
        self._transition = self._create_animation(_TRANSITION_MS)
        self._ripple = self._create_animation(_RIPPLE_MS)
        self._transition.setEasingCurve(QEasingCurve.Type.OutCubic)
        covers.cover_loaded.connect(self.update)

    def show_relations(self, relations: Relations) -> None:
        """Animate retained nodes from their current positions and new nodes from the centre; ripple rating changes."""
        if relations == self.relations:
            return
        is_same_centre = self.relations is not None and self.relations.centre.subject == relations.centre.subject
        displayed_nodes = {layout_node.key: layout_node for layout_node in self._get_animated_nodes()}
        previous_ratings = {
            layout_node.key: layout_node.node.rating for layout_node in self.layout_nodes if is_same_centre
        }
        self.relations = relations
        self._scene_height = max(compute_required_height(relations), _SCENE_HEIGHT)
        self._update_layout()
        self._previous_nodes = [
            displayed_nodes.get(layout_node.key) or LayoutNode(layout_node.node, 0j, None, 0)
            for layout_node in self.layout_nodes
        ]
        if not is_same_centre:
            self._highlighted_index = self.hovered_subject = None
            self.reset_view()
        if not is_same_centre or self._ripple.state() != QVariantAnimation.State.Running:
            self.rating_changes = {}
        for key, rating in {layout_node.key: layout_node.node.rating for layout_node in self.layout_nodes}.items():
            if abs(change := rating - previous_ratings.get(key, rating)) >= 0.005:
                self.rating_changes[key] = self.rating_changes.get(key, 0) + change
        for animation in (self._transition, self._ripple) if self.rating_changes else (self._transition,):
            animation.stop()
            animation.start()

    def compute_fit_scale(self) -> float:
        return min(
            self.width() / _SCENE_WIDTH, max(self.height() - LEGEND_HEIGHT, 1) / self._scene_height, _MAX_FIT_SCALE
        )

    def get_zoom_limits(self) -> tuple[float, float]:
        return 0.6, 4.0

    def find_subject_at(self, point: complex) -> Subject | None:
        return next(
            (layout_node.node.subject for layout_node in self.layout_nodes if layout_node.contains_point(point)), None
        )

    def get_tooltip_at(self, point: complex) -> list[str]:
        node_index = self._find_node_index_at(point)
        return [] if node_index is None else describe_node(self.layout_nodes[node_index].node)

    def set_hover_point(self, point: complex | None) -> None:
        super().set_hover_point(point)
        if (node_index := None if point is None else self._find_node_index_at(point)) != self._highlighted_index:
            self._highlighted_index = node_index
            self.update()

    def get_rating_target(self) -> Subject | None:
        return self.hovered_subject or (self.relations.centre.subject if self.relations else None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), get_theme_colours().window)
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.save()
            painter.translate(to_point(self.origin))
            painter.scale(self.scale, self.scale)
            if layout_nodes := self._get_animated_nodes():
                self._paint_graph(painter, layout_nodes)
            painter.restore()
            paint_legend(painter, QRectF(self.rect()), "evidence", with_edges=True)

    def _create_animation(self, duration_ms: int) -> QVariantAnimation:
        animation = QVariantAnimation(self)
        animation.setDuration(duration_ms)
        animation.setStartValue(0.0)
        animation.setEndValue(1.0)
        animation.valueChanged.connect(lambda _: self.update())
        return animation

    def _update_layout(self) -> None:
        if self.relations:
            scale = self.compute_fit_scale()
            self.layout_nodes = compute_node_layout(
                self.relations, self.width() / scale, (self.height() - LEGEND_HEIGHT) / scale
            )

    def _get_animated_nodes(self) -> list[LayoutNode]:
        progress = _get_progress(self._transition)
        if progress == 1:
            return self.layout_nodes
        return [
            layout_node.interpolate_from(previous, progress)
            for layout_node, previous in zip(self.layout_nodes, self._previous_nodes, strict=True)
        ]

    def _find_node_index_at(self, point: complex) -> int | None:
        """Return the index of the node at `point`, or else of the child node of the edge at `point`."""
        for node_index, layout_node in enumerate(self.layout_nodes):
            if layout_node.contains_point(point):
                return node_index
        stroker = QPainterPathStroker()
        stroker.setWidth(_EDGE_HIT_WIDTH)
        for node_index, layout_node in enumerate(self.layout_nodes):
            if layout_node.parent is not None:
                edge_path = build_edge_path(self.layout_nodes[layout_node.parent].position, layout_node.position)
                if stroker.createStroke(edge_path).contains(to_point(point)):
                    return node_index
        return None

    def _compute_opacities(self, layout_nodes: list[LayoutNode]) -> list[float]:
        """Dim every node except the centre and the highlighted node with its parent and children."""
        highlighted_index = self._highlighted_index
        # Index 0 is the centre, which highlights everything. Dimming during a ripple would hide changed nodes.
        if not highlighted_index or _get_progress(self._ripple) < 1:
            return [1.0] * len(layout_nodes)
        path_indices = (0, layout_nodes[highlighted_index].parent, highlighted_index)
        return [
            1.0 if node_index in path_indices or layout_node.parent == highlighted_index else _DIMMED_OPACITY
            for node_index, layout_node in enumerate(layout_nodes)
        ]

    def _paint_graph(self, painter: QPainter, layout_nodes: list[LayoutNode]) -> None:
        glow = QRadialGradient(to_point(layout_nodes[0].position), 230)
        for stop, opacity in ((0, 0.2), (0.45, 0.06), (1, 0)):
            glow.setColorAt(stop, apply_opacity(get_rating_colour(layout_nodes[0].rating), opacity))
        painter.fillRect(QRectF(-230, -230, 460, 460).translated(to_point(layout_nodes[0].position)), glow)
        opacities = self._compute_opacities(layout_nodes)
        for layout_node, opacity in zip(layout_nodes, opacities, strict=True):
            if layout_node.parent is not None:
                painter.strokePath(
                    build_edge_path(layout_nodes[layout_node.parent].position, layout_node.position),
                    create_edge_pen(layout_node.stars, opacity),
                )
        for layout_node, opacity in reversed(list(zip(layout_nodes, opacities, strict=True))):
            painter.setOpacity(opacity**0.6)
            paint_node(painter, layout_node)
            painter.setOpacity(opacity**0.6 * (1 if self.rating_changes else _get_progress(self._transition) ** 2))
            paint_label(painter, layout_node)
        painter.setOpacity(1)
        self._paint_centre(painter, layout_nodes[0])
        if (progress := _get_progress(self._ripple)) < 1:
            for layout_node in layout_nodes:
                if change := self.rating_changes.get(layout_node.key):
                    paint_ripple(painter, layout_node, change, progress)

    def _paint_centre(self, painter: QPainter, centre: LayoutNode) -> None:
        row = self._library.snapshot.catalogue.find_row(self.relations.cover_song_id) if self.relations else None
        if row is not None:
            cover_radius = max(centre.radius - 5, 1)
            square = QRectF(-cover_radius, -cover_radius, 2 * cover_radius, 2 * cover_radius)
            square.translate(to_point(centre.position))
            name = centre.node.name if centre.node.subject and centre.node.subject.kind != "song" else None
            draw_circular_pixmap(painter, square, self._covers.get_pixmap(row, round(4 * CENTRE_RADIUS), name))
        badge = QRectF(centre.position.real - 27, centre.position.imag + centre.radius - 12, 54, 22)
        paint_pill(painter, badge)
        text_colour = get_theme_colours().accent if centre.node.is_hand_rated else get_theme_colours().text
        draw_text(painter, badge, f"{centre.rating:.1f} ★", get_font(13, bold=True), text_colour, ALIGN_CENTRE)


def _get_progress(animation: QVariantAnimation) -> float:
    return float(animation.currentValue()) if animation.state() == QVariantAnimation.State.Running else 1.0
