"""The levels of a factor, in the order in which people expect them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Array, Bools, Ints

MOST_LEVELS = 8
MOST_GRADES = 5
_NUMBER = re.compile(r"((?:^-)?\d+(?:\.\d+)?)")


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Each label once, alphabetically, with the numbers in them counting as numbers.

    >>> in_order(["R10", "r2", "R1", "R10"]), in_order(["0.5", "0.25", "-1"])
    (['R1', 'r2', 'R10'], ['-1', '0.25', '0.5'])
    """

    def key(label: Any) -> Any:
        if not isinstance(label, str):
            return label
        parts = _NUMBER.split(label.casefold())
        return [float(part) if at % 2 else part for at, part in enumerate(parts)], label

    return sorted(set(labels), key=key)


def cells_of(table: pd.DataFrame, by: Sequence[str]) -> tuple[pd.DataFrame, Ints]:
    """The combinations of those columns that occur, in order, and the one of each row."""
    combined = np.zeros(len(table), dtype=np.int64)
    for name in by:
        codes, labels = pd.factorize(table[name].to_numpy())
        rank_of = {label: rank for rank, label in enumerate(in_order(labels))}
        ranks = np.array([*map(rank_of.get, labels), len(labels)])  # a missing one has the code −1
        combined = combined * len(ranks) + ranks[codes]
    _, first, cell_of = np.unique(combined, return_index=True, return_inverse=True)
    return pd.DataFrame({name: table[name].to_numpy()[first] for name in by}), cell_of


def known(table: pd.DataFrame, names: Sequence[str]) -> Bools:
    """The rows that have a value in all of these columns."""
    found = np.ones(len(table), dtype=bool)
    for values in (table[name].to_numpy() for name in names):
        found &= pd.notna(values)
        found[found] = values[found] != ""
    return found


def is_trend(factor: pd.Series) -> bool:
    """A numeric factor with more than two values is tested for a trend."""
    return bool(factor.dtype.kind in "iuf" and factor.nunique() > 2)


def coarse(factor: pd.Series) -> pd.Series:
    """A numeric factor of many values as the means of its thirds; any other as it is."""
    return factor.groupby(_thirds(factor)).transform("mean") if _is_fine(factor) else factor


def as_text(factor: pd.Series) -> Array:
    """Labels to print, with "" where the value is missing."""
    codes, labels = pd.factorize(factor.to_numpy())
    texts = [f"{it:.12g}" if isinstance(it, float) else str(it) for it in labels]
    return np.take(np.array([*texts, ""], dtype=object), np.asarray(codes))


def level_names(table: pd.DataFrame, names: Sequence[str]) -> Array:
    """Each row's level of these factors. A numeric one of many values is cut into thirds.

    >>> table = pd.DataFrame({"years": range(1, 10), "group": "expert"})
    >>> in_order(level_names(table, ["years", "group"]))
    ['1 to 3, expert', '4 to 6, expert', '7 to 9, expert']
    """
    labels: Array = np.full(len(table), "", dtype=object)
    for at, factor in enumerate(table[name] for name in names):
        if _is_fine(factor):
            thirds = factor.groupby(_thirds(factor))
            factor = thirds.transform(lambda third: f"{third.min():g} to {third.max():g}")
        labels = labels + ", " + as_text(factor) if at else as_text(factor)
    return labels


def _is_fine(factor: pd.Series) -> bool:
    return is_trend(factor) and factor.nunique() > MOST_GRADES


def _thirds(factor: pd.Series) -> Array:
    return np.asarray(np.ceil(3 * factor.rank(pct=True).to_numpy() - 1e-9))
