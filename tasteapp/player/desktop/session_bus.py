"""The D-Bus thread: it exports the MPRIS interfaces and calls the notification and file manager services."""

import asyncio
import html
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from dbus_fast import DBusError, Message, MessageType, NameFlag, RequestNameReply, Variant
from dbus_fast.aio import MessageBus

from tasteapp.player.desktop.controls import NowPlaying, PlayerControls
from tasteapp.player.desktop.mpris import MprisPlayerInterface, MprisRootInterface

BUS_NAME = "org.mpris.MediaPlayer2.tasteapp"
_OBJECT_PATH = "/org/mpris/MediaPlayer2"
_NOTIFICATIONS_SERVICE = "org.freedesktop.Notifications"
_FILE_MANAGER_SERVICE = "org.freedesktop.FileManager1"
_DEFAULT_EXPIRE_TIMEOUT = -1


def serve_session_bus(controls: PlayerControls, on_bus_changed: Callable[[SessionBus | None], None]) -> None:
    """Block until the bus disconnects. `on_bus_changed` receives the bus once connected, and None afterwards."""
    with suppress(OSError, EOFError, ValueError, DBusError):  # the session bus is optional
        asyncio.run(_serve_until_disconnected(controls, on_bus_changed))


async def _serve_until_disconnected(
    controls: PlayerControls, on_bus_changed: Callable[[SessionBus | None], None]
) -> None:
    bus = await MessageBus().connect()
    player_interface = MprisPlayerInterface(controls)
    bus.export(_OBJECT_PATH, MprisRootInterface(controls))
    bus.export(_OBJECT_PATH, player_interface)
    on_bus_changed(SessionBus(bus, player_interface))
    try:
        if await bus.request_name(BUS_NAME, NameFlag.DO_NOT_QUEUE) != RequestNameReply.PRIMARY_OWNER:
            await bus.request_name(f"{BUS_NAME}.instance{os.getpid()}")
        if controls.is_closed:
            bus.disconnect()
        await bus.wait_for_disconnect()  # type: ignore[no-untyped-call]
    finally:
        on_bus_changed(None)


class SessionBus:
    """Public methods are thread-safe: they schedule their work on the D-Bus thread's event loop."""

    def __init__(self, bus: MessageBus, player_interface: MprisPlayerInterface) -> None:
        self._bus = bus
        self._player_interface = player_interface
        self._loop = asyncio.get_running_loop()
        self._notification_id = 0

    def publish_status(self) -> None:
        self._call_soon(self._player_interface.emit_changed_properties)

    def emit_seeked(self) -> None:
        self._call_soon(self._player_interface.emit_seeked)

    def close(self) -> None:
        self._call_soon(self._bus.disconnect)

    def show_notification(self, song: NowPlaying, on_failure: Callable[[], None]) -> None:
        self._schedule_call(lambda: self._send_notification(song), on_failure)

    def show_in_file_manager(self, path: Path, on_failure: Callable[[], None]) -> None:
        self._schedule_call(
            lambda: self._call_method(_FILE_MANAGER_SERVICE, "ShowItems", "ass", [path.as_uri()], ""), on_failure
        )

    async def _send_notification(self, song: NowPlaying) -> None:
        (capabilities,) = await self._call_method(_NOTIFICATIONS_SERVICE, "GetCapabilities", "")
        body = " — ".join(filter(None, [song.artist, song.album]))
        hints = {"transient": Variant("b", True), "desktop-entry": Variant("s", "tasteapp")}
        if song.cover:
            hints["image-path"] = Variant("s", song.cover.as_uri())
        if "body-markup" in capabilities:
            body = html.escape(body, quote=False)
        arguments: list[object] = [
            "Tasteapp",  # app_name
            self._notification_id,  # replaces_id
            "tasteapp",  # app_icon
            song.title,
            body,
            [],  # actions
            hints,
            _DEFAULT_EXPIRE_TIMEOUT,
        ]
        (self._notification_id,) = await self._call_method(
            _NOTIFICATIONS_SERVICE, "Notify", "susssasa{sv}i", *arguments
        )

    async def _call_method(self, service: str, member: str, signature: str, *body: object) -> list[Any]:
        path = "/" + service.replace(".", "/")
        reply = await self._bus.call(Message(service, path, service, member, signature=signature, body=list(body)))
        if reply.message_type == MessageType.ERROR:
            raise DBusError(str(reply.error_name), f"{service}.{member} returned an error")
        return reply.body

    def _schedule_call(self, call: Callable[[], Coroutine[Any, Any, object]], on_failure: Callable[[], None]) -> None:
        async def try_call() -> None:
            try:
                await call()
            except DBusError, OSError, EOFError:
                on_failure()

        self._call_soon(lambda: self._loop.create_task(try_call()))

    def _call_soon(self, function: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the event loop is already closed
            self._loop.call_soon_threadsafe(function)
