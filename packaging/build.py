"""Build the double-clickable app for this system, and its archive, in dist/."""

import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import click
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

PACKAGING_DIRECTORY = Path(__file__).resolve().parent
ICON = PACKAGING_DIRECTORY.parent / "resources/icons/tasteapp.svg"
MAX_ARCHIVE_BYTES = 120_000_000
_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


@click.command(help=__doc__)
@click.option(
    "--into",
    "output_directory",
    type=click.Path(path_type=Path),
    default=PACKAGING_DIRECTORY.parent,
    help="Where build/ and dist/ go.",
)
@click.option("--archive/--no-archive", default=True, help="Compressing takes longer than building.")
def build_bundle(output_directory: Path, archive: bool) -> None:
    build_directory = output_directory.resolve() / "build"
    dist_directory = output_directory.resolve() / "dist"
    build_directory.mkdir(parents=True, exist_ok=True)
    for suffix, size in (("ico", 256), ("icns", 512)):
        reader = QImageReader(str(ICON))
        reader.setScaledSize(QSize(size, size))
        if not reader.read().save(str(build_directory / f"tasteapp.{suffix}")):
            raise click.ClickException(f"Could not render {ICON} as {suffix}")
    options = ["--noconfirm", "--log-level=WARN", f"--workpath={build_directory}", f"--distpath={dist_directory}"]
    subprocess.run([sys.executable, "-m", "PyInstaller", *options, PACKAGING_DIRECTORY / "tasteapp.spec"], check=True)

    bundle_directory = dist_directory / "tasteapp"
    if _SYSTEM == "macos":
        # Extra files go next to the .app, because adding them to it would invalidate its code signature.
        shutil.rmtree(bundle_directory)
        bundle_directory.mkdir()
        (dist_directory / "Tasteapp.app").rename(bundle_directory / "Tasteapp.app")
    else:
        shutil.copytree(PACKAGING_DIRECTORY / _SYSTEM, bundle_directory, dirs_exist_ok=True)
        shutil.copy(ICON, bundle_directory)
    shutil.copytree(build_directory / "licences", bundle_directory / "licences")
    click.echo(_create_archive(bundle_directory) if archive else bundle_directory)


def _create_archive(bundle_directory: Path) -> Path:
    name = bundle_directory.with_name(f"tasteapp-{version('tasteapp')}-{_SYSTEM}-{platform.machine().lower()}")
    archive_format = "zip" if _SYSTEM == "windows" else "xztar"
    archive = Path(shutil.make_archive(str(name), archive_format, bundle_directory.parent, bundle_directory.name))
    if (size := archive.stat().st_size) > MAX_ARCHIVE_BYTES:
        raise click.ClickException(f"{archive} is {size / 1e6:.0f} MB, over the limit of {MAX_ARCHIVE_BYTES / 1e6:.0f}")
    return archive


if __name__ == "__main__":
    build_bundle()
