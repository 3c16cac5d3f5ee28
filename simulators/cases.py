"""A woman's views, with each mass placed consistently in the CC and the MLO view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from mammogaze.core.arrays import Array, Bools, Floats
from mammogaze.core.errors import InputError
from mammogaze.simulators.anatomy import Anatomy, Projection, Side, draw_anatomy, project
from mammogaze.simulators.designs import Design
from mammogaze.simulators.film import Film
from mammogaze.simulators.masses import MARGINS, Margin, Mass, insert_mass
from mammogaze.simulators.tissue import Density, draw_woman, normal_breast

DENSITIES: tuple[Density, ...] = get_args(Density)
PROJECTIONS: tuple[Projection, ...] = get_args(Projection)
TYPICAL_MASS_MM = 15.0
PLACES_TRIED = 400
SKIN_CLEARANCE_MM = 12.0
MASS_CLEARANCE_MM = 18.0


@dataclass(frozen=True, eq=False)
class View:
    """An 8-bit picture with the outline of each lesion in it, in pixels."""

    name: str
    pixels: Array
    film: Film
    outlines: dict[str, Floats] = field(default_factory=dict)
    anatomy: Anatomy | None = None

    def on_tissue(self, places_px: Floats, *, margin_mm: float = 0) -> Bools:
        """Whether each place lies this far under the skin. Without anatomy, all is tissue."""
        if self.anatomy is None:
            return np.ones(places_px.shape[:-1], bool)
        return self.anatomy.under_skin_mm(self.film.to_mm(places_px)) > margin_mm


def to_8_bits(grey: Floats) -> Array:
    rounded = np.rint(grey)
    return np.clip(rounded, 0, 255, out=rounded).astype(np.uint8)


def draw_density(design: Design, number: int) -> Density:
    """The design's tissue type, or each in turn."""
    return DENSITIES[number % len(DENSITIES)] if design.density == "mixed" else design.density


def draw_mass(design: Design, margin: Margin, contrast: float, rng: np.random.Generator) -> Mass:
    """A mass of about the typical size and about this contrast, unless the design fixes them."""
    diameter_mm, contrast = ((TYPICAL_MASS_MM, contrast) * rng.lognormal(0, 0.22, 2)).tolist()
    lobulation, spiculation = MARGINS[margin if design.margin == "mixed" else design.margin]
    return Mass(
        diameter_mm=design.mass_mm or min(diameter_mm, 30.0),
        contrast=design.contrast or min(contrast, 75.0),
        lobulation=lobulation,
        spiculation=spiculation,
    )


def mammograms(
    breasts: Mapping[Side, Mapping[str, Mass]],
    density: Density,
    film: Film,
    rng: np.random.Generator,
) -> list[View]:
    """The CC and MLO view of each breast, with its named masses. CC views come first."""
    tissue, grain = draw_woman(density, rng)
    depth_mm = min(film.size_mm[0], 155) * rng.uniform(0.78, 0.92)
    views = []
    for side, masses in breasts.items():
        anatomies = [draw_anatomy(side, each, depth_mm, film, rng) for each in PROJECTIONS]
        centres = _place(list(masses.values()), anatomies, film, rng)
        for anatomy in anatomies:
            grey = normal_breast(anatomy, tissue, grain, film, rng)
            outlines = {
                name: insert_mass(grey, film, mass, centre_mm, rng)
                for (name, mass), centre_mm in zip(
                    masses.items(), project(anatomy, centres), strict=True
                )
            }
            views.append(View(side + anatomy.projection, to_8_bits(grey), film, outlines, anatomy))
    return sorted(views, key=lambda view: view.name.endswith("MLO"))


def _place(
    masses: Sequence[Mass], anatomies: Sequence[Anatomy], film: Film, rng: np.random.Generator
) -> Floats:
    """Points in the breast, one a mass, that every view shows clear of skin, muscle and others."""
    depth_mm = anatomies[0].depth_mm
    points = rng.uniform((0, -75, -75), (depth_mm, 75, 75), (PLACES_TRIED, 3))
    places = np.array([project(anatomy, points) for anatomy in anatomies])
    room_mm = np.min(
        [_room_mm(*pair, film) for pair in zip(anatomies, places, strict=True)], axis=0
    )
    chosen = []
    for mass in masses:
        fitting = np.flatnonzero(room_mm > mass.diameter_mm / 2)
        if not len(fitting):
            raise InputError(
                f"a mass of {mass.diameter_mm:.0f} mm has no room in a breast of {depth_mm:.0f} mm",
                "Make the masses smaller or the images wider.",
            )
        chosen.append(fitting[0])
        apart_mm = np.linalg.norm(places - places[:, fitting[:1]], axis=2).min(axis=0)
        room_mm = np.minimum(room_mm, apart_mm - mass.diameter_mm / 2 - MASS_CLEARANCE_MM)
    return points[chosen]


def _room_mm(anatomy: Anatomy, places: Floats, film: Film) -> Floats:
    to_edge = np.minimum(places, np.subtract(film.size_mm, places)).min(axis=1)
    to_skin = anatomy.under_skin_mm(places) - SKIN_CLEARANCE_MM
    return np.asarray(np.min([to_edge - 8, to_skin, -anatomy.into_muscle_mm(places) - 5], axis=0))
