"""A private PostgreSQL cluster, reached through a socket in its own temporary directory."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg


def find_server_programs():
    """Return the directory of initdb, which Debian omits from PATH; or None."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb).resolve().parent if initdb else None


class Cluster:
    def __init__(self, directory, settings):
        self.directory, self._settings, self._numbers = directory, settings, count()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(directory, self._user)
        self._run_program("initdb", "--username=pool", "--auth=trust", "--no-locale", "--no-sync")

    def start(self):
        options = f"-c listen_addresses='' -k {self.directory} {self._settings}"
        self._run_program("pg_ctl", "start", "--wait", "--log", self.directory / "log", "-o", options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate")

    def create_database(self):
        """Return the URL of a new schema, which is much faster to create than a database."""
        name, url = f"pool{next(self._numbers)}", f"postgresql://pool@/postgres?host={self.directory}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}&options=-csearch_path%3D{name}"

    def _run_program(self, program, *arguments):
        command_line = [find_server_programs() / program, "-D", self.directory / "data", *arguments]
        subprocess.run(command_line, check=True, user=self._user, cwd=self.directory, stdout=subprocess.DEVNULL)


@contextmanager
def run_private_cluster(settings=""):
    with tempfile.TemporaryDirectory() as directory:
        cluster = Cluster(Path(directory), settings)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
