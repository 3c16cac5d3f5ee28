"""study.zarr: results as an xarray DataTree. Nothing else touches the store.

The root's attributes hold the format version and a checksum of every other file, because zarr
reads a missing chunk as zeros. Each table and each set of arrays is one child of the root.
"""

import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from mammogaze.core.errors import InputError
from mammogaze.core.files import checksum, files_under
from mammogaze.core.results import DECLARED, Results
from mammogaze.core.stored_tables import (
    COLUMNS,
    NO_CHUNKS,
    Chunks,
    GrowingArray,
    RowWriter,
    attributes_of,
    float_codec,
    read_table,
    table_as_stored,
    write_group,
    write_table,
)
from mammogaze.core.terms import terms_of

FORMAT_VERSION = 1
_ATTRIBUTES_ONLY = "settings", "provenance"
_CHUNK_OR_METADATA = re.compile(r"/(c([./]\d+)*|zarr\.json)$")
_ROW_COUNTS = ".row_counts"
_ZARR: dict[str, Any] = {"consolidated": False, "zarr_format": 3}


class NewerStoreError(InputError):
    """A store that a later release wrote, and that must be left as it is."""


class StoreWriter:
    """Writes a new store. Arrays too large for memory are appended before it is finished."""

    def __init__(self, path: Path) -> None:
        path.mkdir()  # fails on a folder that exists: zarr would delete what is in it
        self.path = path
        self._growing: dict[Path, GrowingArray] = {}
        self._copied: set[str] = set()
        self._checksums: dict[Path, str] = {}  # of the files that need not be read for them

    def append(self, name: str, part: xr.Dataset, after_chunks: Chunks = NO_CHUNKS) -> None:
        """Add to the arrays `name` along their first dimension, after a `RowWriter`'s chunks."""
        for variable, values in _with_object_text(part).variables.items():
            folder, rows = self.path / name / str(variable), values.to_numpy()
            if folder not in self._growing:
                write_group(folder.parent, {})
                self._growing[folder] = GrowingArray(folder, [*map(str, values.dims)], rows)
            self._growing[folder].append(rows, after_chunks)

    def row_writer(self, name: str, variable: str, number: int) -> RowWriter:
        """For a task that writes most of its own rows, in arrays of this one `variable`."""
        counts = self.path / _ROW_COUNTS / name / variable
        counts.mkdir(parents=True, exist_ok=True)
        return RowWriter(self.path / name / variable, counts, number)

    def copy(self, names: Collection[str], store: Path) -> None:
        """Take these arrays from an earlier, verified store, without loading them."""
        self._copied.update(names)
        for name in names:
            shutil.copytree(store / name, self.path / name, copy_function=shutil.copyfile)
        for file, digest in _root_attributes(store)["checksums"].items():
            if file.partition("/")[0] in names:
                self._checksums[self.path / file] = digest

    def finish(self, results: Results) -> None:
        self.write_arrays(results)
        self.write_rest(results)

    def write_arrays(self, results: Results) -> list[str]:
        """With the settings and the provenance. Gives the names of the nodes so far."""
        if (self.path / _ROW_COUNTS).exists():
            shutil.rmtree(self.path / _ROW_COUNTS)
        while self._growing:
            _, array = self._growing.popitem()
            array.close()
            self._checksums |= array.checksums
        for name, arrays in results.arrays.items():
            if name not in self._copied:
                storable = _with_object_text(arrays).drop_encoding()
                encoding = {
                    variable: {"compressors": [float_codec(values.dtype.itemsize)]}
                    for variable, values in storable.items()
                    if values.dtype.kind == "f"
                }
                storable.to_zarr(self.path / name, mode="w-", encoding=encoding, **_ZARR)
        for name in _ATTRIBUTES_ONLY:
            write_group(self.path / name, getattr(results, name))
        return [node.name for node in self.path.iterdir()]

    def as_stored(self, results: Results, written: Collection[str]) -> Results:
        """What `load_store` will give, before the tables have joined the `written` nodes."""
        stored = Results(notes=[*map(str, results.notes)], title=results.title, seed=results.seed)
        _open_nodes(self.path, written, stored)
        for name, table in sorted(results.tables.items()):
            stored.tables[name], schema = table_as_stored(name, table, results.schemas.get(name))
            stored.schemas |= {name: schema} if schema else {}
        return stored

    def write_rest(self, results: Results) -> None:
        """The tables, and then the root. Another process may do this."""
        for name, table in results.tables.items():
            schema = results.schemas.get(name) or DECLARED.get(name)
            write_table(self.path / name, table, schema, terms_of(results))
        attributes = {
            "format": "mammogaze",
            "format_version": FORMAT_VERSION,
            "title": results.title,
            "seed": results.seed,
            "notes": results.notes,
            "checksums": {
                name: self._checksums.get(file) or checksum(file)
                for name, file in files_under(self.path).items()
            },
        }
        write_group(self.path, attributes)


def save_store(results: Results, path: Path) -> None:
    StoreWriter(path).finish(results)


def load_store(path: Path, *, without: Collection[str] = (), verify: bool = True) -> Results:
    """Verify a store and open it. Tables are in memory; arrays are read when they are used."""
    attributes = _root_attributes(path)
    if verify:
        _verify(path, attributes["checksums"])
    results = Results(notes=attributes["notes"], title=attributes["title"], seed=attributes["seed"])
    names = {file.split("/")[0] for file in attributes["checksums"]}
    _open_nodes(path, names - {*without}, results)
    return results


def _open_nodes(path: Path, names: Collection[str], results: Results) -> None:
    for name in sorted(names):
        about = attributes_of(path / name)
        if name in _ATTRIBUTES_ONLY:
            setattr(results, name, about)
        elif COLUMNS in about:
            results.tables[name], schema = read_table(path / name)
            results.schemas |= {name: schema} if schema else {}
        else:
            node = xr.open_zarr(path / name, chunks=None, decode_timedelta=False, **_ZARR)
            # zarr lists them as its threads finish, and a figure's fingerprint would follow that.
            results.arrays[name] = _with_object_text(node[sorted(node.variables, key=str)])


def _root_attributes(path: Path) -> dict[str, Any]:
    try:
        attributes = attributes_of(path)
        version = int(attributes["format_version"])
        if version <= FORMAT_VERSION:
            return {key: attributes[key] for key in ("checksums", "notes", "title", "seed")}
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(
            "this is not a mammogaze store, or its zarr.json is damaged",
            "Name a folder of results with a study.zarr (`mrmc` writes one with `report=`), "
            "restore it from a copy, or run the study again.",
            file=path,
        ) from None
    raise NewerStoreError(
        f"the store has format version {version}, from a newer mammogaze; this one reads up to "
        f"version {FORMAT_VERSION}",
        "Upgrade mammogaze, or use another folder.",
        file=path,
    )


def _verify(path: Path, checksums: Mapping[str, str]) -> None:
    files = files_under(path)
    # Zarr writes no chunk for a column of zeros, and would read a stray one in its place.
    for name in dict.fromkeys([*checksums, *filter(_CHUNK_OR_METADATA.search, files)]):
        if name not in files or checksum(files[name]) != checksums.get(name):
            fault = "missing" if name not in files else "changed" if name in checksums else "stray"
            raise InputError(
                f"the store is damaged: {name} is {fault}",
                "Restore it from a copy, or run the study again.",
                file=path,
            )


def _with_object_text(node: xr.Dataset) -> xr.Dataset:
    # Fixed-width text would cut longer labels that are appended later.
    text = {name: v.astype(object) for name, v in node.variables.items() if v.dtype.kind in "TU"}
    return node.assign(text) if text else node
