"""Tables to CSV, xlsx and JSON, with text that no spreadsheet takes for a formula."""

import json
import re
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pydantic_core

MANY_ROWS, ROWS_AT_ONCE = 1000, 10_000
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+$)\s*[=+\-@]|[\t\r]")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8. Text that starts like a formula gets an apostrophe, which our reader takes off."""
    text = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    guarded = table.copy(deep=False)
    plain_ascii = all(str(name).isascii() for name in table.columns)
    for name in text:
        cells = {cell: _guarded(cell) for cell in table[name].dropna().unique()}
        plain_ascii &= all(str(cell).isascii() for cell in cells)
        if any(cell is not safe for cell, safe in cells.items()):
            guarded[name] = table[name].astype("category").map(cells, na_action="ignore")
    # Excel needs the byte-order mark to read accents, and other programs do best without it.
    encoding = "utf-8" if plain_ascii else "utf-8-sig"
    guarded = guarded.rename(columns=_guarded)
    is_plain = all(dtype in (float, int, bool, "str") for dtype in table.dtypes)
    is_long = is_plain and len(table) > MANY_ROWS and table.shape[1] > 1
    with path.open("w", encoding=encoding, newline="") as file:
        guarded[: 0 if is_long else None].to_csv(file, index=False, lineterminator="\n")
        for start in range(0, len(table), ROWS_AT_ONCE) if is_long else ():
            file.write(_lines(guarded[start : start + ROWS_AT_ONCE]))


def _lines(rows: pd.DataFrame) -> str:
    """In half the time that pandas takes. Numbers have the fewest digits that read back exactly."""
    parts: list[list[str]] = []
    for are_floats, run in groupby(rows.items(), lambda named: named[1].dtype == float):
        columns = [column for _, column in run]
        if are_floats:
            text = pydantic_core.to_json(np.transpose(columns).tolist(), inf_nan_mode="constants")
            digits = text.decode()[2:-2].replace("NaN", "").replace("Infinity", "inf")
            parts.append(digits.split("],["))
        else:
            for codes, cells in map(pd.factorize, columns):
                parts.append(np.array([*map(_quoted, map(str, cells)), ""], object)[codes].tolist())
    return "\n".join(map(",".join, zip(*parts, strict=True))) + "\n"


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: Path | BinaryIO) -> None:
    import openpyxl  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for values in [list(table.columns), *_plain_rows(table)]:
            cells = []
            for value in values:
                if isinstance(value, str):
                    value = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
                    value.data_type = "s"
                cells.append(value)
            sheet.append(cells)
    book.save(path)


def to_json(tables: Mapping[str, pd.DataFrame]) -> str:
    """One object of table name → rows. What is missing or not finite is null."""
    return json.dumps(
        {
            name: [dict(zip(table.columns, row, strict=True)) for row in _plain_rows(table)]
            for name, table in tables.items()
        },
        default=lambda number: number.item(),
    )


def _plain_rows(table: pd.DataFrame) -> list[list[object]]:
    known = table.notna() & ~table.isin([np.inf, -np.inf])
    rows: list[list[object]] = table.astype(object).where(known, None).to_numpy().tolist()
    return rows


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
