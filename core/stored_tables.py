"""A table as one group of the store, with an array for each column."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
import zarr

from mammogaze.core.arrays import Array

COLUMNS = "table_columns"  # pairs each column's variable with its name, in the table's order
# Each variable costs milliseconds and two files, so a wider table keeps its floats in one matrix.
MOST_FLOAT_VARIABLES = 64
MATRIX = "matrix"
# A variable becomes a folder, so a user's column name must be one that every file system takes.
_PORTABLE_NAME = re.compile(
    r"(?!(?i:con|prn|aux|nul|com\d|lpt\d|row|column|matrix)$)[A-Za-z][A-Za-z0-9_]{0,63}"
)
_TEXT = np.dtypes.StringDType()


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As xarray would write it, in half the time: a study has some 500 small arrays."""
    floats = table.select_dtypes(np.float64)
    packed = floats.shape[1] > MOST_FLOAT_VARIABLES
    variables, columns = {}, []
    for position, name in enumerate(table.columns):
        variable = MATRIX
        if not (packed and name in floats):
            portable = _PORTABLE_NAME.fullmatch(name) and name.lower() not in variables
            variable = name if portable else f"{position}_column"
            variables[variable.lower()] = variable, _plain_values(table[name])
        columns.append([variable, name])
    zarr.create_group(path, attributes={COLUMNS: columns}, zarr_format=3)
    for variable, values in variables.values():
        _write_array(values, path / variable, "row")
    if packed:
        _write_array(floats.to_numpy(), path / MATRIX, "row", "column")
        _write_array(np.array(list(floats), _TEXT), path / "column", "column")


def as_table(node: xr.Dataset) -> pd.DataFrame:
    values = {name: it.to_numpy() for name, it in node.variables.items()}
    floats = iter(values[MATRIX].T if MATRIX in values else [])
    return pd.DataFrame(
        {name: next(floats) if it == MATRIX else values[it] for it, name in node.attrs[COLUMNS]}
    )


def _write_array(values: Array, path: Path, *dims: str) -> None:
    zarr.create_array(
        path,
        shape=values.shape,
        dtype=values.dtype,
        fill_value=np.nan if values.dtype.kind == "f" else None,
        dimension_names=dims,
        zarr_format=3,
    )[...] = values


def _plain_values(column: pd.Series) -> Array:
    """Numbers, booleans or text. Missing text is empty; whole numbers with gaps become floats."""
    column = column.infer_objects()
    if column.dtype.kind in "biuf":
        values: Array = (
            column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
        )
        return values
    text = ["" if pd.isna(cell) else str(cell) for cell in column]
    return np.array(text, _TEXT)
