"""What a result was made from."""

import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

from mammogaze.core.checksums import checksum


def provenance(inputs: Iterable[Path], *, folder: Path | None = None) -> dict[str, Any]:
    """Package versions, and each input's SHA-256 under its path (from `folder`, if given)."""
    return {
        "versions": dict(_versions()),
        "inputs": {short_name(path, folder): checksum(path) for path in dict.fromkeys(inputs)},
    }


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "mammogaze": version("mammogaze")}
    for need in (it for it in requires("mammogaze") or [] if "extra ==" not in it):
        name = re.split(r"[^\w-]", need)[0]
        with suppress(PackageNotFoundError):  # not every Python has every one
            versions[name] = version(name)
    return versions


def short_name(path: Path, folder: Path | None) -> str:
    """A path as the study's tables would write it, so that results hold no user's home folder."""
    same_drive = folder is not None and path.absolute().drive == folder.absolute().drive
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()
