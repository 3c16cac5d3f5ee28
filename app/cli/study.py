"""`init`, `check`, `run`, `report` and `figure`."""

from pathlib import Path
from typing import Annotated

import typer

import mammogaze as mg
from mammogaze.cli.options import Accept, AsJson, Jobs, Scheduler, option
from mammogaze.cli.output import Commands, tell

commands = Commands()

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder or study.toml.")]
NoImages = Annotated[bool, option("Leave image pixels out of the report.", flag="--no-images")]
Source = Annotated[
    Path | None,
    option(
        "Propose the study from this folder's images, logs and tables.", "FOLDER", flag="--from"
    ),
]
RunOut = Annotated[Path | None, option("Where to write.", "DIR", show_default="STUDY/results")]


@commands.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], source: Source = None) -> None:
    """Write a commented study to fill in, or propose one from a folder's files."""
    file = mg.init(folder, source=source)
    task = ". Read it, and complete the lines that say FILL IN"
    task = task if source else " and its tables. Fill them in"
    tell([f"Wrote {file}{task}, then: mammogaze check {folder}"])


@commands.command()
def check(study: StudyPath, accept: Accept = None, jobs: Jobs = None) -> None:
    """List every problem in a study's inputs."""
    from mammogaze.api.study import checked

    print(f"No problems in {checked(study, jobs, accept or ()).size}.")


@commands.command()
def run(
    study: StudyPath,
    out: RunOut = None,
    seed: Annotated[int | None, option("A seed in place of the study file's.", min=0)] = None,
    accept: Accept = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_images: NoImages = False,
    as_json: AsJson = False,
) -> None:
    """Analyse a study, and write its report, tables and figures."""
    from mammogaze.core.parallel import Runner

    Runner(jobs).prepare("mammogaze.api.study")  # while this process imports it too
    from mammogaze.api.study import results_folder
    from mammogaze.core.tables.export import to_json
    from mammogaze.io.folder import REPORT

    results = mg.run(
        study,
        out,
        seed=seed,
        accept=accept or (),
        jobs=jobs,
        scheduler=scheduler,
        images=not no_images,
    )
    tell(results.provenance["reused"], "Unchanged, and taken from the earlier results: ")
    if as_json:
        print(to_json(results.tables))
    else:
        print("\n".join(f"- {finding}" for finding in results.findings))
    if no_images:
        tell(["The report and figures hold no image pixels. The store, study.zarr, still does."])
    tell([f"Wrote {(out or results_folder(study)) / REPORT}"])


@commands.command()
def report(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A folder of results.")],
    out: Annotated[Path | None, option("Write it here, and not into RESULTS.", "DIR")] = None,
    no_images: NoImages = False,
    jobs: Jobs = None,
) -> None:
    """Draw the report again from saved results."""
    page = mg.draw_report(results, out, images=not no_images, jobs=jobs)
    tell([f"Wrote {page}"])


@commands.command()
def figure(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A folder of results.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="scanpath, or a name in figures/.")],
    out: Annotated[Path, option("The new file: .pdf, .svg or .png.", "FILE")],
    reader: Annotated[str | None, option("The reader of a scanpath.", "NAME")] = None,
    case: Annotated[str | None, option("The case of a scanpath or a heat map.", "NAME")] = None,
    condition: Annotated[str | None, option("The condition of a scanpath.", "NAME")] = None,
    session: Annotated[str | None, option("The session of a scanpath.", "NAME")] = None,
    by: Annotated[
        list[str] | None, option("Draw a heat map for each value of this column.", "COLUMN")
    ] = None,
    no_images: Annotated[bool, option("Leave image pixels out.", flag="--no-images")] = False,
) -> None:
    """Draw one figure, such as any reading's scanpath or any case's heat maps."""
    from mammogaze.report.named_figures import save_figure

    key = {"reader": reader, "case": case, "condition": condition, "session": session}
    save_figure(
        mg.open_results(results).figure(name, **key, by=by or (), images=not no_images), out
    )
    tell([f"Wrote {out}"])
