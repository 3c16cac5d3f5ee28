"""The commands' work as functions. Each gives `Results`, and raises `InputError` on bad input.

A table is a path or a DataFrame. Further keywords are keys of the study file.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeAlias

import pandas as pd

from mammogaze.core.arrays import Pair
from mammogaze.core.errors import InputError, Problem
from mammogaze.core.export import write_csv
from mammogaze.core.geometry import Screen
from mammogaze.core.images import ImageSettings
from mammogaze.core.parallel import Runner
from mammogaze.core.results import Results
from mammogaze.core.settings import share_out
from mammogaze.core.tables import read_table
from mammogaze.perception.fixations import FixationSettings
from mammogaze.perception.trackers import LogSettings
from mammogaze.pipelines import logs, simulate
from mammogaze.pipelines.bands import Places, measure_bands
from mammogaze.pipelines.checking import check_study
from mammogaze.pipelines.ratings import analyse_ratings
from mammogaze.pipelines.roc import analyse_scores
from mammogaze.pipelines.selection import read_labelled, select_table
from mammogaze.pipelines.study import RESULTS_FOLDER, run_study
from mammogaze.pipelines.table_tests import anova_of_table, art_of_table
from mammogaze.results.files import redraw_report
from mammogaze.results.folder import CHECKPOINTS
from mammogaze.simulators.designs import MassDesign, ReadingDesign
from mammogaze.stats.anova import AnovaSettings
from mammogaze.stats.art_classifier import ArtSettings
from mammogaze.stats.merit import Merit
from mammogaze.stats.performance_settings import PerformanceSettings
from mammogaze.stats.selection_settings import SelectionSettings
from mammogaze.study.calibration import read_calibration
from mammogaze.study.load import load_study
from mammogaze.texture.bands import BandSettings
from mammogaze.texture.patches import PatchSettings

Place = str | Path
TableLike: TypeAlias = Place | pd.DataFrame
Preset = Literal["paper"] | None


def run(
    study: Place,
    out: Place | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    images: bool = True,
) -> Results:
    """Analyse a study into `out`, or into results/ beside it."""
    loaded = load_study(study, seed=seed)
    folder = Path(out) if out else loaded.path.parent / RESULTS_FOLDER
    return run_study(loaded, folder, Runner(jobs, scheduler, folder / CHECKPOINTS), images=images)


def check(study: Place, *, jobs: int | None = None) -> list[Problem]:
    """Every problem of a study, each with `message`, `remedy`, `file` and `row`."""
    try:
        check_study(study, Runner(jobs))
    except InputError as error:
        return error.problems
    return []


def draw_report(results: Place, out: Place | None = None, *, images: bool = True) -> Path:
    """Draw the report of a folder of results again, and give its path."""
    return redraw_report(Path(results), Path(out) if out else None, images=images)


def inspect(*files: Place) -> Results:
    """What gaze logs and images are: the tables `recordings` and `image_files`."""
    return logs.inspect_files([Path(file) for file in files], logs.ImportPlan())


def import_logs(
    *files: Place,
    screen: Screen | None = None,
    calibration: Place | None = None,
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> Results:
    """Gaze logs as `samples` and, given the `screen`, `fixations`."""
    of_logs, of_fixations = share_out(settings, LogSettings, FixationSettings)
    plan = logs.ImportPlan(
        columns=columns or {},
        logs=LogSettings(**of_logs),
        fixations=FixationSettings(**of_fixations),
        screen=screen,
        screen_px=screen.size_px if screen else None,
        calibration=read_calibration(Path(calibration)) if calibration else None,
    )
    return logs.import_logs([Path(file) for file in files], plan)


def bands(
    image: Place,
    at: Sequence[Pair],
    *,
    patch_px: int | None = None,
    preset: Preset = None,
    **settings: Any,
) -> Results:
    """Band energies of patches of `patch_px` image pixels, or else 128, about these (x, y)."""
    of_bands, of_images = share_out(settings, BandSettings, ImageSettings)
    return measure_bands(
        Places.on(Path(image), list(at)),
        BandSettings.under(preset, **of_bands),
        side_px=PatchSettings(patch_px=patch_px).side_px,
        image_settings=ImageSettings(**of_images),
    )


def anova(table: TableLike, by: str, *, values: Sequence[str] = (), **settings: Any) -> Results:
    """ANOVA with Scheffé. Columns named case, patient and reader take those roles."""
    with _as_file(table) as path:
        rows = read_table(path, expect=[by])
        return anova_of_table(
            rows, by, values=values, roles=_ROLES, settings=AnovaSettings.under(**settings)
        )


def art(
    table: TableLike,
    label: str,
    *,
    features: Sequence[str] = (),
    seed: int = 1,
    preset: Preset = None,
    **settings: Any,
) -> Results:
    """The ART classifier, with whole patients held out."""
    chosen = ArtSettings.under(preset, **settings)
    with _as_file(table) as path:
        rows = read_table(path, expect=[label])
        return art_of_table(
            rows, label, features=features, ignore=(), roles=_ROLES, settings=chosen, seed=seed
        )


def roc(
    table: TableLike, label: str, scores: Sequence[str], *, positive: str | None = None
) -> Results:
    """ROC areas of the columns `scores`, and their paired comparisons."""
    with _as_file(table) as path:
        return analyse_scores(read_table(path, expect=[label]), label, scores, positive=positive)


def select(
    table: TableLike,
    label: str,
    *,
    positive: str | None = None,
    ignore: Sequence[str] = (),
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    preset: Preset = None,
    **settings: Any,
) -> Results:
    """The feature search, its null and its nested estimate."""
    chosen = SelectionSettings.under(preset, **settings)
    with _as_file(table) as path:
        rows = read_table(path, expect=[label])
        data = read_labelled(rows, label, positive=positive, ignore=ignore)
        return select_table(rows, data, chosen, seed=seed, runner=Runner(jobs, scheduler))


def mrmc(table: TableLike, *, fom: Merit | None = None, **settings: Any) -> Results:
    """The multi-reader analysis of ratings, or of a JAFROC workbook."""
    with _as_file(table) as path:
        return analyse_ratings(path, PerformanceSettings.under(**settings), fom=fom)[0]


def simulate_reading(
    folder: Place, *, seed: int = 1, jobs: int | None = None, **design: Any
) -> Path:
    """Write a reading study, and give its file. `design` has the options of `simulate reading`."""
    plan = ReadingDesign.under(**design)
    return simulate.simulate_reading(Path(folder), plan, seed=seed, runner=Runner(jobs))


def simulate_masses(
    folder: Place,
    *,
    backgrounds: Sequence[Place] = (),
    pixel_mm: float | None = None,
    seed: int = 1,
    jobs: int | None = None,
    **design: Any,
) -> Path:
    """Write a mass study, and give its file. `design` has the options of `simulate masses`."""
    return simulate.simulate_masses(
        Path(folder),
        MassDesign.under(**design),
        backgrounds=[Path(file) for file in backgrounds],
        pixel_mm=pixel_mm,
        seed=seed,
        runner=Runner(jobs),
    )


_ROLES: dict[str, str | None] = dict.fromkeys(["case", "patient", "reader"])


@contextmanager
def _as_file(table: TableLike) -> Iterator[Path]:
    """A DataFrame takes a file's way in, so that it gets the same checks and the same result."""
    if not isinstance(table, pd.DataFrame):
        yield Path(table)
        return
    with TemporaryDirectory() as folder:
        named = [name for name in table.index.names if name and name not in table]
        write_csv(table.reset_index(named) if named else table, path := Path(folder, "table.csv"))
        try:
            yield path
        except InputError as error:
            place = "the DataFrame (its header is row 1)"
            raise InputError.of(replace(it, file=place) for it in error.problems) from None
