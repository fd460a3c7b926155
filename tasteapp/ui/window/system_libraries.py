"""Checks Qt's shared library dependencies on Linux. Qt itself reports only the first missing one, or aborts."""

import ctypes
import os
import sys

from tasteapp.runtime.errors import UserError

# Debian and Ubuntu package names by library soname.
_REQUIRED_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libpulse.so.0": "libpulse0",
    "libva.so.2": "libva2",
    "libva-drm.so.2": "libva-drm2",
}
_X11_LIBRARIES = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def require_system_libraries() -> None:
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    required = _REQUIRED_LIBRARIES | (_X11_LIBRARIES if platform == "xcb" else {})
    if missing := [package for library_name, package in required.items() if not _can_load_library(library_name)]:
        raise UserError(f"System libraries are missing. On Debian or Ubuntu: sudo apt install {' '.join(missing)}")
    if platform == "xcb" and not os.environ.get("DISPLAY"):
        raise UserError("There is no display to open the window on; `tasteapp --help` lists what works without one")


def _can_load_library(library_name: str) -> bool:
    try:
        ctypes.CDLL(library_name)
    except OSError:
        return False
    return True
