"""Gaze, marks and lesions over the images: Figure 1 of Mello-Thoms et al. (2001)."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from mammogaze.core.results import Results
from mammogaze.core.schema import key_of
from mammogaze.report.blocks import Plot, Section
from mammogaze.report.style import GAZE_COLOUR, OUTCOME_COLOURS, PAGE_WIDTH_IN, new_figure
from mammogaze.texture.patches import patch_window

VIEWS_PER_ROW = 4
LESION_COLOUR, MARK_COLOUR, BLANK = "#FFFFFF", "#F0E442", "#30343b"


def section(results: Results, *, pixels: bool) -> Section | None:
    if "readings" not in results.tables:
        return None
    plots: list[Plot] = []
    for name, key in _examples(results).items():
        who = ", ".join(f"{column} {label}" for column, label in key.items())
        caption = (
            f"Gaze over the images, for {who}. A circle's area grows with its duration. "
            "Squares are the patches that were measured, in their outcome's colour."
        )
        after = " After Figure 1 of Mello-Thoms et al. (2001)." * (not plots)
        plots.append(Plot(name, caption + after, partial(_draw, results, key, pixels), pixels))
    return Section("Where readers looked", [*plots])


def _examples(results: Results) -> dict[str, dict[str, str]]:
    """The reading with the most kinds of outcome, and another in which a cancer was missed."""
    readings, regions = results.tables["readings"], results.tables["regions"]
    key = key_of(readings)
    found = regions.assign(tp=regions.outcome == "TP", fn=regions.outcome == "FN").groupby(key)
    traits = found.agg(kinds=("outcome", "nunique"), tp=("tp", "any"), fn=("fn", "any"))
    ranked = readings[key].join(traits, on=key).fillna({"tp": False, "fn": False})
    ranked = ranked.sort_values(["tp", "kinds"], ascending=False, kind="stable")
    missed = ranked.iloc[1:].query("fn == True and tp == False")
    chosen = {"gaze_example": ranked, "gaze_example_miss": missed}
    return {name: rows[key].iloc[0].to_dict() for name, rows in chosen.items() if len(rows)}


def _draw(results: Results, key: dict[str, str], pixels: bool) -> Figure:
    images = results.arrays["views"]
    views = [images.isel(image=at) for at in np.flatnonzero(images.case == key["case"])]
    columns = min(len(views), VIEWS_PER_ROW)
    rows = -(-len(views) // columns)
    tallest = max(float(view.preview_rows / view.preview_columns) for view in views)
    figure = new_figure(rows * (min(PAGE_WIDTH_IN / columns * tallest, 4.6) + 0.25) + 0.45)
    own = {
        name: table[(table[list(key)] == pd.Series(key)).all(axis=1)]
        for name in ("fixations", "clusters", "marks", "regions")
        if (table := results.tables.get(name)) is not None
    }
    for at, view in enumerate(views):
        axes = figure.add_subplot(rows, columns, at + 1)
        on_view = {name: rows[rows.view == view["view"].item()] for name, rows in own.items()}
        _draw_image(axes, view, results.arrays["lesion_borders"], pixels)
        _draw_gaze(axes, on_view.get("fixations"), on_view["clusters"])
        _draw_decisions(axes, view, on_view["regions"], on_view["marks"])
    _add_legend(figure, set(own["regions"].outcome))
    return figure


def _draw_image(axes: Axes, view: xr.Dataset, borders: xr.Dataset, pixels: bool) -> None:
    width, height = int(view["columns"]), int(view["rows"])
    shown = int(view.preview_rows), int(view.preview_columns)
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    if pixels:
        preview = view.preview.to_numpy()[: shown[0], : shown[1]]
        axes.imshow(preview, cmap="gray", vmin=0, vmax=255, extent=extent)
    axes.set(xlim=extent[:2], ylim=extent[2:], xticks=[], yticks=[], facecolor=BLANK)
    axes.set(title=view["view"].item(), aspect=shown[0] / height * width / shown[1])
    own = (borders.case == view.case.item()) & (borders["view"] == view["view"].item())
    for _, border in borders.isel(vertex=own.to_numpy()).to_dataframe().groupby("border"):
        style = "-" if border.malignant.iloc[0] else ":"
        axes.fill(border.x, border.y, fill=False, ec=LESION_COLOUR, lw=1.2, ls=style, zorder=4)


def _draw_gaze(axes: Axes, fixations: pd.DataFrame | None, clusters: pd.DataFrame) -> None:
    looks = clusters.assign(duration_ms=clusters.dwell_ms) if fixations is None else fixations
    if fixations is not None:
        for _, run in looks.groupby((looks.fixation.diff() > 1).cumsum()):
            axes.plot(run.x, run.y, color=GAZE_COLOUR, lw=0.7, alpha=0.9)
    sizes = looks.duration_ms.to_numpy(float) / 8
    axes.scatter(looks.x, looks.y, sizes, GAZE_COLOUR, alpha=0.55, ec="#0b2d42", lw=0.4, zorder=3)


def _draw_decisions(
    axes: Axes, view: xr.Dataset, regions: pd.DataFrame, marks: pd.DataFrame
) -> None:
    image_px = int(view["columns"]), int(view["rows"])
    for it in regions.itertuples():
        left, top, *size = patch_window(
            (it.x, it.y), (it.patch_width_px, it.patch_height_px), image_px
        )
        colour = OUTCOME_COLOURS[it.outcome]
        axes.add_patch(
            Rectangle((left - 0.5, top - 0.5), size[0], size[1], fill=False, ec=colour, lw=1.4)
        )
        box = {"fc": colour, "ec": "none", "pad": 1}
        axes.text(
            left, top, it.outcome, size=6, c="white", weight="bold", va="top", bbox=box, zorder=5
        )
    axes.scatter(marks.x, marks.y, 55, MARK_COLOUR, marker="X", ec="black", lw=0.5, zorder=6)


def _add_legend(figure: Figure, outcomes: set[str]) -> None:
    def entry(label: str, marker: str, face: str, edge: str) -> Line2D:
        return Line2D([], [], ls="", marker=marker, mfc=face, mec=edge, ms=8, label=label)

    entries = [
        entry("gaze", "o", GAZE_COLOUR, "#0b2d42"),
        entry("lesion (white outline)", "o", LESION_COLOUR, "black"),
        entry("mark", "X", MARK_COLOUR, "black"),
        *(
            entry(it, "s", "none", colour)
            for it, colour in OUTCOME_COLOURS.items()
            if it in outcomes
        ),
    ]
    figure.legend(handles=entries, loc="outside lower center", ncols=len(entries), handletextpad=0)
