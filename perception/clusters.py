"""Dwell clusters: fixations that lie together, with return visits added up."""

import math

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats, Ints
from mammogaze.perception.displays import SCALE, prevailing_scale

CLUSTER_COLUMNS = ["view", "x", "y", "dwell_ms", "fixations", "visits", *SCALE]


def dwell_clusters(fixations: pd.DataFrame, *, radius_deg: float) -> pd.DataFrame:
    """One reading's clusters, in the order of their first fixations.

    In time order, a fixation joins the current cluster if it is on the same view and within
    `radius_deg` of the cluster's mean. Clusters of a view that lie as close are then merged, the
    closest pair first. This follows Nodine and Kundel in outline only.
    """
    view = fixations.view.to_numpy(object)
    places = fixations[["x", "y", *SCALE]].to_numpy(float)
    duration_ms, number = fixations.duration_ms.to_numpy(), fixations.fixation.to_numpy()
    cluster = _runs(view, places, radius_deg)
    for name in set(view):
        on_view = view == name
        cluster[on_view] = _merged(cluster[on_view], places[on_view], radius_deg)
    rows = [
        (
            view[members[0]],
            *places[members, :2].mean(axis=0),
            duration_ms[members].sum(),
            len(set(number[members])),
            count_visits(number[members]),
            *prevailing_scale(places[members, 2:], duration_ms[members]),
        )
        for members in (np.flatnonzero(cluster == each) for each in np.unique(cluster))
    ]
    return pd.DataFrame(rows, columns=CLUSTER_COLUMNS)


def count_visits(fixation_numbers: Ints) -> int:
    """Unbroken runs among these rising numbers.

    >>> count_visits(np.array([3, 4, 9]))
    2
    """
    return int(np.count_nonzero(np.diff(fixation_numbers, prepend=-2) > 1))


def _runs(view: np.ndarray, places: Floats, radius_deg: float) -> Ints:
    """Each fixation's run, named by the index of the run's first fixation."""
    run = np.zeros(len(view), np.int64)
    first, sum_x, sum_y = 0, 0.0, 0.0
    for at, (x, y, across, down) in enumerate(places.tolist()):
        if size := at - first:
            away_deg = math.hypot((x - sum_x / size) / across, (y - sum_y / size) / down)
            if view[at] != view[first] or away_deg > radius_deg:
                first, sum_x, sum_y = at, 0.0, 0.0
        run[at], sum_x, sum_y = first, sum_x + x, sum_y + y
    return run


def _merged(run: Ints, places: Floats, radius_deg: float) -> Ints:
    """Centroid linkage. Each cluster remembers its nearest, so no step looks at all pairs."""
    names, member_of, sizes = np.unique(run, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(member_of, each) / sizes for each in places.T])
    nearest_deg, partner = np.full(len(names), np.inf), np.zeros(len(names), np.int64)
    stale = np.arange(len(names))
    while True:
        for at in stale:
            offsets = (means[:, :2] - means[at, :2]) / ((means[:, 2:] + means[at, 2:]) / 2)
            distances_deg = np.where(sizes > 0, np.hypot(*offsets.T), np.inf)
            distances_deg[at] = np.inf
            partner[at] = distances_deg.argmin()
            nearest_deg[at] = distances_deg[partner[at]]
        closest = nearest_deg.argmin()
        if nearest_deg[closest] > radius_deg:
            return names[member_of]
        kept, gone = pair = sorted([closest, partner[closest]])
        means[kept] = sizes[pair] @ means[pair] / sizes[pair].sum()
        sizes[kept], sizes[gone], nearest_deg[gone] = sizes[pair].sum(), 0, np.inf
        member_of[member_of == gone] = partner[kept] = kept
        stale = np.flatnonzero((sizes > 0) & ((partner == kept) | (partner == gone)))
