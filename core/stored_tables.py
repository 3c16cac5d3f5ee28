"""Tables and growing arrays in the store: Zarr 3 groups of variables, as xarray opens them.

A study has a thousand columns, and the zarr package spends 6 ms on each, however short. So these
groups are written and read by the format's specification, with zarr's own codecs.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numcodecs import Blosc, VLenUTF8, Zstd
from pydantic import TypeAdapter

from mammogaze.core.arrays import Array
from mammogaze.core.results import DECLARED
from mammogaze.core.schema import TableSchema
from mammogaze.core.terms import Terms

Chunks = Mapping[Path, str]  # files, with their checksums
NO_CHUNKS: Chunks = {}
METADATA = "zarr.json"
COLUMNS = "table_columns"  # pairs each column's variable with its name, in the table's order
DECLARATION = "declaration"  # only of a table whose columns depend on the study
# Each variable costs two files, so a wider table keeps its floats in one matrix.
MOST_FLOAT_VARIABLES = 64
MATRIX = "matrix"
# A variable becomes a folder, so a user's column name must be one that every file system takes.
_PORTABLE_NAME = re.compile(
    r"(?!(?i:con|prn|aux|nul|com\d|lpt\d|row|column|matrix)$)[A-Za-z][A-Za-z0-9_]{0,63}"
)
CHUNK_BYTES, MOST_CHUNK_ROWS = 2**20, 4096
_FLAT = "."  # in the names of a growing array's many chunks, where "/" would cost each its folders
_TEXT_CODEC = "vlen-utf8"
_ZSTD = {"name": "zstd", "configuration": {"level": 0, "checksum": False}}
# On patches it is three times as quick as zstd, and packs them as well.
_BLOSC: dict[str, Any] = {"cname": "lz4", "clevel": 1, "blocksize": CHUNK_BYTES}


def write_group(folder: Path, attributes: Mapping[str, Any]) -> None:
    _write_metadata(folder, {"node_type": "group", "attributes": attributes})


def attributes_of(folder: Path) -> dict[str, Any]:
    return dict(_metadata(folder)["attributes"])


def write_table(
    folder: Path, table: pd.DataFrame, schema: TableSchema | None, terms: Terms
) -> None:
    about = {column: _column_attributes(column, schema, terms) for column in table.columns}
    floats = table.select_dtypes(np.float64)
    packed = list(floats) if floats.shape[1] > MOST_FLOAT_VARIABLES else []
    variable_of, taken = dict.fromkeys(packed, MATRIX), set()
    for position, (column, values) in enumerate(table.items()):
        if column not in variable_of:
            is_free = _PORTABLE_NAME.fullmatch(column) and column.lower() not in taken
            variable = variable_of[column] = column if is_free else f"{position}_column"
            taken.add(variable.lower())
            _write_array(folder / variable, ["row"], _plain_values(values), about[column])
    if packed:
        described = {"columns": {column: about[column] for column in packed}}
        _write_array(folder / MATRIX, ["row", "column"], floats.to_numpy(), described)
        _write_array(folder / "column", ["column"], np.array(packed, object), {})
    attributes: dict[str, Any] = {COLUMNS: [[variable_of[column], column] for column in table]}
    if schema:
        key = [column.name for column in schema.key if column.name in table]
        attributes |= {"row": terms.reword(schema.row), "key": key}
        if not _is_usual(folder.name, schema):
            attributes[DECLARATION] = asdict(schema)
    write_group(folder, attributes)


def read_table(folder: Path) -> tuple[pd.DataFrame, TableSchema | None]:
    """The table, and its declaration if that is not the usual one."""
    attributes = attributes_of(folder)
    pairs, declaration = attributes[COLUMNS], attributes.get(DECLARATION)
    values = {variable: _read_array(folder / variable) for variable in dict(pairs)}
    floats: Iterator[Array] = iter(values[MATRIX].T if MATRIX in values else [])
    columns = {name: next(floats) if key == MATRIX else values[key] for key, name in pairs}
    schema = TypeAdapter(TableSchema).validate_python(declaration) if declaration else None
    return pd.DataFrame(columns), schema


def table_as_stored(
    name: str, table: pd.DataFrame, schema: TableSchema | None
) -> tuple[pd.DataFrame, TableSchema | None]:
    """What `read_table` will give once this table is written."""
    columns = {column: _plain_values(values) for column, values in table.items()}
    return pd.DataFrame(columns), None if schema is None or _is_usual(name, schema) else schema


def _is_usual(name: str, schema: TableSchema) -> bool:
    declared = DECLARED.get(name)
    return schema is declared or (declared is not None and asdict(schema) == asdict(declared))


def _column_attributes(name: str, schema: TableSchema | None, terms: Terms) -> dict[str, str]:
    if schema is None or name not in schema.columns:
        return {"long_name": name, "units": "", "description": schema.further if schema else ""}
    column = schema.columns[name]
    long_name = column.label.removesuffix(f", {column.unit}")
    long_name = long_name if long_name == name else terms.reword(long_name)
    meaning = terms.reword(column.meaning)
    attributes = {"long_name": long_name, "units": column.unit, "description": meaning}
    if column.family or column.scale != "raw":
        attributes |= {"family": column.family, "scale": column.scale}
    return attributes


def _plain_values(column: pd.Series) -> Array:
    """Numbers, booleans or text. Missing text is empty; whole numbers with gaps become floats."""
    column = column.infer_objects() if column.dtype == object else column
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
        return np.asarray(values)
    return np.array([*map(str, column.astype(object).to_numpy(na_value=""))], object)


class GrowingArray:
    """A variable that is written chunk by chunk as its rows come. `like` gives a row's form."""

    def __init__(self, folder: Path, dimensions: Sequence[str], like: Array) -> None:
        self.checksums: dict[Path, str] = {}
        self._folder, self._dimensions, self._rows = folder, dimensions, 0
        self._chunk = np.empty((_rows_per_chunk(like), *like.shape[1:]), like.dtype)

    def append(self, values: Array, after_chunks: Chunks = NO_CHUNKS) -> None:
        self.checksums |= after_chunks
        self._rows += len(after_chunks) * len(self._chunk)
        while len(values):
            room = self._chunk[self._rows % len(self._chunk) :]
            taken, values = values[: len(room)], values[len(room) :]
            room[: len(taken)] = taken
            self._rows += len(taken)
            if len(taken) == len(room):
                self.checksums |= _write_chunk(self._folder, self._rows - 1, self._chunk)

    def close(self) -> None:
        if held := self._rows % len(self._chunk):
            self._chunk[held:] = "" if self._chunk.dtype == object else 0
            self.checksums |= _write_chunk(self._folder, self._rows, self._chunk)
        about = _array_metadata(self._dimensions, self._chunk, {})
        about["chunk_key_encoding"]["configuration"] = {"separator": _FLAT}
        if self._chunk.dtype.kind == "f":
            about["codecs"][-1] = float_codec(self._chunk.itemsize)
        _write_metadata(self._folder, about | {"shape": [self._rows, *self._chunk.shape[1:]]})


class PartlyWritten(NamedTuple):
    """A task's rows: those `before` any chunks that are written already, and some `after`."""

    before: Sequence[Array]
    chunks: Chunks
    after: Sequence[Array]


@dataclass(frozen=True)
class RowWriter:
    """For task `number` among those whose rows follow each other in the growing array at `folder`.

    Rows take longer to send from a worker than to write. So each task leaves the number of its
    rows in `counts` as soon as it can, and later tasks learn from that which chunks are theirs.
    """

    folder: Path
    counts: Path
    number: int

    def announce(self, rows: int) -> None:
        (self.counts / f"{self.number}_{rows}").touch()

    def write(self, values: Sequence[Array]) -> PartlyWritten:
        """It never waits: while an earlier task's number is unknown, all rows are left over."""
        announced = (map(int, file.name.split("_")) for file in self.counts.glob("[0-9]*_*"))
        earlier = [rows for number, rows in announced if number < self.number]
        if len(earlier) < self.number or not values:
            return PartlyWritten(values, NO_CHUNKS, [])
        first, step = sum(earlier), _rows_per_chunk(values[0][None])
        start, chunks = -first % step, dict[Path, str]()
        for at in range(start, len(values) - step, step):
            chunks |= _write_chunk(self.folder, first + at, np.array(values[at : at + step]))
        return PartlyWritten(values[:start], chunks, values[start + len(chunks) * step :])


def float_codec(itemsize: int) -> dict[str, Any]:
    return {"name": "blosc", "configuration": _BLOSC | {"shuffle": "shuffle", "typesize": itemsize}}


def _rows_per_chunk(like: Array) -> int:
    rows = CHUNK_BYTES // (math.prod(like.shape[1:]) * like.itemsize)
    return min(max(rows, 1), MOST_CHUNK_ROWS)


def _write_chunk(folder: Path, row: int, chunk: Array) -> Chunks:
    """Write the chunk of a growing array that holds `row`, and give its checksum."""
    content = Blosc(**_BLOSC).encode(chunk) if chunk.dtype.kind == "f" else _encoded(chunk)
    file = _chunk_file(folder, (row // len(chunk), *[0] * (chunk.ndim - 1)), _FLAT)
    folder.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return {file: hashlib.sha256(content).hexdigest()}


def _write_array(
    folder: Path, dimensions: list[str], values: Array, attributes: Mapping[str, Any]
) -> None:
    """In one chunk."""
    _write_metadata(folder, _array_metadata(dimensions, values, attributes))
    if values.size:
        chunk = _chunk_file(folder, (0,) * values.ndim)
        chunk.parent.mkdir(parents=True)
        chunk.write_bytes(_encoded(values))


def _array_metadata(
    dimensions: Sequence[str], chunk: Array, attributes: Mapping[str, Any]
) -> dict[str, Any]:
    is_text = chunk.dtype == object
    as_bytes = {"name": "bytes", "configuration": {"endian": "little"}}
    chunk_shape = [max(size, 1) for size in chunk.shape]
    return {
        "node_type": "array",
        "shape": chunk.shape,
        "data_type": "string" if is_text else chunk.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": {"O": "", "b": False, "f": "NaN"}.get(chunk.dtype.kind, 0),
        "codecs": [{"name": _TEXT_CODEC, "configuration": {}} if is_text else as_bytes, _ZSTD],
        "attributes": attributes,
        "dimension_names": dimensions,
    }


def _encoded(chunk: Array) -> Any:
    return Zstd().encode(VLenUTF8().encode(chunk) if chunk.dtype == object else chunk.tobytes())


def _read_array(folder: Path) -> Array:
    """In any number of chunks, of which one that holds only the fill value may have no file."""
    about = _metadata(folder)
    is_text = about["codecs"][0]["name"] == _TEXT_CODEC
    dtype = np.dtype(object if is_text else about["data_type"])
    sides = np.maximum(about["chunk_grid"]["configuration"]["chunk_shape"], 1)
    grid = -(-np.array(about["shape"]) // sides)
    values = np.full(grid * sides, np.array(about["fill_value"]).astype(dtype))
    for index in np.ndindex(*grid):
        if (file := _chunk_file(folder, index)).exists():
            content = Zstd().decode(file.read_bytes())
            chunk = VLenUTF8().decode(content) if is_text else np.frombuffer(content, dtype)
            values[*map(slice, index * sides, (index * sides) + sides)] = chunk.reshape(sides)
    # Some versions of xarray store booleans as bytes, and name the type in an attribute.
    return values[*map(slice, about["shape"])].astype(about["attributes"].get("dtype", dtype))


def _chunk_file(folder: Path, index: tuple[int, ...], separator: str = "/") -> Path:
    return folder / separator.join(["c", *map(str, index)])


def _metadata(folder: Path) -> Any:
    return json.loads((folder / METADATA).read_bytes())


def _write_metadata(folder: Path, metadata: Mapping[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"zarr_format": 3, **metadata}, default=lambda number: number.tolist())
    (folder / METADATA).write_text(text, encoding="utf-8")
