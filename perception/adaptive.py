"""Fixations as the time between saccades, with a speed limit that follows the noise."""

import numpy as np

from mammogaze.perception.sampling import true_runs
from mammogaze.perception.trace import Found, Trace, running_sums


def adaptive_fixations(trace: Trace, *, noise_ratio: float, min_ms: float) -> Found:
    sums, at = running_sums(trace.position_deg), np.arange(len(trace.time_ms))
    reach = trace.samples_in(8)
    low, high = np.maximum(at - reach, trace.first), np.minimum(at + reach + 1, trace.stop)
    step = (sums[:, high] - sums[:, at]) / (high - at)
    step -= (sums[:, at + 1] - sums[:, low]) / (at + 1 - low)
    speed = np.hypot(*step) * 1000 / (reach * trace.period_ms)
    still = (speed <= max(15, noise_ratio * np.median(speed))) & (at > trace.first)
    first, stop = true_runs(still)
    kept = trace.end_ms[stop - 1] - trace.time_ms[first] >= min_ms
    first, stop = first[kept], stop[kept]
    return first, stop, (sums[:, stop] - sums[:, first]) / (stop - first)
