"""Which lesion a look or a mark hits. Where several qualify, the nearest takes it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Array, Bools, Floats, Pair
from mammogaze.core.errors import InputError
from mammogaze.core.lesions import Lesion
from mammogaze.core.views import View
from mammogaze.perception.displays import SCALE


def cancers_looked_at(looks: pd.DataFrame, views: Mapping[str, View], radius_deg: float) -> Array:
    """For each fixation or cluster, the malignant lesion that it hits, or ""."""
    names = np.full(len(looks), "", object)
    view, places = looks.view.to_numpy(object), looks[["x", "y", *SCALE]].to_numpy(float)
    for name in set(view):
        if lesions := views[name].lesions:
            points, px_per_deg = np.hsplit(places[view == name], 2)
            hit = gaze_hits(points, px_per_deg, lesions, radius_deg)
            names[view == name] = [it.name if it and it.malignant else "" for it in hit]
    return names


def gaze_hits(
    points: Floats, px_per_deg: Floats, lesions: Sequence[Lesion], radius_deg: float
) -> list[Lesion | None]:
    """Gaze hits a lesion when it lies inside it, or within `radius_deg` of its centre."""
    hits = [
        (np.hypot(*((points - (it.shape.x, it.shape.y)) / px_per_deg).T) <= radius_deg)
        | it.shape.holds(points)
        for it in lesions
    ]
    return _nearest(points, np.column_stack(hits), lesions, (1.0, 1.0))


def mark_hits(
    points: Floats, lesions: Sequence[Lesion], pixel_mm: Pair | None, margin_mm: float
) -> list[Lesion | None]:
    """A mark hits a lesion when it lies inside it, or within `margin_mm` of its border."""
    if not lesions:
        return [None] * len(points)
    unit = pixel_mm or (1.0, 1.0)
    gaps = np.column_stack([it.shape.gap(points, unit_per_px=unit) for it in lesions])
    if pixel_mm is None and margin_mm > 0 and gaps.min(axis=1).any():
        raise InputError(
            f"the image's pixel size is unknown, so it cannot be told whether a mark lies within "
            f"{margin_mm:g} mm of a lesion",
            "Give pixel_mm, or set mark_margin_mm = 0.",
        )
    return _nearest(points, gaps <= (margin_mm if pixel_mm else 0), lesions, unit)


def _nearest(
    points: Floats, hits: Bools, lesions: Sequence[Lesion], unit_per_px: Pair
) -> list[Lesion | None]:
    """By the distance to the border, which is 0 inside; then to the centre; then a cancer first."""

    def remoteness(lesion: Lesion, point: Floats) -> tuple[float, float, bool, str]:
        from_centre = (point - (lesion.shape.x, lesion.shape.y)) * unit_per_px
        gap = lesion.shape.gap(point[None], unit_per_px=unit_per_px)[0]
        return gap, np.hypot(*from_centre), not lesion.malignant, lesion.name

    taken: list[Lesion | None] = [None] * len(points)
    for at in np.flatnonzero(hits.any(axis=1)):
        rivals = [lesion for lesion, hit in zip(lesions, hits[at], strict=True) if hit]
        taken[at] = (
            min(rivals, key=lambda it: remoteness(it, points[at])) if rivals[1:] else rivals[0]
        )
    return taken
