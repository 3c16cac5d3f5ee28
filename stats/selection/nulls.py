"""The whole search again on tables without a difference, and the p values that follow."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import stdtrit

from mammogaze.core.arrays import Array, Bools, Floats
from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort, Stratum
from mammogaze.stats.selection.discriminant import Scatter, standardised
from mammogaze.stats.selection.search import best_subsets
from mammogaze.stats.selection_limits import PLAIN_GAP_P
from mammogaze.stats.selection_settings import Null, SelectionSettings

REPLICATES_PER_TASK = 5
Flip = Callable[[np.random.Generator], Floats]
Draw = Callable[[np.random.Generator], tuple[Scatter, Bools]]


def null_aucs(
    values: Floats, cohort: Cohort, settings: SelectionSettings, *, seed: int, runner: Runner
) -> Floats:
    """(replicates, sizes): the largest AUC that the search finds in each replicate."""
    fitness = "training" if settings.null_fitness == "training" else settings.fitness
    tables, rules = partial(drawing, settings.null, values, cohort), settings.but(fitness=fitness)
    return replicated_aucs(tables, rules, f"{settings.null} null", seed=seed, runner=runner)


def replicated_aucs(
    tables: Callable[[], Draw], settings: SelectionSettings, name: str, *, seed: int, runner: Runner
) -> Floats:
    """The same for any null. `tables` prepares the draws in a worker, and `name` their streams."""
    starts = range(0, settings.nulls, REPLICATES_PER_TASK)
    tasks = [range(start, min(start + REPLICATES_PER_TASK, settings.nulls)) for start in starts]
    # Without the count, so that a longer null takes up the checkpoints of a shorter one.
    work = partial(_search_replicates, tables, settings.but(nulls=0), name, seed)
    done = runner.replicates(work, tasks, f"Null replicates, five a step: {name}") if tasks else []
    return np.vstack([np.empty((0, len(settings.sizes))), *(task["aucs"] for task in done)])


def min_p(observed: Floats, nulls: Floats) -> tuple[Floats, Floats]:
    """Each size's p, and its p adjusted for having tried every size.

    p = (b + 1) / (m + 1), where b of m replicates reach the observed AUC. Each replicate gets
    such a p too, and the adjusted p is the share whose smallest is as small (single-step min-P).
    A replicate without an AUC counts against the observed one.

    >>> min_p(np.array([0.9, 0.7]), np.array([[0.6, 0.8], [0.7, 0.6], [0.8, 0.6]]))
    (array([0.25, 0.5 ]), array([0.5 , 0.75]))
    """
    aucs = np.vstack([observed, np.nan_to_num(nulls, nan=np.inf)])
    reached = np.column_stack([np.sort(of_k).searchsorted(of_k, "right") for of_k in -aucs.T])
    as_small = reached.min(axis=1)[:, None] <= reached[0]
    return reached[0] / len(aucs), as_small.mean(axis=0)


def monte_carlo_se(p: float, replicates: int) -> float:
    """How much a p from so many replicates varies with the seed.

    >>> round(monte_carlo_se(0.05, 500), 4)
    0.0097
    """
    return float(np.sqrt(p * (1 - p) / replicates)) if replicates else np.nan


def _search_replicates(
    tables: Callable[[], Draw], settings: SelectionSettings, name: str, seed: int, replicates: range
) -> dict[str, Array]:
    draw = tables()
    streams = (stream(seed, name, replicate) for replicate in replicates)
    return {"aucs": np.array([best_subsets(*draw(rng), settings, rng).aucs for rng in streams])}


def drawing(null: Null, values: Floats, cohort: Cohort) -> Draw:
    """A function that draws one replicate's table and labels."""
    if null == "mirror":
        flip = wild_bootstrap(values, cohort)
        return lambda rng: (Scatter(flip(rng)), cohort.truth)
    truth, strata = cohort.truth, cohort.strata()
    if null == "permute":
        shared = Scatter(values)
        return lambda rng: (shared, permuted(truth, strata, rng))
    resample = partial(resampled, values, strata, by_column=null == "bootstrap-columns")
    return lambda rng: (Scatter(resample(rng)), permuted(truth, strata, rng))


def wild_bootstrap(values: Floats, cohort: Cohort) -> Flip:
    """A function that draws the table of the wild bootstrap, the null `mirror`."""
    tied = piled_up(values)
    return flipping(np.where(tied, values, _centred(standardised(values), cohort)), tied, cohort)


def flipping(centred: Floats, tied: Bools, cohort: Cohort) -> Flip:
    """Each patient's centred rows × +1 or −1: a wild bootstrap, in which a class keeps its spread.

    A change of sign would make a yes-or-no feature continuous, so `tied` columns are permuted.
    """
    strata = cohort.strata() if tied.any() else []

    def draw(rng: np.random.Generator) -> Floats:
        signs = 2.0 * rng.integers(2, size=cohort.patient.max() + 1) - 1
        table: Floats = centred * signs[cohort.patient, None]
        if strata:
            table[:, tied] = permuted(centred[:, tied], strata, rng)
        return table

    return draw


def piled_up(values: Floats) -> Bools:
    """The columns that have their least value, or their largest, in half of the rows or more.

    >>> piled_up(np.array([[0, 1, 5, 1], [0, 2, 6, 2], [1, 3, 7, 2], [1, 4, 7, 3]]))
    array([ True, False,  True, False])
    """
    ends = np.array([values.min(axis=0), values.max(axis=0)])
    return np.asarray(((values[:, None] == ends).mean(axis=0) >= 0.5).any(axis=0))


def permuted(rows: Array, strata: list[Stratum], rng: np.random.Generator) -> Array:
    """The labels or the values of `rows`, exchanged among patients of one shape."""
    shuffled = np.empty_like(rows)
    for stratum in strata:
        shuffled[stratum.rows] = rows[stratum.shuffled(rng)]
    return shuffled


def resampled(
    values: Floats, strata: list[Stratum], rng: np.random.Generator, *, by_column: bool
) -> Floats:
    """Each patient replaced by a random one of the same shape, perhaps anew for each column."""
    draws = values.shape[1] if by_column else 1
    source = np.empty((len(values), draws), np.intp)
    for stratum in strata:
        drawn = rng.integers(len(stratum.rows), size=(len(stratum.rows), draws))
        source[stratum.rows] = stratum.rows[drawn].transpose(0, 2, 1)
    return np.take_along_axis(values, source, axis=0)


def _centred(columns: Floats, cohort: Cohort) -> Floats:
    """Less the classes' common mean, in which the one that is better known counts for more.

    Where the means plainly differ (Welch's t), each class loses its own. Left in, such a gap would
    pass for the spread of a rare class, and hide a strong feature.
    """
    sides, patients = (columns[cohort.truth], columns[~cohort.truth]), cohort.class_patients
    means = np.array([side.mean(axis=0) for side in sides])
    variances = np.array([side.var(axis=0) for side in sides]) / (np.array(patients)[:, None] - 1)
    # One pair of weights for all columns keeps their linear relations.
    common = np.average(means, axis=0, weights=variances.sum(axis=1)[::-1])
    limit = stdtrit(min(patients) - 1, 1 - PLAIN_GAP_P / 2) * variances.sum(axis=0) ** 0.5
    centres = np.where(np.abs(means[0] - means[1]) > limit, means, common)
    return np.asarray(columns - np.where(cohort.truth[:, None], *centres))
