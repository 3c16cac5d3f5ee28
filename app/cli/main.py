"""The `mammogaze` command."""

import io
import os
import signal
import sys
import threading
import warnings
from typing import Annotated

import typer

from mammogaze.cli import experiments, images, logs, performance, scanpaths, study, tables
from mammogaze.core.process import spare_needless_work

app = typer.Typer(
    help="Gaze, image texture and reader performance for medical-image perception research.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (study, logs, images, tables, performance, scanpaths, experiments):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def _before_any_command(
    show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if show_version:
        from importlib.metadata import version

        print(f"mammogaze {version('mammogaze')}")
        raise typer.Exit


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl+C that lands in a finaliser or in numba's dispatch, and goes on."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe lacks most characters
    spare_needless_work()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are the workers' to use
    # Where psutil is installed, joblib replaces a worker that has grown, and nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")
    app()
