"""Sampling as the timestamps show it: the period, and what is missing."""

import math

import numpy as np

from mammogaze.core.arrays import Bools, Floats, Ints

# An interval of this many periods holds a missing sample; a shorter one is jitter.
GAP_PERIODS = 1.75


def typical_period_ms(time_ms: Floats) -> float:
    """The mean interval, gaps aside. A median would make 58.8 Hz of 60 Hz in whole milliseconds.

    >>> round(1000 / typical_period_ms(np.array([0.0, 17, 33, 50, 500, 517, 533, 550])))
    60
    """
    intervals = np.diff(time_ms)
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return math.nan
    rough = intervals[intervals <= 3 * np.median(intervals)].mean()
    return float(intervals[intervals < GAP_PERIODS * rough].mean())


def dropped_samples(time_ms: Floats, period_ms: float) -> int:
    """Samples that the tracker never wrote. One that is merely late does not count.

    >>> dropped_samples(np.array([0.0, 10, 40, 50]), 10)
    2
    """
    periods = np.diff(time_ms) / period_ms
    in_gaps = np.rint(periods[periods >= GAP_PERIODS] - 1).sum()
    return int(max(0, min(in_gaps, np.rint((periods - 1).sum()))))


def true_runs(flags: Bools) -> tuple[Ints, Ints]:
    """The first index of each run of True, and the index after its last.

    >>> true_runs(np.array([True, True, False, True]))
    (array([0, 3]), array([2, 4]))
    """
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]
