"""Whether features tell the classes apart among lesions of one size, and what they add to size.

Many features follow size, so a search beats its null wherever the classes differ in size alone.
Here the null is that they differ in nothing else. It is drawn as Freedman and Lane's is, with
flipped signs (Winkler et al., 2014): take the trend with size from each feature, flip the signs of
each patient's residuals at random, take the trend out again, and search. The statistic is the
mean of the best AUCs of one, two and three features.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy  # it imports a part on first use, which spares each worker a fifth of a second
from scipy.special import expit, ndtri

from mammogaze.core.arrays import Bools, Floats
from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort, ranks
from mammogaze.stats.roc import auc
from mammogaze.stats.selection.discriminant import Discriminant, Scatter, subset_auc
from mammogaze.stats.selection.nested import Fold, Nested
from mammogaze.stats.selection.nulls import Draw, flipping, min_p, piled_up, replicated_aucs
from mammogaze.stats.selection.search import observed_search
from mammogaze.stats.selection_limits import LARGEST_SUBSET, trend_terms
from mammogaze.stats.selection_settings import SelectionSettings

SPLINE_DEGREE = 3
RIDGE = 0.01
NO_RESIDUAL = 1e-9  # less is rounding, as of a feature that is size itself


@dataclass(frozen=True)
class BeyondSize:
    """What the features add to size. A figure is NaN if the part that it needs was skipped.

    p: of the null that the classes differ in size alone.
    auc_size: the AUC of size alone, whichever way it points.
    auc_with_size: the nested AUC, with size added to each fold's features.
    """

    p: float
    auc_size: float
    auc_with_size: float

    @property
    def gain(self) -> float:
        return self.auc_with_size - self.auc_size


def beyond_size(
    values: Floats,
    size: Floats,
    cohort: Cohort,
    settings: SelectionSettings,
    nested: Nested | None,
    *,
    seed: int,
    runner: Runner,
) -> BeyondSize:
    """Only the order of the sizes counts, so a diameter and an area give one result."""
    scores, truth = normal_scores(size), cohort.truth
    alone = auc(truth, scores)
    folds = nested.folds if nested else []
    together = [_auc_with_size(values, scores, truth, fold) for fold in folds]
    return BeyondSize(
        _p(values, scores, cohort, settings, seed, runner) if settings.nulls else np.nan,
        max(alone, 1 - alone),
        float(np.mean(together or np.nan)),
    )


def normal_scores(values: Floats) -> Floats:
    """Φ⁻¹(rank / (n + 1)) in each column, so that no outlier bends a trend."""
    return np.asarray(ndtri(ranks(values) / (len(values) + 1)))


def trend_basis(size: Floats, cohort: Cohort) -> Floats:
    """Orthonormal columns that span a regression spline, and the chance of a positive at a size.

    The knots lie at quantiles. The chance catches a sharp change of class, which a spline blurs.
    """
    terms = trend_terms(int(cohort.patient.max()) + 1)
    degree = min(terms, SPLINE_DEGREE)
    knots = np.quantile(size, np.linspace(0, 1, terms - degree + 2)[1:-1])
    pieces = np.maximum(size[:, None] - knots, 0) ** degree
    spline = scipy.linalg.orth(np.hstack([np.vander(size, degree + 1), pieces]), rcond=NO_RESIDUAL)
    chance = _logistic_fit(spline * np.sqrt(len(size)), cohort.truth)
    return np.asarray(scipy.linalg.orth(np.column_stack([spline, chance]), rcond=NO_RESIDUAL))


def _logistic_fit(design: Floats, truth: Bools) -> Floats:
    """Fitted probabilities. The ridge keeps the weights finite where size parts the classes."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = design @ weights
        value = (np.logaddexp(0, odds) - truth * odds).sum() + RIDGE * weights @ weights / 2
        return value, (expit(odds) - truth) @ design + RIDGE * weights

    weights = scipy.optimize.minimize(loss, np.zeros(design.shape[1]), jac=True, method="BFGS").x
    return np.asarray(expit(design @ weights))


def _p(
    values: Floats,
    size: Floats,
    cohort: Cohort,
    settings: SelectionSettings,
    seed: int,
    runner: Runner,
) -> float:
    basis = trend_basis(size, cohort)
    residuals = _without_trend(normal_scores(values), basis)
    varying = np.abs(residuals).max(axis=0) > NO_RESIDUAL
    if not varying.any():
        return 1.0
    residuals, tied = residuals[:, varying], piled_up(values)[varying]
    largest = min(LARGEST_SUBSET, settings.sizes[-1], residuals.shape[1])
    rules = settings.but(k=(1, largest), search="default")
    rng = stream(seed, "beyond size")
    observed = observed_search(residuals, cohort.truth, rules, rng, runner).aucs
    drawing = partial(_drawing, residuals, tied, basis, cohort)
    nulls = replicated_aucs(drawing, rules, "size null", seed=seed, runner=runner)
    if not (usable := np.isfinite(observed)).any():
        return 1.0
    aucs = np.vstack([observed, nulls])[:, usable].mean(axis=1, keepdims=True).round(12)
    return float(min_p(aucs[0], aucs[1:])[0][0])


def _drawing(residuals: Floats, tied: Bools, basis: Floats, cohort: Cohort) -> Draw:
    flip = flipping(residuals, tied, cohort)
    return lambda rng: (Scatter(_without_trend(flip(rng), basis)), cohort.truth)


def _without_trend(columns: Floats, basis: Floats) -> Floats:
    """Not by a matrix product, whose rounding depends on the number of cores."""
    weights = np.einsum("rt,rc->tc", basis, columns)
    return np.asarray(columns - np.einsum("rt,tc->rc", basis, weights))


def _auc_with_size(values: Floats, size: Floats, truth: Bools, fold: Fold) -> float:
    columns = np.column_stack([values[:, fold.subset], size])
    training, labels = np.delete(columns, fold.rows, axis=0), np.delete(truth, fold.rows)
    if np.isfinite(subset_auc(training, labels, held_out=False)):
        return auc(truth[fold.rows], Discriminant.fit(training, labels).scores(columns[fold.rows]))
    return fold.auc  # size is constant, or is one of the features
