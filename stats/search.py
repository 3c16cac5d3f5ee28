"""The best subset of each size, by either search."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mammogaze.core.arrays import Bools, Floats, Ints
from mammogaze.stats.archive import Archive
from mammogaze.stats.beam import grow_beam
from mammogaze.stats.discriminant import Scatter
from mammogaze.stats.genetic import evolve
from mammogaze.stats.kernel import Sample
from mammogaze.stats.selection_settings import SelectionSettings

NO_FEATURE = -1


@dataclass(frozen=True)
class Winners:
    """One row for each size. Where every subset was singular, it has no features and area NaN.

    features: (sizes, largest size) of column positions, filled up with NO_FEATURE.
    """

    areas: Floats
    features: Ints

    def subset(self, at: int) -> Ints:
        subset: Ints = self.features[at][self.features[at] != NO_FEATURE]
        return subset


def best_subsets(
    scatter: Scatter, truth: Bools, settings: SelectionSettings, rng: np.random.Generator
) -> Winners:
    """Search each of `settings.sizes` for the subset whose discriminant has the largest area."""
    sizes = settings.sizes
    winners = Winners(np.full(len(sizes), np.nan), np.full((len(sizes), sizes[-1]), NO_FEATURE))
    if min(truth.sum(), (~truth).sum()) < 2:
        return winners
    sample = scatter.labelled(truth, held_out=settings.fitness == "leave-one-out")
    paper = settings.search == "paper"
    for archive in _evolved(sample, settings, rng) if paper else grow_beam(sample, settings):
        if archive.k in sizes and len(best := archive.best(1)):
            at = sizes.index(archive.k)
            winners.areas[at] = archive.areas[best[0]]
            winners.features[at, : archive.k] = np.sort(archive.subsets[best[0]])
    return winners


def _evolved(
    sample: Sample, settings: SelectionSettings, rng: np.random.Generator
) -> Iterator[Archive]:
    # A stream for each size, so that its winner does not depend on which others are asked for.
    streams = rng.spawn(settings.sizes.stop)
    return (evolve(sample, k, settings, streams[k]) for k in settings.sizes)
