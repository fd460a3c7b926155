"""A lock file is valid only while a process holds it."""

import os
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from PySide6.QtCore import QLockFile

from tasteapp.runtime.errors import UserError
from tasteapp.ui.window import single_instance
from tests.support.small_disk import limit_file_size


@pytest.mark.parametrize("is_disk_full", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        "",
        "4000000\ntasteapp\nformer-hostname\n",
        f"{os.getpid()}\n{Path(sys.executable).resolve().name}\n{socket.gethostname()}\n",
    ],
    ids=["empty", "other host", "reused pid"],
)
def test_a_stale_lock_does_not_prevent_startup(qapp, tmp_path, content, is_disk_full):
    (tmp_path / "window.lock").write_text(content)
    with limit_file_size(0) if is_disk_full else nullcontext():
        assert not single_instance.send_to_running_instance(tmp_path, [])
    single_instance.get_instance(tmp_path).release_lock()


def test_a_held_lock_is_not_removed(qapp, tmp_path, monkeypatch):
    monkeypatch.setattr(single_instance, "_MAX_ATTEMPTS", 3)
    lock = QLockFile(str(tmp_path / "window.lock"))
    assert lock.tryLock(0)
    with pytest.raises(UserError, match="already open"):
        single_instance.send_to_running_instance(tmp_path, [])
    lock.unlock()
