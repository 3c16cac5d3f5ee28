"""One look for every figure: Okabe and Ito's colours, which the colour-blind can tell apart."""

from typing import Any

from matplotlib import cycler  # type: ignore[attr-defined]
from matplotlib.figure import Figure

OUTCOME_COLOURS = {"TP": "#009E73", "FP": "#E69F00", "TN": "#0072B2", "FN": "#D55E00"}
OUTCOME_MARKERS = {"TP": "o", "FP": "s", "TN": "^", "FN": "D"}
# For readers, conditions and other series, so that an outcome's colour means nothing else.
SERIES_COLOURS = ["#332288", "#CC79A7", "#56B4E9", "#777777", "#882255", "#999933", "#000000"]
GAZE_COLOUR = "#56B4E9"
MUTED = "#8a8f98"
PAGE_WIDTH_IN = 7.2

RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=SERIES_COLOURS),
    "image.interpolation_stage": "data",  # grey values resample faster than colours
    "legend.frameon": False,
    "svg.hashsalt": "mammogaze",  # equal results give equal files
    "text.parse_math": False,  # a reader called $x$ stays text
    "axes.formatter.use_mathtext": False,
}


def new_figure(height_in: float, *, width_in: float = PAGE_WIDTH_IN) -> Figure:
    """A figure that needs no window and no pyplot state."""
    return Figure(figsize=(width_in, height_in), layout="constrained")
