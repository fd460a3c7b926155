"""Enforces one window per data directory. A later process forwards its paths over a local socket and exits."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QLockFile, QObject, QThread, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from tasteapp.runtime.errors import UserError

_LOCK_NAME = "window.lock"
# A file manager starts one process per selected file, so the lock holder may not be listening yet.
_MAX_ATTEMPTS = 100
_RETRY_INTERVAL_MS = 100
_PATH_TERMINATOR = b"\0"  # NUL is the only byte that cannot occur in a path

_instances: dict[Path, SingleInstance] = {}


class SingleInstance(QObject):
    """Holds the lock of `data_directory` and receives paths from later processes."""

    paths_received = Signal(list)  # list[Path]; empty if the sender only requests that the window be raised

    def __init__(self, data_directory: Path, lock: QLockFile) -> None:
        super().__init__(QCoreApplication.instance())
        self._data_directory = data_directory
        self._lock = lock
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept_connections)
        QLocalServer.removeServer(_get_socket_name(data_directory))  # a crashed process leaves its socket file
        self._server.listen(_get_socket_name(data_directory))

    def release_lock(self) -> None:
        self._server.close()
        self._lock.unlock()
        _instances.pop(self._data_directory, None)

    def _accept_connections(self) -> None:
        while self._server.hasPendingConnections():
            self._read_on_disconnect(self._server.nextPendingConnection())

    def _read_on_disconnect(self, client_socket: QLocalSocket) -> None:
        def read_paths() -> None:
            names = bytes(client_socket.readAll().data()).split(_PATH_TERMINATOR)[:-1]
            client_socket.deleteLater()
            self.paths_received.emit([Path(os.fsdecode(name)) for name in names])

        client_socket.disconnected.connect(read_paths)


def send_to_running_instance(data_directory: Path, paths: Sequence[Path]) -> bool:
    """Return True if a running instance received `paths`. Otherwise register this process as the instance."""
    data_directory = data_directory.resolve()
    data_directory.mkdir(parents=True, exist_ok=True)
    lock = QLockFile(str(data_directory / _LOCK_NAME))
    lock.setStaleLockTime(0)  # disable the age limit: the lock is stale only if its process has exited
    for _ in range(_MAX_ATTEMPTS):
        # Try the socket first: an instance that started on a full or read-only disk holds no lock.
        if _send_paths(data_directory, paths):
            return True
        if (
            lock.tryLock(0)
            or lock.error() != QLockFile.LockError.LockFailedError
            or not os.access(data_directory, os.W_OK)
        ):
            _instances[data_directory] = SingleInstance(data_directory, lock)
            return False
        QThread.msleep(_RETRY_INTERVAL_MS)
        # Qt keeps a stale file that is empty, names another host or a reused pid, or is on a full disk.
        # This call removes it only if no process holds the operating system's lock on it.
        lock.removeStaleLockFile()
    raise UserError(f"Tasteapp is already open on {data_directory} but does not answer; close it and try again")


def get_instance(data_directory: Path) -> SingleInstance | None:
    return _instances.get(data_directory.resolve())


def _send_paths(data_directory: Path, paths: Sequence[Path]) -> bool:
    socket = QLocalSocket()
    socket.connectToServer(_get_socket_name(data_directory))
    if not socket.waitForConnected(_RETRY_INTERVAL_MS):
        return False
    socket.write(b"".join(os.fsencode(path.absolute()) + _PATH_TERMINATOR for path in paths))
    while socket.bytesToWrite() and socket.waitForBytesWritten():
        pass
    socket.disconnectFromServer()
    return True


def _get_socket_name(data_directory: Path) -> str:
    # Hash the path, which can exceed the length limit of a socket name.
    return f"tasteapp-{hashlib.sha256(os.fsencode(data_directory)).hexdigest()[:16]}"
