"""Feature selection with its null and its nested estimate, from arrays to numbers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort, content_order
from mammogaze.stats.selection.beyond_size import BeyondSize, beyond_size
from mammogaze.stats.selection.discriminant import Discriminant
from mammogaze.stats.selection.nested import Fold, Nested, best_size, nested_estimate
from mammogaze.stats.selection.nulls import min_p, null_aucs
from mammogaze.stats.selection.search import Winners, observed_search
from mammogaze.stats.selection_limits import MAX_FEATURES, fit_sizes
from mammogaze.stats.selection_settings import SelectionSettings


@dataclass(frozen=True)
class Selection:
    """What the search found for each of `settings.sizes`, and what it is worth.

    settings: as used, with `k` cut to what the table allows.
    aucs: the selected AUCs, which are maxima. Only `nested` estimates performance.
    nulls: (replicates, sizes). Without replicates, `p` and `p_adjusted` are NaN.
    subset, discriminant: of the size that did best on held-out patients, fitted to all rows.
    p_permutation, p_search_permutation: `p` and `p_search` from permuted labels, or NaN unasked.
    beyond_size: what the features add to size, if that was given.
    """

    settings: SelectionSettings
    subsets: list[Ints]
    aucs: Floats
    nulls: Floats
    p: Floats
    p_adjusted: Floats
    nested: Nested | None
    subset: Ints
    discriminant: Discriminant
    p_permutation: Floats
    p_search_permutation: float
    beyond_size: BeyondSize | None

    @property
    def k(self) -> int:
        return len(self.subset)

    @property
    def p_search(self) -> float:
        """The p of the whole search, over all subsets and sizes."""
        return float(self.p_adjusted.min())


def select(
    values: Floats,
    cohort: Cohort,
    settings: SelectionSettings,
    *,
    seed: int,
    runner: Runner = SERIAL,
    size: Floats | None = None,
) -> Selection:
    """Search for the features that tell two classes apart, and say what the search is worth.

    The order of the rows and of the columns changes no result.

    Parameters
    ----------
    values : ndarray of shape (rows, features)
        Finite numbers.
    cohort : Cohort
        Each row's label, patient and lesion.
    settings : SelectionSettings
        The sizes of the subsets, the search, its null and its folds.
    seed : int
        One seed gives one result, however many cores share the work.
    runner : Runner, optional
        Where the replicates run. By default in this process.
    size : ndarray of shape (rows,), optional
        Each lesion's size. The features are then also tested beyond it.

    Returns
    -------
    Selection
        Report ``nested.auc`` and ``p_search``. ``subset`` holds the chosen columns' positions.

    Raises
    ------
    InputError
        If a value is missing, a class has fewer than four patients, or no subset can be fitted.

    Examples
    --------
    The first search on a machine takes some seconds to compile.

    >>> truth = np.arange(40) < 20
    >>> values = np.random.default_rng(1).normal(size=(40, 5))
    >>> values[truth, 3] += 3
    >>> settings = SelectionSettings(k=(1, 1), nulls=19, outer_repeats=1)
    >>> selection = select(values, Cohort.of(truth), settings, seed=1)
    >>> selection.subset.tolist(), selection.p_search
    ([3], 0.05)
    """
    values = _checked(values, cohort)
    size = None if size is None else _checked(np.asarray(size, float)[:, None], cohort)[:, 0]
    rows, columns = content_order(values, cohort, size)
    values, cohort = values[np.ix_(rows, columns)], cohort.take(rows)
    settings = fit_sizes(settings, cohort, features=values.shape[1])
    winners = observed_search(values, cohort.truth, settings, stream(seed, "selection"), runner)
    settings = _without_singular_sizes(settings, winners)
    aucs, subsets = winners.aucs[: len(settings.sizes)], winners.subsets[: len(settings.sizes)]
    nested, beyond = None, None
    if settings.outer_repeats:
        nested = nested_estimate(values, cohort, settings, seed=seed, runner=runner)
    null = partial(null_aucs, values, cohort, seed=seed, runner=runner)
    nulls = null(settings)
    permuted = nulls[:0]
    if settings.permutation_p:
        exact = settings.but(null="permute", null_fitness="same")
        permuted = nulls if exact == settings else null(exact)
    p, p_adjusted = _p_values(aucs, nulls)
    p_permutation, adjusted_permutation = _p_values(aucs, permuted)
    if size is not None:
        beyond = beyond_size(values, size[rows], cohort, settings, nested, seed=seed, runner=runner)
    best = subsets[best_size(nested.aucs if nested else aucs)]
    fitted = Discriminant.fit(values[:, best], cohort.truth)

    # The results give positions in the caller's table, in rising order.
    def restored(fold: Fold) -> Fold:
        order, subset = rows[fold.rows].argsort(), np.sort(columns[fold.subset])
        return replace(fold, rows=rows[fold.rows][order], scores=fold.scores[order], subset=subset)

    return Selection(
        settings=settings,
        subsets=[np.sort(columns[subset]) for subset in subsets],
        aucs=aucs,
        nulls=nulls,
        p=p,
        p_adjusted=p_adjusted,
        nested=nested and replace(nested, folds=list(map(restored, nested.folds))),
        subset=np.sort(columns[best]),
        discriminant=replace(fitted, weights=fitted.weights[columns[best].argsort()]),
        p_permutation=p_permutation,
        p_search_permutation=float(adjusted_permutation.min()),
        beyond_size=beyond,
    )


def _p_values(aucs: Floats, nulls: Floats) -> tuple[Floats, Floats]:
    return min_p(aucs, nulls) if len(nulls) else (np.full(len(aucs), np.nan),) * 2


def _checked(values: Floats, cohort: Cohort) -> Floats:
    if values.ndim != 2 or len(values) != len(cohort.truth) or values.shape[1] == 0:
        fault = f"the features have the shape {values.shape}, for {len(cohort.truth):,} labels"
        raise InputError(fault, "Give one row of features for each label.")
    if values.shape[1] > MAX_FEATURES:
        fault = f"there are {values.shape[1]:,} features, and the limit is {MAX_FEATURES:,}"
        raise InputError(fault, "Leave some out, by a rule that does not look at the labels.")
    if not np.isfinite(values).all():
        raise InputError("a feature or a size is missing or infinite", "Give finite numbers.")
    return np.ascontiguousarray(values, dtype=float)


def _without_singular_sizes(settings: SelectionSettings, winners: Winners) -> SelectionSettings:
    usable = int(np.cumprod(np.isfinite(winners.aucs)).sum())
    if not usable:
        raise InputError(
            f"no subset of k = {settings.sizes[0]} gives a discriminant: the features are "
            "collinear, or vary in too few rows",
            "Use a smaller k, or other features.",
        )
    return settings.but(k=(settings.sizes[0], settings.sizes[usable - 1]))
