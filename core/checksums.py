"""SHA-256 of files, folders and our own code."""

import hashlib
import os
from functools import cache
from importlib import resources
from pathlib import Path


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> tuple[int, int]:
    """Changes whenever the file is saved."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def files_under(folder: Path) -> dict[str, Path]:
    """Every file below a folder, by its relative name with forward slashes."""
    files: dict[str, Path] = {}
    for parent, _, names in os.walk(folder):
        inside = Path(parent).relative_to(folder)
        files |= {(inside / name).as_posix(): Path(parent, name) for name in names}
    return dict(sorted(files.items()))


@cache
def code_checksum() -> str:
    """Of the installed source, which can change under one version number."""
    digest = hashlib.sha256()
    for package in ("core", "perception", "texture", "stats", "simulators", "study", "pipelines"):
        for path in sorted(Path(str(resources.files(f"mammogaze.{package}"))).rglob("*.py")):
            digest.update(path.read_text("utf-8").encode())  # whatever the line endings
    return digest.hexdigest()
