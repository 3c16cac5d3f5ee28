"""The breast's outline, nipple and pectoral muscle in CC and MLO views."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from mammogaze.core.arrays import Floats
from mammogaze.simulators.film import Film

Projection = Literal["CC", "MLO"]
Side = Literal["R", "L"]

# Skin lines from top to bottom, as shares of the breast's depth and of the film's height.
# The fifth point is the nipple.
SKIN = {
    "CC": (
        (-0.12, 0.08, 0.48, 0.86, 1.0, 0.86, 0.48, 0.08, -0.12),
        (-0.02, 0.05, 0.12, 0.29, 0.51, 0.73, 0.89, 0.95, 1.02),
    ),
    "MLO": (
        (0.5, 0.54, 0.68, 0.9, 1.0, 0.86, 0.5, 0.12, -0.1),
        (-0.12, 0.06, 0.26, 0.46, 0.66, 0.84, 0.94, 0.94, 1.03),
    ),
}
NIPPLE_POINT = 4
MLO_TILT_RAD = 0.35
SKIN_VERTICES = 120


@dataclass(frozen=True, eq=False)
class Anatomy:
    """One view's landmarks, in mm on the film.

    axis: the unit vector from the nipple towards the chest wall.
    muscle: the pectoral's (width along the top, height along the chest wall), or None.
    """

    side: Side
    projection: Projection
    skin: Floats
    nipple: Floats
    axis: Floats
    chest_x: float
    muscle: tuple[float, float] | None

    @property
    def depth_mm(self) -> float:
        return float(abs(self.nipple[0] - self.chest_x))

    def under_skin_mm(self, places: Floats) -> Floats:
        """Distance from the skin line, along its nearest normal: positive inside the breast."""
        _, nearest = KDTree(self.skin).query(places)
        x, y = np.gradient(self.skin, axis=0).T
        inward = np.column_stack([-y, x] if self.side == "L" else [y, -x]) / np.hypot(x, y)[:, None]
        return np.asarray(np.einsum("...i,...i", places - self.skin[nearest], inward[nearest]))

    def into_muscle_mm(self, places: Floats) -> Floats:
        """Distance from the pectoral's slightly convex edge: positive inside the muscle."""
        if self.muscle is None:
            return np.full(places.shape[:-1], -1000.0)
        width, height = self.muscle
        edge = width * (1 - np.abs(places[..., 1] / height) ** 1.25)
        out = np.abs(places[..., 0] - self.chest_x)
        return np.asarray((edge - out) * height / np.hypot(width, height))

    def behind_nipple_mm(self, places: Floats) -> Floats:
        """Depth along the axis, which a lesion keeps from one view to the other."""
        return (places - self.nipple) @ self.axis

    @property
    def across(self) -> Floats:
        """The unit vector at right angles to the axis that points down the film."""
        return np.asarray(np.array([-self.axis[1], self.axis[0]]) * np.sign(self.axis[0]))


def draw_anatomy(
    side: Side, projection: Projection, depth_mm: float, film: Film, rng: np.random.Generator
) -> Anatomy:
    """A breast that reaches `depth_mm` from the chest wall. A right one points to the left."""
    width_mm, height_mm = film.size_mm
    points = np.transpose(SKIN[projection]) * (depth_mm, height_mm)
    points += rng.normal(0, 1.6, points.shape)
    points[1:-1, 1] += rng.normal(0, 2.0)
    chest_x, outward = (0.0, 1) if side == "L" else (width_mm, -1)
    points[:, 0] = chest_x + outward * points[:, 0]
    steps = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    skin = CubicSpline(steps, points, bc_type="natural")(np.linspace(0, steps[-1], SKIN_VERTICES))
    tilt = MLO_TILT_RAD if projection == "MLO" else 0.0
    muscle = (depth_mm * rng.uniform(0.3, 0.44), height_mm * rng.uniform(0.42, 0.62))
    return Anatomy(
        side=side,
        projection=projection,
        skin=skin,
        nipple=points[NIPPLE_POINT],
        axis=np.array([-outward * np.cos(tilt), -np.sin(tilt)]),
        chest_x=chest_x,
        muscle=muscle if projection == "MLO" else None,
    )


def project(anatomy: Anatomy, points_mm: Floats) -> Floats:
    """Where points of (depth behind the nipple, lateral, downward) fall on the film.

    The CC beam is vertical and the MLO beam oblique at 45°, so both keep the depth.
    """
    behind, lateral, down = points_mm.T
    offset = lateral if anatomy.projection == "CC" else (down + lateral) / np.sqrt(2)
    return anatomy.nipple + np.outer(behind, anatomy.axis) + np.outer(offset, anatomy.across)
