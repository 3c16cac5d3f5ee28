"""Tables rounded for reading."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mammogaze.report.blocks import Listing

MOST_ROWS = 3000


@dataclass(frozen=True)
class Grid:
    """A table as the page shows it."""

    caption: str
    folded: bool
    header: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    rows_left_out: int


def as_grid(listing: Listing) -> Grid:
    table = listing.table.head(MOST_ROWS).infer_objects()
    columns = [table.iloc[:, at] for at in range(table.shape[1])]
    return Grid(
        listing.caption,
        listing.folded,
        [str(name) for name in table.columns],
        [column.dtype.kind in "iuf" for column in columns],
        list(zip(*map(_cells, columns), strict=True)),
        len(listing.table) - len(table),
    )


def _cells(column: pd.Series) -> list[str]:
    is_p = "p" in str(column.name).replace("_", " ").replace(",", " ").split()
    whole = column.dtype.kind in "iuf" and (column.dropna() % 1 == 0).all() and not is_p
    return [_cell(value, is_p=is_p, whole=whole) for value in column]


def _cell(value: object, *, is_p: bool, whole: bool) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.integer | np.floating):
        return str(value)
    if is_p:
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    size = abs(float(value))
    if whole or size == 0 or size >= 99.95 or isinstance(value, int | np.integer):
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.001 <= size < 1 else f"{value:#.3g}"
