"""What a result was made from."""

import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

from mammogaze.core.checksums import checksum


def provenance(inputs: Iterable[Path], *, folder: Path | None = None) -> dict[str, Any]:
    """Package versions, and each input's SHA-256 under its path (from `folder`, if given)."""
    needs = [need for need in requires("mammogaze") or [] if "extra ==" not in need]
    packages = ["mammogaze", *(re.split(r"[^\w-]", need)[0] for need in needs)]
    return {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
        "inputs": {short_name(path, folder): checksum(path) for path in dict.fromkeys(inputs)},
    }


def short_name(path: Path, folder: Path | None) -> str:
    """A path as the study's tables would write it, so that results hold no user's home folder."""
    same_drive = folder is not None and path.absolute().drive == folder.absolute().drive
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()
