"""The commit and the input checksums that identify a training run."""

import hashlib
import subprocess
from collections.abc import Iterable
from pathlib import Path


def build_provenance(dataset_directory: Path, paths: Iterable[Path]) -> dict[str, object]:
    """Return the checkout's commit, suffixed "-dirty" if modified, and the SHA-256 of each of `paths`."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    commit = subprocess.check_output(command, cwd=Path(__file__).parent, text=True).strip()
    checksums = {
        path.relative_to(dataset_directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths
    }
    return {"commit": commit, "sha256": checksums}
