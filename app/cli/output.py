"""What every command shows: progress and notes on standard error, results on standard output."""

import errno
import logging
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from inspect import Signature, signature
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from typer.core import TyperCommand

from mammogaze.cli.options import AsJson, Function, Out
from mammogaze.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from mammogaze.core.results import Results
    from mammogaze.core.schema import TableSchema

BAD_INPUT_EXIT_CODE = 2
MOST_PRINTED_ROWS = 200
LINES_PER_JOB = 4
# Messages name these together with the other command that has them.
_OF_OTHER_COMMANDS = {"report": ["--report"], "measured_in": ["--measured-in"]}
_REMEDIES = {
    errno.ENOSPC: "Free some space, or choose another folder. Earlier results are unchanged.",
    errno.EACCES: "Close any program that has it open and check its permissions, or choose "
    "another folder. Earlier results are unchanged.",
}
_REMEDIES |= dict.fromkeys([errno.EDQUOT, errno.EFBIG], _REMEDIES[errno.ENOSPC])
_REMEDIES |= dict.fromkeys([errno.EROFS, errno.EPERM], _REMEDIES[errno.EACCES])


class Command(TyperCommand):
    """The frame of a command: it shows progress and notes, and ends bad input with a message."""

    def invoke(self, context: Any) -> None:
        from mammogaze.api.frontend import Frontend, frontend

        logging.getLogger("distributed.client").disabled = True  # its tracebacks bury our message
        options = [option for option in self.params if option.opts[0].startswith("--")]
        flags = {str(option.name): [*option.opts, *option.secondary_opts] for option in options}
        bars, reword = ProgressBars(), partial(as_options, flags=_OF_OTHER_COMMANDS | flags)
        before = frontend.set(Frontend(bars, reword, lambda note: tell([note], "Note: ")))
        try:
            with closing(bars):
                super().invoke(context)
        except InputError as error:
            tell((reword(str(problem)) for problem in error.problems), "Error: ")
            if len(error.problems) > 1:
                tell([f"{len(error.problems):,} problems in all."])
            raise typer.Exit(BAD_INPUT_EXIT_CODE) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            fault = f"{error.filename}: {error.strerror or error}" if error.filename else str(error)
            tell([f"{fault}. {_REMEDIES.get(error.errno or 0, 'Check the path.')}"], "Error: ")
            raise typer.Exit(BAD_INPUT_EXIT_CODE) from None
        finally:
            frontend.reset(before)


class Commands(typer.Typer):
    """A group whose commands all run in that frame."""

    def command(self, name: str | None = None, **settings: Any) -> Callable[[Any], Any]:
        return super().command(name, cls=Command, **settings)

    def analysis(self, function: Function) -> None:
        """Add a command that will `show` results. It also gets --out and --json."""

        def run(*, out: Out = None, as_json: AsJson = False, **options: Any) -> None:
            function(**options)

        *shared, _ = signature(run).parameters.values()
        parameters = [*signature(function).parameters.values(), *shared]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        self.command(function.__name__.strip("_").replace("_", "-"), help=function.__doc__)(run)


def tell(lines: Iterable[str], prefix: str = "") -> None:
    for line in lines:
        print(prefix + line, file=sys.stderr)


def as_options(message: str, flags: Mapping[str, list[str]]) -> str:
    """Put a command's `flags` for the keywords in a message. Any other is a key of the study file.

    >>> as_options("Give `values=`, or `white_level=4095`.", {"values": ["--value"]})
    'Give --value, or `white_level = 4095`.'
    >>> as_options("`fom=auc`, `free=False`", {"fom": ["--fom"], "free": ["--free", "--bound"]})
    '--fom auc, --bound'
    """

    def option(keyword: re.Match[str]) -> str:
        name, value = keyword.groups()
        if name not in flags:
            return f"`{name} = {value}`" if value else f"`{name}`"
        switched = {"": flags[name][0], "True": flags[name][0], "False": flags[name][-1]}
        return switched.get(value, f"{flags[name][0]} {value}")

    return re.sub(r"`([a-z_]+)=([\w.-]*)`", option, message)


def show(context: typer.Context, results: "Results", *only: "TableSchema") -> None:
    """Print the tables, or `only` these. With --json, print all of them as JSON."""
    from mammogaze.core.tables.export import to_json

    if context.params["as_json"]:
        print(to_json(results.tables))
    else:
        for name in [schema.name for schema in only] or results.tables:
            if name in results.tables:
                print(f"{name}\n{_readable(results.tables[name])}\n")
    if out := context.params["out"]:
        tell([f"Wrote {out}"])


def _readable(table: "pd.DataFrame") -> str:
    if table.empty:
        return "(no rows)"
    text = table.head(MOST_PRINTED_ROWS).to_string(
        index=False,
        na_rep="",
        float_format=lambda number: f"{number:.6g}",
        line_width=shutil.get_terminal_size((160, 24)).columns,
    )
    more = len(table) - MOST_PRINTED_ROWS
    return f"{text}\n... and {more:,} more rows: use --out or --json" if more > 0 else str(text)


class ProgressBars:
    """One bar for each job on a terminal, and a few plain lines for each in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar: Progress | None = None

    def __call__(self, label: str, done: int, total: int) -> None:
        if not total:
            self._console.out(label, highlight=False)
            return
        if not self._console.is_terminal:
            step = math.ceil(total / LINES_PER_JOB) if total > 20 else total
            if done and (done % step == 0 or done == total):
                self._console.out(f"{label}: {done}/{total}", highlight=False)
            return
        if self._bar is None:
            columns = TextColumn("{task.description:<28}", markup=False), BarColumn()
            self._bar = Progress(
                *columns, MofNCompleteColumn(), TimeElapsedColumn(), console=self._console
            )
            self._bar.add_task(label)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)
        if done == total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
