"""What stood where on the screen during a reading."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Pair
from mammogaze.core.errors import InputError, Problems
from mammogaze.core.geometry import Placement, Screen, side_by_side
from mammogaze.core.views import View
from mammogaze.perception.displays import image_px_per_deg, prevailing_scale

OVERLAP_TOLERANCE = 0.02  # of the smaller view's area, for places that were rounded
LAST_SPELL_MS = 1000  # the weight of one that has no end, in a reading of unknown length
_COLUMNS = ["view", "start_ms", "end_ms", "left", "top", "width", "height", "columns", "rows"]


def still_spells(views: Mapping[str, View], screen_px: Pair) -> pd.DataFrame:
    """Each view throughout, at its place in the images table or else side by side."""
    fitted = side_by_side([view.aspect for view in views.values()], screen_px)
    places = [view.placement or place for view, place in zip(views.values(), fitted, strict=True)]
    rows = [
        (view.view, -np.inf, np.inf, it.left, it.top, it.width, it.height, *view.size_px)
        for view, it in zip(views.values(), places, strict=True)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def require_visible(views: Mapping[str, View], screen_px: Pair, table: Path) -> None:
    """Without a displays table, gaze on two views at once could not be given to either."""
    placed = [(view, view.placement) for view in views.values() if view.placement]
    for view, place in placed:
        if not _shared_area(place, Placement(0, 0, *screen_px)):
            fault = f"view {view.view!r} lies wholly off the screen"
            remedy = "Give left, top, width and height in screen pixels, and check screen_px."
            raise InputError(fault, remedy, file=table, row=view.row)
    for (first, one), (second, other) in combinations(placed, 2):
        smaller = min(one.width * one.height, other.width * other.height)
        if _shared_area(one, other) > OVERLAP_TOLERANCE * smaller:
            raise InputError(
                f"the views {first.view!r} and {second.view!r} overlap on the screen",
                "Correct their places, or say when each was shown in a displays table.",
                file=table,
                row=second.row,
            )


def listed_spells(rows: pd.DataFrame, views: Mapping[str, View], table: Path) -> pd.DataFrame:
    """A reading's rows of the displays table. Of two that overlap, the later is on top."""
    starts = rows.sort_values("start_ms", kind="stable").groupby("view").start_ms
    rows = rows.fillna({"end_ms": starts.shift(-1).fillna(np.inf)})
    problems = Problems()
    for row in rows[rows.end_ms < rows.start_ms].itertuples():
        fault = f"end_ms is {row.end_ms:g}, before start_ms ({row.start_ms:g})"
        problems.add(fault, "Count both from the image's onset.", file=table, row=row.Index)
    problems.raise_any()
    columns, heights = zip(*(views[name].size_px for name in rows.view), strict=True)
    spells = rows.assign(columns=columns, rows=heights)[_COLUMNS]
    return spells.sort_values("start_ms", kind="stable", ignore_index=True)


def usual_scales(spells: pd.DataFrame, screen: Screen, until_ms: float = np.nan) -> dict[str, Pair]:
    """For each view that was shown, the image pixels per degree that held for longest.

    `until_ms` is the reading's end, where that is known. A view's later spell hides its earlier.
    """
    scales, view = image_px_per_deg(spells, screen), spells.view.to_numpy(object)
    times_ms = spells[["start_ms", "end_ms"]].to_numpy(float)
    if np.isnan(until_ms):
        until_ms = times_ms[np.isfinite(times_ms)].max(initial=0) + LAST_SPELL_MS
    times_ms = times_ms.clip(0, until_ms)
    changes_ms, usual = np.unique(times_ms), {}
    for name in set(view):
        on_top = np.full(len(changes_ms) - 1, len(spells))
        for at in np.flatnonzero(view == name):
            on_top[slice(*changes_ms.searchsorted(times_ms[at]))] = at
        lasted_ms = np.bincount(on_top, np.diff(changes_ms), len(spells) + 1)[:-1]
        usual[name] = prevailing_scale(scales[view == name], lasted_ms[view == name])
    return usual


def _shared_area(one: Placement, other: Placement) -> float:
    across = min(one.left + one.width, other.left + other.width) - max(one.left, other.left)
    down = min(one.top + one.height, other.top + other.height) - max(one.top, other.top)
    return max(across, 0) * max(down, 0)
