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
    """Each row's reader, case and group, numbered from 0 without gaps. `noun` names the cases."""

    readers: Ints
    cases: Ints
    groups: Ints
    noun: str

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

    `within` gives every case a level of its own, which is the same as subtracting the case's
    mean from the values and from the groups' indicators.
    """

    def __init__(self, counts: Floats, *, within: bool) -> None:
        self.counts, identity = leaving_out(counts, axis=0)[..., None], np.eye(counts.shape[2])
        self.shares = within * self.counts / np.maximum(self.counts.sum(axis=2, keepdims=True), 1)
        by_case = self.counts * identity - self.shares * self.counts.swapaxes(2, 3)
        self.normal = leaving_out(by_case, axis=1)
        # Within cases only differences are known, so the effects are made to sum to zero.
        self.inverse = np.linalg.inv(self.normal + within + RIDGE * identity)

    def effects(self, sums: Floats) -> Floats:
        """[reader left out + 1, case left out + 1, group, column]."""
        sums = leaving_out(sums, axis=0)
        totals = leaving_out(sums - self.shares * sums.sum(axis=2, keepdims=True), axis=1)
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
    within: bool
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
        where = "within" if self.within else "across"
        return f"Scheffe {where} {noun}s, jackknife over {' and '.join(over)}"

    def estimates(self, replicates: Floats) -> Floats:
        if self.random_cases:
            return estimates(replicates, self.amounts, fixed_readers=not self.random_readers)
        amounts = [each.T for each in self.amounts]
        return estimates(replicates.swapaxes(1, 2), amounts, fixed_readers=True)


def compare_units(values: Floats, layout: Layout) -> Contrasts:
    """Each pair's difference, with a standard error that counts every case and reader once."""
    _check_size(layout)
    counts = layout.sums(np.ones((len(values), 1)))[..., 0]
    fits = {within: _Fit(counts, within=within) for within in (False, True)}
    planned = [
        _plan(a, b, counts, fits[True]) for a, b in zip(*pairs(layout.shape[2]), strict=True)
    ]
    values = values - values[0]
    values -= values.mean(axis=0)
    found = np.full((3, len(planned), values.shape[1]), np.nan)
    step = max(1, NUMBERS_AT_ONCE // counts.size)
    for start in range(0, values.shape[1], step):
        sums = layout.sums(values[:, start : start + step])
        effects = {within: fits[within].effects(sums) for within in {it.within for it in planned}}
        for at, pair in enumerate(planned):
            found[:, at, start : start + step] = _estimates(pair, effects[pair.within])
    difference, se, df = found
    tested = np.array([[pair.tested] for pair in planned])
    varies: Bools = se > ROUNDING * values.std(axis=0)
    methods = np.where(tested & ~varies, NO_SPREAD, [[it.method(layout.noun)] for it in planned])
    compared = {group for pair in planned if pair.tested for group in (pair.a, pair.b)}
    variance, df = (np.where(varies, each, np.nan) for each in (se**2, df))
    return Contrasts(max(len(compared), 2), difference, variance, df, methods)


def pair_replicates(values: Floats, layout: Layout, a: int, b: int) -> tuple[Floats, list[Floats]]:
    """One column's a − b by [reader left out + 1, case left out + 1], and the pair's amounts."""
    _check_size(layout)
    counts = layout.sums(np.ones((len(values), 1)))[..., 0]
    pair = _plan(a, b, counts, _Fit(counts, within=True))
    sums = layout.sums((values - values.mean())[:, None])
    effects = _Fit(counts, within=pair.within).effects(sums)
    return effects[:, :, a, 0] - effects[:, :, b, 0], pair.amounts


def _plan(a: int, b: int, counts: Floats, within_cases: _Fit) -> _Pair:
    """Within cases, unless most cases of the rarer group hold nothing to compare it with."""
    amounts = [counts[..., a], counts[..., b]]
    mixed = counts.any(axis=0).sum(axis=1) > 1
    cases = min(each.any(axis=0).sum() for each in amounts)
    mixed_cases = min(each[:, mixed].any(axis=0).sum() for each in amounts)
    within = mixed_cases >= max(FEWEST_UNITS, cases / 2) and within_cases.survives(a, b)
    if within:
        amounts = [each * mixed for each in amounts]
    readers = min(each.any(axis=1).sum() for each in amounts)
    return _Pair(
        a, b, amounts, *map(bool, (within, cases >= FEWEST_UNITS, readers >= FEWEST_UNITS))
    )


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
