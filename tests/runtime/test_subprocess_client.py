"""`SubprocessClient` with real child processes."""

import logging
import queue
import signal
import threading
from multiprocessing.connection import wait

import numpy as np

from tasteapp.runtime.subprocess_client import SubprocessClient

TIMEOUT_SECONDS = 60


def echo_requests(channel):
    for request in channel.iter_messages():
        channel.send_message(request)
    logging.getLogger("tasteapp.echo").warning("Received %s", "shutdown")


def block_forever(channel):
    channel.send_message("started")
    threading.Event().wait()


def start_client(entry_point):
    events = queue.SimpleQueue()
    client = SubprocessClient("test", entry_point, events.put, lambda: events.put("exited"))
    client.start()
    return client, events


def test_queued_requests_arrive_in_order_before_the_shutdown():
    client, events = start_client(echo_requests)
    for request in (None, np.arange(1_000_000), np.empty(0)):
        client.queue_request(request)
    client.request_shutdown()
    none, large_array, empty_array, last_event = (events.get(timeout=TIMEOUT_SECONDS) for _ in range(4))
    assert (none, empty_array.size, last_event, client.process.exitcode) == (None, 0, "exited", 0)
    np.testing.assert_array_equal(large_array, np.arange(1_000_000))


def test_log_records_of_the_child_reach_the_parent(caplog):
    client, _ = start_client(echo_requests)
    client.close(TIMEOUT_SECONDS)
    assert caplog.record_tuples == [("tasteapp.echo", logging.WARNING, "Received shutdown")]


def test_close_kills_a_child_that_ignores_the_shutdown_request():
    client, events = start_client(block_forever)
    assert events.get(timeout=TIMEOUT_SECONDS) == "started"
    client.close(0)
    assert wait([client.process.sentinel], TIMEOUT_SECONDS)
    assert events.empty()


def test_kill_stops_a_child_that_is_still_being_spawned():
    client, events = start_client(block_forever)
    client.kill(TIMEOUT_SECONDS)
    assert (client.is_running, client.process.exitcode, events.empty()) == (False, -signal.SIGKILL, True)
