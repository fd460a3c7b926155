"""A typed message channel between a parent process and a child process."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any


@dataclass(frozen=True)
class ShutdownRequest:
    """Asks the child process to exit. It is the last message on its channel."""


class MessageChannel[Outgoing, Incoming]:
    """One end of a duplex pipe. Any thread may send; only one thread may receive."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._send_lock = threading.Lock()

    def send_message(self, message: Outgoing) -> None:
        """Block until `message` is written. Raises `OSError` if either end is closed.

        Array buffers are sent out of band, so that unpickling a large snapshot holds the GIL only briefly.
        """
        buffers: list[pickle.PickleBuffer] = []
        payload = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
        with self._send_lock:
            self._connection.send((payload, len(buffers)))
            for buffer in buffers:
                self._connection.send_bytes(buffer.raw() if buffer.raw().nbytes else b"")

    def iter_messages(self) -> Iterator[Incoming]:
        """Yield messages until a `ShutdownRequest` arrives or the other end is closed."""
        with suppress(EOFError, OSError):
            while not isinstance(message := self._receive_message(), ShutdownRequest):
                yield message
                del message  # it may hold large arrays, and the next receive can block indefinitely

    def has_pending_input(self) -> bool:
        """Return whether a message is waiting or the other end is closed."""
        return self._connection.poll()

    def close(self) -> None:
        with self._send_lock:
            self._connection.close()

    def _receive_message(self) -> Any:
        payload, buffer_count = self._connection.recv()
        return pickle.loads(payload, buffers=[bytearray(self._connection.recv_bytes()) for _ in range(buffer_count)])
