"""Shuffles, resamples and folds keep patients and lesions whole."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mammogaze.core.errors import InputError
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.selection.nulls import permuted, resampled, wild_bootstrap
from mammogaze.stats.selection_limits import fewest_training_rows
from mammogaze.stats.selection_settings import SelectionSettings

seeds = st.integers(0, 10**6)


def mixed_cohort(rng):
    """Patients with one to three lesions of one or two views, in no order."""
    rows = [
        (label, patient, lesion)
        for patient in range(rng.integers(10, 30))
        for lesion in range(rng.integers(1, 4))
        for label in [patient % 2 if lesion == 0 else rng.integers(2)] * rng.integers(1, 3)
    ]
    return Cohort.of(*rng.permutation(rows).T)


def label_sets(cohort, truth):
    """How many patients have each set of (views, label) of lesions."""
    views = np.bincount(cohort.lesion)[cohort.lesion]
    patients = (cohort.patient == each for each in set(cohort.patient))
    return Counter(tuple(sorted(zip(views[it], truth[it], strict=True))) for it in patients)


@given(seeds)
def test_a_permutation_exchanges_whole_label_sets(seed):
    rng = np.random.default_rng(seed)
    cohort = mixed_cohort(rng)
    labels = permuted(cohort.truth, cohort.strata(), rng)
    assert not set(cohort.lesion[labels]) & set(cohort.lesion[~labels])
    assert label_sets(cohort, labels) == label_sets(cohort, cohort.truth)


def test_every_allowed_labelling_is_equally_likely():
    """Two twins can swap, and one positive can be any lesion of two two-lesion patients: 2 × 4."""
    cohort = Cohort.of([1, 1, 0, 0, 1, 0, 0, 0], list("aabbccdd"), [1, 1, 1, 1, 1, 2, 1, 2])
    rng, strata = np.random.default_rng(1), cohort.strata()
    seen = Counter(tuple(permuted(cohort.truth, strata, rng)) for _ in range(800))
    assert len(seen) == 8
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


@given(seeds)
def test_a_mirror_turns_whole_patients_and_permutes_the_tied_columns(seed):
    rng = np.random.default_rng(seed)
    cohort = mixed_cohort(rng)
    noise = rng.normal(size=len(cohort.truth))
    for side in (cohort.truth, ~cohort.truth):
        noise[side] -= noise[side].mean()
    values = np.column_stack([noise + 7, -noise, noise + 100 * cohort.truth, cohort.truth + 1])
    drawn = wild_bootstrap(values, cohort)(rng)
    scales = drawn[:, :3] / noise[:, None]
    assert np.abs(scales / scales[0]) == pytest.approx(1)
    signs = np.sign(scales * [1, -1, 1])
    assert all(np.ptp(signs[cohort.patient == each]) == 0 for each in set(cohort.patient))
    assert label_sets(cohort, drawn[:, 3] == 2) == label_sets(cohort, cohort.truth)


def test_rows_that_no_shuffle_can_change_are_counted():
    assert Cohort.of([1, 1, 1, 1, 0, 1], list("aabbcd")).fixed_rows() == 4


@pytest.mark.parametrize("by_column", [False, True])
def test_a_bootstrap_draws_whole_patients(by_column):
    patient = np.arange(20).repeat(2)
    values = np.tile(np.arange(40.0)[:, None], 5)
    strata = Cohort.of(patient % 2, patient).strata()
    drawn = resampled(values, strata, np.random.default_rng(1), by_column=by_column)
    assert (drawn[::2] % 2 == 0).all()
    assert (drawn[1::2] == drawn[::2] + 1).all()
    assert len(set(drawn[:, 0])) < 40
    assert (drawn == drawn[:, :1]).all() != by_column


@given(seeds, st.integers(2, 12))
def test_folds_hold_whole_patients_and_both_classes(seed, most):
    rng = np.random.default_rng(seed)
    cohort = mixed_cohort(rng)
    folds = cohort.folds(most, rng)
    patients = [set(cohort.patient[folds == fold]) for fold in range(folds.max() + 1)]
    assert len(patients) == min(most, *cohort.class_patients)
    assert sum(map(len, patients)) == len(set(cohort.patient))
    assert np.ptp(list(map(len, patients))) <= 1
    assert set(folds[cohort.truth]) == set(folds[~cohort.truth]) == set(folds)


@given(seeds)
def test_no_inner_fold_has_fewer_rows_than_promised(seed):
    rng, settings = np.random.default_rng(seed), SelectionSettings()
    cohort = mixed_cohort(rng)
    training = cohort.take(cohort.folds(settings.outer_folds, rng) != 0)
    inner = training.folds(settings.inner_folds, rng)
    assert len(inner) - np.bincount(inner).max() >= fewest_training_rows(cohort, settings)


def test_a_lesion_has_one_label():
    with pytest.raises(InputError, match="differ in their label"):
        Cohort.of([1, 0], ["a", "a"], [1, 1])
