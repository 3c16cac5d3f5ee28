"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

TableFile = Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV or xlsx table.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook that has several.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the results to this folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object of tables.")]
Seed = Annotated[int, typer.Option(min=0, help="One seed gives one result.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use.", show_default="all")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the replicates on this Dask cluster.")
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="VALUE", help="The positive class, unless 1, true, yes or malignant."),
]
