"""Spawns a child process and exchanges typed messages with it. The worker, jobs and the audio process all use it."""

import logging
import multiprocessing
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from tasteapp.runtime.subprocess_channel import MessageChannel, ShutdownRequest

_package_logger = logging.getLogger("tasteapp")


class SubprocessClient[Request, Event]:
    """Runs `entry_point(channel)` in a child process. Threads spawn, send and receive, so the caller never blocks.

    `entry_point` must be picklable. `on_event` and `on_exit` run on the reader thread, and not after `close` or `kill`.
    A child with `is_daemon` is terminated when the parent exits, and cannot have child processes of its own.
    """

    def __init__(
        self,
        name: str,
        entry_point: Callable[[MessageChannel[Event, Request]], object],
        on_event: Callable[[Event], object],
        on_exit: Callable[[], object] = lambda: None,
        is_daemon: bool = False,
    ) -> None:
        # Spawn on every platform: forking a process that has loaded Qt or opened SQLite is unsafe.
        context = multiprocessing.get_context("spawn")
        connection, self._child_connection = context.Pipe()
        child_args = (entry_point, self._child_connection, _package_logger.getEffectiveLevel())
        self.process: BaseProcess = context.Process(target=_run_child, args=child_args, name=name, daemon=is_daemon)
        self._channel: MessageChannel[Request | ShutdownRequest, Event | logging.LogRecord] = MessageChannel(connection)
        self._on_event = on_event
        self._on_exit = on_exit
        self._send_queue: queue.SimpleQueue[Request | ShutdownRequest] = queue.SimpleQueue()
        self._reader_thread = threading.Thread(target=self._run_process, name=f"{name} reader", daemon=True)
        self._is_closed = False
        self._is_killed = False

    @property
    def is_running(self) -> bool:
        return self._reader_thread.is_alive()

    def start(self) -> None:
        self._reader_thread.start()

    def queue_request(self, request: Request) -> None:
        """Send `request` from the writer thread. It is dropped if the child has exited."""
        self._send_queue.put(request)

    def send_request(self, request: Request) -> None:
        """Send a small `request` from the calling thread, so that it does not wait for the GIL.

        It can overtake queued requests, and blocks if the pipe is full. It is dropped if the child has exited.
        """
        with suppress(OSError):
            self._channel.send_message(request)

    def request_shutdown(self) -> None:
        self._send_queue.put(ShutdownRequest())

    def close(self, timeout_seconds: float) -> None:
        """Request a shutdown and kill the child after `timeout_seconds`. Its writes are atomic, so killing is safe."""
        self._is_closed = True
        self.request_shutdown()
        self._reader_thread.join(timeout_seconds)
        self.kill(timeout_seconds)

    def kill(self, timeout_seconds: float) -> None:
        """Kill the child and wait up to `timeout_seconds` for it to exit."""
        self._is_closed = self._is_killed = True
        if self.process.pid is not None:
            self.process.kill()
        self._reader_thread.join(timeout_seconds)

    def _run_process(self) -> None:
        try:
            with self._child_connection:
                self.process.start()
            if self._is_killed:  # `kill` was called before the process had a pid
                self.process.kill()
            writer_thread = threading.Thread(target=self._write_requests, daemon=True)
            writer_thread.start()
            for message in self._channel.iter_messages():
                self._dispatch_message(message)
                del message  # it may hold large arrays, and the next receive can block indefinitely
            self.request_shutdown()
            writer_thread.join()
            self.process.join()
        finally:
            self._channel.close()
            if not self._is_closed:
                self._on_exit()

    def _dispatch_message(self, message: Event | logging.LogRecord) -> None:
        if isinstance(message, logging.LogRecord):
            logging.getLogger(message.name).handle(message)
        elif not self._is_closed:
            self._on_event(message)

    def _write_requests(self) -> None:
        with suppress(OSError):
            while not isinstance(request := self._send_queue.get(), ShutdownRequest):
                self._channel.send_message(request)
            self._channel.send_message(request)


class _ParentLogHandler(QueueHandler):
    """Forwards a child's log records to the parent, which owns the log file."""

    def __init__(self, channel: MessageChannel[logging.LogRecord, Any]) -> None:
        super().__init__(queue.SimpleQueue())
        self._channel = channel

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._channel.send_message(record)


def _run_child(
    entry_point: Callable[[MessageChannel[Any, Any]], object], connection: Connection, log_level: int
) -> None:
    # Ctrl+C in a terminal reaches the whole process group, but the parent controls the shutdown.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    channel: MessageChannel[Any, Any] = MessageChannel(connection)
    _package_logger.setLevel(log_level)
    _package_logger.addHandler(_ParentLogHandler(channel))
    with suppress(ConnectionError):  # the parent has exited
        entry_point(channel)
