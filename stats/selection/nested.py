"""The nested estimate: the search and the choice of k, repeated without the patients tested."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Array, Bools, Floats, Ints
from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.roc import auc, score_interval
from mammogaze.stats.selection.discriminant import Discriminant, Scatter
from mammogaze.stats.selection.search import Winners, best_subsets
from mammogaze.stats.selection_limits import LOWER_INFLATION, UPPER_INFLATION
from mammogaze.stats.selection_settings import SelectionSettings

FoldName = tuple[int, int]  # the repeat and the fold, counted from 1


@dataclass(frozen=True)
class Fold:
    """One outer fold: what was chosen without its rows, and how it did on them.

    subset, scores, auc: of the size that the inner folds chose. aucs: of every size.
    """

    name: FoldName
    rows: Ints
    subset: Ints
    scores: Floats
    auc: float
    aucs: Floats


@dataclass(frozen=True)
class Nested:
    """The mean of the folds' AUCs, with its 95% interval."""

    auc: float
    low: float
    high: float
    folds: list[Fold]

    @property
    def aucs(self) -> Floats:
        """The held-out AUC of each size, had it been fixed beforehand."""
        return np.asarray(np.mean([fold.aucs for fold in self.folds], axis=0))

    @property
    def monte_carlo_se(self) -> float:
        """How much `auc` varies with the seed, from the spread of the repeats. NaN with one."""
        aucs = pd.Series([fold.auc for fold in self.folds], [fold.name[0] for fold in self.folds])
        return float(aucs.groupby(level=0).mean().sem())


def nested_estimate(
    values: Floats, cohort: Cohort, settings: SelectionSettings, *, seed: int, runner: Runner
) -> Nested:
    """AUCs are taken within folds: the scores of different discriminants share no scale."""
    tests: dict[FoldName, Bools] = {}
    for repeat in range(1, settings.outer_repeats + 1):
        deal = cohort.folds(settings.outer_folds, stream(seed, "outer folds", repeat))
        tests |= {(repeat, fold + 1): deal == fold for fold in range(deal.max() + 1)}
    work = partial(_outer_fold, values, cohort, settings.but(nulls=0), seed)
    finished = runner.replicates(work, list(tests.items()), "Nested folds")
    held_out = map(np.flatnonzero, tests.values())
    folds = [
        Fold(name, rows, done["subset"], done["scores"], float(done["auc"]), done["aucs"])
        for name, rows, done in zip(tests, held_out, finished, strict=True)
    ]
    mean_auc = float(np.mean([fold.auc for fold in folds]))
    low, _ = score_interval(mean_auc, *cohort.class_patients, inflation=LOWER_INFLATION)
    _, high = score_interval(mean_auc, *cohort.class_patients, inflation=UPPER_INFLATION)
    return Nested(mean_auc, low, high, folds)


def best_size(aucs: Floats) -> int:
    """The position of the largest AUC. A tie goes to the smaller size, whatever the rounding."""
    return int(np.argmax(aucs > aucs.max() - 1e-12))


def _outer_fold(
    values: Floats,
    cohort: Cohort,
    settings: SelectionSettings,
    seed: int,
    task: tuple[FoldName, Bools],
) -> dict[str, Array]:
    name, test = task
    rng = stream(seed, "outer fold", *name)
    chosen = _choose_size(values[~test], cohort.take(~test), settings, rng)
    winners, scores, aucs = _train_and_test(values, cohort.truth, test, settings, rng)
    best = {"subset": winners.subsets[chosen], "scores": scores[chosen]}
    return best | {"auc": np.array(aucs[chosen]), "aucs": aucs}


def _choose_size(
    values: Floats, cohort: Cohort, settings: SelectionSettings, rng: np.random.Generator
) -> int:
    if len(settings.sizes) == 1:
        return 0
    deal = cohort.folds(settings.inner_folds, rng)
    tests = [deal == fold for fold in range(deal.max() + 1)]
    aucs = [_train_and_test(values, cohort.truth, test, settings, rng)[2] for test in tests]
    return best_size(np.mean(aucs, axis=0))


def _train_and_test(
    values: Floats, truth: Bools, test: Bools, settings: SelectionSettings, rng: np.random.Generator
) -> tuple[Winners, Floats, Floats]:
    """Each size's winner without the `test` rows, its scores for them, and their AUC.

    A size without a winner scores all rows alike, which is chance.
    """
    training, tested = values[~test], values[test]
    winners = best_subsets(Scatter(training), truth[~test], settings, rng)
    scores = np.zeros((len(winners.aucs), len(tested)))
    for at in np.flatnonzero(np.isfinite(winners.aucs)):
        subset = winners.subsets[at]
        scores[at] = Discriminant.fit(training[:, subset], truth[~test]).scores(tested[:, subset])
    return winners, scores, np.array([auc(truth[test], of_size) for of_size in scores])
