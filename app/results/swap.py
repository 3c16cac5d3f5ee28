"""Move new results into a folder, all or none, even if the process is killed half-way."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp

WORK = ".mammogaze"
STAGING = f"{WORK}/staging"
PREVIOUS = f"{WORK}/previous"
LITTER = "to-delete-"
JOURNAL = f"{WORK}/swapping.json"


def swap_in(out: Path, incoming: Iterable[str], outgoing: Iterable[str]) -> None:
    """Take `outgoing` out of the folder, and put `incoming` there from its staging area."""
    if (out / PREVIOUS).exists():  # it could not be deleted, and an undo must not bring it back
        (out / PREVIOUS).replace(Path(mkdtemp(prefix=LITTER, dir=out / WORK), "previous"))
    moves = {"incoming": sorted(incoming), "outgoing": sorted(outgoing)}
    draft = out / f"{JOURNAL}.partial"
    with draft.open("w", encoding="utf-8") as file:
        json.dump(moves, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(out / JOURNAL)
    for name in sorted({*moves["incoming"], *moves["outgoing"]}):
        if name in moves["outgoing"]:
            _move(out / name, out / PREVIOUS / name)
        if name in moves["incoming"]:
            _move(out / STAGING / name, out / name)
    (out / JOURNAL).unlink()


def settle(out: Path) -> None:
    """Undo a swap that did not finish, and clear away what it or a finished one left."""
    if (out / JOURNAL).exists():
        moves = json.loads((out / JOURNAL).read_bytes())
        for name in filter(stays_inside, moves["incoming"]):
            if not (out / STAGING / name).exists() and (out / name).exists():
                _move(out / name, out / STAGING / name)
        for name in filter(stays_inside, moves["outgoing"]):
            if (out / PREVIOUS / name).exists():
                _move(out / PREVIOUS / name, out / name)
        (out / JOURNAL).unlink()
    for leftover in (out / STAGING, out / PREVIOUS, *(out / WORK).glob(f"{LITTER}*")):
        shutil.rmtree(leftover, ignore_errors=True)


def stays_inside(name: str) -> bool:
    """Whether a name that was read from disk can only mean something within the folder."""
    path = PureWindowsPath(name)  # knows both kinds of slash, and drives
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
