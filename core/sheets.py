"""Rows of text from a delimited file or an xlsx workbook."""

import csv
import warnings
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mammogaze.core.errors import InputError

Rows = Generator[list[str], None, None]
MAX_WORKBOOK_BYTES = 1024 * 2**20  # unpacked
MAX_LINE_CHARACTERS = 8 * 2**20
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4)
    if start == _OLD_EXCEL:
        raise InputError(
            "this is an old (.xls) or password-protected workbook",
            "Save it as .xlsx, without a password, or as CSV.",
            file=path,
        )
    return start == b"PK\x03\x04"


def text_rows(path: Path, encoding: str, delimiter: str, *, strict: bool = True) -> Rows:
    with path.open(encoding=encoding, newline="") as file:
        if file.read(1) != "\ufeff":
            file.seek(0)
        lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for row in reader:
                yield row
                line = reader.line_num + 1
        except csv.Error as error:
            remedy = "Check that the file is a table, and that each opening quote is closed."
            fault = f"the row cannot be read ({error})"
            raise InputError(fault, remedy, file=path, row=line) from None
        except UnicodeError:
            fault = f"the text stops being {encoding} at or after this row"
            raise InputError(fault, "Save it as CSV UTF-8.", file=path, row=line) from None


def sheet_names(path: Path) -> list[str]:
    with _workbook(path) as book:
        return [sheet.title for sheet in book.worksheets]


def sheet_rows(path: Path, name: str) -> Rows:
    with _workbook(path) as book:
        sheet = book[name]
        sheet.reset_dimensions()  # some writers record too small a size, which would drop rows
        for row in sheet.iter_rows(values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl  # slow to import, and most tables are text

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            fault = f"the workbook unpacks to more than {MAX_WORKBOOK_BYTES // 2**20:,} MiB"
            raise InputError(fault, "Save the table as CSV.", file=path)
        with path.open("rb") as file:
            # It warns of styles and extensions, which we do not read, also while it gives rows.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield book
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, EOFError):
        fault = "this is not a readable xlsx workbook"
        raise InputError(fault, "Save it again as .xlsx or as CSV.", file=path) from None
