"""Feature selection with its null and its nested estimate, from arrays to numbers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.discriminant import Discriminant, Scatter
from mammogaze.stats.nested import Nested, best_size, fewest_training_rows, nested_estimate
from mammogaze.stats.nulls import min_p, null_areas
from mammogaze.stats.search import Winners, best_subsets
from mammogaze.stats.selection_settings import SelectionSettings

MIN_CLASS_PATIENTS = 4  # two are then left to train on, inside an outer and an inner fold
MAX_FEATURES = 12_000  # their scatter matrix takes 1.1 GB in each process
SPARE_ROWS = 3  # two class means, and the row that is left out


@dataclass(frozen=True)
class Selection:
    """What the search found for each of `settings.sizes`, and what it is worth.

    settings: as used, with `k` cut to what the table allows.
    areas: the selected maxima. They are no estimates of performance: `nested` is.
    nulls: (replicates, sizes). Without replicates, `p` and `p_adjusted` are NaN.
    subset, discriminant: of the size that did best on held-out patients, fitted to all rows.
    """

    settings: SelectionSettings
    subsets: list[Ints]
    areas: Floats
    nulls: Floats
    p: Floats
    p_adjusted: Floats
    nested: Nested | None
    subset: Ints
    discriminant: Discriminant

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
) -> Selection:
    """Choose columns of `values` (rows, features) that tell the cohort's classes apart."""
    values = _checked(values, cohort)
    settings = fit_sizes(settings, cohort, features=values.shape[1])
    # The first search is compiled here, once, and the workers then load it from the disk.
    [winners] = runner.map(partial(_observed, values, cohort, settings), [seed], "Search")
    settings = _without_singular_sizes(settings, winners)
    areas = winners.areas[: len(settings.sizes)]
    nested = None
    if settings.outer_repeats:
        nested = nested_estimate(values, cohort, settings, seed=seed, runner=runner)
    nulls = null_areas(values, cohort, settings, seed=seed, runner=runner)
    p, p_adjusted = min_p(areas, nulls) if len(nulls) else np.full((2, len(areas)), np.nan)
    subsets = [winners.subset(at) for at in range(len(areas))]
    subset = subsets[best_size(nested.areas if nested else areas)]
    discriminant = Discriminant.fit(values[:, subset], cohort.truth)
    return Selection(settings, subsets, areas, nulls, p, p_adjusted, nested, subset, discriminant)


def fit_sizes(settings: SelectionSettings, cohort: Cohort, *, features: int) -> SelectionSettings:
    """Refuse a cohort that is too small for the sizes asked for, and cut the usual ones to fit."""
    _check_classes(cohort)
    smallest, largest = settings.sizes[0], min(settings.sizes[-1], features)
    training = fewest_training_rows(cohort, settings)
    allowed = training - SPARE_ROWS
    if settings.k is None and allowed >= 1:
        largest = min(largest, allowed)
        smallest = min(smallest, largest)
    if largest > allowed:
        raise InputError(
            f"k = {settings.sizes[-1]} is too large for {len(cohort.truth):,} rows: a search may "
            f"have only {training:,} to train on, and it needs k + {SPARE_ROWS}",
            f"Use a k of at most {allowed}." if allowed >= 1 else "Use more folds, or more rows.",
        )
    if smallest > features:
        fault = f"k = {smallest} is more than the {features:,} usable features"
        raise InputError(fault, f"Use a k of at most {features}.")
    return replace(settings, k=(smallest, largest))


def _check_classes(cohort: Cohort) -> None:
    positives, negatives = cohort.class_patients
    if min(positives, negatives) == 0:
        raise InputError("there is one class only", "Two classes are needed.")
    if min(positives, negatives) < MIN_CLASS_PATIENTS:
        raise InputError(
            f"there are too few patients: {positives:,} positive and {negatives:,} negative",
            f"At least {MIN_CLASS_PATIENTS} of each are needed, to hold some out.",
        )


def _checked(values: Floats, cohort: Cohort) -> Floats:
    if values.ndim != 2 or len(values) != len(cohort.truth) or values.shape[1] == 0:
        fault = f"the features have the shape {values.shape}, for {len(cohort.truth):,} labels"
        raise InputError(fault, "Give one row of features for each label.")
    if values.shape[1] > MAX_FEATURES:
        fault = f"there are {values.shape[1]:,} features, and the limit is {MAX_FEATURES:,}"
        raise InputError(fault, "Leave some out, by a rule that does not look at the labels.")
    if not np.isfinite(values).all():
        raise InputError("a feature is missing or infinite", "Give finite numbers.")
    return np.ascontiguousarray(values, dtype=float)


def _observed(values: Floats, cohort: Cohort, settings: SelectionSettings, seed: int) -> Winners:
    return best_subsets(Scatter(values), cohort.truth, settings, stream(seed, "selection"))


def _without_singular_sizes(settings: SelectionSettings, winners: Winners) -> SelectionSettings:
    found = int(np.cumprod(np.isfinite(winners.areas)).sum())
    if not found:
        raise InputError(
            f"no subset of k = {settings.sizes[0]} gives a discriminant: the features are "
            "collinear, or vary in too few rows",
            "Use a smaller k, or other features.",
        )
    return replace(settings, k=(settings.sizes[0], settings.sizes[found - 1]))
