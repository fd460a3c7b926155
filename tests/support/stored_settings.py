"""Discovery of the settings that the program declares."""

import re
from importlib import import_module
from pathlib import Path

import tasteapp
from tasteapp.store.settings import Setting


def collect_settings():
    """Return every public module-level `Setting` by its stored name."""
    package_directory = Path(tasteapp.__file__).parent
    settings = {}
    for path in sorted(package_directory.rglob("*.py")):
        if re.search(r"Setting[(\[]", path.read_text(encoding="utf-8")):
            module = import_module(".".join(path.relative_to(package_directory.parent).with_suffix("").parts))
            for name, value in vars(module).items():
                if isinstance(value, Setting) and not name.startswith("_"):
                    assert settings.setdefault(value.name, value) is value, f"{value.name} is declared twice"
    return settings
