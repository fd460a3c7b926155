"""A private PulseAudio server with a null sink, from which tests capture the player's output."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

SAMPLE_RATE = 44100


class AudioCapture:
    """Records a sink's output in `chunks`, as (arrival time, bytes) pairs."""

    def __init__(self, stream):
        self.chunks = []
        self.reader = threading.Thread(target=self._read_chunks, args=[stream], daemon=True)
        self.reader.start()

    def get_samples(self):
        recorded = b"".join(chunk for _, chunk in list(self.chunks))
        return np.frombuffer(recorded[: len(recorded) // 8 * 8], np.float32).reshape(-1, 2)

    def get_trimmed_samples(self):
        """Return the samples without leading and trailing silence."""
        samples = self.get_samples()
        nonzero_indices = np.flatnonzero(samples.any(axis=1))
        return samples[nonzero_indices[0] : nonzero_indices[-1] + 1] if len(nonzero_indices) else samples[:0]

    def _read_chunks(self, stream):
        while chunk := stream.read(8 * 128):
            self.chunks.append((time.perf_counter(), chunk))


class AudioServer:
    def __init__(self, runtime_directory):
        self._socket = Path(runtime_directory, "socket")
        self.address = f"unix:{self._socket}"
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": runtime_directory,
            "XDG_RUNTIME_DIR": runtime_directory,
            "PULSE_SERVER": self.address,
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
        }

    def start(self):
        self._socket.unlink(missing_ok=True)
        modules = [
            _format_null_sink_module("null"),
            f"module-native-protocol-unix auth-anonymous=1 socket={self._socket}",
        ]
        self._process = subprocess.Popen(
            [
                "pulseaudio",
                "-n",
                "--exit-idle-time=-1",
                "--use-pid-file=no",
                *(f"--load={module}" for module in modules),
            ],
            env=self._environment,
            stderr=subprocess.DEVNULL,
        )
        _wait_until(self._socket.exists)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def run_pactl(self, *arguments):
        return subprocess.check_output(["pactl", *arguments], env=self._environment, text=True).strip()

    def add_sink(self, name):
        """Add a null sink called `name`, and return a function that removes it."""
        module = self.run_pactl("load-module", *_format_null_sink_module(name).split())
        return lambda: self.run_pactl("unload-module", module)

    @contextmanager
    def capture_output(self, sink="null"):
        command = ["parec", "-d", f"{sink}.monitor", "--format=float32le", f"--rate={SAMPLE_RATE}", "--latency-msec=10"]
        with subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE) as recorder:
            capture = AudioCapture(recorder.stdout)
            try:
                _wait_until(lambda: capture.chunks)
                yield capture
            finally:
                recorder.kill()
                capture.reader.join()


@contextmanager
def run_audio_server():
    # pytest's tmp_path can exceed the length limit of a Unix socket path.
    with tempfile.TemporaryDirectory() as runtime_directory, pytest.MonkeyPatch.context() as patch:
        server = AudioServer(runtime_directory)
        server.start()
        patch.setenv("PULSE_SERVER", server.address)
        patch.setenv("QT_AUDIO_BACKEND", "pulseaudio")
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture
def audio_server():
    """Request this before any fixture that starts a player, because it sets PULSE_SERVER."""
    with run_audio_server() as server:
        yield server


def _format_null_sink_module(name):
    # With norewinds the sink renders at most 50 ms ahead, like a sound card, and never rewrites captured samples.
    return f"module-null-sink sink_name={name} format=float32le rate={SAMPLE_RATE} norewinds=1"


def _wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"PulseAudio was not ready after {timeout_seconds} s"
        time.sleep(0.01)
