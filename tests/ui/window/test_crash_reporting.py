import subprocess
import sys

from tasteapp.store.errors import LOG_FILE_NAME

LOGGING_SCRIPT = """
import logging, pathlib, sys
from tasteapp.ui.window.crash_reporting import install_exception_hooks
install_exception_hooks(pathlib.Path(sys.argv[1]))
logging.getLogger("dependency").info("dependency")
for level in ("debug", "info", "warning"):
    getattr(logging.getLogger("tasteapp.store"), level)(level)
"""


def list_messages(log_text):
    return [line.split()[-1] for line in log_text.splitlines()]


def test_the_log_file_receives_info_and_the_terminal_only_warnings(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", LOGGING_SCRIPT, tmp_path], capture_output=True, text=True, check=True
    )
    assert list_messages((tmp_path / LOG_FILE_NAME).read_text()) == ["info", "warning"]
    assert list_messages(result.stderr) == ["warning"]
