"""Means, differences, interactions and trends of a measure, with readers and cases both random."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Array, Floats
from mammogaze.stats.bounded_intervals import area_interval, share_interval
from mammogaze.stats.levels import as_text, in_order, is_trend
from mammogaze.stats.merit import Figures
from mammogaze.stats.significance import FEWEST_UNITS, NOT_TESTED
from mammogaze.stats.two_way_jackknife import Estimate, estimate, leaving_out

Scale = Literal["plain", "log", "share", "censored"]
Row = dict[str, Any]
RANDOM = "two-way jackknife, readers and cases random"
FIXED = "jackknife over cases, for these readers only"


@dataclass(frozen=True)
class Sample:
    """A measure's values, each with its reader and its factors in `rows`.

    On the "log" and "censored" scales the values are logarithms. For a weight on each value,
    `sums` gives the sum of the weights and that of the weighted values, as [2, reader, patient
    left out + 1], and `shares` their amount by [reader, patient].
    """

    rows: pd.DataFrame
    values: Floats
    scale: Scale | Literal["area"]
    sums: Callable[[Floats], Floats]
    shares: Callable[[Floats], Floats]

    @classmethod
    def of_values(cls, rows: pd.DataFrame, values: Floats, scale: Scale) -> "Sample":
        """Values that each belong to one patient."""
        reader, readers = pd.factorize(rows["reader"])
        patient, patients = pd.factorize(rows["patient" if "patient" in rows else "case"])
        shape = len(readers), len(patients)

        def shares(weights: Floats) -> Floats:
            sums = np.bincount(reader * shape[1] + patient, weights, shape[0] * shape[1])
            return sums.reshape(shape).astype(float)

        def sums(weights: Floats) -> Floats:
            return leaving_out(np.stack([shares(weights), shares(weights * values)]), axis=2)

        return cls(rows, values, scale, sums, shares)

    @classmethod
    def of_figures(cls, figures: Figures) -> "Sample":
        """Figures of merit, each of which rests on many patients."""
        reader, readers = pd.factorize(figures.cells["reader"])
        owns = np.eye(len(readers))[reader].T
        replicates = np.column_stack([figures.left_out, figures.values])
        # A case adds to an area's variance as the square of its weight: the rarer class rules.
        amounts = figures.normal_shares**2 + figures.diseased_shares**2

        def sums(weights: Floats) -> Floats:
            return np.asarray((owns * weights) @ np.stack([np.ones_like(replicates), replicates]))

        return cls(figures.cells, figures.values, "area", sums, lambda w: (owns * w) @ amounts)

    @property
    def logged(self) -> bool:
        return self.scale in ("log", "censored")

    def shown(self, value: float) -> float:
        """A mean or an effect in the measure's own unit."""
        return float(np.exp(min(value, 700)) if self.logged else value)

    def left_out(self, weights: Floats) -> Floats:
        return leaving_out(self.sums(weights), axis=1)

    def means(self, level: Floats) -> Floats:
        count, total = self.left_out(level)
        return np.asarray(total / np.where(count > 1e-9, count, np.nan))


def level_mean(sample: Sample, level: Floats) -> Row:
    """The mean of the rows whose weight is 1, with its interval where it can have one."""
    means, basis = sample.means(level), _Basis.of(sample, [level])
    row = {"value": sample.shown(means[-1, -1])} | basis.counts
    if basis.lack:
        return row
    found = basis.estimate(means)
    if sample.scale == "share":
        return row | share_interval(found, observations=row["n"], cases=row["cases"])
    return row | (area_interval(found) if sample.scale == "area" else _limits(sample, found))


def contrasts(sample: Sample, by: Sequence[str]) -> list[Row]:
    """One factor: each pair of its levels, or its trend. Two: each difference of differences."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(by) == 1 and is_trend(sample.rows[by[0]]):
            return [_trend(sample, sample.rows[by[0]].to_numpy(float))]
        labels = [as_text(sample.rows[name]) for name in by]
        return [{"a": a, "b": b} | _contrast(sample, sides) for a, b, sides in _pairs(*labels)]


@dataclass(frozen=True)
class _Basis:
    """The readers and cases behind the levels that are compared, and what they lack for a test."""

    shares: list[Floats]
    counts: Row
    fixed: bool
    lack: str

    @classmethod
    def of(cls, sample: Sample, levels: list[Floats]) -> "_Basis":
        shares = [sample.shares(level) for level in levels]
        readers, cases = (np.array([share.any(axis) for share in shares]) for axis in (1, 0))
        held = {"n": np.array(levels), "readers": readers, "cases": cases}
        counts = {name: int(members.any(axis=0).sum()) for name, members in held.items()}
        fixed = len(shares[0]) < FEWEST_UNITS and bool(readers.all())
        lack = ""
        if cases.sum(axis=1).min() < FEWEST_UNITS:
            lack = "a level has fewer than three cases"
        elif readers.sum(axis=1).min() < FEWEST_UNITS and not fixed:
            lack = "a level has fewer than three readers"
        return cls(shares, counts, fixed, lack)

    def estimate(self, replicates: Floats) -> Estimate:
        return estimate(replicates, self.shares, fixed_readers=self.fixed)


def _pairs(*labels: Array) -> Iterator[tuple[str, str, list[Floats]]]:
    """The names of two sides, and the levels whose means enter as + −, or as + − − +."""
    for a, b in combinations(in_order(labels[0]), 2):
        sides = [(labels[0] == a) * 1.0, (labels[0] == b) * 1.0]
        if len(labels) == 1:
            yield a, b, sides
            continue
        for one, other in combinations(in_order(labels[1]), 2):
            levels = [side * (labels[1] == group) for group in (one, other) for side in sides]
            yield f"{a} against {b} in {one}", f"{a} against {b} in {other}", levels


def _contrast(sample: Sample, levels: list[Floats]) -> Row:
    means, basis = [sample.means(level) for level in levels], _Basis.of(sample, levels)
    a, b = means if len(means) == 2 else (means[0] - means[1], means[2] - means[3])
    row = {
        "value_a": sample.shown(a[-1, -1]),
        "value_b": sample.shown(b[-1, -1]),
        "effect_kind": "ratio" if sample.logged else "difference",
    }
    # However alike the answers, one more that differs could have come in each level.
    steps = [1 / level.sum() for level in levels] if sample.scale == "share" else [0]
    bound = len(levels) / 2 if sample.scale in ("share", "area") else np.inf
    row |= _test(sample, a - b, basis, least_se=float(np.linalg.norm(steps)), bound=bound)
    if "p" in row and sample.scale in ("plain", "log"):
        row |= _standardised(sample, a - b, levels, basis)
    return row


def _standardised(sample: Sample, effects: Floats, levels: list[Floats], basis: _Basis) -> Row:
    """Cohen's d: the effect over the root of the levels' mean variance, jackknifed as a whole."""
    variances = []
    for level in levels:
        count, total = sample.left_out(level)
        squares = sample.left_out(level * sample.values)[1]
        variances.append((squares - total**2 / count) / (count - 1))
    variance = np.mean(variances, axis=0)
    variance[variance < 1e-12 * (sample.values**2).mean()] = np.nan
    found = basis.estimate(effects / variance**0.5)
    limits = found.student()
    return {"d": found.value, "d_low": limits["low"], "d_high": limits["high"]}


def _trend(sample: Sample, factor: Floats) -> Row:
    """The least-squares slope. Values far from the factor's mean carry it, so they set the df."""
    x = factor - factor.mean()
    (n, sum_y), (sum_x, sum_xy), (sum_xx, _) = (sample.left_out(x**power) for power in range(3))
    spread = n * sum_xx - sum_x**2
    spread[np.abs(spread) < 1e-9 * len(x) * (x @ x)] = np.nan
    basis = _Basis.of(sample, [np.abs(x) + 1e-9 * x.std()])
    if not basis.lack and np.isnan(spread[n > 0]).any():
        basis = replace(basis, lack="the trend rests on one reader or one case")
    row = {"a": "", "b": "", "effect_kind": "ratio per unit" if sample.logged else "slope"}
    return row | _test(sample, (n * sum_xy - sum_x * sum_y) / spread, basis)


def _test(
    sample: Sample, effects: Floats, basis: _Basis, *, least_se: float = 0, bound: float = np.inf
) -> Row:
    row = {"effect": sample.shown(effects[-1, -1])} | basis.counts
    if basis.lack:
        return row | {"method": NOT_TESTED + basis.lack}
    found = basis.estimate(effects)
    found = replace(found, se=max(found.se, least_se))
    if np.ptp(sample.values) == 0 or not found.se > 1e-12 * np.abs(sample.values).max():
        return row | {"method": NOT_TESTED + "the measure does not vary enough"}
    row |= found.student() | _limits(sample, found, bound)
    return row | {"method": FIXED if basis.fixed else RANDOM}


def _limits(sample: Sample, found: Estimate, bound: float = np.inf) -> Row:
    limits = found.student()
    return {end: sample.shown(np.clip(limits[end], -bound, bound)) for end in ("low", "high")}
