"""Linux desktop integration. A separate thread serves the session bus, so a slow bus never blocks the GUI."""

import sys
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from tasteapp.player.desktop.controls import NowPlaying, PlayerControls, PlayerStatus

if TYPE_CHECKING:
    from tasteapp.player.desktop.session_bus import SessionBus


class DesktopBridge(PlayerControls):
    """An `on_failure` callback runs on the GUI thread if there is no bus or the D-Bus call fails."""

    _callback_requested = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.bus: SessionBus | None = None  # set by the D-Bus thread while it is connected
        self._callback_requested.connect(self._run_callback)

    def connect_to_bus(self) -> None:
        if sys.platform == "linux":
            Thread(target=self._serve_bus, name="session bus", daemon=True).start()

    def publish_status(self, status: PlayerStatus) -> None:
        has_changed, self.status = status != self.status, status
        if has_changed and (bus := self.bus):
            bus.publish_status()

    def emit_seeked(self) -> None:
        if bus := self.bus:
            bus.emit_seeked()

    def show_notification(self, song: NowPlaying, on_failure: Callable[[], object]) -> None:
        if bus := self.bus:
            bus.show_notification(song, lambda: self._callback_requested.emit(on_failure))
        else:
            on_failure()

    def show_in_file_manager(self, path: Path, on_failure: Callable[[], object]) -> None:
        if bus := self.bus:
            bus.show_in_file_manager(path, lambda: self._callback_requested.emit(on_failure))
        else:
            on_failure()

    def close(self) -> None:
        self.is_closed = True
        if bus := self.bus:
            bus.close()

    def _serve_bus(self) -> None:
        # Imported on the D-Bus thread, to keep asyncio and dbus-fast out of the window's start-up time.
        from tasteapp.player.desktop.session_bus import serve_session_bus

        serve_session_bus(self, self._set_bus)

    def _set_bus(self, bus: SessionBus | None) -> None:
        self.bus = bus

    def _run_callback(self, function: Callable[[], object]) -> None:
        function()
