"""Circumscribed, lobulated and spiculated masses, drawn into any displayed image."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.special import expit

from mammogaze.core.arrays import Floats
from mammogaze.simulators.fields import power_law, strands
from mammogaze.simulators.film import WHITE, Film, thicken

Margin = Literal["circumscribed", "lobulated", "spiculated"]

# (lobulation, spiculation)
MARGINS: dict[Margin, tuple[float, float]] = {
    "circumscribed": (0.1, 0.0),
    "lobulated": (1.0, 0.0),
    "spiculated": (0.5, 1.0),
}
REFERENCE_GREY = 160.0
OUTLINE_VERTICES = 120
SPICULES = 60
SPICULE_HEIGHT = 0.5  # the most that a bundle adds, as a share of the core
SPICULE_REACH_MM = 16.0


@dataclass(frozen=True)
class Mass:
    """What a mass's views share.

    diameter_mm: that of a circle of the outline's area.
    contrast: the grey levels that its centre adds to tissue of grey 160; brighter gains less.
    lobulation, spiculation: from 0 (none) to 1 (marked).
    """

    diameter_mm: float
    contrast: float
    lobulation: float
    spiculation: float


def insert_mass(
    grey: Floats, film: Film, mass: Mass, centre_mm: Floats, rng: np.random.Generator
) -> Floats:
    """Draw a mass into `grey`, in place, and return its outline in pixels.

    The mass is added as attenuation, beneath the display curve. The outline follows the core and
    leaves out the spicules, as a reader's would.
    """
    angles = np.linspace(-np.pi, np.pi, OUTLINE_VERTICES, endpoint=False)
    radii_mm = _border_mm(mass, angles, rng)
    reach_px = (radii_mm.max() + SPICULE_REACH_MM) / film.pixel_mm
    left, top = np.maximum(film.to_px(centre_mm) - reach_px, 0).astype(int)
    right, bottom = (film.to_px(centre_mm) + reach_px).astype(int) + 2
    pixels = grey[top:bottom, left:right]
    window = Film(pixels.shape[0], pixels.shape[1], film.pixel_mm)
    centre = centre_mm - np.array([left, top]) * film.pixel_mm

    x, y = np.moveaxis(window.places_mm() - centre, -1, 0)
    border_mm = np.interp(np.arctan2(y, x), angles, radii_mm, period=2 * np.pi)
    profile = _core(mass, np.hypot(x, y), border_mm, window, rng)
    profile += _spicules(mass, centre, window, rng) * np.clip(1 - profile, 0, 1)
    pixels[:] = thicken(pixels, -np.log1p(-mass.contrast / (WHITE - REFERENCE_GREY)) * profile)
    return film.to_px(centre_mm + radii_mm[:, None] * _unit(angles))


def _unit(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _border_mm(mass: Mass, angles: Floats, rng: np.random.Generator) -> Floats:
    """An oval, with rounded lobes that meet in notches, and rough where it is spiculated."""
    radii = 1 + rng.uniform(0.03, 0.13) * np.cos(2 * angles + rng.uniform(0, 2 * np.pi))
    wander = angles + 0.3 * np.sin(angles + rng.uniform(0, 2 * np.pi)) + rng.uniform(0, 2 * np.pi)
    radii += 0.24 * mass.lobulation * np.abs(np.sin(rng.integers(4, 7) * wander / 2))
    orders = np.arange(3, 15)
    ripples = np.cos(np.outer(angles, orders) + rng.uniform(0, 2 * np.pi, len(orders)))
    radii += (0.04 + 0.12 * mass.spiculation) * ripples @ (rng.normal(size=len(orders)) / orders)
    return np.asarray(radii / np.sqrt(np.mean(radii**2)) * mass.diameter_mm / 2)


def _core(
    mass: Mass, radius_mm: Floats, border_mm: Floats, window: Film, rng: np.random.Generator
) -> Floats:
    """A dome of height 1. Spiculation blurs its margin and mottles it."""
    mottle = power_law(window, 3.4, rng, knee_mm=8)
    margin_mm = 0.25 + 0.012 * mass.diameter_mm + 0.5 * mass.spiculation
    inside = expit((border_mm - radius_mm) / margin_mm + (0.3 + 0.3 * mass.spiculation) * mottle)
    dome = 0.45 + 0.55 * np.sqrt(np.clip(1 - (radius_mm / border_mm) ** 2, 0, 1))
    dome = ndimage.gaussian_filter(dome, 0.6 / window.pixel_mm)
    return np.asarray(inside * dome * (1 + 0.06 * mass.spiculation * mottle))


def _spicules(mass: Mass, centre: Floats, window: Film, rng: np.random.Generator) -> Floats:
    """Strands that leave the core in bundles, bend a little and taper."""
    bundles = rng.uniform(0, 2 * np.pi, SPICULES // 2)
    angles = rng.choice(bundles, SPICULES) + rng.normal(0, 0.18, SPICULES)
    along = np.linspace(0, 1, 400)
    headings = (angles + rng.normal(0, 0.24, SPICULES))[:, None]
    headings = headings + np.cumsum(rng.normal(0, 0.018, (SPICULES, len(along))), axis=1)
    starts = centre + 0.35 * mass.diameter_mm * _unit(angles)
    lengths_mm = 0.15 * mass.diameter_mm + SPICULE_REACH_MM * rng.uniform(0.25, 0.95, SPICULES)
    weights = 0.16 * np.outer(rng.lognormal(0, 0.4, SPICULES), 1 - along)
    lines = strands(window, starts, headings, lengths_mm, weights)
    lines = ndimage.gaussian_filter(lines, 0.28 / window.pixel_mm)
    return np.asarray(mass.spiculation * SPICULE_HEIGHT * np.tanh(lines / SPICULE_HEIGHT))
