"""The figures of a feature selection."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter, PercentFormatter

from mammogaze.report.style import MUTED, PAGE_WIDTH_IN, SERIES_COLOURS, new_figure
from mammogaze.report.wording import p_text
from mammogaze.stats.significance import ALPHA

HELD_OUT, SELECTED, TRAINING = SERIES_COLOURS[0], SERIES_COLOURS[4], SERIES_COLOURS[2]
NULL_COLOUR = "#c9ccd1"
AREA_LABEL, SIZE_LABEL = "Area under the ROC curve", "Number of features, k"
MOST_FEATURES_SHOWN = 20
MOST_NAME_LETTERS = 60
_PANELS_ACROSS = 4
_LEGEND_ORDER = ["Training", "Leave-one-out,", "Selected", "Held-out", "Nested", "Chance"]


def areas_by_size(by_size: pd.DataFrame, estimate: pd.Series, nulls: xr.Dataset | None) -> Figure:
    figure = new_figure(3.6)
    axes, k = figure.subplots(), by_size["k"]
    if nulls is not None:
        low, high = np.nanquantile(nulls["auc"], [ALPHA, 1 - ALPHA], axis=0)
        label = "Selected by chance\n(5th to 95th percentile)"
        axes.bar(k, high - low, 0.5, low, color=NULL_COLOUR, label=label)
    axes.plot(k, by_size["auc_train"], "s--", color=TRAINING, ms=4, label="Training")
    area, error = by_size["auc_loo_selected"], by_size["se_loo"]
    bars = np.array([error, np.minimum(error, 1 - area)])
    label = "Leave-one-out, as selected"
    axes.errorbar(k, area, bars, fmt="o-", color=SELECTED, ms=4, capsize=2, lw=1.2, label=label)
    if pd.notna(estimate["auc_nested"]):
        axes.plot(k, by_size["auc_held_out"], "D-", color=HELD_OUT, ms=4, label="Held-out patients")
        label = "Nested estimate,\nwith its 95% interval"
        axes.axhline(estimate["auc_nested"], color=HELD_OUT, lw=0.8, label=label)
        axes.axhspan(estimate["low"], estimate["high"], color=HELD_OUT, alpha=0.08, lw=0, zorder=0)
    axes.axhline(0.5, color=MUTED, lw=0.8, ls=":", label="Chance")
    axes.use_sticky_edges = False
    axes.set(ylabel=AREA_LABEL, ylim=(None, 1.01))
    _size_axis(axes, k)
    handles = sorted(axes.get_legend_handles_labels()[0], key=_legend_place)
    figure.legend(handles=handles, loc="outside right center")
    return figure


def null_histograms(nulls: xr.Dataset, by_size: pd.DataFrame) -> Figure:
    across = min(_PANELS_ACROSS, len(by_size))
    down = -(-len(by_size) // across)
    figure = new_figure(0.6 + 1.25 * down, width_in=min(PAGE_WIDTH_IN, 1.8 + 1.8 * across))
    panels = figure.subplots(down, across, sharex=True, squeeze=False).ravel()
    areas, observed = nulls["auc"].to_numpy(), nulls["observed"].to_numpy()
    edges = np.linspace(min(np.nanmin(areas), observed.min()) - 0.01, 1, 36)
    for at, row in enumerate(by_size.itertuples()):
        panels[at].hist(areas[np.isfinite(areas[:, at]), at], edges, color=MUTED)
        panels[at].axvline(observed[at], color=SELECTED, lw=1.5)
        panels[at].set_title(f"k = {row.k}, {p_text(row.p) if row.testable else 'untestable'}")
        panels[at].yaxis.set_major_locator(MaxNLocator(3, integer=True))
        panels[at].tick_params(labelbottom=at + across >= len(by_size))
    for unused in panels[len(by_size) :]:
        unused.remove()
    figure.supxlabel("Largest area that the search found", fontsize=9)
    figure.supylabel("Replicates", fontsize=9)
    return figure


def p_by_size(by_size: pd.DataFrame, replicates: int) -> Figure:
    figure = new_figure(2.8)
    axes, k = figure.subplots(), by_size["k"]
    axes.plot(k, by_size["p"], "o-", color=SELECTED, ms=4, label="Each k alone")
    axes.plot(k, by_size["p_adjusted"], "D--", color=HELD_OUT, ms=4, label="Adjusted for all k")
    if len(untestable := by_size[~by_size["testable"]]):
        label = "Cannot be tested"
        axes.plot(untestable["k"], untestable["p"], "o", mfc="none", c=MUTED, ms=10, label=label)
    axes.axhline(ALPHA, color=MUTED, lw=0.8, ls=":", label=f"p = {ALPHA}")
    floor = 0.7 * min(1 / (replicates + 1), ALPHA)
    axes.set(yscale="log", ylabel="p")
    axes.set_yticks([p for p in (1e-5, 1e-4, 1e-3, 0.01, ALPHA, 0.2, 1) if p > floor])
    axes.set_ylim(floor, 1.3)
    axes.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    _size_axis(axes, k)
    figure.legend(loc="outside right center")
    return figure


def choices(table: pd.DataFrame) -> Figure:
    shown = table.head(MOST_FEATURES_SHOWN)
    figure = new_figure(1.0 + 0.18 * len(shown))
    axes, place = figure.subplots(), np.arange(len(shown))
    final = shown["in_discriminant"].to_numpy()
    for member, colour, label in (
        (final, HELD_OUT, "In the final discriminant"),
        (~final, NULL_COLOUR, "Not in it"),
    ):
        if member.any():
            axes.barh(place[member], shown["share"][member], color=colour, label=label)
    axes.set_yticks(place, [_shortened(name) for name in shown["feature"]], fontsize=8)
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Outer folds that chose it")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def roc_curves(curves: pd.DataFrame) -> Figure:
    figure = new_figure(3.4, width_in=6.2)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls=":")
    for name, label, colour, dashes, width in (
        ("training", "Training", TRAINING, "--", 1.2),
        ("leave-one-out", "Leave-one-out, as selected", SELECTED, "-", 1.2),
        ("nested", "Nested, on held-out patients", HELD_OUT, "-", 2.0),
    ):
        if len(curve := curves[curves["curve"] == name]):
            text = f"{label} ({np.trapezoid(curve['tpf'], curve['fpf']):.2f})"
            axes.plot(curve["fpf"], curve["tpf"], dashes, color=colour, lw=width, label=text)
    axes.set(xlabel="False-positive fraction", ylabel="True-positive fraction")
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    figure.legend(loc="outside right center")
    return figure


def _legend_place(handle: Artist) -> int:
    """From the top down, as the marks themselves usually lie."""
    return _LEGEND_ORDER.index(str(handle.get_label()).split()[0])


def _size_axis(axes: Axes, k: pd.Series) -> None:
    axes.set(xlabel=SIZE_LABEL, xlim=(k.min() - 0.6, k.max() + 0.6))
    axes.xaxis.set_major_locator(MaxNLocator(14, integer=True, min_n_ticks=1))


def _shortened(name: str) -> str:
    """Long names tend to differ at their ends."""
    half = MOST_NAME_LETTERS // 2
    return name if len(name) <= MOST_NAME_LETTERS else f"{name[: half - 1]}…{name[-half:]}"
