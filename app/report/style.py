"""One look for every figure: Okabe and Ito's colours, which the colour-blind can tell apart."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import ascii_uppercase
from textwrap import fill
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import cycler  # type: ignore[attr-defined]
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from mammogaze.report.fonts import families

OUTCOME_COLOURS = {"TP": "#009E73", "FP": "#E69F00", "TN": "#0072B2", "FN": "#D55E00"}
# For readers, conditions and other series, so that an outcome's colour means nothing else.
SERIES_COLOURS = ["#332288", "#CC79A7", "#56B4E9", "#777777", "#882255", "#999933", "#000000"]
DASHES = ["solid", "dashed", "dashdot", "dotted"]
GAZE_COLOUR = "#56B4E9"
MUTED = "#8a8f98"
# 85, 114 and 174 mm: one, one and a half and two columns of a journal.
COLUMN_IN, COLUMN_AND_HALF_IN, PAGE_WIDTH_IN = 85 / 25.4, 114 / 25.4, 174 / 25.4
PRINT_DPI, NOTEBOOK_DPI = 300, 120
MOST_LABEL_CHARACTERS = 36
TEXT_PT, LEGEND_PT = 8, 7.5
# Each kind of file, with what keeps its bytes the same for the same results.
UNDATED: dict[str, dict[str, str | None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_UNLETTERED = "<unlettered>"

RC_PARAMS: dict[Any, Any] = {
    "font.size": TEXT_PT,
    "axes.titlesize": TEXT_PT,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares a search at every drawing
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=SERIES_COLOURS),
    "image.interpolation_stage": "data",  # grey values resample faster than colours
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which every journal takes
    "pdf.compression": 1,
    "svg.hashsalt": "mammogaze",  # equal results give equal files
    "text.hinting": "none",  # so that text is as wide in a PDF as where it was laid out
    "text.parse_math": False,  # a reader called $x$ stays text
    "axes.formatter.use_mathtext": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """The report's style, whatever the user's own settings of matplotlib are."""
    style = RC_PARAMS | {"font.family": families()}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a reader's name in another script
        yield


class StyledFigure(Figure):
    """A figure that keeps the style whenever it is drawn, and that a notebook can show."""

    def draw(self, renderer: RendererBase) -> None:
        if matplotlib.rcParams["svg.hashsalt"] == RC_PARAMS["svg.hashsalt"]:  # styled already
            return super().draw(renderer)
        # A file's fonts are written after its drawing, and both must be of one type.
        of_file = matplotlib.rcParams.find_all(r"^(pdf|ps)\.|svg.fonttype")
        with styled(), matplotlib.rc_context(of_file):  # ticks are made only now
            return super().draw(renderer)

    def as_bytes(self, kind: str, dpi: int) -> bytes:
        with styled(), io.BytesIO() as content:
            self.savefig(content, format=kind, dpi=dpi, metadata=UNDATED[kind])
            return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png", NOTEBOOK_DPI)


def new_figure(height_in: float, *, width_in: float = PAGE_WIDTH_IN) -> StyledFigure:
    """A figure that needs no window and no pyplot state."""
    return StyledFigure(figsize=(width_in, height_in), layout="constrained")


def short_label(text: str, most: int = MOST_LABEL_CHARACTERS) -> str:
    """A user's text, short enough for an axis. Long names tend to differ at their ends."""
    half = most // 2
    return text if len(text) <= most else f"{text[: half - 1]}…{text[-half:]}"


def panels(number: int, *, across: int, height_in: float) -> tuple[Figure, list[Axes]]:
    """That many panels, in rows. A few do not stretch over the page."""
    rows = -(-number // across)
    columns = -(-number // rows)
    width_in = COLUMN_IN if columns == 1 or across >= 2 * columns else PAGE_WIDTH_IN
    figure = new_figure(rows * height_in, width_in=width_in)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(number)]


def width_pt(text: str, size_pt: float = TEXT_PT) -> float:
    font, measure = FontProperties(size=size_pt), text_to_path.get_text_width_height_descent
    return float(max(measure(line, font, False)[0] for line in text.split("\n")))


def wrapped(text: str, room_pt: float, size_pt: float = TEXT_PT) -> str:
    """The whole of a user's text, in lines that fit."""
    lines, letters = text, len(text)
    while letters > 1 and (width := width_pt(lines, size_pt)) > room_pt:
        letters = max(min(letters - 1, int(max(map(len, lines.split("\n"))) * room_pt / width)), 1)
        lines = "\n".join(fill(line, letters) for line in text.split("\n"))
    return lines


def legend_below(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """A legend of whole names, in as many columns as fit. The figure grows to hold it."""
    width_in, height_in = figure.get_size_inches()
    room_pt, key_pt = 72 * width_in - 6, 4.3 * LEGEND_PT  # a key is a line, and a gap on each side
    names = [wrapped(name, room_pt - key_pt, LEGEND_PT) for name in names]
    widest = key_pt + max(width_pt(name, LEGEND_PT) for name in names)
    rows = -(-len(names) // int(np.clip(room_pt // widest, 1, len(names))))
    lines = sum(sorted(name.count("\n") + 1 for name in names)[-rows:])
    figure.set_size_inches(width_in, height_in + (1.2 * lines + 0.5 * rows + 1) * LEGEND_PT / 72)
    shape: dict[str, Any] = {
        "ncols": -(-len(names) // rows),
        "columnspacing": 1.5,
        "fontsize": LEGEND_PT,
    }
    figure.legend(handles, names, loc="outside lower center", **shape)


def unlettered(axes: Axes) -> Axes:
    """Axes that belong to another panel, such as its numbers at risk."""
    axes.set_label(_UNLETTERED)
    return axes


def lettered(figure: Figure) -> Figure:
    """Where there are several panels, each gets a letter, in the order in which they were added."""
    grid = [axes for axes in figure.axes if axes.get_label() not in (_UNLETTERED, "<colorbar>")]
    grid = [axes for axes in grid if axes.get_visible() and axes.has_data()]
    for axes, letter in zip(grid, ascii_uppercase, strict=False) if len(grid) > 1 else ():
        lines = axes.get_title("left").count("\n")
        above_pt = 6 + 1.2 * lines * TEXT_PT
        axes.annotate(
            letter,
            (0, 1),
            (-4, above_pt),
            "axes fraction",
            "offset points",
            ha="right",
            size=10,
            weight="bold",
        )
    return figure
