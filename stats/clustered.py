"""Scheffé's comparisons when rows share cases and readers, by a jackknife over both."""

from dataclasses import dataclass

import numpy as np

from mammogaze.core.arrays import Bools, Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.stats.scheffe import NO_SPREAD, Contrasts, pairs
from mammogaze.stats.significance import FEWEST_UNITS, NOT_TESTED
from mammogaze.stats.two_way_jackknife import estimates, leaving_out

MAX_CELLS = 20_000_000  # readers × cases × groups²
NUMBERS_AT_ONCE = 2_000_000
RIDGE = 1e-7  # in rows: far less than any group that is really there
ROUNDING = 1e-7  # of a column's SD


@dataclass(frozen=True)
class Layout:
    """Each row's reader, case and group, numbered from 0 without gaps.

    "Cases" are the units that are left out, and `noun` names them. Where they are patients,
    `parts` tells one patient's own cases apart.
    """

    readers: Ints
    cases: Ints
    groups: Ints
    noun: str
    parts: Ints | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return int(self.readers.max()) + 1, int(self.cases.max()) + 1, int(self.groups.max()) + 1

    def sums(self, values: Floats) -> Floats:
        """[reader, case, group, column]."""
        cells = np.ravel_multi_index((self.readers, self.cases, self.groups), self.shape)
        sums = [np.bincount(cells, column, int(np.prod(self.shape))) for column in values.T]
        return np.stack(sums, axis=-1, dtype=float).reshape(*self.shape, -1)


class _Fit:
    """Least-squares group effects, with each reader and each case left out in turn.

    `within` gives every case of `levels` a level of its own, which is the same as subtracting its
    mean from the values and from the groups' indicators. `firsts` has each unit's first level,
    where a unit has several.
    """

    def __init__(self, levels: Layout, firsts: Ints | None = None, *, within: bool) -> None:
        _check_size(levels)
        self.levels, self.firsts, self.within = levels, firsts, within
        self.counts = levels.sums(np.ones((len(levels.groups), 1)))[..., 0]
        counts, identity = leaving_out(self.counts, axis=0)[..., None], np.eye(levels.shape[2])
        self.shares = within * counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
        by_level = counts * identity - self.shares * counts.swapaxes(2, 3)
        self.normal = leaving_out(self.by_unit(by_level), axis=1)
        # Within cases only differences are known, so the effects are made to sum to zero.
        self.inverse = np.linalg.inv(self.normal + within + RIDGE * identity)

    def by_unit(self, by_level: Floats) -> Floats:
        return by_level if self.firsts is None else np.add.reduceat(by_level, self.firsts, axis=1)

    def effects(self, values: Floats) -> Floats:
        """[reader left out + 1, case left out + 1, group, column]."""
        sums = leaving_out(self.levels.sums(values), axis=0)
        centred = sums - self.shares * sums.sum(axis=2, keepdims=True)
        totals = leaving_out(self.by_unit(centred), axis=1)
        whole = self.inverse[-1, -1] @ totals[-1, -1]
        # As steps from the whole sample's fit, which a group that has vanished then keeps.
        return np.asarray(whole + self.inverse @ (totals - self.normal @ whole))

    def survives(self, a: int, b: int) -> bool:
        """Whether a − b can still be estimated, whichever single case is left out."""
        inverse = self.inverse[-1]
        return bool(
            (inverse[:, a, a] + inverse[:, b, b] - 2 * inverse[:, a, b] < 0.1 / RIDGE).all()
        )


@dataclass(frozen=True)
class _Pair:
    """How two groups are compared. `amounts` has each one's rows by [reader, case]."""

    a: int
    b: int
    amounts: list[Floats]
    fit: _Fit
    random_cases: bool
    random_readers: bool

    @property
    def tested(self) -> bool:
        """Too few units of a kind can be held fixed only if the groups share some of them."""
        share_readers, share_cases = (
            (self.amounts[0].any(axis) & self.amounts[1].any(axis)).any() for axis in (1, 0)
        )
        if share_readers:
            return self.random_cases
        return self.random_readers and bool(self.random_cases or share_cases)

    def method(self, noun: str) -> str:
        if not self.tested:
            lacking = "reader" if self.random_cases else noun
            return f"{NOT_TESTED}a group occurs in fewer than three {lacking}s"
        over = [f"{noun}s"] * self.random_cases + ["readers"] * self.random_readers
        where = "within" if self.fit.within else "across"
        return f"Scheffe {where} {self.fit.levels.noun}s, jackknife over {' and '.join(over)}"

    def estimates(self, replicates: Floats) -> Floats:
        if self.random_cases:
            return estimates(replicates, self.amounts, fixed_readers=not self.random_readers)
        amounts = [each.T for each in self.amounts]
        return estimates(replicates.swapaxes(1, 2), amounts, fixed_readers=True)


def compare_units(values: Floats, layout: Layout) -> Contrasts:
    """Each pair's difference, with a standard error that counts every case and reader once."""
    fits = _fits(layout)
    planned = [_plan(a, b, fits) for a, b in zip(*pairs(layout.shape[2]), strict=True)]
    values = values - values[0]
    values -= values.mean(axis=0)
    found = np.full((3, len(planned), values.shape[1]), np.nan)
    step = max(1, NUMBERS_AT_ONCE // fits[0].counts.size)
    for start in range(0, values.shape[1], step):
        columns = slice(start, start + step)
        effects = {fit: fit.effects(values[:, columns]) for fit in {it.fit for it in planned}}
        for at, pair in enumerate(planned):
            found[:, at, columns] = _estimates(pair, effects[pair.fit])
    difference, se, df = found
    tested = np.array([[pair.tested] for pair in planned])
    varies: Bools = se > ROUNDING * values.std(axis=0)
    methods = np.where(tested & ~varies, NO_SPREAD, [[it.method(layout.noun)] for it in planned])
    compared = {group for pair in planned if pair.tested for group in (pair.a, pair.b)}
    variance, df = (np.where(varies, each, np.nan) for each in (se**2, df))
    return Contrasts(max(len(compared), 2), difference, variance, df, methods)


def pair_replicates(values: Floats, layout: Layout, a: int, b: int) -> tuple[Floats, list[Floats]]:
    """One column's a − b by [reader left out + 1, case left out + 1], and the pair's amounts."""
    pair = _plan(a, b, _fits(layout))
    effects = pair.fit.effects((values - values.mean())[:, None])
    return effects[:, :, a, 0] - effects[:, :, b, 0], pair.amounts


def _fits(layout: Layout) -> list[_Fit]:
    """From the closest match to none: within a patient's cases, within units, across them."""
    fits = [_Fit(layout, within=True), _Fit(layout, within=False)]
    if layout.parts is None:
        return fits
    keys, levels = np.unique(np.c_[layout.cases, layout.parts], axis=0, return_inverse=True)
    if len(keys) == layout.shape[1]:
        return fits
    firsts = np.unique(keys[:, 0], return_index=True)[1]
    return [_Fit(Layout(layout.readers, levels, layout.groups, "case"), firsts, within=True), *fits]


def _plan(a: int, b: int, fits: list[_Fit]) -> _Pair:
    """The first fit in which most cases of the rarer group hold something to compare it with."""
    *matched, fit = fits
    amounts = [fit.counts[..., a], fit.counts[..., b]]
    cases = min(each.any(axis=0).sum() for each in amounts)
    for closer in matched:
        mixed = closer.counts.any(axis=0).sum(axis=1) > 1
        compared = [closer.by_unit(closer.counts[..., group] * mixed) for group in (a, b)]
        mixed_cases = min(each.any(axis=0).sum() for each in compared)
        if mixed_cases >= max(FEWEST_UNITS, cases / 2) and closer.survives(a, b):
            fit, amounts = closer, compared
            break
    readers = min(each.any(axis=1).sum() for each in amounts)
    return _Pair(a, b, amounts, fit, bool(cases >= FEWEST_UNITS), bool(readers >= FEWEST_UNITS))


def _estimates(pair: _Pair, effects: Floats) -> Floats:
    """The difference, its standard error and its df, for each column."""
    replicates = np.moveaxis(effects[:, :, pair.a] - effects[:, :, pair.b], 2, 0)
    if not pair.tested:
        return np.array([(each[-1, -1], np.nan, np.nan) for each in replicates]).T
    return pair.estimates(replicates)


def _check_size(layout: Layout) -> None:
    readers, cases, groups = layout.shape
    if (readers + 1) * (cases + 1) * groups**2 > MAX_CELLS:
        raise InputError(
            f"{readers:,} readers × {cases:,} {layout.noun}s × {groups}² groups is past the "
            f"limit of {MAX_CELLS:,}",
            "Compare fewer groups, or use part of the table.",
        )
