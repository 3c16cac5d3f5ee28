"""The interval of a share whose observations are not independent."""

import numpy as np
from scipy import special
from statsmodels.stats.proportion import proportion_confint


def share_interval(
    share: float, variance: float, df: float, *, observations: float, units: float
) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval at the effective sample size (Korn and Graubard).

    That size is p (1 − p) / variance, at most the `observations`, times (z / t)² for a variance
    on few df. A share of 0 or 1 has no variance, and counts its independent `units`.

    >>> np.round(share_interval(1.0, 0.0, np.inf, observations=40, units=10), 4)
    array([0.6915, 1.    ])
    """
    share = float(np.clip(round(share, 12), 0, 1))
    size = units
    if variance > 0 and 0 < share < 1:
        size = min(share * (1 - share) / variance, observations)
        size *= (special.ndtri(0.975) / special.stdtrit(df, 0.975)) ** 2
    low, high = proportion_confint(share * size, size, method="beta")
    return float(low), float(high)
