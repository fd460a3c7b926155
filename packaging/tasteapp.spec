# PyInstaller spec for Linux, Windows and macOS. Run it through build.py, which renders the icons first.
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

sys.path.insert(0, SPECPATH)
from licences import write_licences
from trimming import UNUSED_MODULES, list_project_modules, trim_bundle

from tasteapp.sources.tags.file_discovery import AUDIO_SUFFIXES

build_directory = Path(workpath).parent
analysis = Analysis(
    [str(Path(SPECPATH, "start.py"))],
    pathex=[str(Path(SPECPATH).parent)],
    hiddenimports=list_project_modules(),
    datas=[
        (str(Path(SPECPATH).parent / "resources"), "tasteapp/resources"),
        *collect_data_files("tasteapp", excludes=["service"]),
        *copy_metadata("tasteapp"),
    ],
    excludes=UNUSED_MODULES,
)
binaries, datas = trim_bundle(analysis.binaries, analysis.datas)
write_licences([*analysis.pure, *binaries], build_directory / "licences")

archive = PYZ(analysis.pure)
icon = {"win32": str(build_directory / "tasteapp.ico"), "darwin": str(build_directory / "tasteapp.icns")}.get(sys.platform)
# A Windows executable is either a console or a GUI program, so the command line is a second executable there.
consoles = {"Tasteapp": False, "tasteapp-cli": True} if sys.platform == "win32" else {"tasteapp": sys.platform == "linux"}
executables = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False)
    for name, console in consoles.items()
]
collection = COLLECT(*executables, binaries, datas, name="tasteapp", upx=False)

if sys.platform == "darwin":
    document_type = {
        "CFBundleTypeName": "Music",
        "CFBundleTypeRole": "Viewer",
        "LSHandlerRank": "Alternate",
        "CFBundleTypeExtensions": [suffix[1:] for suffix in AUDIO_SUFFIXES],
    }
    BUNDLE(
        collection,
        name="Tasteapp.app",
        icon=icon,
        bundle_identifier="app.tasteapp.Tasteapp",
        version=version("tasteapp"),
        info_plist={"CFBundleDocumentTypes": [document_type], "LSApplicationCategoryType": "public.app-category.music"},
    )
