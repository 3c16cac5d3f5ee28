"""Columns as the tests and classifiers take them: numbered labels, log energies, and repeats."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Bools, Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.stats.levels import in_order

OUTCOMES = ("TP", "FP", "TN", "FN")
# Relative to a column's mean, so that the unit of energy does not matter.
ENERGY_FLOOR = 1e-6
# Wide enough for single precision, and for tables that were saved with six digits.
EQUAL_WITHIN = 1e-5


def number_labels(labels: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's label as a number from 0, and the labels: outcomes in their usual order.

    >>> number_labels(pd.Series(["FN", "TP", "FN"]))
    (array([1, 0, 1]), ['TP', 'FN'])
    """
    codes, found = pd.factorize(labels)
    if (codes < 0).any():
        raise InputError(f"{labels.name!r} has a missing label", "Fill it in, or remove its row.")
    names = [str(label) for label in found]
    ordered = sorted(names, key=OUTCOMES.index) if set(names) <= {*OUTCOMES} else in_order(names)
    return pd.Index(ordered).get_indexer(names)[codes], ordered


def renumber(codes: Ints) -> Ints:
    """The same grouping, numbered from 0 without gaps."""
    return np.unique(codes, return_inverse=True)[1]


def is_band(name: str) -> bool:
    """
    >>> is_band("band_43"), is_band("Band 00"), is_band("bandwidth")
    (True, True, False)
    """
    return re.fullmatch(r"band[ _]?\d[\d_]*", name.strip(), re.IGNORECASE) is not None


def energy_columns(names: Sequence[str], values: Floats) -> Bools:
    """Columns that are named as a band or an energy and hold nothing negative."""
    named = [is_band(name) or name.lower().startswith("energy") for name in names]
    energies: Bools = np.array(named, dtype=bool) & ~(values < 0).any(axis=0)
    return energies


def log_floors(values: Floats) -> Floats:
    """For each column, the least value whose log is taken: a flat patch has energy 0."""
    floors: Floats = np.maximum(ENERGY_FLOOR * values.mean(axis=0), np.finfo(float).tiny)
    return floors


def on_log_scale(values: Floats, floors: Floats, logged: Bools) -> Floats:
    """The `logged` columns as ln(max(value, floor)), and the others as they are."""
    return np.where(logged, np.log(np.maximum(values, floors)), values)


def first_equal(values: Floats) -> list[int]:
    """For each column, the first one that holds the same values: itself, if it is distinct.

    >>> first_equal(np.array([[1.0, 2.0, 1.0], [3.0, 4.0, 3.0]]))
    [0, 1, 0]
    """
    known = np.nan_to_num(values)
    # A large common offset must not make different columns look alike.
    slack = np.minimum(EQUAL_WITHIN * np.abs(known), 100 * EQUAL_WITHIN * np.ptp(known, axis=0))
    totals, total_slack, missing = known.sum(axis=0), slack.sum(axis=0), np.isnan(values)

    def first(column: int) -> int:
        alike = np.abs(totals[:column] - totals[column]) <= total_slack[column]
        for other in np.flatnonzero(alike):
            gaps = np.abs(known[:, other] - known[:, column])
            if (gaps <= slack[:, column]).all() and (missing[:, other] == missing[:, column]).all():
                return int(firsts[other])
        return column

    firsts: list[int] = []
    for column in range(values.shape[1]):
        firsts.append(first(column))
    return firsts
