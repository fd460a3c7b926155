"""The location of the icons, the style sheet and the trained weights."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_INSTALLED_DIRECTORY = _PACKAGE_DIRECTORY / "resources"

# The wheel and the bundle have resources/ inside the package; a checkout has it at the top level.
RESOURCE_DIRECTORY = _INSTALLED_DIRECTORY if _INSTALLED_DIRECTORY.is_dir() else _PACKAGE_DIRECTORY.parent / "resources"
