"""The three sheets of JAFROC data, and their columns, wherever a user has put them."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from mammogaze.core.cells import column_key, spelling_key
from mammogaze.core.errors import InputError, Problems
from mammogaze.core.sheets import is_workbook, sheet_names
from mammogaze.core.tables import Table, read_table

SHEETS = {"Truth": ("truth",), "TP": ("tp", "ll"), "FP": ("fp", "nl")}
KEY = ["reader", "condition", "case"]
HEADERS = {
    "Truth": {"case": "CaseID", "lesion": "LesionID", "weight": "Weight"},
    "FP": {"reader": "ReaderID", "condition": "ModalityID", "case": "CaseID", "rating": "Rating"},
}
HEADERS["TP"] = {name: HEADERS["FP"][name] for name in KEY} | {
    "lesion": "LesionID",
    "rating": "Rating",
}
HEADER_WORDS = {
    "rating": "rating|score",
    "weight": "weight",
    "reader": "reader|observer|radiologist",
    "condition": "modality|treatment|condition",
    "case": "case",
    "lesion": "lesion(?!.*(rating|weight))",
}
TRUTH_EXTRAS = ("ReaderID", "ModalityID", "Paradigm")


def is_jafroc(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    names = set(map(column_key, sheet_names(path))) if is_workbook(path) else set()
    return len(names) > 1 and bool(names & {"truth", *SHEETS["TP"], *SHEETS["FP"]})


def sheet_files(folder: Path) -> list[Path]:
    """The files of a folder that stand for sheets."""
    names = {name for aliases in SHEETS.values() for name in aliases}
    return sorted(file for file in folder.glob("*.*") if column_key(file.stem) in names)


def read_sheets(path: Path) -> dict[str, Table]:
    files = {file.stem: file for file in sheet_files(path)} if path.is_dir() else {}
    names = list(files) if path.is_dir() else sheet_names(path)
    tables = {}
    for sheet, aliases in SHEETS.items():
        found = [name for name in names if column_key(name) in aliases]
        if len(found) != 1:
            fault = f"there is {'more than one' if found else 'no'} sheet or file {sheet!r}"
            remedy = "JAFROC data have one each of Truth, TP (or LL) and FP (or NL)."
            raise InputError(fault, remedy, file=path)
        if files:
            tables[sheet] = read_table(files[found[0]], expect=HEADERS[sheet].values())
        else:
            table = read_table(path, sheet=found[0], expect=HEADERS[sheet].values())
            tables[sheet] = replace(table, path=Path(f"{path}, sheet {found[0]}"))
    return tables


def read_columns(table: Table, headers: dict[str, str], notes: list[str]) -> pd.DataFrame:
    """Each column by its usual header, or a like one, or its place if no other could be meant."""
    named = {name: table.find(header) for name, header in headers.items()}
    known = {*named.values(), *map(table.find, TRUTH_EXTRAS)}
    spare = [it for it in table.columns if it not in known and not it.startswith("unnamed ")]
    for name in (it for it in headers if not named[it]):
        if len(alike := [it for it in spare if re.search(HEADER_WORDS[name], it.lower())]) == 1:
            named[name] = spare.pop(spare.index(alike[0]))
    lacking = [name for name in headers if not named[name]]
    if len(spare) == len(lacking):
        named |= dict(zip(lacking, spare, strict=True))
        notes += [
            f"The column {named[it]!r} is taken as {headers[it]}, by its place." for it in lacking
        ]
    problems, columns = Problems(), {}
    for name, header in headers.items():
        if not (column := named[name]):
            remedy = f"Name the columns {', '.join(headers.values())}."
            raise InputError(f"there is no column for {header}", remedy, file=table.path)
        with problems.catching():
            columns[name] = _reader_of(table, name)(column)
    problems.raise_any()
    return pd.DataFrame(columns, index=table.rows)


def _reader_of(table: Table, name: str) -> Callable[[str], pd.Series]:
    if name == "weight":
        return lambda column: table.numbers(column, missing_ok=True).fillna(0)
    if name in ("case", "lesion"):  # whole numbers, however a spreadsheet spells them
        return lambda column: table.labels(column).map(spelling_key).astype(object)
    return table.numbers if name == "rating" else partial(table.labels, abbreviated=True)
