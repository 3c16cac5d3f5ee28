import csv
import json

import numpy as np
import openpyxl
import pandas as pd

from mammogaze.core.tables import read_table
from mammogaze.core.tables.export import to_json, write_csv, write_workbook

NAMES = ["=1+1", "@SUM(A1)", "+cmd", "-x", "<script>", "Zoë"]
TABLE = pd.DataFrame({"reader": NAMES, "difference": [-1.5, -2, 0, np.nan, 1, 2]})


def test_csv_text_is_no_formula_and_negative_numbers_stay_numbers(tmp_path):
    write_csv(TABLE, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+cmd", "'-x", "<script>", "Zoë"]
    assert [row[1] for row in rows[:2]] == ["-1.5", "-2.0"]
    assert read_table(tmp_path / "t.csv").text("reader").tolist() == NAMES


def test_workbook_text_is_no_formula(tmp_path):
    write_workbook({"Sheet": TABLE}, tmp_path / "t.xlsx")
    first = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [(cell.data_type, cell.value) for cell in first] == [("s", "=1+1"), ("n", -1.5)]


def test_json_has_null_for_what_is_missing_or_infinite():
    printed = to_json({"t": pd.DataFrame({"F": [np.nan, np.inf, 2.5]})})
    assert json.loads(printed) == {"t": [{"F": None}, {"F": None}, {"F": 2.5}]}


def test_a_long_table_is_written_as_pandas_writes_it(tmp_path):
    names = ["a,b", 'say "no"', "two\nlines", " Zoë ", "NaN", "", None]
    rng, rows = np.random.default_rng(1), 10_500
    table = pd.DataFrame({"name, in full": pd.array(names * 1500, "str"), "n": range(rows)})
    table = table.assign(x=rng.random(rows) + 1, y=[np.nan, -2.0] * 5250, on=table.n > 5, z=np.nan)
    write_csv(table, tmp_path / "t.csv")
    expected = table.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")
    assert (tmp_path / "t.csv").read_bytes() == expected


def test_a_long_table_keeps_every_digit_and_gap(tmp_path):
    values = np.tile([0.1 + 0.2, -1 / 3, 1e-300, 2.5e22, 7.0, np.nan, np.inf, -np.inf], 200)
    write_csv(pd.DataFrame({"row": range(len(values)), "value": values}), tmp_path / "t.csv")
    cells = [line.split(",")[1] for line in (tmp_path / "t.csv").read_text().split()[1:]]
    assert cells[4:8] == ["7.0", "", "inf", "-inf"]
    np.testing.assert_array_equal([float(cell or "nan") for cell in cells], values)
