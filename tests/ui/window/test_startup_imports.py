import subprocess
import sys
from importlib.util import find_spec

import pytest

PRINT_LOADED_SCRIPT = "import linecache, sys; print(*linecache.cache, *sys.modules, sep='\\n')"
WINDOW_SCRIPT = """
import pathlib, sys
from tasteapp.ui.window.launch import QApplication, build_window
application = QApplication([])
build_window(pathlib.Path(sys.argv[1])).close()
"""


@pytest.mark.parametrize(
    ("startup_script", "unused_modules"),
    [
        (WINDOW_SCRIPT, {"PySide6.QtMultimedia", "av", "mutagen", "tasteapp.taste.inference"}),
        ("import tasteapp.player.engine.audio_engine", {"PySide6.QtWidgets", "sqlite3", "tasteapp.taste"}),
    ],
    ids=["window", "audio"],
)
def test_startup_does_not_import_unused_modules(data_directory, startup_script, unused_modules):
    # A renamed module is never loaded under its old name, so the check below would pass for it.
    assert [name for name in unused_modules if find_spec(name) is None] == []
    command = [sys.executable, "-c", f"{startup_script}\n{PRINT_LOADED_SCRIPT}", data_directory]
    loaded_names = subprocess.check_output(command, text=True).splitlines()
    assert not unused_modules & set(loaded_names)
    # `tasteapp.player` disables the PySide import hook that would put module sources in `linecache`.
    assert not [name for name in loaded_names if name.endswith(".py") and "numpy" in name]
