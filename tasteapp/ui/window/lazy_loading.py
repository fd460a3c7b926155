"""Preloads modules, one per timer event, so that the event loop runs between imports."""

from importlib import import_module

from PySide6.QtCore import QObject, QTimer

from tasteapp.ui.window.garbage_collection import exclude_loaded_objects

_PRELOAD_INTERVAL_MS = 60


def preload_modules(owner: QObject, module: str, *remaining_modules: str) -> None:
    """Import on the GUI thread: PySide creates its classes on first use, and crashes if another thread does so."""

    def import_next_module() -> None:
        import_module(module)
        exclude_loaded_objects()
        if remaining_modules:
            preload_modules(owner, *remaining_modules)

    QTimer.singleShot(_PRELOAD_INTERVAL_MS, owner, import_next_module)
