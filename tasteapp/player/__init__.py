"""Audio playback, the play queue and listen tracking."""

import builtins

import PySide6.QtCore  # noqa: F401

# PySide's import hook reads and retains the source of every later import, to support `__feature__`, which is unused
# here. Removing the hook saves a tenth of the window's start-up time and 14 MB.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
