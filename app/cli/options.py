"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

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
Preset = Annotated[
    str | None, typer.Option(metavar="paper", help="Every other choice as the paper made it.")
]


def option(meaning: str, metavar: str | None = None, *, default: str | bool = True) -> Any:
    """`default` is what the help shows, where the default is left to a settings class."""
    return typer.Option(help=meaning, metavar=metavar, show_default=default)


def column(meaning: str) -> Any:
    """An option that names a column of the table."""
    return option(meaning, "COL")


def given(**options: Any) -> dict[str, Any]:
    """The options that the user typed, for a settings class to check and complete."""
    return {name: value for name, value in options.items() if value is not None}
