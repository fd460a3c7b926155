"""A real service process, driven through its command line and HTTP, and readers of the benchmark datasets.

service_accuracy.py imports this under Python 3.11, which its peer myfm needs.
"""

import csv
import gzip
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

COMMAND = shlex.split(os.environ.get("TASTEAPP", "")) or [str(Path(sys.executable).with_name("tasteapp"))]
BATCH_SIZE = 10_000
TIMEOUT_SECONDS = 120


class ServiceProcess:
    def __init__(self, data_directory, port, database_url=None, options=()):
        self.data_directory, self.port, self.options = data_directory, port, options
        self.database_options = ["--database", database_url] if database_url else []
        self.key = self.run_command("add-app", "benchmark").strip()
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=600,
            trust_env=False,
        )

    def build_command_line(self, *arguments):
        return [*COMMAND, "--data", str(self.data_directory), "service", *map(str, arguments), *self.database_options]

    def run_command(self, *arguments):
        return subprocess.run(self.build_command_line(*arguments), check=True, stdout=subprocess.PIPE, text=True).stdout

    def start(self):
        with (self.data_directory / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                self.build_command_line("run", "--port", self.port, *self.options), stdout=log, stderr=log
            )
        while self.process.poll() is None:
            try:
                return self.post("status")
            except httpx.TransportError:
                time.sleep(0.1)
        raise SystemExit((self.data_directory / "server.log").read_text())

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def post(self, path, **body):
        response = self.client.post(f"/v1/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def load_rows(self, path, rows):
        return [
            self.post(path, **{path: rows[index : index + BATCH_SIZE]}) for index in range(0, len(rows), BATCH_SIZE)
        ]

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            log = (self.data_directory / "server.log").read_text()
            assert time.monotonic() < deadline, f"The condition is false after {TIMEOUT_SECONDS} s. Log:\n{log}"
            time.sleep(0.2)

    def fit(self):
        """Return the report, with the wall-clock time of the whole command."""
        start_time = time.perf_counter()
        report = json.loads(self.run_command("fit"))
        return report | {"command_seconds": round(time.perf_counter() - start_time, 2)}


@contextmanager
def run_service_process(database_url=None, options=(), data_directory=None, port=None):
    with tempfile.TemporaryDirectory() as temporary_directory:
        driver = ServiceProcess(
            Path(data_directory or temporary_directory), port or find_free_port(), database_url, options
        )
        driver.start()
        try:
            yield driver
        finally:
            driver.stop()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def read_table(dataset_directory, name):
    with gzip.open(Path(dataset_directory, f"{name}.csv.gz"), "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def convert_to_ratings(rows):
    return [
        {"user": r["user"], "item": f"album:{r['item']}", "value": (float(r["stars"]) - 1) / 4, "time": int(r["time"])}
        for r in rows
    ]


def convert_to_listens(rows):
    return [
        {"user": r["user"], "item": f"person:{r['item']}", "kind": "listen", "count": int(r["plays"])} for r in rows
    ]
