"""A patch of each outcome with its band profile: Figure 2 of Mello-Thoms et al. (2001)."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from mammogaze.core.results import Results
from mammogaze.report.blocks import Plot, Section
from mammogaze.report.style import OUTCOME_COLOURS, new_figure
from mammogaze.report.wording import band_digits

MOST_NAMED_BANDS = 24


def section(results: Results, *, pixels: bool) -> Section | None:
    regions = results.tables.get("regions")
    if regions is None or regions.empty or "patches" not in results.arrays:
        return None
    caption = (
        f"{'The most typical patch of each outcome, and its' if pixels else 'The'} energy in each "
        f"band{' (bars)' if pixels else ' of the most typical patch of each outcome (bars)'}, on a "
        "log scale. Black marks give the median and quartiles of all the outcome's regions. After "
        "Figure 2 of Mello-Thoms et al. (2001)."
    )
    plot = Plot("patches_and_profiles", caption, partial(_draw, results, pixels), pixels)
    return Section("What the regions look like", [plot])


def _draw(results: Results, pixels: bool) -> Figure:
    regions = results.tables["regions"]
    energies = regions.filter(regex=r"^band_\d+$")
    outcomes = [name for name in OUTCOME_COLOURS if (regions.outcome == name).any()]
    positive = energies.to_numpy()[energies.to_numpy() > 0]
    limits = (np.quantile(positive, 0.002) / 3, positive.max() * 3) if len(positive) else (0.1, 1)
    figure = new_figure(5.2 if pixels else 3.6, width_in=max(1.8 * len(outcomes), 3))
    grid = figure.add_gridspec(1 + pixels, len(outcomes), height_ratios=[1] * pixels + [2])
    for at, outcome in enumerate(outcomes):
        own = energies[regions.outcome == outcome]
        logs = np.log(own.clip(lower=limits[0]))
        typical = ((logs - logs.median()) ** 2).sum(axis=1).idxmin()
        top = figure.add_subplot(grid[0, at])
        top.set_title(
            f"{outcome} (n = {len(own):,})", color=OUTCOME_COLOURS[outcome], weight="bold"
        )
        if pixels:
            patch = results.arrays["patches"].patch.isel(region=typical)
            top.imshow(patch, cmap="gray", vmin=0, vmax=255)
            top.set_axis_off()
        axes = figure.add_subplot(grid[1, at]) if pixels else top
        _draw_profile(axes, own, own.loc[typical], OUTCOME_COLOURS[outcome], limits)
        axes.set_ylabel("band" if at == 0 else "")
    return figure


def _draw_profile(
    axes: Axes, energies: pd.DataFrame, typical: pd.Series, colour: str, limits: tuple[float, float]
) -> None:
    places = np.arange(energies.shape[1])
    low, median, high = energies.quantile([0.25, 0.5, 0.75]).to_numpy()
    axes.barh(places, typical, color=colour, height=0.75)
    axes.errorbar(median, places, xerr=[median - low, high - median], fmt="|", c="k", ms=4, lw=0.9)
    axes.set(xscale="log", xlim=limits, ylim=(len(places) - 0.4, -0.6), xlabel="energy")
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda energy, _: f"{energy:g}" if energy < 1e4 else f"{energy / 1e3:,.0f}k")
    )
    axes.xaxis.get_major_locator().set_params(numticks=4)  # type: ignore[call-arg]
    axes.minorticks_off()
    step = -(-len(places) // MOST_NAMED_BANDS)
    axes.set_yticks(places[::step], [band_digits(name) for name in energies][::step])
    axes.tick_params(labelsize=7, length=2)
