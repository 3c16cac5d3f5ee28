"""The area under the empirical ROC curve, with DeLong's interval and paired test."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from mammogaze.core.arrays import Bools, Floats
from mammogaze.core.errors import InputError

LEVEL = 0.95


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The trapezoidal area: P(a positive scores above a negative), a tie counting a half.

    It is Mann and Whitney's U over the number of pairs (Hanley and McNeil, 1982). High scores
    mean positive, and the curve is never flipped.

    >>> auc([0, 0, 1, 1], [1, 2, 2, 3])
    0.875
    """
    positive, values = checked(truth, scores)
    count = int(positive.sum())
    rank_sum = stats.rankdata(values)[positive].sum()
    return float((rank_sum - count * (count + 1) / 2) / (count * (len(positive) - count)))


def roc_curve(truth: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """The operating points from (0, 0) to (1, 1): false- and true-positive fractions.

    >>> roc_curve([0, 0, 1, 1], [1, 2, 2, 3]).to_dict("list")
    {'fpf': [0.0, 0.0, 0.5, 1.0], 'tpf': [0.0, 0.5, 1.0, 1.0]}
    """
    negatives, positives = (np.r_[0, row[::-1].cumsum()] for row in counts(truth, scores))
    return pd.DataFrame({"fpf": negatives / negatives[-1], "tpf": positives / positives[-1]})


def counts(truth: ArrayLike, scores: ArrayLike) -> Floats:
    """How many negatives (first row) and positives have each distinct score, the lowest first."""
    positive, values = checked(truth, scores)
    category = np.unique(values, return_inverse=True)[1]
    return np.stack([np.bincount(category, weights=member) for member in (~positive, positive)])


def checked(truth: ArrayLike, scores: ArrayLike) -> tuple[Bools, Floats]:
    positive, values = np.asarray(truth, dtype=bool), np.asarray(scores, dtype=float)
    if positive.all() or not positive.any():
        raise InputError("there is one class only", "An ROC curve needs positives and negatives.")
    if len(values) != len(positive) or np.isnan(values).any():
        raise InputError("a score is missing", "Give one score for each label.")
    return positive, values


@dataclass(frozen=True)
class Areas:
    """The areas of several scores on the same rows. `df` is infinite for independent rows."""

    names: list[str]
    auc: Floats
    covariance: Floats
    df: float

    def intervals(self) -> pd.DataFrame:
        """Each area with its standard error and its 95% interval, cut at 0 and 1."""
        error = np.sqrt(np.diag(self.covariance))
        margin = self._quantile * error
        low, high = np.clip([self.auc - margin, self.auc + margin], 0, 1)
        return pd.DataFrame(
            {"score": self.names, "auc": self.auc, "low": low, "high": high, "se": error}
        )

    def comparisons(self) -> pd.DataFrame:
        """The paired test of each two scores. The difference is a − b."""
        pairs = combinations(range(len(self.names)), 2)
        columns = ["a", "b", "difference", "low", "high", "z", "p"]
        return pd.DataFrame([self._compare(a, b) for a, b in pairs], columns=columns)

    @property
    def _quantile(self) -> float:
        return float(stats.t.ppf((1 + LEVEL) / 2, self.df))

    def _compare(self, a: int, b: int) -> tuple[str, str, float, float, float, float, float]:
        difference = self.auc[a] - self.auc[b]
        variance = self.covariance[a, a] + self.covariance[b, b] - 2 * self.covariance[a, b]
        error = np.sqrt(max(variance, 0.0)) if np.isfinite(variance) else np.nan
        # Scores that rank alike do not differ. Any other difference without spread has no test.
        z = difference / error if error > 0 else 0.0 if difference == error == 0 else np.nan
        low, high = difference - self._quantile * error, difference + self._quantile * error
        p = 2 * stats.t.sf(abs(z), self.df)
        return self.names[a], self.names[b], difference, low, high, z, p


def delong(truth: ArrayLike, scores: pd.DataFrame, *, clusters: ArrayLike | None = None) -> Areas:
    """The areas of the columns of `scores`, with their covariance.

    A positive's placement is the share of negatives below it, and a negative's the share of
    positives above it. Cov = cov(positives' placements) / m + cov(negatives' placements) / n
    (DeLong, DeLong and Clarke-Pearson, 1988). Rows that share one of the `clusters` are not
    independent: their placements' deviations are summed first (Obuchowski, 1997), and the
    reference is Student's t, with one df less than the clusters that hold the rarer class.
    """
    positive, values = checked(truth, scores)
    areas = np.array([auc(positive, column) for column in values.T])
    unit = np.arange(len(positive)) if clusters is None else pd.factorize(np.asarray(clusters))[0]
    units = int(unit.max()) + 1
    overall = stats.rankdata(values, axis=0)
    parts, held = [], []
    for member, sign in ((positive, 1), (~positive, -1)):
        below = (overall[member] - stats.rankdata(values[member], axis=0)) / (~member).sum()
        sums = np.zeros((units, len(areas)))
        np.add.at(sums, unit[member], sign * (below - below.mean(axis=0)) / member.sum())
        parts.append(sums)
        held.append(len(np.unique(unit[member])))
    names = [str(name) for name in scores.columns]
    if min(held) < 2:
        return Areas(names, areas, np.full((len(areas),) * 2, np.nan), np.nan)
    across = parts[0].T @ parts[1] * units / (units - 1)
    within = sum(sums.T @ sums * size / (size - 1) for sums, size in zip(parts, held, strict=True))
    df = np.inf if units == len(positive) else min(held) - 1
    return Areas(names, areas, within + across + across.T, df)
