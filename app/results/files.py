"""Results as the files of a folder, and back."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from mammogaze.core.errors import InputError
from mammogaze.core.export import write_csv
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.results import Results
from mammogaze.results.folder import REPORT, STORE, claim, publish
from mammogaze.results.swap import JOURNAL


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")


def save_analysis(
    results: Results,
    out: Path,
    *,
    command: str,
    store: bool = False,
    report: bool = False,
    files: Mapping[str, bytes] | None = None,
) -> None:
    """Write one command's tables, and if asked its store, its report and further files."""

    def write(folder: Path) -> None:
        write_tables(results.tables, folder)
        for name, content in (files or {}).items():
            (folder / name).write_bytes(content)
        if store or report:
            from mammogaze.core.store import load_store, save_store  # slow to import

            save_store(results, folder / STORE)
        if report:
            from mammogaze.report.page import write_report

            write_report(load_store(folder / STORE), folder)

    publish(out, write, command=command, inputs=map(Path, results.provenance.get("inputs", ())))


def open_results(path: str | Path) -> Results:
    """The verified results in a folder that `run` wrote, or in its study.zarr."""
    from mammogaze.core.store import load_store

    path = Path(path)
    folder = path.parent if path.name == STORE else path
    if (folder / JOURNAL).exists():
        with claim(folder):  # puts back what a killed run had begun to move
            pass
    if not folder.exists():
        raise InputError("the folder does not exist", "Correct the path.", file=path)
    return load_store(folder / STORE if (folder / STORE).exists() else path)


def redraw_report(
    path: Path, out: Path | None = None, *, images: bool = True, runner: Runner = SERIAL
) -> Path:
    """Draw a store's report again, beside the store or in `out`. Gives the page."""
    from mammogaze.report.page import write_report

    results = open_results(path)
    home = path if (path / STORE).exists() else path.parent
    out = out or home
    if (out / STORE).exists() and not out.samefile(home):
        raise InputError("this folder holds other results", "Choose another folder.", file=out)
    draw = partial(write_report, results, pixels=images, runner=runner)
    publish(out, draw, command="report")
    return out / REPORT
