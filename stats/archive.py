"""A search's memory: every subset of one size that it has met, each scored once."""

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.compiling import kernel
from mammogaze.stats.discriminant import FEATURE
from mammogaze.stats.kernel import UNUSABLE, Sample, score_subsets

EMPTY = -1
PLACE = np.int32  # the type of a subset's position in the archive
# A subset's key is the sum of its features' keys, so their order does not matter.
FEATURE_KEYS = np.random.default_rng(0).integers(2**64, size=2**16, dtype=np.uint64)


class Archive:
    """Subsets in order of arrival. The arrays have room to spare beyond `size`."""

    def __init__(self, sample: Sample, k: int, *, expected: int) -> None:
        self.sample, self.k, self.size = sample, k, 0
        self.subsets: Ints = np.empty((0, k), FEATURE)
        self.areas: Floats = np.empty(0)
        self._separations: Floats = np.empty(0)
        self._grow(expected)

    def add(self, subsets: Ints) -> Ints:
        """Score those that are new, and give the place of each."""
        known, places = self.size, np.empty(len(subsets), PLACE)
        if known + len(subsets) > len(self.areas):
            self._grow(known + len(subsets))
        self.size = self._admit(known, subsets, places)
        new = slice(known, self.size)
        score_subsets(self.sample, self.subsets[new], self.areas[new], self._separations[new])
        return places

    def best(self, count: int) -> Ints:
        """The places of the best usable subsets, in order.

        Of two with one area, the better has its classes further apart.
        """
        less_than_a_tie = 0.25 / (self.sample.positives * self.sample.negatives)
        merits = self.areas[: self.size] + less_than_a_tie * self._separations[: self.size]
        bar = np.partition(merits, -count)[-count] if count < self.size else UNUSABLE
        places = np.flatnonzero(merits >= max(bar, 0))
        return places[np.argsort(-merits[places], kind="stable")[:count]]

    def _grow(self, needed: int) -> None:
        kept, capacity = self.subsets[: self.size], 1 << needed.bit_length()
        self.subsets = np.empty((capacity, self.k), FEATURE)
        self._keys = np.empty(capacity, np.uint64)
        self._slots = np.full(2 * capacity, EMPTY, PLACE)
        self._admit(0, kept, np.empty(self.size, PLACE))
        scores = np.empty((2, capacity))
        scores[:, : self.size] = self.areas[: self.size], self._separations[: self.size]
        self.areas, self._separations = scores

    def _admit(self, size: int, subsets: Ints, places: Ints) -> int:
        return _look_up(subsets, places, FEATURE_KEYS, self._slots, self._keys, self.subsets, size)


@kernel()
def _look_up(
    subsets: Ints, places: Ints, feature_keys: Ints, slots: Ints, keys: Ints, known: Ints, size: int
) -> int:
    """Find each subset in a hash table of places, append the new ones, and count all."""
    mask = np.uint64(len(slots) - 1)
    for at in range(len(subsets)):
        key = np.uint64(0)
        for j in range(subsets.shape[1]):
            key += feature_keys[subsets[at, j]]
        slot = key & mask
        while slots[slot] != EMPTY and keys[np.uint32(slots[slot])] != key:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] == EMPTY:
            slots[slot], keys[size] = size, key
            for j in range(subsets.shape[1]):
                known[size, j] = subsets[at, j]
            size += 1
        places[at] = slots[slot]
    return size
