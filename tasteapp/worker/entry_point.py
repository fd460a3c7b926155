"""The worker's entry point, in a module that the window can import without loading the rating model."""

from pathlib import Path

from tasteapp.runtime.subprocess_channel import MessageChannel
from tasteapp.worker.failures import capture_failure
from tasteapp.worker.messages import WorkerEvent, WorkerRequest
from tasteapp.worker.snapshot_cache import CacheKey


def run_worker(
    data_directory: Path, client_cache_keys: dict[str, CacheKey], channel: MessageChannel[WorkerEvent, WorkerRequest]
) -> None:
    from tasteapp.worker.server import WorkerServer

    def run_server() -> None:
        WorkerServer(channel, data_directory, client_cache_keys).run()

    if failure := capture_failure(data_directory, run_server):
        channel.send_message(failure)
