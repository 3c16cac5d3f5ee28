"""Columns of measurements as tests and classifiers take them: as logs, and without repeats."""

from collections.abc import Collection, Sequence

import numpy as np

from mammogaze.core.arrays import Bools, Floats
from mammogaze.core.errors import InputError

# Relative to a column's mean, so that the unit of energy does not matter.
ENERGY_FLOOR = 1e-6
# Wide enough for single precision, and for tables that were saved with six digits.
EQUAL_WITHIN = 1e-5


def log_columns(names: Sequence[str], values: Floats, log_scale: Collection[str]) -> Bools:
    """Which columns are taken as logs. One that is declared so must hold nothing negative."""
    logged = np.array([name in log_scale for name in names], dtype=bool)
    for at in np.flatnonzero(logged & (values < 0).any(axis=0)).tolist():
        raise InputError(
            f"{names[at]!r} holds {np.nanmin(values[:, at]):g}, and a negative value has no log",
            "Correct it, or take it on the raw scale. Bands are taken as logs by default.",
        )
    return logged


def log_floors(values: Floats) -> Floats:
    """For each column, the least value whose log is taken: a flat patch has energy 0."""
    return np.asarray(np.maximum(ENERGY_FLOOR * values.mean(axis=0), np.finfo(float).tiny))


def on_log_scale(values: Floats, floors: Floats, logged: Bools) -> Floats:
    """The `logged` columns as ln(max(value, floor)), and the others as they are."""
    logs: Floats = np.log(np.maximum(values, floors))
    return logs if logged.all() else np.where(logged, logs, values)


def first_equal(values: Floats) -> list[int]:
    """For each column, the first one that holds the same values: itself, if it is distinct.

    >>> first_equal(np.array([[1.0, 2.0, 1.0], [3.0, 4.0, 3.0]]))
    [0, 1, 0]
    """
    known = np.nan_to_num(values)
    # A large common offset must not make different columns look alike.
    slack = np.minimum(EQUAL_WITHIN * np.abs(known), 100 * EQUAL_WITHIN * np.ptp(known, axis=0))
    totals, total_slack, missing = known.sum(axis=0), slack.sum(axis=0), np.isnan(values)
    firsts = list(range(values.shape[1]))
    for column in range(values.shape[1]):
        alike = np.abs(totals[:column] - totals[column]) <= total_slack[column]
        for other in np.flatnonzero(alike):
            gaps = np.abs(known[:, other] - known[:, column])
            if (gaps <= slack[:, column]).all() and (missing[:, other] == missing[:, column]).all():
                firsts[column] = firsts[other]
                break
    return firsts
