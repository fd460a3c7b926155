"""Selects the modules, Qt plugins and shared libraries that the bundle includes."""

import re
import subprocess
import sys
from pathlib import Path, PurePath

from PyInstaller.depend.bindepend import get_imports

BundleEntry = tuple[str, str, str]
"""A PyInstaller TOC entry: destination name, source path and type code."""

_PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent
UNUSED_MODULES = [
    *("tasteapp.service", "fastapi", "psycopg", "pydantic", "scipy", "sqlalchemy", "starlette", "uvicorn", "uvloop"),
    # The `scores` extra, and optional imports of other libraries.
    *("music21", "mido", "matplotlib", "pandas", "PIL", "numba", "h5py", "yaml", "rich", "psutil"),
    *("charset_normalizer", "pygments", "IPython"),
    *("pytest", "_pytest", "hypothesis", "mypy", "setuptools", "pip", "tkinter", "readline", "curses", "numpy.f2py"),
    *("PySide6.QtUiTools", "PySide6.QtMultimediaWidgets"),
]
# Audio output uses QAudioSink, which needs no multimedia plugin and therefore no second copy of FFmpeg.
_USED_QT_PLUGINS = re.compile(
    r"platforms/(lib)?q(xcb|wayland|offscreen|windows|cocoa)\.|imageformats/(lib)?q(jpeg|gif|webp|svg)\."
    r"|iconengines/|styles/|platforminputcontexts/lib(compose|ibus)|platformthemes/libqxdgdesktopportal"
    r"|wayland-shell-integration/libxdg-shell|wayland-decoration-client/"
)
# Every Linux desktop provides these. Older bundled copies would break font rendering and child processes.
_SYSTEM_LIBRARIES = re.compile(r"lib(stdc\+\+|gcc_s|mvec|X11|X11-xcb|fontconfig|freetype|glib-2\.0|gthread-2\.0)\.so")
_UNUSED_FILES = re.compile(r"PySide6/(Qt/)?translations/|opengl32sw|direct_url\.json|\.(pyi|pyx|pxd|c|h)$")


def list_project_modules() -> list[str]:
    """List the hidden imports: commands and UI modules are imported dynamically, which PyInstaller cannot trace."""
    files = (
        file.relative_to(_PROJECT_DIRECTORY).with_suffix("") for file in (_PROJECT_DIRECTORY / "tasteapp").rglob("*.py")
    )
    return [
        ".".join(file.parts).removesuffix(".__init__") for file in files if file.parts[1] not in ("service", "training")
    ]


def trim_bundle(binaries: list[BundleEntry], datas: list[BundleEntry]) -> tuple[list[BundleEntry], list[BundleEntry]]:
    """Return `binaries` and `datas` without unused plugins and the libraries that only those plugins need."""
    candidates = [_prefer_interpreter_library(entry) for entry in binaries if _should_bundle(PurePath(entry[0]))]
    by_name = {PurePath(entry[0]).name.lower(): entry for entry in candidates if entry[2] != "SYMLINK"}
    required = [entry for entry in candidates if entry[2] != "SYMLINK" and _is_loaded_by_name(entry)]
    for entry in required:
        for name in _list_shared_libraries(entry[1]):
            if (library := by_name.get(PurePath(name).name.lower())) and library not in required:
                required.append(library)
    files = [
        entry
        for entry in (*datas, *candidates)
        if entry[2] in ("DATA", "SYMLINK") and _should_bundle(PurePath(entry[0]))
    ]
    dropped = {PurePath(entry[0]).name for entry in binaries} - {PurePath(entry[0]).name for entry in required}
    return required, [entry for entry in files if PurePath(entry[0]).name not in dropped]


def _prefer_interpreter_library(entry: BundleEntry) -> BundleEntry:
    """A Python with its own libexpat or OpenSSL needs those, but PyInstaller may find the system's older ones first."""
    name, _, type_code = entry
    interpreter_copy = Path(sys.base_prefix, "lib", name)
    return (name, str(interpreter_copy), type_code) if type_code == "BINARY" and interpreter_copy.is_file() else entry


def _should_bundle(name: PurePath) -> bool:
    if "PySide6" in name.parts and "plugins" in name.parts:
        return bool(_USED_QT_PLUGINS.search(name.as_posix()))
    return not _SYSTEM_LIBRARIES.match(name.name) and not _UNUSED_FILES.search(name.as_posix())


def _is_loaded_by_name(entry: BundleEntry) -> bool:
    name = PurePath(entry[0])
    return entry[2] == "EXTENSION" or "plugins" in name.parts or name.name.lower().startswith(("libpython", "python"))


def _list_shared_libraries(path: str) -> list[str]:
    if sys.platform != "linux":
        return [name for name, _ in get_imports(path)]
    # On Linux, `get_imports` also returns the transitive dependencies of system libraries.
    return re.findall(r"NEEDED\s+(\S+)", subprocess.check_output(["objdump", "-p", path], text=True))
