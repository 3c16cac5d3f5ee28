"""The limits and fixed choices of a feature search, apart so that they do not load numba."""

import numpy as np

from mammogaze.core.errors import InputError
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.selection_settings import SelectionSettings

MIN_CLASS_PATIENTS = 4  # two are then left to train on, inside an outer and an inner fold
MAX_FEATURES = 12_000  # their scatter matrix takes 1.1 GB in each process
SPARE_ROWS = 3  # two class means, and the row that is left out
LARGEST_SUBSET = 3  # in the test beyond size: larger ones reach AUCs near 1 by chance
PLAIN_GAP_P = 0.001  # below this, the mirror null takes a gap between the classes as real
# Folds share their patients and the search adds its own variance, so the standard error of one
# fixed score is too small. The final search has more rows than any fold's, and may find features
# that they missed, so the upper limit needs more room. benchmarks/selection_levels.py checks both.
LOWER_INFLATION, UPPER_INFLATION = 1.5, 2.5


def fit_sizes(settings: SelectionSettings, cohort: Cohort, *, features: int) -> SelectionSettings:
    """Refuse a cohort that is too small for the sizes asked for, and cut the usual ones to fit."""
    positives, negatives = cohort.class_patients
    if min(positives, negatives) == 0:
        raise InputError("there is one class only", "Two classes are needed.")
    if min(positives, negatives) < MIN_CLASS_PATIENTS:
        fault = f"there are too few patients: {positives:,} positive and {negatives:,} negative"
        raise InputError(fault, f"Each class needs {MIN_CLASS_PATIENTS}, to hold some out.")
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
    return settings.but(k=(smallest, largest))


def fewest_training_rows(cohort: Cohort, settings: SelectionSettings) -> int:
    """The rows that the smallest search has, however the folds fall."""
    rows = np.sort(np.bincount(cohort.patient))
    rarer = min(cohort.class_patients)
    levels = [settings.outer_folds, settings.inner_folds][: min(2, len(settings.sizes))]
    for most in levels if settings.outer_repeats else []:
        folds = min(most, rarer)
        rows, rarer = rows[: len(rows) * (folds - 1) // folds], rarer * (folds - 1) // folds
    return int(rows.sum())


def trend_terms(patients: int) -> int:
    """A trend's degrees of freedom. More patients would show a finer misfit, so they get more.

    >>> [trend_terms(patients) for patients in (12, 40, 58, 500)]
    [2, 3, 4, 8]
    """
    return round(float(np.cbrt(patients)))
