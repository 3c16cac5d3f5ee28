"""How alike two scanpaths are, by MultiMatch and by ScanMatch, for many pairs at once."""

import math
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.settings import Settings, setting

FEWEST_FIXATIONS = 3  # for MultiMatch
MOST_FIXATIONS = 5_000  # of one path: MultiMatch keeps a cost for each pair of saccades
MOST_BINS = 100_000  # of one path
MOST_STEPS = 3e10  # of all alignments together, which take a minute or two
STEPS_PER_TASK = 5e8
_Cells = Annotated[int, Field(ge=1, le=1000)]


class ScanMatchSettings(Settings):
    scanmatch_grid: tuple[_Cells, _Cells] = setting(
        (12, 8), "ScanMatch's cells across and down each view."
    )
    scanmatch_threshold: float = setting(
        3.5, "Two cells count as alike up to this distance, in cells.", gt=0
    )
    scanmatch_gap: float = setting(
        0.0, "The score of a cell that is left unmatched: 0, or a penalty below 0.", le=0
    )
    scanmatch_bin_ms: float | None = setting(
        None, "Repeat a fixation's cell once for each such time. Left out, it counts once.", ge=1
    )


class ScanpathSettings(ScanMatchSettings):
    compare_scanpaths: bool = setting(
        True, "Whether every two readings of a case are compared by MultiMatch and ScanMatch."
    )


class Paths(NamedTuple):
    """The rows of all paths, one path after another. Path n has rows starts[n] to starts[n + 1]."""

    rows: Floats
    starts: Ints

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)


def similarities(
    fixations: pd.DataFrame,
    views: pd.DataFrame,
    pairs: Ints,
    settings: ScanMatchSettings,
    runner: Runner = SERIAL,
) -> Floats:
    """MultiMatch (Dewhurst et al. 2012), without simplification, and ScanMatch (Cristino 2010).

    Parameters
    ----------
    fixations : DataFrame
        `reading` (a number from 0), `image` (a row of `views`), `x`, `y` and `duration_ms`, sorted
        by reading and then by time.
    views : DataFrame
        `case`, `columns`, `rows` and `aspect` (width over height). A case's views are set side by
        side in this order, at one height.
    pairs : ndarray
        A row of two readings for each comparison.
    settings : ScanMatchSettings
    runner : Runner, optional

    Returns
    -------
    ndarray
        For each pair: vector, direction, length, position, duration and ScanMatch. The first five
        are NaN if a path has fewer than three fixations.

    Examples
    --------
    The same three steps, a tenth of the diagonal apart:

    >>> fixations = pd.DataFrame({"reading": [0, 0, 0, 1, 1, 1], "image": 0, "duration_ms": 200,
    ...     "x": [0, 100, 200] * 2, "y": [0] * 3 + [100] * 3})
    >>> views = pd.DataFrame({"case": ["c"], "columns": 800, "rows": 600, "aspect": 4 / 3})
    >>> similarities(fixations, views, np.array([[0, 1]]), ScanMatchSettings()).round(3)
    array([[1.   , 1.   , 1.   , 0.9  , 1.   , 0.714]])
    """
    starts = fixations.reading.to_numpy().searchsorted(np.arange(pairs.max(initial=0) + 2))
    saccades = Paths(_saccades(fixations, views), starts)
    cells = _cells(fixations, views, starts, settings)
    steps = sum(paths.lengths[pairs].prod(axis=1, dtype=float) for paths in (saccades, cells))
    if (longest := saccades.lengths.max()) > MOST_FIXATIONS:
        fault = f"a reading has {longest:,} fixations, and the limit is {MOST_FIXATIONS:,}"
        raise InputError(fault, "Its rows must be fixations, and not samples.")
    if (total := np.sum(steps)) > MOST_STEPS:
        limit = f"and the limit is {MOST_STEPS / 1e9:g}"
        fault = f"aligning the pairs takes {total / 1e9:,.0f} billion steps, {limit}"
        raise InputError(fault, "Take fewer cases at a time, or a longer `scanmatch_bin_ms=`.")
    tasks = np.split(pairs, np.flatnonzero(np.diff(np.cumsum(steps) // STEPS_PER_TASK)) + 1)
    compare = partial(_compare, saccades, cells, settings)
    return np.vstack([*runner.map(compare, tasks, "Comparing scanpaths")])


def _saccades(fixations: pd.DataFrame, views: pd.DataFrame) -> Floats:
    """Each fixation's x, y and duration, then dx, dy, length and angle of the saccade from it.

    Lengths are shares of the case's diagonal. A path's last saccade leads nowhere, and is not used.
    """
    widths = views.groupby("case", sort=False).aspect
    layout = views.assign(left=widths.cumsum() - views.aspect, width=widths.transform("sum"))
    sides = layout[["left", "width", "aspect", "columns", "rows"]].to_numpy(float)
    left, width, aspect, columns, rows = sides[fixations.image].T
    diagonal = np.hypot(width, 1)
    x = (left + fixations.x.to_numpy(float) / columns * aspect) / diagonal
    y = fixations.y.to_numpy(float) / rows / diagonal
    dx, dy = np.diff(x, append=0), np.diff(y, append=0)
    duration_ms = fixations.duration_ms.to_numpy(float)
    return np.column_stack([x, y, duration_ms, dx, dy, np.hypot(dx, dy), np.arctan2(dy, dx)])


def _cells(
    fixations: pd.DataFrame, views: pd.DataFrame, starts: Ints, settings: ScanMatchSettings
) -> Paths:
    """The column and row of each fixation's pixel. Each view has a grid, far from the others'."""
    grid, image = np.array(settings.scanmatch_grid), fixations.image.to_numpy()
    size_px = views[["columns", "rows"]].to_numpy(float)[image]
    cells = (np.floor(fixations[["x", "y"]].to_numpy(float)) * grid // size_px).clip(0, grid - 1)
    cells[:, 0] += image * 2 * grid.sum()
    repeats = np.ones(len(cells), int)
    if settings.scanmatch_bin_ms:
        bins = np.rint(fixations.duration_ms.to_numpy(float).round(6) / settings.scanmatch_bin_ms)
        if (longest := np.bincount(fixations.reading, bins).max()) > MOST_BINS:
            fault = f"a reading has {longest:,.0f} time bins, and the limit is {MOST_BINS:,}"
            raise InputError(fault, "Give times in ms, or a longer `scanmatch_bin_ms=`.")
        repeats = bins.astype(int)
    return Paths(cells.repeat(repeats, axis=0), np.r_[0, repeats.cumsum()][starts])


def _compare(saccades: Paths, cells: Paths, settings: ScanMatchSettings, pairs: Ints) -> Floats:
    from mammogaze.perception.alignments import multimatch, scanmatch  # numba is slow to import

    scores = np.full((len(pairs), 6), np.nan)
    pairs, longest = np.ascontiguousarray(pairs, np.int64), int(saccades.lengths.max())
    costs, gaps = np.empty(longest**2), np.empty((5, 2 * longest))
    multimatch(saccades.rows.T.copy(), saccades.starts, pairs, costs, gaps, scores)
    scoring = settings.scanmatch_threshold, settings.scanmatch_gap
    farthest, rows = math.hypot(*settings.scanmatch_grid), np.empty((2, cells.lengths.max() + 1))
    scanmatch(cells.rows.T.copy(), cells.starts, pairs, *scoring, farthest, rows, scores)
    return scores
