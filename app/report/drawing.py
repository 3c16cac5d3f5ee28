"""figures/: every figure of the results as files, and as the page embeds it."""

import base64
import io
import shutil
from collections.abc import Mapping
from dataclasses import is_dataclass
from enum import Enum
from functools import cache, partial
from importlib import resources
from pathlib import Path
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import joblib
import matplotlib
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from mammogaze.core.files import code_checksum
from mammogaze.core.parallel import Runner
from mammogaze.core.results import Results
from mammogaze.io.folder import FIGURES, STAGING
from mammogaze.report.blocks import Plot
from mammogaze.report.fonts import families
from mammogaze.report.style import PRINT_DPI, UNDATED, lettered, styled

PAGE_DPI = 150
SHOWN_DPI = 125
MOST_HASHED_BYTES = 2**26
_PLAIN = str, int, float, NoneType, Enum, np.generic, np.ndarray, pd.Series, pd.Index


class Picture(NamedTuple):
    """A figure as the page embeds it."""

    source: str
    width_px: int


def draw_figures(plots: Mapping[str, Plot], folder: Path, runner: Runner) -> dict[str, Picture]:
    """A figure of the results that `folder` will replace is kept if its code and data are too."""
    figures = folder / FIGURES
    figures.mkdir()
    earlier, code = folder.parents[1] / FIGURES if folder.match(STAGING) else None, _code()
    tasks = {name: (plot, _fingerprint(code, plot)) for name, plot in plots.items()}
    kept = [name for name in tasks if earlier and _copy_unchanged(earlier, figures, *tasks[name])]
    of_kept = cache(lambda: {name: _picture(figures, plots[name]) for name in kept})
    changed = {name: task for name, task in tasks.items() if name not in kept}
    draw = partial(_drawn, figures)
    drawn = runner.meanwhile(of_kept).map(draw, [*changed.values()], "Drawing figures")
    return dict(zip(changed, drawn, strict=True)) | of_kept()


def _drawn(folder: Path, task: tuple[Plot, str | None]) -> Picture:
    _write(folder, task)
    return _picture(folder, task[0])


def _code() -> str:
    """All that decides how given data are drawn."""
    sources = sorted(Path(str(resources.files("mammogaze.report"))).rglob("*.py"))
    look = matplotlib.__version__, families(), PRINT_DPI
    return str(joblib.hash([code_checksum(), look, *(file.read_text("utf-8") for file in sources)]))


def _fingerprint(code: str, plot: Plot) -> str | None:
    try:
        return str(joblib.hash((code, _content(plot.draw))))
    except _UnknownContentError:
        return None


class _UnknownContentError(Exception):
    """A closure, or whole results: what a figure takes from them cannot be told."""


def _content(value: object) -> object:
    """Values alone. An array that is still in its store would be hashed by its path."""
    match value:
        case partial():
            return _content((value.func, value.args, value.keywords))
        case FunctionType() if "<" not in value.__qualname__:
            return value.__module__, value.__qualname__
        case xr.Dataset() | xr.DataArray() if value.nbytes < MOST_HASHED_BYTES:
            return value.to_dict(data="array")
        case pd.DataFrame():
            # joblib would visit each cell of text in Python.
            text = value.loc[:, (value.dtypes == "str").to_numpy(bool)]
            cells = repr(text.to_numpy().tolist())
            return list(value), cells, value.drop(columns=text.columns)
        case dict():
            return _content(list(value.items()))
        case list() | tuple():
            return [_content(item) for item in value]
        case _ if is_dataclass(value) and not isinstance(value, Results):
            return _content(vars(value))
        case _ if isinstance(value, _PLAIN):
            return value
    raise _UnknownContentError


def _copy_unchanged(earlier: Path, folder: Path, plot: Plot, fingerprint: str | None) -> bool:
    files = {kind: earlier / f"{plot.name}.{kind}" for kind in UNDATED}
    if not (fingerprint and all(file.is_file() for file in files.values())):
        return False
    if unchanged := fingerprint.encode() in files["svg"].read_bytes():
        for file in files.values():
            shutil.copyfile(file, folder / file.name)
    return unchanged


@styled()
def _write(folder: Path, task: tuple[Plot, str | None]) -> None:
    plot, fingerprint = task
    figure = lettered(plot.draw())
    canvas: Any = FigureCanvasAgg(figure)
    figure.set_dpi(PRINT_DPI)
    canvas.draw()
    _keep_layout(figure)
    printed = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    printed.save(folder / f"{plot.name}.png", dpi=(PRINT_DPI, PRINT_DPI), compress_level=1)
    for image in (image for axes in figure.axes for image in axes.images):
        image.set_interpolation("none")  # vector files hold its own pixels, unresampled
    marked = UNDATED["svg"] | {"Identifier": fingerprint}
    figure.savefig(folder / f"{plot.name}.svg", dpi=PRINT_DPI, metadata=marked)
    figure.savefig(folder / f"{plot.name}.pdf", dpi=PRINT_DPI, metadata=UNDATED["pdf"])


def _keep_layout(figure: Figure) -> None:
    """Spare the other formats the search for each panel's and each label's place."""
    figure.set_layout_engine(None)
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            to_axes = axis.label.get_transform() - axes.transAxes
            axis.set_label_coords(*to_axes.transform(axis.label.get_position()))


def _picture(folder: Path, plot: Plot) -> Picture:
    """The SVG itself or, as it would hold images at length, a JPEG."""
    with Image.open(folder / f"{plot.name}.png") as printed, io.BytesIO() as small:
        width_px = round(printed.width / PRINT_DPI * SHOWN_DPI)
        if plot.shows_pixels:
            printed.reduce(round(PRINT_DPI / PAGE_DPI)).save(small, "jpeg", quality=88)
            kind, content = "jpeg", small.getvalue()
        else:
            kind, content = "svg+xml", (folder / f"{plot.name}.svg").read_bytes()
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return Picture(source, width_px)
