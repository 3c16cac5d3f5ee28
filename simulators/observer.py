"""A model observer: the places in a case that could be a mass, and how much each looks like one.

It sees pixels and anatomy, never the truth. As in Gifford, Liang and Das (2016), the local maxima
of a filter are the only candidates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max

from mammogaze.core.arrays import Bools, Floats
from mammogaze.simulators.anatomy import Anatomy
from mammogaze.simulators.cases import View
from mammogaze.simulators.film import Film
from mammogaze.simulators.workstation import Workstation

GRID_MM = 1.0
SCALES_MM = (3.5, 5.5)
CANDIDATES_PER_VIEW = 10
CANDIDATE_SPACING_MM = 14
GREY_PER_SUSPICION = 2.0
SCAN_STEP_MM = 8
SAME_DEPTH_MM = 8.0


@dataclass(frozen=True, eq=False)
class Scene:
    """What a reader can attend to, in degrees.

    counterparts: whether two candidates could be one lesion in two views of a breast.
    tissue_deg: places all over the tissue, for looks that have no target.
    """

    candidates_deg: Floats
    strengths: Floats
    counterparts: Bools
    tissue_deg: Floats
    station: Workstation


def observe(views: Sequence[View], anatomies: Sequence[Anatomy], station: Workstation) -> Scene:
    """The scene of a case whose views stand in this order."""
    grid = station.film.no_finer_than(GRID_MM)
    places_mm, step = grid.places_mm(), round(SCAN_STEP_MM / grid.pixel_mm)
    candidates, strengths, depths, tissue = [], [], [], []
    for at, (view, anatomy) in enumerate(zip(views, anatomies, strict=True)):
        inside = anatomy.under_skin_mm(places_mm) > 8
        response = blobness(_shrunken(view, grid), grid)
        response *= inside & (anatomy.into_muscle_mm(places_mm) < -3)
        spacing = round(CANDIDATE_SPACING_MM / grid.pixel_mm)
        peaks = peak_local_max(response, spacing, exclude_border=4, num_peaks=CANDIDATES_PER_VIEW)
        found_mm = places_mm[*peaks.T]
        candidates.append(station.to_deg(at, view.film.to_px(found_mm)))
        strengths.append(response[*peaks.T] / GREY_PER_SUSPICION)
        depths.append(anatomy.behind_nipple_mm(found_mm))
        spots = np.s_[step:-step:step, step:-step:step]
        tissue.append(station.to_deg(at, view.film.to_px(places_mm[spots][inside[spots]])))
    view_of = np.repeat(np.arange(len(views)), list(map(len, depths)))
    side, depth = np.array([each.side for each in anatomies])[view_of], np.concatenate(depths)
    counterparts = (side[:, None] == side) & (view_of[:, None] != view_of)
    counterparts &= np.abs(depth[:, None] - depth) < SAME_DEPTH_MM
    return Scene(
        np.concatenate(candidates),
        np.concatenate(strengths),
        counterparts,
        np.concatenate(tissue),
        station,
    )


def blobness(grey: Floats, film: Film) -> Floats:
    """How far a place stands out in its weakest direction, in grey levels, at its best scale.

    This is −σ² times the larger eigenvalue of the Hessian at scale σ. Second derivatives roughly
    whiten tissue's power law, and the weakest direction gives edges and ridges nothing.
    """
    responses = []
    for scale_px in np.divide(SCALES_MM, film.pixel_mm):
        yy, xy, xx = (
            ndimage.gaussian_filter(grey, scale_px, order) for order in [(2, 0), (1, 1), (0, 2)]
        )
        responses.append(-(scale_px**2) * ((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)))
    return np.asarray(np.max(responses, axis=0))


def _shrunken(view: View, grid: Film) -> Floats:
    grey = grid.resample(view.pixels, view.film)
    return grey - float(grey.mean())  # a truncated derivative kernel leaks a little of the mean
