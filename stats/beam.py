"""The default search: grow the best subsets by one feature, then swap features until it stalls.

The Mahalanobis distance screens a feature for a hundredth of the cost of an area, but misjudges
long-tailed ones. So many subsets take their screened additions, and the very best try every one.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.stats.archive import Archive
from mammogaze.stats.discriminant import FEATURE
from mammogaze.stats.kernel import UNUSABLE, Sample, screen_additions
from mammogaze.stats.selection_settings import SelectionSettings

SCREENED_AT_ONCE = 2**16  # numbers: they stay in the processor's cache
PILOT_STEP = 8  # every eighth parent sets the screen's bar
SWAP_SHARE = 4  # a round of swaps scores this many times fewer subsets than the growth did


def grow_beam(sample: Sample, settings: SelectionSettings) -> Iterator[Archive]:
    """The subsets met at each size from 1 up. Where there are few in all, every one is scored."""
    features = len(sample.columns)
    parents: Ints = np.empty((1, 0), FEATURE)
    for k in range(1, settings.sizes.stop):
        archive = Archive(
            sample, k, expected=settings.beam_scored + settings.beam_unscreened * features
        )
        if k == 1 or comb(features, k) <= settings.beam_scored:
            archive.add(_all_subsets(features, k))
        elif len(parents):
            archive.add(_screened_additions(sample, parents, settings.beam_scored))
            archive.add(_all_additions(features, parents[: settings.beam_unscreened]))
            _swap_until_stalled(archive, settings)
        yield archive
        parents = archive.subsets[archive.best(settings.beam_width)]


def _swap_until_stalled(archive: Archive, settings: SelectionSettings) -> None:
    """Replace one feature of each leading subset, until the leaders have all had their turn."""
    sample, many = archive.sample, 2 * settings.beam_unscreened
    few = -(-settings.beam_unscreened // 15)
    screened: set[int] = set()
    tried: set[int] = set()
    while (leaders := archive.best(many).tolist()) and archive.areas[leaders[0]] < 1:
        if waiting := [place for place in leaders if place not in screened]:
            most = settings.beam_scored * len(waiting) // (SWAP_SHARE * many) + 1
            archive.add(_screened_additions(sample, _less_one(archive.subsets[waiting]), most))
            screened.update(waiting)
        elif waiting := [place for place in leaders[:few] if place not in tried]:
            archive.add(_all_additions(len(sample.columns), _less_one(archive.subsets[waiting])))
            tried.update(waiting)
        else:
            return


def _screened_additions(sample: Sample, parents: Ints, most: int) -> Ints:
    """About `most` of the parents' extensions: those whose classes lie furthest apart."""
    features, width = len(sample.columns), len(sample.gap)
    rows = max(1, SCREENED_AT_ONCE // width)
    block = np.empty((rows, width))

    def screened(subsets: Ints) -> Iterator[tuple[int, Floats]]:
        for start in range(0, len(subsets), rows):
            part = subsets[start : start + rows]
            screen_additions(sample, part, block)
            block[: len(part), features:] = UNUSABLE
            yield start, block[: len(part)].ravel()

    pilot = np.ascontiguousarray(parents[::PILOT_STEP])
    distances = np.concatenate([part.copy() for _, part in screened(pilot)])
    passing = min(len(distances), -(-most * len(pilot) // len(parents)))
    bar = max(np.partition(distances, -passing)[-passing], 0)
    found = [start * width + np.flatnonzero(part >= bar) for start, part in screened(parents)]
    # Tied distances could let any number through.
    parent, feature = np.divmod(np.concatenate(found)[: 2 * most], width)
    return np.column_stack([parents[parent], feature.astype(FEATURE)])


def _all_additions(features: int, parents: Ints) -> Ints:
    lacking = np.ones((len(parents), features), bool)
    np.put_along_axis(lacking, parents, False, axis=1)
    parent, feature = np.nonzero(lacking)
    return np.column_stack([parents[parent], feature.astype(FEATURE)])


def _less_one(subsets: Ints) -> Ints:
    """Each subset without each of its features in turn."""
    k = subsets.shape[1]
    kept = np.nonzero(~np.eye(k, dtype=bool))[1]
    return np.ascontiguousarray(subsets[:, kept].reshape(-1, k - 1))


@lru_cache(maxsize=64)
def _all_subsets(features: int, k: int) -> Ints:
    return np.array(list(combinations(range(features), k)), FEATURE)
