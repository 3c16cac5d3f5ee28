import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from mammogaze.core.errors import InputError
from mammogaze.core.results import DECLARED, Results
from mammogaze.core.schema import READER, Column, TableSchema, number
from mammogaze.core.store import StoreWriter, load_store, save_store
from mammogaze.core.stored_tables import read_table

TABLE = pd.DataFrame(
    {
        "reader": ["007", "a much longer name", ""],
        "mg/dl": [1.5, np.nan, -2.0],
        "../x": [True, False, True],
        "Reader": [1, 2, 3],
    }
)


@pytest.fixture
def store(tmp_path):
    arrays = {"nulls": xr.Dataset({"auc": (("k", "replicate"), np.eye(2))}, {"k": [2, 3]})}
    results = Results({"t": TABLE}, arrays, ["A note."], {"masses": {"k": (2, 3)}}, {}, "Zoë", 7)
    save_store(results, tmp_path / "study.zarr")
    return tmp_path / "study.zarr"


def test_everything_comes_back(store):
    loaded = load_store(store)
    pd.testing.assert_frame_equal(loaded.tables["t"], TABLE)
    assert loaded.arrays["nulls"].auc.sel(k=3).to_numpy().tolist() == [0, 1]
    assert (loaded.title, loaded.seed, loaded.notes) == ("Zoë", 7, ["A note."])
    assert loaded.settings == {"masses": {"k": [2, 3]}}


def test_a_wide_table_keeps_its_floats_in_one_labelled_matrix(tmp_path):
    wide = pd.DataFrame(np.arange(300.0).reshape(3, 100)).add_prefix("f/").join(TABLE)
    save_store(Results({"t": wide}), tmp_path / "s")
    pd.testing.assert_frame_equal(load_store(tmp_path / "s").tables["t"], wide)
    tree = xr.open_datatree(tmp_path / "s", engine="zarr", consolidated=False)
    assert tree["t"].matrix.sel(column="f/7").to_numpy().tolist() == [7, 107, 207]


def test_plain_xarray_opens_it(store):
    tree = xr.open_datatree(store, engine="zarr", consolidated=False)
    assert tree.attrs["format_version"] == 1
    for variable, column in tree["t"].attrs["table_columns"]:
        np.testing.assert_equal(tree["t"][variable].to_numpy().tolist(), TABLE[column].tolist())
    assert tree["settings"].attrs == {"masses": {"k": [2, 3]}}


def test_a_table_that_xarray_wrote_in_several_chunks_is_read(tmp_path):
    """A chunk of nothing but the fill value has no file, and the last one overhangs."""
    columns = {"n": [0, 0, 1, 2, 3], "p": [np.nan, np.nan, 0, 0, 1.5], "flag": [False] * 4 + [True]}
    columns["name"] = np.array(["", "", "Zoë", "乳", "NaN"], object)
    node = xr.Dataset({name: ("row", values) for name, values in columns.items()})
    node.attrs["table_columns"] = [[name, name] for name in columns]
    encoding = {name: {"chunks": (2,)} for name in columns}
    node.to_zarr(tmp_path / "t", encoding=encoding, consolidated=False, zarr_format=3)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t")[0], pd.DataFrame(columns))


def test_variables_and_nodes_say_what_they_hold(tmp_path):
    schema = TableSchema("visits", "reader", [READER]).plus(number("dwell_ms", "Time on it.", "ms"))
    save_store(
        Results.of({schema: pd.DataFrame({"reader": ["A"], "dwell_ms": [5.0]})}), tmp_path / "s"
    )
    node = xr.open_datatree(tmp_path / "s", engine="zarr", consolidated=False)["visits"]
    assert (node.attrs["row"], node.attrs["key"]) == ("reader", ["reader"])
    assert node.dwell_ms.attrs == {
        "long_name": "dwell",
        "units": "ms",
        "description": "Time on it.",
    }


@pytest.mark.parametrize("width", [2, 100])
@pytest.mark.slow
def test_the_columns_that_a_study_added_come_back(width, tmp_path):
    added = [
        Column("number", f"e{at}", "Energy.", family="bands", scale="log") for at in range(width)
    ]
    schema = DECLARED["regions"].plus(*added)
    frame = pd.DataFrame({column.name: [1.0] for column in added})
    save_store(Results.of({schema: frame}), tmp_path / "s")
    save_store(load_store(tmp_path / "s"), tmp_path / "again")
    assert load_store(tmp_path / "again").schemas["regions"].columns == schema.columns
    node = xr.open_zarr(tmp_path / "again/regions", consolidated=False, chunks=None)
    about = node.e1.attrs if width == 2 else node.matrix.attrs["columns"]["e1"]
    assert (about["family"], about["scale"]) == ("bands", "log")


@pytest.mark.parametrize("frame", [TABLE[:0], TABLE.assign(reader=""), pd.DataFrame()])
def test_a_table_with_nothing_in_it_comes_back(frame, tmp_path):
    save_store(Results({"t": frame}), tmp_path / "s")
    loaded = load_store(tmp_path / "s").tables["t"]
    np.testing.assert_equal(loaded.to_dict("list"), frame.to_dict("list"))
    assert [dtype.kind for dtype in loaded.dtypes] == [dtype.kind for dtype in frame.dtypes]


def test_results_are_given_as_they_will_be_loaded_before_their_tables_are_written(tmp_path):
    table = pd.DataFrame({"text": ["a", None], "gaps": pd.array([1, None]), "flag": [True, False]})
    table = table.assign(mixed=np.array([1, "b"], object), level=pd.Categorical(["x", "y"]))
    wide = pd.DataFrame(np.eye(70), columns=[f"f{number}" for number in range(70)])
    tables = {"some": table.set_axis([5, 9]), "none": table[:0], "wide": wide}
    results = Results(tables, {"nulls": xr.Dataset({"auc": ("k", [0.5])})}, ["A note."])
    results.settings = {"reading": {"screen_px": (3, 4)}}
    writer = StoreWriter(tmp_path / "s")
    stored = writer.as_stored(results, writer.write_arrays(results))
    writer.write_rest(results)
    loaded = load_store(tmp_path / "s")
    assert list(stored.tables) == list(loaded.tables)
    for name in tables:
        pd.testing.assert_frame_equal(stored.tables[name], loaded.tables[name])
    assert stored.arrays["nulls"].identical(loaded.arrays["nulls"])
    assert (stored.settings, stored.notes) == (loaded.settings, loaded.notes)


def test_appended_labels_are_not_cut(tmp_path):
    writer = StoreWriter(tmp_path / "s")
    for label in ("l", "long"):
        writer.append("views", xr.Dataset({"case": ("image", [label])}))
    writer.finish(Results())
    assert load_store(tmp_path / "s").arrays["views"].case.to_numpy().tolist() == ["l", "long"]


@pytest.mark.parametrize("late", [None, 0, 2], ids=["in time", "the first late", "the third late"])
def test_tasks_that_write_their_own_rows_give_the_files_of_one_writer(tmp_path, late):
    counts = [5, 0, 40, 3, 16, 48, 1]  # a chunk has 16 rows
    values = np.random.default_rng(1).random((sum(counts), 128, 128), np.float32)
    parts = np.split(values, np.cumsum(counts)[:-1])

    def patches(rows):
        return xr.Dataset({"patch": (("region", "y", "x"), np.array(rows))})

    alone, shared = StoreWriter(tmp_path / "alone"), StoreWriter(tmp_path / "shared")
    alone.append("patches", patches(values))
    row_writers = [shared.row_writer("patches", "patch", number) for number in range(len(parts))]
    for row_writer in row_writers:
        if row_writer.number != late:
            row_writer.announce(counts[row_writer.number])
    returned = [
        row_writer.write([*part]) for row_writer, part in zip(row_writers, parts, strict=True)
    ]
    assert sum(len(left.chunks) for left in returned) == {None: 3, 0: 0, 2: 1}[late]
    for before, chunks, after in returned:
        for rows, after_chunks in ((before, {}), (after, chunks)):
            if rows:
                shared.append("patches", patches(rows), after_chunks)
    for writer in (alone, shared):
        writer.finish(Results())
    assert (shared.path / "zarr.json").read_text() == (alone.path / "zarr.json").read_text()
    np.testing.assert_array_equal(load_store(shared.path).arrays["patches"].patch, values)


def test_a_missing_chunk_is_an_error_and_not_zeros(store):
    (store / "nulls/auc/c/0/0").unlink()
    with pytest.raises(InputError, match=r"nulls/auc/c/0/0 is missing.*run the study again"):
        load_store(store)


def test_a_damaged_chunk_is_an_error(store):
    chunk = store / "nulls/auc/c/0/0"
    chunk.write_bytes(chunk.read_bytes()[::-1])
    with pytest.raises(InputError, match="is changed"):
        load_store(store)


def test_a_stray_chunk_is_an_error_and_a_file_browsers_litter_is_not(tmp_path):
    nulls = xr.Dataset({"zeros": ("k", [0, 0]), "counts": ("k", [5, 6])})
    save_store(Results(arrays={"nulls": nulls}), tmp_path / "s")
    (tmp_path / "s/nulls/counts/.DS_Store").write_text("litter")
    assert load_store(tmp_path / "s").arrays["nulls"].zeros.to_numpy().tolist() == [0, 0]
    shutil.copytree(tmp_path / "s/nulls/counts/c", tmp_path / "s/nulls/zeros/c")
    with pytest.raises(InputError, match="nulls/zeros/c/0 is stray"):
        load_store(tmp_path / "s")


def test_a_newer_store_asks_for_an_upgrade(store):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"] = {"format_version": 2}
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        load_store(store)


def test_a_folder_of_other_files_is_never_written_over(tmp_path):
    (tmp_path / "thesis.docx").write_text("mine")
    with pytest.raises(FileExistsError):
        save_store(Results(), tmp_path)
    assert (tmp_path / "thesis.docx").read_text() == "mine"


def test_arrays_always_open_in_one_order(tmp_path):
    arrays = xr.Dataset({name: ("row", [1]) for name in "hgfedcba"}, {"row": [5]})
    save_store(Results(arrays={"many": arrays}), tmp_path / "s")
    opened = load_store(tmp_path / "s").arrays["many"]
    assert opened.identical(arrays) and list(opened) == list("abcdefgh")
