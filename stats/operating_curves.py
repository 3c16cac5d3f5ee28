"""Empirical ROC, FROC and wAFROC curves of each reader, and their averages."""

from typing import Literal

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats
from mammogaze.stats.levels import cells_of
from mammogaze.stats.merit import UNMARKED, Merit, Responses, Scores, rated_sides

Curve = Merit | Literal["froc"]
GRID_POINTS = 101
COLUMNS = ["curve", "condition", "reader", "threshold", "x", "y"]


def reader_curves(responses: Responses, curve: Curve) -> pd.DataFrame:
    """Each reader's operating points: x and y count the ratings at or above `threshold`.

    The trapezoidal area under a figure of merit's points is that figure. "froc" has the false
    marks per case along x and the share of lesions marked along y, and ends at the last mark.
    """
    cells, cell_of = cells_of(responses.readings, ["condition", "reader"])
    sides = _free_sides(responses) if curve == "froc" else rated_sides(responses, curve)
    frames = []
    for cell, (condition, reader) in enumerate(cells.itertuples(index=False)):
        negatives, positives = (side.take(cell_of[side.readings] == cell) for side in sides)
        along_x = (cell_of == cell).sum() if curve == "froc" else negatives.weights.sum()
        if not along_x or not len(positives.values):
            continue
        thresholds = np.unique([np.inf, *negatives.values, *positives.values])[::-1]
        thresholds = thresholds[thresholds > UNMARKED] if curve == "froc" else thresholds
        x = _weight_from(negatives, thresholds) / along_x
        y = _weight_from(positives, thresholds) / positives.weights.sum()
        shown = np.where(np.isinf(thresholds), np.nan, thresholds)
        columns = "roc" if curve == "auc" else curve, condition, reader, shown, x, y
        frames.append(pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=COLUMNS)


def mean_curve(points: pd.DataFrame) -> pd.DataFrame:
    """The mean height of readers' curves on a grid. A FROC curve stays level past its last mark."""
    x = np.linspace(0, points["x"].max(), GRID_POINTS)
    curves = points.groupby(["condition", "reader"])
    y = np.mean([np.interp(x, curve["x"], curve["y"]) for _, curve in curves], axis=0)
    return pd.DataFrame({"x": np.append(0, x), "y": np.append(0, y)})


def _free_sides(responses: Responses) -> tuple[Scores, Scores]:
    if responses.lesions is None or responses.false_marks is None:
        raise ValueError("a FROC curve needs rated marks")
    false_marks, lesions = (
        Scores(it["reading"].to_numpy(int), it["rating"].to_numpy(float), np.ones(len(it)))
        for it in (responses.false_marks, responses.lesions)
    )
    return false_marks, lesions


def _weight_from(scores: Scores, thresholds: Floats) -> Floats:
    order = np.argsort(-scores.values)
    running = np.append(0.0, np.cumsum(scores.weights[order]))
    return np.asarray(running[np.searchsorted(-scores.values[order], -thresholds, "right")])
