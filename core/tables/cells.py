"""The cells of a user's table, and their reading as text, identifiers, numbers and flags."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError, Problem, suggest
from mammogaze.core.tables.sheets import cell_text

MISSING = frozenset({"", "na", "n/a", "nan", "null", "."})
MISSING_TEXT = MISSING | {"#n/a", "?"}
FLAGS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], True) | dict.fromkeys(
    ["0", "0.0", "false", "no", "n", ""], False
)
_TRUTH = {"true": "1", "false": "0"}
MOST_PROBLEMS_PER_COLUMN = 20
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
HAS_THOUSANDS = re.compile(r"[+-]?\d{1,3}(?:[.,'\s]\d{3})+(?:[.,]\d+)?")
_GUARDED_FORMULA = re.compile(r"^'(?=[=+\-@])")


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name, whatever its letter case and spaces."""
    return "_".join(clean(name).casefold().split())


def clean(cell: str) -> str:
    """A cell without padding, and without the apostrophe that guards a formula's sign."""
    return _GUARDED_FORMULA.sub("", unicodedata.normalize("NFC", cell.strip("\0\ufeff").strip()))


def folded(label: str) -> str:
    """A label, whatever its letter case, the width of its letters, or a closing period.

    >>> {folded(label) for label in ("aided", "Aided.", "ａｉｄｅｄ")}
    {'aided'}
    """
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".") or label


def spelling_key(label: str) -> str:
    """What is left of an identifier when a spreadsheet or a typist has been at it.

    >>> {spelling_key(label) for label in ("007", "7", "7.0")}
    {'7'}
    """
    plain = folded(label)
    whole = re.fullmatch(r"0*(\d+?)([.,]0+)?", plain)
    return whole[1] if whole else plain


def code_key(code: str | float) -> str | float:
    """A code, however a number is written, and whatever the letter case of a word.

    >>> {code_key(code) for code in (-99, "-99", "-99,00")}, code_key("4A")
    ({-99.0}, '4a')
    """
    if not isinstance(code, str):
        return float(code)
    text = clean(code).replace("−", "-")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else folded(text)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Which of "." and "," stand in these cells where they can only be decimal marks."""
    sure = [c for c in cells if NUMBER.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c)]
    return {mark for mark in ".," if any(mark in cell for cell in sure)}


@dataclass(frozen=True)
class Header:
    """The column names of a table, found whatever their letter case and spaces."""

    path: Path
    columns: list[str]
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def file(self) -> Path | None:
        """Where the table lies. `path` also names one that lies in no file."""
        return self.path

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {column_key(name): name for name in self.columns} | {c: c for c in self.columns}

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, under the table's own name for it."""
        spellings = (self._by_key.get(name) or self._by_key.get(column_key(name)) for name in names)
        return next(filter(None, spellings), None)

    def column(self, name: str) -> str:
        if spelling := self.find(name):
            return spelling
        raise InputError(
            f"there is no column {name!r}", suggest(name, self.columns), file=self.path
        )


@dataclass(frozen=True)
class Table(Header):
    """Rows of a table as they stand in the file. Series are indexed by the file's row numbers.

    decimal: the marks that the rest of the file shows to be decimal, to settle a cell like 1,234.
    """

    rows: Ints
    cells: Mapping[str, Sequence[str]]
    decimal: frozenset[str]

    def __len__(self) -> int:
        return len(self.rows)

    def changed(self, texts: Mapping[str, pd.Series], without: Collection[str] = ()) -> "Table":
        """A copy `without` some columns, and then with these new or replaced."""
        cells = {name: self.cells[name] for name in self.columns if name not in without}
        cells |= {name: text.tolist() for name, text in texts.items()}
        return replace(self, columns=list(cells), cells=cells)

    def text(self, name: str) -> pd.Series:
        cells = self.cells[self.column(name)]
        cleaned = {cell: clean(cell) for cell in set(cells)}
        return pd.Series([cleaned[c] for c in cells], self.rows, dtype=object, name=name)

    def optional_text(self, name: str) -> pd.Series:
        """Text that is empty wherever the file says, as R's NA does, that it is missing."""
        text = self.text(name)
        return text.mask(self._is_missing(text), "")

    def filled_text(self, name: str, *, abbreviated: bool = False) -> pd.Series:
        """Text with no gap. Where names may be `abbreviated`, as initials are, NA is one."""
        text = self.text(name)
        gaps = text[text == "" if abbreviated else self._is_missing(text)]
        self._refuse(name, [(row, *_gap_fault(gap)) for row, gap in gaps.items()])
        return text

    def labels(self, name: str, *, abbreviated: bool = False) -> pd.Series:
        """Identifiers or classes: none missing, and none in two spellings."""
        labels = self.filled_text(name, abbreviated=abbreviated)
        first: dict[str, tuple[int, str]] = {}
        faults = []
        for row, label in labels.drop_duplicates().items():
            earlier_row, earlier = first.setdefault(spelling_key(label), (row, label))
            if earlier != label:
                fault = f"is {label!r} here and {earlier!r} in row {earlier_row}"
                faults.append((row, fault, "Spell it one way, or make the two clearly differ."))
        self._refuse(name, faults)
        return labels

    def flags(self, name: str) -> pd.Series:
        """Yes or no. An empty cell is no, and so is NA where nothing else says no."""
        text = self.text(name)
        flags, missing = text.str.casefold().map(FLAGS), self._is_missing(text)
        if not flags[~missing].eq(False).any():
            flags = flags.mask(missing, False)
        wrong = text[flags.isna()].items()
        self._refuse(name, [(row, f"is {cell!r}", "Write yes or no.") for row, cell in wrong])
        return flags.astype(bool)

    def numbers(self, name: str, missing_ok: bool = False) -> pd.Series:
        """Finite numbers, with a decimal point or comma. Missing ones are NaN, if allowed."""
        values, faults = self.parse_numbers(name, missing_ok)
        if faults:
            raise InputError.of(faults)
        return values

    def measurements(self, name: str, missing_ok: bool = False) -> pd.Series:
        """Numbers, or a column of true and false as 1 and 0."""
        values, faults = self.parse_numbers(name, missing_ok)
        if not faults:
            return values
        cells = self.cells[self.column(name)]
        if cells[0].strip().casefold() not in {*_TRUTH, *MISSING}:
            raise InputError.of(faults)
        digits = [_TRUTH.get(cell.strip().casefold(), cell) for cell in cells]
        return replace(self, cells={self.column(name): digits}).numbers(name, missing_ok)

    def parse_numbers(self, name: str, missing_ok: bool) -> tuple[pd.Series, list[Problem]]:
        """The numbers, with NaN and a problem for each cell that holds none."""
        values = None if "," in self.decimal else self._quick_numbers(name)
        if values is not None and (missing_ok or not np.isnan(values).any()):
            return pd.Series(values, self.rows, name=name), []
        cells = [cell.strip().replace("−", "-") for cell in self.cells[self.column(name)]]
        distinct = set(cells)
        decimal = decimal_marks(distinct) or set(self.decimal) or {"."}
        read = {cell: _number(cell, decimal, missing_ok) for cell in distinct}
        faults = [
            (row, *fault) for row, c in zip(self.rows, cells, strict=True) if (fault := read[c][1])
        ]
        numbers = pd.Series([read[cell][0] for cell in cells], self.rows, float, name)
        return numbers, self._problems(name, faults)

    def is_numeric(self, name: str) -> bool:
        """Whether most of the filled cells are numbers: a stray word does not make it text."""
        if (values := self._quick_numbers(name)) is not None:
            return not np.isnan(values).all()
        cells = self.cells[self.column(name)]
        filled = [c.strip().replace("−", "-") for c in cells if c.strip().lower() not in MISSING]
        numeric = sum(bool(NUMBER.fullmatch(c) or HAS_THOUSANDS.fullmatch(c)) for c in filled)
        return numeric > len(filled) / 2

    def _quick_numbers(self, name: str) -> Floats | None:
        """The values of a column of nothing but plain numbers and gaps."""
        cells = self.cells[self.column(name)]
        try:
            values = np.array([cell or "nan" for cell in cells], dtype=float)
        except ValueError:
            return None
        # Python reads 1_2 as twelve.
        return None if np.isinf(values).any() or "_" in "".join(cells) else values

    def _is_missing(self, text: pd.Series) -> pd.Series:
        return text.isin([cell for cell in text.unique() if cell.casefold() in MISSING_TEXT])

    def _refuse(self, name: str, faults: Sequence[tuple[int, str, str]]) -> None:
        if faults:
            raise InputError.of(self._problems(name, faults))

    def _problems(self, name: str, faults: Sequence[tuple[int, str, str]]) -> list[Problem]:
        problems = [
            Problem(f"column {name!r} {fault}", remedy, self.path, int(row))
            for row, fault, remedy in faults[:MOST_PROBLEMS_PER_COLUMN]
        ]
        if more := len(faults) - len(problems):
            problems.append(Problem(f"column {name!r} has {more:,} more such rows", "", self.path))
        return problems


@dataclass(frozen=True)
class FrameTable(Table):
    """A user's DataFrame. Its types say what is a number and what is missing, so "NA" is text.

    Its rows are numbered as in a file whose header is row 1.
    """

    frame: pd.DataFrame

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str = "the DataFrame") -> "FrameTable":
        named = [level for level in frame.index.names if level is not None and level not in frame]
        frame = frame.reset_index(named) if named else frame
        columns = [str(column) for column in frame.columns]
        if frame.columns.nlevels > 1 or len(set(columns)) < len(columns):
            fault = "the columns have several levels, or a name stands twice"
            raise InputError(fault, "Give each column one name of its own.", file=name)
        rows = np.arange(2, len(frame) + 2)
        frame = frame.set_axis(columns, axis="columns").set_axis(rows)
        return cls(Path(name), columns, rows, _FrameCells(frame), frozenset(), frame)

    @property
    def file(self) -> None:
        return None

    def changed(self, texts: Mapping[str, pd.Series], without: Collection[str] = ()) -> "Table":
        frame = self.frame.drop(columns=list(without)).assign(**texts)
        return replace(self, columns=list(frame), cells=_FrameCells(frame), frame=frame)

    def parse_numbers(self, name: str, missing_ok: bool) -> tuple[pd.Series, list[Problem]]:
        """Timedeltas or dates are one fault, and not one a row."""
        kind = pd.api.types.infer_dtype(self.frame[self.column(name)])
        if not kind.startswith(("time", "date")):
            return super().parse_numbers(name, missing_ok)
        remedy = "Give plain numbers. A timedelta's ms are .dt.total_seconds() * 1000."
        fault = Problem(f"column {name!r} holds {kind} values", remedy, self.path)
        return pd.Series(np.nan, self.rows, name=name), [fault]

    def _quick_numbers(self, name: str) -> Floats | None:
        column = self.frame[self.column(name)]
        if column.dtype.kind not in "iuf":
            return super()._quick_numbers(name)
        values: Floats = column.to_numpy(float, na_value=np.nan)
        return None if np.isinf(values).any() else values

    def _is_missing(self, text: pd.Series) -> pd.Series:
        return text == ""


class _FrameCells(dict[str, list[str]]):
    """A DataFrame's columns as text, each made when it is first needed."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    def __missing__(self, name: str) -> list[str]:
        column = self.frame[name]
        # As Python's float, a float32 of 0.1 would be written 0.10000000149011612.
        values = column.to_numpy() if column.dtype.kind == "f" else column.tolist()
        cells = zip(values, column.isna().tolist(), strict=True)
        self[name] = ["" if missing else as_cell(cell) for cell, missing in cells]
        return self[name]


def as_cell(cell: object) -> str:
    """A value as a file would hold it."""
    if isinstance(cell, np.ndarray | pd.DataFrame):
        return f"<{type(cell).__name__}>"
    # One gap turns a column of whole numbers into floats, and case 7 must not become "7.0".
    is_whole = isinstance(cell, float | np.floating) and cell.is_integer()
    return f"{cell:z.0f}" if is_whole else cell_text(cell)


def _gap_fault(gap: str) -> tuple[str, str]:
    remedy = "Fill it in, or remove the row."
    if gap[:1].isalpha():
        remedy += (
            f" If it is a name, spell it {gap + '_'!r}; or, in Python, give the table as a "
            "DataFrame from pandas.read_csv(path, keep_default_na=False)."
        )
    return f"is {gap!r}, which means missing" if gap else "is empty", remedy


def _number(cell: str, decimal: set[str], missing_ok: bool) -> tuple[float, tuple[str, str] | None]:
    """A cell's value, or NaN with the fault and its remedy."""
    if cell.casefold() in MISSING:
        fault = f"has the missing value {cell!r}" if cell else "is empty"
        return np.nan, None if missing_ok else (fault, "Fill in a number, or remove the row.")
    plain = NUMBER.fullmatch(cell)
    if HAS_THOUSANDS.fullmatch(cell) and not (
        plain and (not _MAYBE_THOUSANDS.fullmatch(cell) or {cell[-4]} == decimal)
    ):
        remedy = "Save numbers without thousands separators, and with one kind of decimal mark."
        return np.nan, (f"is {cell!r}, which seems to hold a thousands separator", remedy)
    if plain and np.isfinite(value := float(cell.replace(",", "."))):
        return value, None
    remedy = "Write a finite number. Units and totals belong outside the table's rows."
    return np.nan, (f"is {cell[:60]!r}, which is not a number", remedy)
