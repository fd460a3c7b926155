"""A real file system that is small enough to fill, and a process limit that imitates one."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest


class SmallDisk:
    def __init__(self, path):
        self.path = path

    def fill_free_space(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(65_536))
        assert shutil.disk_usage(self.path).free == 0

    def release_space(self):
        (self.path / "filler").unlink()


@pytest.fixture
def small_disk(tmp_path):
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", mount_point]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a tmpfs needs root on Linux")
    yield SmallDisk(mount_point)
    subprocess.run(["umount", "--lazy", os.fspath(mount_point)], check=True)


@contextmanager
def limit_file_size(byte_count):
    """Needs no privileges. It applies to every file that this process writes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
