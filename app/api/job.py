"""What every function shares: its folder, its cores, its inputs' record, and its warnings."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from mammogaze.api.frontend import Frontend, frontend
from mammogaze.api.outputs import USUAL_FILES
from mammogaze.api.results import Results
from mammogaze.core import results as plain
from mammogaze.core.arrays import Ints
from mammogaze.core.checks import Accept, Accepted, accepted_names
from mammogaze.core.errors import AnalysisWarning, Remark
from mammogaze.core.parallel import Runner
from mammogaze.core.tables import Table, TableSource, read_table
from mammogaze.io import folder as stored
from mammogaze.io.names import conceal
from mammogaze.models.files import M, ModelFile

Place = str | Path
Columns = str | Iterable[str]
Preset = Literal["paper"] | None


@dataclass
class Job:
    """One call's work. `inputs` are recorded with their checksums, and never overwritten."""

    command: str
    out: Path | None
    runner: Runner
    frontend: Frontend
    accept: frozenset[str]
    inputs: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def table(self, source: TableSource, sheet: str | None, *, expect: Collection[str]) -> Table:
        table = read_table(source, sheet=sheet, expect=expect)
        self.record(table.file)
        self.notes += table.notes
        return table

    def model(self, source: Place | plain.Results, kind: ModelFile[M]) -> M:
        """A trained model: from its file, from its folder, or from the results of its training."""
        if isinstance(source, plain.Results):
            return kind.of_results(source)
        path = Path(source, kind.name) if Path(source).is_dir() else Path(source)
        self.inputs.append(path)
        return kind.load(path)

    def record(self, *sources: object) -> None:
        """Count those that are files among the inputs."""
        self.inputs += [source for source in sources if isinstance(source, Path)]
        if self.command in USUAL_FILES:
            self.will_write(USUAL_FILES[self.command])

    def will_write(self, names: Collection[str]) -> None:
        """Before the work, refuse a folder in which these files could not be written."""
        if self.out:
            stored.check_early(self.out, command=self.command, inputs=self.inputs, planned=names)

    def finish(
        self,
        results: plain.Results,
        *,
        files: Mapping[str, bytes] | None = None,
        store: bool = False,
        report: bool = False,
    ) -> Results:
        """Write the tables and `files` to `out`, if there is one, and warn of the notes."""

        def write(folder: Path) -> None:
            stored.write_tables(results.tables, folder)
            stored.write_files(files or {}, folder)
            if store or report:
                from mammogaze.core.store import load_store, save_store  # slow to import

                save_store(results, folder / stored.STORE)
            if report:
                from mammogaze.report.page import write_report

                write_report(load_store(folder / stored.STORE, verify=False), folder)

        notes = list(dict.fromkeys([*self.notes, *results.notes]))
        results.notes = list(map(self.frontend.reword, notes))
        results.provenance = results.provenance or stored.provenance(self.inputs)
        results.provenance["accepted"] = [note for note in notes if isinstance(note, Accepted)]
        as_given = dict(results.tables)
        conceal(results, self.inputs)
        if self.out:
            stored.publish(self.out, write, command=self.command, inputs=self.inputs)
        self.warn(notes, stacklevel=4)
        if not self.frontend.tell:  # a program may open the files that its tables name
            results.tables = as_given
        return Results(**vars(results))

    def warn(self, notes: list[str], *, stacklevel: int = 3) -> None:
        for note in dict.fromkeys(notes):
            if self.frontend.tell:
                self.frontend.tell(self.frontend.reword(note))
            elif not isinstance(note, Remark):
                warnings.warn(note, AnalysisWarning, stacklevel=stacklevel)


@contextmanager
def start(
    command: str,
    out: Place | None = None,
    *,
    jobs: int | None = 1,
    scheduler: str | None = None,
    reports: bool = False,
    accept: Accept = (),
) -> Iterator[Job]:
    """Hold `out` against other runs. Long work that `reports` checks first that it has room."""
    folder, caller = Path(out) if out else None, frontend.get(Frontend())
    with stored.claim(folder) if folder else nullcontext():
        if folder and reports:
            stored.check_early(folder, command=command, inputs=())
        checkpoints = folder / stored.CHECKPOINTS if folder else None
        runner = Runner(jobs, scheduler, checkpoints, caller.progress)
        try:
            yield Job(command, folder, runner, caller, accepted_names(accept))
        except OSError as error:
            error.filename = error.filename or out  # a full disk names no file
            raise


def indexed_like(scored: pd.DataFrame, source: object, rows: Ints) -> pd.DataFrame:
    """Answers to these `rows` of a DataFrame get its index, so that they join the right rows."""
    return scored.set_axis(source.index[rows - 2]) if isinstance(source, pd.DataFrame) else scored


def column_names(columns: Columns) -> list[str]:
    """One name or several, also as a DataFrame has them: in an Index, or as numbers."""
    is_several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return [str(name) for name in columns] if is_several else [str(columns)]


def optional_text(value: object) -> str | None:
    return None if value is None else str(value)
