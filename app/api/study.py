"""A study: building it, checking it, running it, and opening its results."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from mammogaze.analysis.performance import workbook_files
from mammogaze.analysis.run import analyse_study, check_study, require_analysable
from mammogaze.api.job import Job, Place, start
from mammogaze.api.outputs import study_files
from mammogaze.api.results import Results
from mammogaze.core import results as plain
from mammogaze.core.checks import Accept
from mammogaze.core.errors import InputError, Problem, Problems
from mammogaze.core.parallel import Runner
from mammogaze.core.store import StoreWriter, load_store
from mammogaze.core.tables import TableSource
from mammogaze.io import folder as stored
from mammogaze.io.folder import REPORT, STORE, TABLES, publish
from mammogaze.models import art, discriminant
from mammogaze.study import load as model
from mammogaze.study.load import examine_study, load_study, study_of_tables
from mammogaze.study.proposal import propose
from mammogaze.study.proposal.lines import require_filled_in
from mammogaze.study.settings import STUDY_FILE
from mammogaze.study.template import write_template

_FOR_LATER = (  # what a worker can import while it waits
    *("mammogaze.report.page", "mammogaze.texture.filtering", "openpyxl", "fontTools.subset"),
    *("matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg"),
)


class Study(model.Study):
    """A study made of DataFrames and arrays, with no files. `run` and `check` take it.

    Each keyword is the key of that name in a study file, whatever its section, and each table has
    the columns that it would have in a file. Wherever a file is named, an object may stand: a 2-D
    array for an image or a mask, an (n, 2) array for an outline, and a DataFrame for a gaze log or
    a calibration. Paths count from the working folder.

    Parameters
    ----------
    images : DataFrame or path
        A row for each view: `case`, `view`, and the image as `file`.
    lesions : DataFrame or path, optional
        A row for each lesion in a view. Left out, every case is normal.
    masses : bool, default False
        Run the study of benign against malignant masses. Any of its keys also turns it on.
    **keys
        The other tables (`trials`, `marks`, `readers`, `displays`, `areas`, `fixations`, `dwells`)
        and any setting, such as `screen_px`, `px_per_deg` or `seed`. `tables` describes tables as
        `[tables.NAME]` does: `tables={"marks": {"origin": "centre"}}`.

    Raises
    ------
    InputError
        With every problem of the tables. `check` also reads the logs and the images.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> film = np.random.default_rng(1).integers(0, 256, (300, 300), np.uint8)
    >>> images = pd.DataFrame({"case": ["A"], "view": "CC", "file": [film]})
    >>> dwells = images[["case", "view"]].assign(reader="R1", x=150, y=90, dwell_ms=1200)
    >>> Study(images, dwells=dwells, px_per_deg=20)
    <Study of 1 case, 1 view and 1 reading>
    """

    def __init__(
        self,
        images: TableSource,
        lesions: TableSource | None = None,
        *,
        masses: bool = False,
        **keys: Any,
    ) -> None:
        built = study_of_tables(images=images, lesions=lesions, masses=masses, **keys)
        super().__init__(**vars(built))


def run(
    study: Study | Place,
    out: Place | None = None,
    *,
    seed: int | None = None,
    accept: Accept = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    images: bool = True,
) -> Results:
    """Analyse a study, and write its report, tables and store.

    Parameters
    ----------
    study : Study or path
        A study's folder or its study.toml, or a `Study`.
    out : path, optional
        Where to write. Left out, that is results/ beside the study file, and a `Study` writes
        nothing. Steps whose inputs and settings are unchanged are taken from earlier results there.
    seed : int, optional
        In place of the study's seed.
    accept : str or list of str, optional
        Named checks that may fail, besides those of the study's own key.
    jobs : int, optional
        Cores to use. Left out, all.
    scheduler : str, optional
        The address of a Dask cluster, which then runs the replicates.
    images : bool, default True
        Whether the report and its figures show image pixels.

    Returns
    -------
    Results

    Raises
    ------
    InputError
        With every problem that was found. Earlier results are then unchanged.

    Warns
    -----
    AnalysisWarning
        For each note that bears on a result.

    Examples
    --------
    >>> results = run("demo")  # doctest: +SKIP
    >>> results.tables["misses"]  # doctest: +SKIP
    """
    if not isinstance(study, Study):
        require_filled_in(Path(study))
        Runner(jobs).prepare(__name__, *_FOR_LATER)
    loaded = study if isinstance(study, Study) else load_study(study, accept, Runner(jobs))
    loaded = loaded.but(seed=seed, accept=accept)
    require_analysable(loaded)
    if not (out or isinstance(study, Study)):
        out = results_folder(loaded.path)
    with start("run", out, jobs=jobs, scheduler=scheduler) as job:
        if "masses" in loaded.settings.sections:  # only their search has replicates
            job.runner.require_scheduler()
        if job.out is None:
            return job.finish(analyse_study(loaded, job.runner))
        analysed = Results()
        job.record(*loaded.inputs)
        job.will_write(study_files(loaded))
        write = partial(_write_study, loaded, analysed, job, images)
        publish(job.out, write, command=job.command, inputs=loaded.inputs)
        job.warn(analysed.notes)
        results = load_store(job.out / STORE, without=analysed.tables, verify=False)
        results.tables, results.schemas = analysed.tables, analysed.schemas
        finished = Results(**vars(results))
        if job.frontend.tell:  # a program may change the tables, and the findings with them
            finished.reported_findings = analysed.reported_findings
        return finished


def results_folder(study: Path) -> Path:
    return (study if study.is_dir() else study.parent) / "results"


def _write_study(
    study: model.Study, analysed: Results, job: Job, pixels: bool, folder: Path
) -> None:
    """Fill the folder. `analysed` gets the notes, the findings, and the tables as stored."""
    assert job.out
    store = StoreWriter(folder / STORE)
    runner = job.runner.meanwhile(lambda: [*map(import_module, ("mammogaze.report.page", "zarr"))])
    results = analyse_study(study, runner, store=store, earlier=job.out / STORE)
    written = store.write_arrays(results)
    with job.runner.beside(partial(_write_tables, replace(results, arrays={}), store, folder)):
        stored.write_files(art.model_files(results) | discriminant.model_files(results), folder)
        as_stored = store.as_stored(results, written)
        from mammogaze.report.page import write_report  # slow to import

        findings = write_report(as_stored, folder, pixels=pixels, runner=job.runner)
    analysed.reported_findings, analysed.notes = findings, results.notes
    analysed.tables, analysed.schemas = as_stored.tables, as_stored.schemas


def _write_tables(results: plain.Results, store: StoreWriter, folder: Path) -> None:
    store.write_rest(results)
    stored.write_tables(results.tables, folder / TABLES)
    stored.write_files(workbook_files(results), folder)


def check(study: Study | Place, *, accept: Accept = (), jobs: int | None = None) -> list[Problem]:
    """Read every table, log and image of a study, and list its problems.

    Parameters
    ----------
    study : Study or path
        A study's folder or its study.toml, or a `Study`.
    accept : str or list of str, optional
        Named checks that may fail, besides those of the study's own key.
    jobs : int, optional
        Cores to use. Left out, all.

    Returns
    -------
    list of Problem
        Each has `message`, `remedy`, `file` and `row`. The list is empty for a sound study.

    Examples
    --------
    >>> [problem.message for problem in check("nowhere")]
    ['there is no study here']
    """
    try:
        checked(study, jobs, accept)
    except InputError as error:
        return error.problems
    return []


def checked(study: model.Study | Place, jobs: int | None, accept: Accept) -> model.Study:
    """The study, if it has no problem. Its notes are told."""
    with start("check", jobs=jobs) as job:
        problems = Problems()
        if not isinstance(study, model.Study):
            require_filled_in(Path(study))
            study, problems = examine_study(Path(study), accept, job.runner)
        notes = check_study(study.but(accept=accept), problems, job.runner)
        problems.raise_any()
        job.warn(notes, stacklevel=4)
        return study


def init(folder: Place, *, source: Place | None = None) -> Path:
    """Start a study: empty tables to fill in, or one proposed from a folder's files.

    No file is overwritten.

    Parameters
    ----------
    folder : path
        Where to write. It is made if it does not exist.
    source : path, optional
        A folder of images, gaze logs and tables, from which the study is proposed. They stay where
        and as they are. Each guess is a line of the study file, and what no file tells is marked
        FILL IN. Left out, the study gets empty tables.

    Returns
    -------
    Path
        The new study.toml.

    Raises
    ------
    InputError
        If a file exists already, or no study can be made of `source`.

    Warns
    -----
    AnalysisWarning
        For files of `source` that cannot be read, and are passed over.

    Examples
    --------
    >>> init("my-study")  # doctest: +SKIP
    >>> init("my-study", source="our-lab")  # doctest: +SKIP
    """
    if source is None:
        return write_template(Path(folder))
    with start("init") as job:
        job.warn(propose(Path(source), Path(folder)))
    return Path(folder, STUDY_FILE)


def open_results(path: Place) -> Results:
    """Verify and open stored results, also those of an earlier release.

    Parameters
    ----------
    path : path
        A folder of results, or its study.zarr.

    Returns
    -------
    Results
        Tables are in memory. Arrays are read when they are used.

    Raises
    ------
    InputError
        If the store is damaged, or from a newer release.

    Examples
    --------
    >>> open_results("demo/results").findings  # doctest: +SKIP
    """
    return Results(**vars(stored.open_results(path)))


def draw_report(
    results: Place, out: Place | None = None, *, images: bool = True, jobs: int | None = 1
) -> Path:
    """Draw the report of stored results again.

    Parameters
    ----------
    results : path
        A folder of results, or its study.zarr.
    out : path, optional
        Write the report and figures here, apart from the store.
    images : bool, default True
        Whether they show image pixels.
    jobs : int or None, default 1
        Cores to use. None is all.

    Returns
    -------
    Path
        The page, report.html.

    Examples
    --------
    >>> draw_report("demo/results", "to-share", images=False)  # doctest: +SKIP
    """
    from mammogaze.report.page import write_report  # slow to import

    opened, path = stored.open_results(results), Path(results)
    home = path if (path / STORE).exists() else path.parent
    folder = Path(out) if out else home
    if (folder / STORE).exists() and not folder.samefile(home):
        raise InputError("this folder holds other results", "Choose another folder.", file=folder)
    with start("report", jobs=jobs) as job:
        beside = folder.resolve() == home.resolve()
        write = partial(
            write_report, opened, pixels=images, beside_tables=beside, runner=job.runner
        )
        publish(folder, write, command=job.command)
    return folder / REPORT
