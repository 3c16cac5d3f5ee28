"""The commands on simulated studies: `simulate`, `demo`, `validate` and `power`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import mammogaze as mg
from mammogaze.cli.options import Jobs, Scheduler, Seed, keywords, option, sides, with_options
from mammogaze.cli.output import Commands, show, tell
from mammogaze.cli.study import run
from mammogaze.experiments.settings import Kind, PowerSettings, ValidationSettings
from mammogaze.simulators.designs import CaseDesign, MassDesign, ReadingDesign

commands = Commands()
simulate = Commands(help="Write a study with known truth.", no_args_is_help=True)
commands.add_typer(simulate, name="simulate")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write the study to.")]
_SIDES = CaseDesign.model_fields["image_px"]
ImagePx = Annotated[str, option(str(_SIDES.description), "NxN")]
IMAGE_PX = "{}x{}".format(*_SIDES.default)
Backgrounds = Annotated[
    list[Path] | None,
    option("Use this normal image, or folder of them. Repeatable.", "PATH", flag="--background"),
]
Pilot = Annotated[Path | None, option("Take effects and variances from these results.", "RESULTS")]


@simulate.command()
@with_options(ReadingDesign)
def reading(
    context: typer.Context,
    folder: Folder,
    seed: Seed = 1,
    jobs: Jobs = None,
    image_px: ImagePx = IMAGE_PX,
    **_: Any,
) -> None:
    """Mammograms, readers who search them, and the logs of their eye tracker."""
    mg.simulate_reading(**keywords(context, image_px=sides("--image-px", image_px)))
    _tell_next_step(folder)


@simulate.command()
@with_options(MassDesign)
def masses(
    context: typer.Context,
    folder: Folder,
    backgrounds: Backgrounds = None,
    pixel_mm: Annotated[float | None, option("The pixel size of those images.")] = None,
    white_level: Annotated[float | None, option("Their stored white, such as 4095.")] = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    image_px: ImagePx = IMAGE_PX,
    **_: Any,
) -> None:
    """Benign and malignant masses with their outlines, each in two views."""
    mg.simulate_masses(**keywords(context, image_px=sides("--image-px", image_px)))
    _tell_next_step(folder)


@simulate.command()
def lab(folder: Folder, seed: Seed = 1, jobs: Jobs = None) -> None:
    """A small study as a lab holds it: DICOM, one fixation report, and spreadsheets."""
    mg.simulate_lab(folder, seed=seed, jobs=jobs)
    tell([f"Wrote {folder}", f"Next: mammogaze init study --from {folder}"])


def _tell_next_step(folder: Path) -> None:
    tell([f"Wrote {folder}, with its truth in {folder / 'truth'}", f"Next: mammogaze run {folder}"])


@commands.command()
def demo(folder: Folder = Path("demo"), seed: Seed = 1, jobs: Jobs = None) -> None:
    """Simulate a small study into DIR, and run it into DIR/results."""
    from mammogaze.core.parallel import Runner

    Runner(jobs).prepare("mammogaze.experiments.simulate")
    run(mg.simulate_demo(folder, seed=seed, jobs=jobs), jobs=jobs)


@commands.analysis
@with_options(ValidationSettings)
def validate(
    context: typer.Context, seed: Seed = 1, jobs: Jobs = None, scheduler: Scheduler = None, **_: Any
) -> None:
    """Measure error rates, power, coverage, bias and the recovery of gaze on simulated studies."""
    from mammogaze.core.schema.experiments import RIVALS, SCENARIOS

    results = mg.validate(**keywords(context))
    shown = [table for table in results.schemas.values() if table not in (RIVALS, SCENARIOS)]
    show(context, results, *shown)
    tell(results.findings)


@commands.analysis
@with_options(PowerSettings)
def power(
    context: typer.Context,
    kind: Annotated[Kind, typer.Argument(help="The kind of study.")] = "both",
    pilot: Pilot = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    **_: Any,
) -> None:
    """Power against readers and cases, for an effect size or from a pilot study."""
    from mammogaze.core.schema.experiments import POWER

    results = mg.power(**keywords(context))
    show(context, results, POWER)
    tell(results.findings)
