"""Paths as a user's file writes them, on whichever system it was made."""

import unicodedata
from pathlib import Path


def named_path(written: str, named_in: Path) -> Path:
    """What a path means, relative to the file that names it. It may not exist."""
    path = named_in.parent / written.strip().replace("\\", "/")
    return _in_any_case(path) or path


def _in_any_case(path: Path) -> Path | None:
    """Windows ignores letter case in a path, and macOS the way that an accent is encoded."""
    if path.exists() or path == path.parent:
        return path
    folder = _in_any_case(path.parent)
    if folder is None or not folder.is_dir():
        return None
    found = [
        it for it in [*folder.iterdir(), folder / ".."] if _folded(it.name) == _folded(path.name)
    ]
    return found[0] if len(found) == 1 else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
