"""Small pictures of a mass and its bands, of one size whatever the mass, to check them by eye."""

import numpy as np
from scipy import ndimage

from mammogaze.core.arrays import Bools, Floats, Pair
from mammogaze.texture.sampling import Grid, Surface, blurred

PICTURE_SIDE = 192
OUTLINE_VERTICES = 256
STRIP_SHAPE = (40, 384)


def frame(borders_mm: list[Floats], margin_mm: float) -> Grid:
    """The square grid that shows these borders and a margin."""
    points = np.concatenate(borders_mm)
    low, high = points.min(axis=0), points.max(axis=0)
    step_mm = float((high - low).max() + 2 * margin_mm) / PICTURE_SIDE
    offsets = step_mm * (np.arange(PICTURE_SIDE) - (PICTURE_SIDE - 1) / 2)
    x, y = (low + high) / 2
    return Grid(x + offsets, y + offsets, step_mm)


def picture(pixels: Floats, tissue: Bools, pixel_mm: Pair, grid: Grid) -> Floats:
    """Grey values on a grid, and NaN outside the image and the tissue."""
    return Surface.cut(pixels, tissue, pixel_mm, grid).fit_for(grid.step_mm).on(grid)


def outline(border_mm: Floats, grid: Grid) -> Floats:
    """A border as a closed line of (x, y) in the picture's pixels."""
    kept = np.linspace(0, len(border_mm), OUTLINE_VERTICES).astype(int) % len(border_mm)
    return grid.to_steps(border_mm[kept])


def strip(band: Floats) -> Floats:
    """A straightened band, squeezed or stretched to STRIP_SHAPE."""
    sigmas = np.divide(band.shape, STRIP_SHAPE) / 2
    places = [
        np.linspace(0, old - 1, new) for old, new in zip(band.shape, STRIP_SHAPE, strict=True)
    ]
    return np.asarray(
        ndimage.map_coordinates(
            blurred(band, sigmas.tolist()), np.meshgrid(*places, indexing="ij"), order=0
        )
    )
