"""The lifetime of the window's controllers."""

from PySide6.QtCore import QObject, Signal


class Lifecycle(QObject):
    """The Qt parent of controllers that no widget owns."""

    closing = Signal()  # writes submitted by its slots are still executed
