"""An image as a surface over millimetres, which is NaN outside the image and the tissue.

A point (x, y) in millimetres is its place in pixels times the pixel size.
"""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from mammogaze.core.arrays import Bools, Floats, Pair

LEAST_CONTRAST = 1e-3  # grey levels; less is the rounding of float32


@dataclass(frozen=True, eq=False)
class Grid:
    """Equally spaced points: the millimetres of its columns (`x`) and rows (`y`)."""

    x: Floats
    y: Floats
    step_mm: float

    @classmethod
    def round(cls, points_mm: Floats, step_mm: float, *, margin_mm: float = 0.0) -> "Grid":
        """The grid that covers these (x, y) and a margin, centred on them."""
        low, high = points_mm.min(axis=0), points_mm.max(axis=0)
        reach = np.ceil(((high - low) / 2 + margin_mm) / step_mm - 1e-6)
        x, y = (
            c + step_mm * np.arange(-n, n + 1) for c, n in zip((low + high) / 2, reach, strict=True)
        )
        return cls(x, y, step_mm)

    def to_steps(self, points_mm: Floats) -> Floats:
        return np.asarray((points_mm - (self.x[0], self.y[0])) / self.step_mm)

    def to_mm(self, steps: Floats) -> Floats:
        return np.asarray(steps * self.step_mm + (self.x[0], self.y[0]))

    def inside(self, border_mm: Floats) -> Bools:
        """The points within a polygon, or on it."""
        canvas = Image.new("1", (len(self.x), len(self.y)))
        corners = np.rint(self.to_steps(border_mm)).ravel().tolist()
        ImageDraw.Draw(canvas).polygon(corners, fill=1, outline=1)
        return np.asarray(canvas.convert("L")) > 0


@dataclass(frozen=True, eq=False)
class Surface:
    """A cut-out of an image, whose first pixel lies at `origin_mm`. Sampling is bilinear."""

    values: Floats
    origin_mm: Pair
    pixel_mm: Pair

    @classmethod
    def cut(cls, pixels: Floats, tissue: Bools, pixel_mm: Pair, grid: Grid) -> "Surface":
        """What a grid covers of an image. The tissue's last pixel is part air, and is left out."""
        columns, rows = (
            slice(max(math.floor(mm[0] / size) - 1, 0), max(math.ceil(mm[-1] / size) + 2, 0))
            for mm, size in zip((grid.x, grid.y), pixel_mm, strict=True)
        )
        whole = ndimage.minimum_filter(tissue[rows, columns], 3)
        values = np.where(whole, pixels[rows, columns], np.nan).astype(np.float32)
        origin_mm = (columns.start - 1) * pixel_mm[0], (rows.start - 1) * pixel_mm[1]
        return cls(np.pad(values, 1, constant_values=np.nan), origin_mm, pixel_mm)

    def fit_for(self, step_mm: float) -> "Surface":
        """Blurred, where pixels are finer than a grid of this step, to that grid's sharpness."""
        sigmas = [math.sqrt(max((step_mm / size) ** 2 - 1, 0)) / 2 for size in self.pixel_mm[::-1]]
        values = blurred(self.values, sigmas) if any(sigmas) else self.values
        return Surface(values, self.origin_mm, self.pixel_mm)

    def at(self, points_mm: Floats) -> Floats:
        """The values at (..., 2) points."""
        x, y = np.moveaxis((points_mm - self.origin_mm) / self.pixel_mm, -1, 0)
        return np.asarray(ndimage.map_coordinates(self.values, [y, x], order=1, cval=np.nan))

    def on(self, grid: Grid) -> Floats:
        """The values on a grid: as `at`, but one axis at a time, which is far quicker."""
        columns = _between(self.values.T, (grid.x - self.origin_mm[0]) / self.pixel_mm[0])
        return _between(columns.T.copy(), (grid.y - self.origin_mm[1]) / self.pixel_mm[1])


def blurred(values: Floats, sigma: float | list[float]) -> Floats:
    """A Gaussian mean of the values that exist. NaN stays NaN, and does not spread."""
    exists = np.isfinite(values)
    total = ndimage.gaussian_filter(np.where(exists, values, 0), sigma)
    weight = ndimage.gaussian_filter(exists.astype(values.dtype), sigma)
    return np.asarray(total / np.where(exists, weight, np.nan))


def _between(rows: Floats, places: Floats) -> Floats:
    before = np.floor(places).astype(int)
    first, second = (rows.take(at, axis=0, mode="clip") for at in (before, before + 1))
    return np.asarray(first + (second - first) * (places - before).astype(rows.dtype)[:, None])
