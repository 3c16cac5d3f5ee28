"""An output folder, which may also hold the user's own files and other commands' results.

A manifest lists the files that we wrote. Only those are ever replaced or removed.
"""

import json
import os
import platform
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp
from typing import Any, TypedDict

import pandas as pd

from mammogaze.core.errors import InputError, Problems
from mammogaze.core.files import MOST_HASHED_BYTES, checksum, files_under, fingerprint
from mammogaze.core.results import Results
from mammogaze.core.tables.export import write_csv
from mammogaze.io import lock
from mammogaze.io.names import input_names

WORK = ".mammogaze"
STAGING = f"{WORK}/staging"
PREVIOUS = f"{WORK}/previous"
LITTER = "to-delete-"
JOURNAL = f"{WORK}/swapping.json"
MANIFEST = f"{WORK}/written.json"
CHECKPOINTS = f"{WORK}/checkpoints"
STORE = "study.zarr"
REPORT = "report.html"
FIGURES = "figures"
TABLES = "tables"
FILE_BROWSER_LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})
DELETING_THREADS = 16
ELSEWHERE = "Move it away, or choose another folder."


class Written(TypedDict):
    sha256: str  # empty for a file of the store, which keeps its own
    command: str


@contextmanager
def claim(out: Path) -> Iterator[None]:
    """Hold a folder against other runs. One that was made for nothing is removed again."""
    if out.exists() and not out.is_dir():
        raise InputError("this is a file, not a folder", "Name a folder.", file=out)
    made = [path for path in (out / WORK, out, *out.parents) if not path.exists()]
    (out / WORK).mkdir(parents=True, exist_ok=True)
    is_first = False
    try:
        with lock.hold(out / WORK) as is_first:
            if is_first:
                settle(out)
            yield
    finally:
        if is_first and made and not (out / MANIFEST).exists():
            _remove_unused(out, made)


def publish(
    out: Path, write: Callable[[Path], object], *, command: str, inputs: Iterable[Path] = ()
) -> None:
    """Let `write` fill an empty folder, then swap its files into `out`, all or none.

    Files that the same `command` wrote before and has not written again are removed.
    """
    with claim(out):
        staging = out / STAGING
        _set_aside(staging)
        staging.mkdir()
        try:
            write(staging)
            lock.require_held(out / WORK)
            ends_a_job = (staging / STORE).exists()
            _commit(out, command, inputs)
        finally:
            lock.require_held(out / WORK)  # or what is staged is another run's
            settle(out)
        if ends_a_job:  # a report that is drawn meanwhile leaves a killed job's replicates
            shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)


def check_early(
    out: Path, *, command: str, inputs: Iterable[Path], planned: Collection[str] = (STORE, REPORT)
) -> None:
    """Before long work, refuse what would stop the `planned` files from being written."""
    writers = {command, *(_writer(name, command) for name in planned)}
    ours = [name for name, entry in _manifest(out).items() if entry["command"] in writers]
    check_free(out, {*planned, *map(_unit, ours)}, command=command, inputs=inputs)


def check_free(out: Path, names: Collection[str], *, command: str, inputs: Iterable[Path]) -> None:
    """Refuse to replace the user's files, inputs, or the results of another command."""
    manifest = _manifest(out)
    protected = {path.resolve() for path in inputs}
    protected_names = {path.name.casefold() for path in protected}  # resolving each file is slow
    problems, foreign = Problems(), set()
    unlisted = "this was not written by mammogaze"
    if not manifest:
        unlisted += f", or was copied here without the hidden folder {WORK}"
    for folder in sorted({out / parent for name in names for parent in Path(name).parents}):
        if folder.is_file():
            problems.add("the results need a folder of this name", ELSEWHERE, file=folder)
    for name, path in _files_named(out, names).items():
        entry = manifest.get(name)
        if (
            path.name.casefold() in protected_names or path.is_symlink()
        ) and path.resolve() in protected:
            problems.add("the results would overwrite this input", ELSEWHERE, file=path)
        elif entry is None:
            if _unit(name) not in foreign:
                problems.add(unlisted, ELSEWHERE, file=path)
            foreign.add(_unit(name))
        elif entry["command"] != _writer(name, command):
            fault = f"this is a result of `{entry['command']}`"
            problems.add(fault, ELSEWHERE, file=out / _unit(name))
        elif _unit(name) != STORE and checksum(path) != entry["sha256"]:
            problems.add("this was changed after mammogaze wrote it", ELSEWHERE, file=path)
    problems.raise_any()


def _commit(out: Path, command: str, inputs: Iterable[Path]) -> None:
    staged = {
        name: Written(
            sha256="" if _unit(name) == STORE else checksum(path), command=_writer(name, command)
        )
        for name, path in files_under(out / STAGING).items()
    }
    writers = {entry["command"] for entry in staged.values()}
    manifest = _manifest(out)
    kept = {name: entry for name, entry in manifest.items() if entry["command"] not in writers}
    incoming = {_unit(name) for name in staged}
    replaced = incoming | {_unit(name) for name in manifest if name not in kept}
    check_free(out, replaced, command=command, inputs=inputs)
    (out / STAGING / WORK).mkdir()
    (out / STAGING / MANIFEST).write_text(json.dumps(kept | staged, indent=1), encoding="utf-8")
    outgoing = [name for name in {*replaced, MANIFEST} if (out / name).exists()]
    swap_in(out, {*incoming, MANIFEST}, outgoing)


def _manifest(out: Path) -> dict[str, Written]:
    try:
        listed = json.loads((out / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}  # so every file counts as the user's
    return {name: entry for name, entry in listed.items() if stays_inside(name)}


def _files_named(out: Path, names: Collection[str]) -> dict[str, Path]:
    files = {name: out / name for name in sorted(names) if (out / name).is_file()}
    for name in sorted(set(names) - set(files)):
        inside = files_under(out / name).items()
        files |= {f"{name}/{n}": path for n, path in inside if path.name not in FILE_BROWSER_LITTER}
    return files


def _unit(name: str) -> str:
    """What moves as one: a file, or the whole store."""
    return STORE if name.startswith(f"{STORE}/") else name


def _writer(name: str, command: str) -> str:
    """The report is drawn from the store, so any command may draw it again."""
    return "report" if name == REPORT or name.startswith(f"{FIGURES}/") else command


def _remove_unused(out: Path, made: list[Path]) -> None:
    with suppress(OSError):  # checkpoints to resume from, or another run that has just begun
        if (out / CHECKPOINTS).exists():
            (out / CHECKPOINTS).rmdir()
        (out / WORK / lock.LOCK).unlink(missing_ok=True)
        for folder in made:
            folder.rmdir()


def swap_in(out: Path, incoming: Iterable[str], outgoing: Iterable[str]) -> None:
    """Take `outgoing` out of the folder, and put `incoming` there from its staging area."""
    _set_aside(out / PREVIOUS)  # an undo must not bring it back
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


def _set_aside(leftover: Path) -> None:
    """A share, or Windows, may refuse for a while to delete what a killed run left."""
    if leftover.exists():
        leftover.replace(Path(mkdtemp(prefix=LITTER, dir=leftover.parent), leftover.name))


def settle(out: Path) -> None:
    """Undo a swap that did not finish, and clear away what it or a finished one left.

    Whatever the user has saved since a kill stays where it is, in place of the earlier result.
    """
    if (out / JOURNAL).exists():
        moves = json.loads((out / JOURNAL).read_bytes())
        staged = _manifest(out / STAGING if (out / STAGING / MANIFEST).exists() else out)
        for name in filter(stays_inside, moves["incoming"]):
            if not (out / STAGING / name).exists() and (out / name).exists():
                _take_back(out, name, staged)
        for name in filter(stays_inside, sorted({*moves["incoming"], *moves["outgoing"]})):
            _put_back(out, name)
        (out / JOURNAL).unlink()
    for leftover in (out / STAGING, out / PREVIOUS, *(out / WORK).glob(f"{LITTER}*")):
        _delete(leftover)


def _delete(folder: Path) -> None:
    """A store's tables side by side: some disks keep each of its thousands of files waiting."""
    remove, store = partial(shutil.rmtree, ignore_errors=True), folder / STORE
    if store.resolve() == folder.parent.resolve() / folder.name / STORE:  # no link leads away
        with ThreadPoolExecutor(DELETING_THREADS) as threads:
            threads.map(remove, store.glob("*"))
    remove(folder)


def _take_back(out: Path, name: str, staged: Mapping[str, Written]) -> None:
    if (out / name).is_dir():
        for stray in _files_named(out, [name]).keys() - staged.keys():
            _move(out / stray, out / PREVIOUS / stray)  # to come back with the earlier store
    elif name in staged and checksum(out / name) != staged[name]["sha256"]:
        return
    _move(out / name, out / STAGING / name)


def _put_back(out: Path, name: str) -> None:
    if (out / PREVIOUS / name).exists() and not (out / name).exists():
        _move(out / PREVIOUS / name, out / name)
    for inside in files_under(out / PREVIOUS / name) if (out / name).is_dir() else ():
        _put_back(out, f"{name}/{inside}")


def stays_inside(name: str) -> bool:
    """Whether a name that was read from disk can only mean something within the folder."""
    path = PureWindowsPath(name)  # knows both kinds of slash, and drives
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)


def open_results(path: str | Path) -> Results:
    """The verified results in a folder that `run` wrote, or in its study.zarr."""
    from mammogaze.core.store import load_store

    path = Path(path)
    folder = path.parent if path.name == STORE else path
    if (folder / JOURNAL).exists():
        with claim(folder):  # puts back what a killed run had begun to move
            pass
    if not folder.exists():
        raise InputError("the folder does not exist", "Correct the path.", file=path)
    return load_store(folder / STORE if (folder / STORE).exists() else path)


def provenance(inputs: Iterable[Path], *, folder: Path | None = None) -> dict[str, Any]:
    """Package versions, and each input's SHA-256 under its name (from `folder`, if given)."""
    return {
        "versions": dict(_versions()),
        "inputs": {name: _digest(path) for path, name in input_names(inputs, folder).items()},
    }


def _digest(path: Path) -> str:
    """A log or table is read whole anyway. Of a large stack, few slices may be."""
    if path.is_file() and path.stat().st_size > MOST_HASHED_BYTES:
        from mammogaze.core.images import is_image

        return fingerprint(path) if is_image(path) else checksum(path)
    return fingerprint(path)


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "mammogaze": version("mammogaze")}
    for need in (need for need in requires("mammogaze") or [] if "extra ==" not in need):
        name = re.split(r"[^\w-]", need)[0]
        with suppress(PackageNotFoundError):  # not every Python has every one
            versions[name] = version(name)
    return versions
