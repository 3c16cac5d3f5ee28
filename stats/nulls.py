"""The whole search again on tables without a difference, and the p values that follow."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mammogaze.core.arrays import Array, Bools, Floats, Ints
from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort, Stratum
from mammogaze.stats.discriminant import Scatter, standardised
from mammogaze.stats.search import best_subsets
from mammogaze.stats.selection_settings import Null, SelectionSettings

REPLICATES_PER_TASK = 5

Draw = Callable[[np.random.Generator], tuple[Scatter, Bools]]


def null_areas(
    values: Floats, cohort: Cohort, settings: SelectionSettings, *, seed: int, runner: Runner
) -> Floats:
    """(replicates, sizes): the largest area that the search finds in each replicate."""
    fitness = "training" if settings.null_fitness == "training" else settings.fitness
    # Without the count, so that a longer null takes up the checkpoints of a shorter one.
    rules = replace(settings, fitness=fitness, nulls=0)
    starts = range(0, settings.nulls, REPLICATES_PER_TASK)
    tasks = [range(start, min(start + REPLICATES_PER_TASK, settings.nulls)) for start in starts]
    work = partial(_search_replicates, values, cohort, cohort.strata(), rules, seed)
    done = runner.replicates(work, tasks, "Null replicates, in fives") if tasks else []
    return np.vstack([np.empty((0, len(settings.sizes))), *(each["areas"] for each in done)])


def min_p(observed: Floats, nulls: Floats) -> tuple[Floats, Floats]:
    """Each size's p, and its p adjusted for having tried every size.

    p = (b + 1) / (m + 1), where b of m replicates reach the observed area. Each replicate gets
    such a p too, and the adjusted p is the share whose smallest is as small (single-step min-P).
    A replicate without an area counts against the observed one.

    >>> min_p(np.array([0.9, 0.7]), np.array([[0.6, 0.8], [0.7, 0.6], [0.8, 0.6]]))
    (array([0.25, 0.5 ]), array([0.5 , 0.75]))
    """
    areas = np.vstack([observed, np.nan_to_num(nulls, nan=np.inf)])
    reached = np.column_stack([np.sort(each).searchsorted(each, "right") for each in -areas.T])
    as_small = reached.min(axis=1)[:, None] <= reached[0]
    return reached[0] / len(areas), as_small.mean(axis=0)


def permuted(rows: Array, strata: list[Stratum], rng: np.random.Generator) -> Array:
    """The labels or the values of `rows`, exchanged among patients of one shape."""
    shuffled = np.empty_like(rows)
    for stratum in strata:
        shuffled[stratum.rows] = rows[stratum.shuffled(rng)]
    return shuffled


def mirrored(
    centred: Floats, tied: Bools, patient: Ints, strata: list[Stratum], rng: np.random.Generator
) -> Floats:
    """Each patient's rows × +1 or −1: a wild bootstrap, in which each class keeps its spread.

    Mirroring would break the ties of the `tied` columns, so those are permuted instead.
    """
    values: Floats = centred * rng.choice([-1.0, 1.0], patient.max() + 1)[patient, None]
    if tied.any():
        values[:, tied] = permuted(centred[:, tied], strata, rng)
    return values


def mostly_tied(values: Floats) -> Bools:
    """The columns in which half of the rows or more have one value.

    >>> mostly_tied(np.array([[0, 1, 5], [0, 2, 5], [1, 3, 6], [1, 4, 7]]))
    array([ True, False,  True])
    """
    ordered, span = np.sort(values, axis=0), (len(values) - 1) // 2
    return np.asarray((ordered[span:] == ordered[: len(values) - span]).any(axis=0))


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


def _search_replicates(
    values: Floats,
    cohort: Cohort,
    strata: list[Stratum],
    settings: SelectionSettings,
    seed: int,
    replicates: range,
) -> dict[str, Array]:
    draw = _drawing(settings.null, values, cohort, strata)
    streams = (stream(seed, "selection null", replicate) for replicate in replicates)
    return {"areas": np.array([best_subsets(*draw(rng), settings, rng).areas for rng in streams])}


def _drawing(null: Null, values: Floats, cohort: Cohort, strata: list[Stratum]) -> Draw:
    """A function that draws one replicate's table and labels."""
    truth = cohort.truth
    if null == "mirror":
        mirror = partial(
            mirrored, standardised(values), mostly_tied(values), cohort.patient, strata
        )
        return lambda rng: (Scatter(mirror(rng)), truth)
    if null == "permute":
        shared = Scatter(values)
        return lambda rng: (shared, permuted(truth, strata, rng))
    resample = partial(resampled, values, strata, by_column=null == "bootstrap-columns")
    return lambda rng: (Scatter(resample(rng)), permuted(truth, strata, rng))
