"""A lesion in one view, from a circle, an outline or a mask."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import measure

from mammogaze.core.arrays import Bools, Floats, Pair
from mammogaze.core.errors import InputError

CIRCLE_VERTICES = 360
_PROBES = 48
_MOST_STRAY = 0.05  # a hand that overshoots its start leaves a small loop, which does no harm


@dataclass(frozen=True, eq=False)
class Shape:
    """A centre, and closed borders of (x, y) vertices in image pixels, the largest first."""

    x: float
    y: float
    borders: tuple[Floats, ...]

    @classmethod
    def circle(cls, x: float, y: float, radius: float, *, pixel_mm: Pair | None = None) -> "Shape":
        """The radius counts pixels along x. Where pixels are not square it stays round in mm."""
        aspect = pixel_mm[0] / pixel_mm[1] if pixel_mm else 1.0
        angle = np.linspace(0, 2 * np.pi, CIRCLE_VERTICES, endpoint=False)
        border = [x + radius * np.cos(angle), y + radius * aspect * np.sin(angle)]
        return cls(x, y, (np.column_stack(border),))

    @classmethod
    def outline(cls, vertices: Floats) -> "Shape":
        """A polygon in either direction, with or without its first vertex repeated."""
        vertices = np.asarray(vertices, float)
        vertices = vertices[np.any(vertices != np.roll(vertices, -1, axis=0), axis=1)]
        areas = _triangle_areas(vertices)
        if len(vertices) < 3 or abs(areas.sum()) < 0.25:
            raise InputError(
                "the outline encloses no area",
                "Give three or more vertices in image pixels, in their order round the lesion.",
            )
        if _stray_share(vertices) > _MOST_STRAY:
            remedy = "Give the vertices in their order round the lesion."
            raise InputError("the outline crosses itself, so it has no clear inside", remedy)
        x, y = areas @ (vertices + np.roll(vertices, -1, axis=0)) / (3 * areas.sum())
        return cls(float(x), float(y), (vertices,))

    @classmethod
    def mask(cls, inside: Bools) -> "Shape":
        """Every piece of a mask, with its holes filled."""
        rows, columns = np.nonzero(inside)
        if not len(rows):
            raise InputError("the mask is zero everywhere", "Make it non-zero inside the lesion.")
        box = inside[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        filled = ndimage.binary_fill_holes(np.pad(box, 1))
        corner = np.array([columns.min(), rows.min()]) - 1
        contours = measure.find_contours(filled, 0.5, fully_connected="high")
        borders = [contour[:-1, ::-1] + corner for contour in contours]
        borders.sort(key=lambda border: -abs(_triangle_areas(border).sum()))
        return cls(float(columns.mean()), float(rows.mean()), tuple(borders))

    def holds(self, points: Floats) -> Bools:
        """Whether each (x, y) lies inside."""
        inside = [measure.points_in_poly(points, border) for border in self.borders]
        return np.asarray(np.any(inside, axis=0))

    def gap(self, points: Floats, *, unit_per_px: Pair = (1.0, 1.0)) -> Floats:
        """Distance from each (x, y) to the border, in the given unit, and 0 inside.

        >>> Shape.circle(0, 0, 10).gap(np.array([[3.0, 0.0], [20.0, 0.0]]), unit_per_px=(0.2, 0.2))
        array([0., 2.])
        """
        starts = np.concatenate(self.borders) * unit_per_px
        edges = (
            np.concatenate([np.roll(b, -1, axis=0) for b in self.borders]) * unit_per_px - starts
        )
        offsets = (points * unit_per_px)[:, None] - starts
        along = np.clip((offsets * edges).sum(axis=2) / (edges**2).sum(axis=1), 0, 1)
        distances = np.linalg.norm(offsets - along[..., None] * edges, axis=2).min(axis=1)
        return np.where(self.holds(points), 0.0, distances)


@dataclass(frozen=True, eq=False)
class Lesion:
    """One lesion as one view shows it. `threshold` overrides the automatic second border."""

    name: str
    malignant: bool
    shape: Shape
    threshold: float | None = None

    @property
    def pathology(self) -> str:
        return "malignant" if self.malignant else "benign"


def _stray_share(border: Floats) -> float:
    """The share of the enclosed area that the border circles twice, or against its main sense."""
    start, end = border, np.roll(border, -1, axis=0)
    xs, ys = np.linspace(border.min(axis=0), border.max(axis=0), _PROBES + 2)[1:-1].T
    windings = []
    for y in ys:
        sense = (end[:, 1] > y).astype(int) - (start[:, 1] > y)
        (x0, y0), (x1, y1) = start[sense != 0].T, end[sense != 0].T
        windings.append((xs[:, None] < x0 + (y - y0) / (y1 - y0) * (x1 - x0)) @ sense[sense != 0])
    turns = np.ravel(windings)
    main = max(np.count_nonzero(turns == 1), np.count_nonzero(turns == -1))
    return 1 - main / enclosed if (enclosed := np.count_nonzero(turns)) else 0.0


def _triangle_areas(vertices: Floats) -> Floats:
    following = np.roll(vertices, -1, axis=0)
    areas: Floats = (vertices[:, 0] * following[:, 1] - following[:, 0] * vertices[:, 1]) / 2
    return areas
