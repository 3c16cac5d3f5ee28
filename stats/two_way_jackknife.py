"""The standard error of any statistic when readers and cases are both random samples.

A statistic comes as an array [reader + 1, patient + 1] of its values with that reader and that
patient left out. The last row and column leave out nobody, so [-1, -1] is the estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mammogaze.core.arrays import Bools, Floats
from mammogaze.stats.significance import UPPER_TAIL


class Stratum(NamedTuple):
    """Readers, or patients, who are one sample. `size` discounts unequal shares of the data."""

    members: Bools
    size: float


class _Component(NamedTuple):
    variance: Floats
    df: Floats


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    df: float

    def student(self) -> dict[str, float]:
        """The 95% interval and the two-sided test against 0. Without any spread they are NaN."""
        se = self.se if self.se > 0 else np.nan
        t, margin = self.value / se, special.stdtrit(self.df, UPPER_TAIL) * se
        limits = {"low": self.value - margin, "high": self.value + margin}
        return limits | {"t": t, "df": self.df, "p": 2 * special.stdtr(self.df, -abs(t))}


def leaving_out(sums: Floats, axis: int) -> Floats:
    """The total along an axis without each of its entries in turn, and then the whole total.

    >>> leaving_out(np.array([1.0, 2.0, 4.0]), axis=0)
    array([6., 5., 3., 7.])
    """
    total = sums.sum(axis=axis, keepdims=True)
    return np.concatenate([total - sums, total], axis=axis)


def estimate(
    replicates: Floats, shares: Sequence[Floats], *, fixed_readers: bool = False
) -> Estimate:
    """`estimates`, of one statistic."""
    found = estimates(replicates[None], shares, fixed_readers=fixed_readers)
    return Estimate(*found[:, 0].tolist())


def estimates(replicates: Floats, shares: Sequence[Floats], *, fixed_readers: bool) -> Floats:
    """The values, standard errors and df of several statistics, which the first axis counts.

    V = V₁ + max(V₂ − V₁₂, 0), on 1 / df = w / df₁ + (1 − w) / df₂ with w = V₁ / V.

    V₁ and V₂ are the delete-one jackknife variances over readers and over patients, V₁ being the
    one with fewer df. V₁₂ belongs to their interaction, which both hold. On balanced means the
    three are the mean squares of the random-effects ANOVA. Satterthwaite's df would square w,
    and rejects too often when a side has three or four members.

    `shares` has, for each level that is compared, its amount of data by [reader, patient].
    """
    values = replicates[:, -1, -1]
    patients = _strata([share.sum(axis=0) for share in shares])
    by_case = _one_way(replicates[:, -1, :-1], patients)
    if fixed_readers:
        return np.array([values, by_case.variance**0.5, by_case.df])
    readers = _strata([share.sum(axis=1) for share in shares])
    sides = np.array([_one_way(replicates[:, :-1, -1], readers), by_case])
    few, many = (_Component(*it) for it in np.where(sides[0, 1] > by_case.df, sides[::-1], sides))
    both = sum(
        _interaction(replicates[:, :-1, :-1][:, rows.members][:, :, columns.members])
        for rows in readers
        for columns in patients
    )
    variance = few.variance + np.maximum(many.variance - both, 0.0)
    weight = np.divide(few.variance, variance, np.ones(len(values)), where=variance > 0)
    return np.array([values, variance**0.5, 1 / (weight / few.df + (1 - weight) / many.df)])


def _strata(levels: Sequence[Floats]) -> list[Stratum]:
    """Levels that share readers (or patients) form one sample, as large as its smallest level."""
    strata: list[Stratum] = []
    for amounts in levels:
        joined = Stratum(amounts > 0, float(amounts.sum() ** 2 / (amounts**2).sum()))
        apart = []
        for other in strata:
            if (other.members & joined.members).any():
                joined = Stratum(other.members | joined.members, min(other.size, joined.size))
            else:
                apart.append(other)
        strata = [*apart, joined]
    return strata


def _one_way(left_out: Floats, strata: Sequence[Stratum]) -> _Component:
    """The variance, and Welch's df, at most what equal spreads in all strata would give."""
    parts = np.array([left_out[:, s.members].var(axis=1) * (s.members.sum() - 1) for s in strata])
    sizes = np.array([[max(stratum.size, 2.0)] for stratum in strata])
    variance = parts.sum(axis=0)
    seen, equal = (
        1 / ((spreads / spreads.sum(axis=0)) ** 2 / (sizes - 1)).sum(axis=0)
        for spreads in (np.where(variance > 0, parts, 1 / sizes), 1 / sizes)
    )
    return _Component(variance, np.minimum(seen, equal))


def _interaction(left_out: Floats) -> Floats:
    _, readers, patients = left_out.shape
    centred = left_out - left_out.mean(axis=1, keepdims=True)
    centred -= centred.mean(axis=2, keepdims=True)
    variance = (centred**2).mean(axis=(1, 2)) * (readers - 1) * (patients - 1)
    # NaN where one reader and one patient hold a whole level.
    return np.where(np.isnan(variance), 0.0, variance)
