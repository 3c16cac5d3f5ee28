"""The 260 texture features of a mass (Lee and Bottema): four moments of 65 distributions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage, spatial

from mammogaze.core.arrays import Bools, Floats, Pair
from mammogaze.core.errors import InputError
from mammogaze.core.lesions import Lesion
from mammogaze.texture import borders, sampling
from mammogaze.texture.mass_settings import (
    BORDERS,
    DIRECTIONS,
    GRADIENTS_AND_ENERGIES,
    MassFeatureSettings,
    feature_meanings,
)
from mammogaze.texture.patches import FeatureFamily
from mammogaze.texture.sampling import LEAST_CONTRAST, ROUNDING, Contour, Grid, Surface

_CONSTANT = 1e-6  # an SD under this share of the mean is the rounding of float32
_MOST_TIES = 8  # of the nearest points of a border, as the centre of a circle has


@dataclass(frozen=True, eq=False)
class MassPatch:
    """A mass and what lies round it. `contours`, `bands` and `borders_mm` have the keys of BORDERS.

    `threshold` is in grey levels above the local background. It is None where none was found, and
    the user's border then serves for both. `doubts` say why its border may not be the mass's edge.
    """

    surface: Surface
    region: borders.Region
    borders_mm: dict[str, Floats]
    contours: dict[str, Contour]
    bands: dict[str, Floats]
    threshold: float | None
    doubts: tuple[str, ...]

    @property
    def diameters_mm(self) -> dict[str, float]:
        return {name: borders.diameter_mm(border) for name, border in self.borders_mm.items()}


@dataclass(frozen=True, eq=False)
class Mass(MassPatch):
    features: dict[str, float]


class MassFeatures(FeatureFamily[Sequence[MassPatch]]):
    """
    >>> MassFeatures(MassFeatureSettings()).columns[-1].meaning
    "The kurtosis of the band's local energy, in windows along it."
    """

    name, scale = "mass", "raw"

    def __init__(self, settings: MassFeatureSettings) -> None:
        self.settings = settings
        levels, distances = settings.cooccurrence_levels, settings.cooccurrence_distances_mm
        self.meanings = feature_meanings(distances, levels)

    def compute(self, patches: Sequence[MassPatch]) -> pd.DataFrame:
        values = np.reshape([*map(self._features, patches)], (-1, len(self.meanings)))
        return pd.DataFrame(values, columns=self.names)

    def _features(self, mass: MassPatch) -> Floats:
        settings = self.settings
        maps = _gradients(mass.region, mass.contours["user"], settings)
        maps |= _energies(mass.surface, mass.borders_mm["user"], mass.bands["user"], settings)
        values = (maps[name].ravel() for name in GRADIENTS_AND_ENERGIES)
        idms = (idm_moments(mass.bands[name], settings) for name in BORDERS)
        return np.vstack([*idms, *(moments(v, np.isfinite(v)) for v in values)]).ravel()


def measure_mass(
    pixels: Floats, tissue: Bools, pixel_mm: Pair, lesion: Lesion, settings: MassFeatureSettings
) -> Mass:
    """Find a mass's threshold border, straighten the bands round both borders, and measure it.

    Parameters
    ----------
    pixels : ndarray of shape (rows, columns)
        The whole image, in grey values from 0 to 255.
    tissue : ndarray of bool, of the same shape
        The pixels that are read. The others count as missing.
    pixel_mm : (float, float)
        A pixel's width and height.
    lesion : Lesion
        The mass's shape in image pixels, and its threshold if that is not to be found.
    settings : MassFeatureSettings
        The lengths and grey levels of the features.

    Returns
    -------
    Mass
        `features` maps each feature's name to its value. `contours`, `bands` and `diameters_mm`
        have the keys "user" and "threshold". `doubts` says why the threshold border may not be the
        mass's edge.

    Raises
    ------
    InputError
        If the size tells of a wrong unit, the threshold is above the mass, or too little of the
        mass lies on tissue.

    Examples
    --------
    >>> from mammogaze.core.lesions import Shape
    >>> y, x = np.mgrid[-64:64, -64:64]
    >>> pixels = np.where(np.hypot(x, y) < 25, 160.0, 100.0)
    >>> lesion = Lesion("M", True, Shape.circle(64, 64, 25))
    >>> mass = measure_mass(pixels, pixels > 0, (0.2, 0.2), lesion, MassFeatureSettings())
    >>> len(mass.features), round(mass.diameters_mm["threshold"])
    (260, 10)
    """
    drawn_mm = lesion.shape.borders[0] * pixel_mm
    borders.require_plausible(drawn_mm, pixel_mm)
    surface = Surface.cut(pixels, tissue, pixel_mm, borders.background_grid(drawn_mm, settings))
    region = borders.corrected_region(surface, drawn_mm, settings)
    edge = borders.threshold_border(region, drawn_mm, settings, lesion.threshold)
    borders_mm = {"user": drawn_mm, "threshold": edge.points_mm if edge else drawn_mm}
    step_mm, fine = settings.grid_mm, surface.fit_for(settings.grid_mm)
    rows, contours, bands = settings.steps(settings.rubber_band_mm), {}, {}
    smoothing = {"pixel_mm": max(pixel_mm), "smoothing_mm": settings.border_smoothing_mm}
    for name, border_mm in borders_mm.items():
        contours[name] = sampling.trace(border_mm, step_mm, **smoothing)
        bands[name] = sampling.straighten(fine, contours[name], rows, step_mm)
    _require_tissue(all(np.isfinite(band).any() for band in bands.values()))
    threshold, doubts = (edge.threshold, edge.doubts) if edge else (None, ())
    patch = MassPatch(fine, region, borders_mm, contours, bands, threshold, doubts)
    features = MassFeatures(settings).compute([patch]).iloc[0].to_dict()
    _require_tissue(bool(np.isfinite(list(features.values())).all()))
    return Mass(**vars(patch), features=features)


def idm_moments(band: Floats, settings: MassFeatureSettings) -> Floats:
    """The moments of the blocks' IDM: a row for each number of levels, direction and distance.

    A block with under half the pairs of the fullest is left out: its IDM would be mostly noise.
    """
    side = settings.steps(settings.block_mm)
    steps = [*map(settings.steps, settings.cooccurrence_distances_mm)]
    offsets = [(down * n, right * n) for down, right in DIRECTIONS.values() for n in steps]
    ring, rows = closed(band, side), []
    for levels in settings.cooccurrence_levels:
        bins = quantised(ring, levels)
        idms, pairs = block_idms(bins, offsets, (side, side))
        rows.append(moments(idms, (pairs > 0) & (2 * pairs >= pairs.max(axis=1, keepdims=True))))
    return np.vstack(rows)


def moments(values: Floats, counts: Bools) -> Floats:
    """Mean, variance m₂, skewness m₃ / m₂^1.5 and excess kurtosis m₄ / m₂² − 3 along the last axis.

    Only values that `counts` marks are used. Where they are all equal, the last three are 0.

    >>> moments(np.array([1.0, 3.0, 99.0]), np.array([True, True, False])).tolist()
    [2.0, 1.0, 0.0, -2.0]
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        number = counts.sum(axis=-1)
        mean = np.where(counts, values, 0).sum(axis=-1, dtype=float) / number
        gaps = np.where(counts, values - mean[..., None], 0)
        squares = gaps * gaps
        factors = (gaps, gaps), (gaps, squares), (squares, squares)
        m2, m3, m4 = (np.vecdot(*pair) / number for pair in factors)
        shape = np.where(m2 <= (_CONSTANT * mean) ** 2, 0, [m2, m3 / m2**1.5, m4 / m2**2 - 3])
    return np.stack([mean, *shape], axis=-1)


def _gradients(
    region: borders.Region, contour: Contour, settings: MassFeatureSettings
) -> dict[str, Floats]:
    """|∂/∂normal| and |∂/∂tangent| in grey levels per mm, in the annulus astride the border.

    Where several points of the border are nearest, a point gives the mean over their normals.
    """
    grid, tree = region.grid, spatial.KDTree(contour.points)
    points = np.stack(np.meshgrid(grid.x, grid.y), axis=-1)
    half_mm = settings.rubber_band_mm / 2 + ROUNDING
    annulus = np.isfinite(tree.query(points, distance_upper_bound=half_mm)[0])
    gaps_mm, nearest = tree.query(points[annulus], min(_MOST_TIES, tree.n))
    tied = gaps_mm < gaps_mm[:, :1] + ROUNDING / 100
    dy, dx = np.array(np.gradient(region.values, grid.step_mm))[:, annulus, None]
    normal_x, normal_y = np.moveaxis(contour.normals[nearest], -1, 0)
    return {
        "gradient_normal": abs(dx * normal_x + dy * normal_y).mean(axis=1, where=tied),
        "gradient_tangential": abs(dy * normal_x - dx * normal_y).mean(axis=1, where=tied),
    }


def _energies(
    surface: Surface, border_mm: Floats, band: Floats, settings: MassFeatureSettings
) -> dict[str, Floats]:
    grid = Grid.round(border_mm, settings.grid_mm)
    mass = np.where(grid.inside(border_mm), surface.on(grid), np.nan)
    # A window of an even length would lie to one side of its point.
    lengths_mm = settings.mass_window_mm, *settings.band_window_mm
    side, long, short = (settings.steps(mm) // 2 * 2 + 1 for mm in lengths_mm)
    return {
        "energy_inside": local_energy(mass, (side, side)),
        "energy_band_across": local_energy(band, (long, short), is_ring=True),
        "energy_band_along": local_energy(band, (short, long), is_ring=True),
    }


def local_energy(values: Floats, window: tuple[int, int], *, is_ring: bool = False) -> Floats:
    """The mean square in a (rows, columns) window (Lee and Bottema, equation 2).

    One value for each pixel that exists, from the pixels that exist. A ring's columns wrap round.

    >>> local_energy(np.array([[1.0, 3.0, np.nan]]), (1, 3)).round(6).tolist()
    [5.0, 5.0]
    """
    exists, mode = np.isfinite(values), ("constant", "wrap" if is_ring else "constant")
    total = ndimage.uniform_filter(np.where(exists, values * values, 0), window, mode=mode)
    share = ndimage.uniform_filter(exists.astype(values.dtype), window, mode=mode)
    return np.asarray(total[exists] / share[exists])


def _require_tissue(is_enough: bool) -> None:
    if not is_enough:
        raise InputError(
            "too little of the mass and its band lies within the image and the breast to measure",
            "Correct its place, or give the image a tissue_mask of your own.",
        )


def quantised(band: Floats, levels: int) -> Floats:
    """Equal bins from 0 to levels − 1 over the band's own range. NaN stays NaN.

    >>> quantised(np.array([10.0, 14.9, 15.0, 20.0, np.nan]), 2).tolist()
    [0.0, 0.0, 1.0, 1.0, nan]
    """
    low, high = np.nanmin(band), np.nanmax(band)
    bins = (band - low) / (high - low if high - low > LEAST_CONTRAST else np.inf) * levels
    bins += ROUNDING  # whole grey values often lie exactly on the edge of a bin
    return np.asarray(np.minimum(np.floor(bins, out=bins), levels - 1, out=bins))


def block_idms(
    bins: Floats, offsets: Sequence[tuple[int, int]], block: tuple[int, int]
) -> tuple[Floats, Floats]:
    """The IDM, and its number of pairs, for each (down, right) offset and block.

    Blocks begin at every column, and overlap by half down the rows.
    IDM = Σ P(i, j) / (1 + (i − j)²) (Lee and Bottema, equation 1), which is the mean of
    1 / (1 + (i − j)²) over the block's pairs. Pairs with a NaN do not count, and a block without
    pairs gives NaN. Below, the pairs differ by 0 and by 2, so the IDM is (1 + 1/5) / 2:

    >>> block_idms(np.array([[1.0, 1.0], [1.0, 3.0]]), [(0, 1)], (2, 2))[0].tolist()
    [[0.6]]
    """
    from mammogaze.texture.filtering import block_idm_sums  # numba is slow to import

    tops = np.arange(0, len(bins) - block[0] + 1, max(block[0] // 2, 1))
    sums = np.zeros((2, len(offsets), len(tops), bins.shape[1] - block[1] + 1))
    running = np.empty((2, bins.shape[1]))
    bins = np.ascontiguousarray(bins, np.float32)
    for at, (down, right) in enumerate(offsets):
        span = block[0] - down, block[1] - right
        block_idm_sums(bins, (down, right), span, tops, running, sums, at)
    weights, pairs = sums.reshape(2, len(offsets), -1)
    return weights / np.where(pairs > 0, pairs, np.nan), pairs


def closed(band: Floats, side: int) -> Floats:
    """A band with its start repeated after its end, so that the blocks go all the way round."""
    return band.take(np.arange(band.shape[1] + side - 1), axis=1, mode="wrap")
