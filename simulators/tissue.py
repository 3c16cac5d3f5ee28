"""Normal breasts: fat, gland, ligaments, muscle and skin, as attenuation and as a picture."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.special import expit

from mammogaze.core.arrays import Floats
from mammogaze.simulators.anatomy import Anatomy
from mammogaze.simulators.fields import blur, clustered_lumps, power_law, smooth_noise, strands
from mammogaze.simulators.film import Film, to_grey

Density = Literal["fatty", "glandular", "dense"]

DETAIL_MM = 0.2  # tissue is drawn no finer; a finer film adds only its grain
LUMP_GRID_MM = 0.4
SHAPE_GRID_MM = 1.6


@dataclass(frozen=True)
class Tissue:
    """How much attenuation each part adds. Our own fit to mini-MIAS.

    fat, gland: the levels of fat at full thickness, and of gland on top of it.
    extent: the share of the breast's depth that the gland fills.
    clouds, lumps, ligaments: the strength of the three textures.
    grain: the SD of the noise floor, in grey levels at 0.2 mm pixels.
    """

    fat: float
    gland: float
    extent: float
    clouds: float
    lumps: float
    ligaments: float
    grain: float


TISSUES: dict[Density, Tissue] = {
    "fatty": Tissue(0.84, 0.12, 0.55, 0.045, 0.040, 0.016, 1.3),
    "glandular": Tissue(0.84, 0.42, 0.72, 0.065, 0.075, 0.018, 1.3),
    "dense": Tissue(0.88, 0.70, 0.80, 0.075, 0.080, 0.018, 1.3),
}
WOMAN_TO_WOMAN = (0.1, 0.25, 0.1, 0.2, 0.25, 0.25, 0.1)  # SD of the log of each field of Tissue
CLOUD_BETA = 3.0
FALL_OFF_MM = 20.0


def draw_tissue(density: Density, rng: np.random.Generator) -> Tissue:
    """One woman's tissue, which all her views share."""
    typical = np.array(list(vars(TISSUES[density]).values()))
    return Tissue(*(typical * rng.lognormal(0, WOMAN_TO_WOMAN)).tolist())


def normal_breast(anatomy: Anatomy, tissue: Tissue, film: Film, rng: np.random.Generator) -> Floats:
    """A view without lesions or grain, in grey values from 0 to 255."""
    fine, coarse = film.no_finer_than(DETAIL_MM), film.no_finer_than(SHAPE_GRID_MM)
    places = coarse.places_mm()
    under_skin = anatomy.under_skin_mm(places)
    into_muscle = anatomy.into_muscle_mm(places) + 0.7 * smooth_noise(coarse, 10, rng)
    into_gland = np.minimum(_into_gland_mm(anatomy, tissue, places), under_skin - 9)
    into_gland = np.minimum(into_gland, -into_muscle - 8) + 4 * smooth_noise(coarse, 5, rng)
    muscle = expit(into_muscle / 0.9) * (0.3 + 0.6 * np.tanh(np.maximum(into_muscle, 0) / 25))

    clouds = power_law(fine, CLOUD_BETA, rng, knee_mm=40)
    lumps = _lumps(anatomy, fine, rng)
    gland = expit(fine.resample(into_gland, coarse) / 5 + 0.45 * (clouds + lumps))
    muscle = fine.resample(muscle, coarse)
    texture = (0.45 + 0.55 * gland) * tissue.clouds * clouds + (
        0.2 + 0.8 * gland
    ) * tissue.lumps * lumps
    texture += (0.8 + 0.6 * gland) * tissue.ligaments * _ligaments(anatomy, fine, rng)
    inside = tissue.fat + tissue.gland * gland + muscle + texture * np.exp(-muscle)
    attenuation = _thickness(anatomy, fine.resample(under_skin, coarse), fine) * inside
    return film.resample(to_grey(np.maximum(attenuation, 0)), fine)


def expose(grey: Floats, tissue: Tissue, film: Film, rng: np.random.Generator) -> Floats:
    """Add the noise floor. It has the same power per mm² on every film, and air stays black."""
    noise = rng.standard_normal(film.shape, dtype=np.float32)
    noise *= np.clip(grey / 40, 0, 1)
    return grey + np.float32(tissue.grain * DETAIL_MM / film.pixel_mm) * noise


def _into_gland_mm(anatomy: Anatomy, tissue: Tissue, places: Floats) -> Floats:
    """The gland is an oval that starts at the nipple."""
    half_mm = tissue.extent * anatomy.depth_mm / 2
    along = anatomy.behind_nipple_mm(places) / half_mm - 0.95
    across = (places - anatomy.nipple) @ anatomy.across / (1.3 * half_mm)
    return np.asarray((1 - np.hypot(along, across)) * half_mm)


def _thickness(anatomy: Anatomy, under_skin_mm: Floats, film: Film) -> Floats:
    """The share of the full thickness: a rounded edge, a skin line and the nipple."""
    edge = 1 - np.clip(under_skin_mm / FALL_OFF_MM, 0, 1)
    skin = 0.07 * np.exp(-np.minimum(((under_skin_mm - 0.9) / 0.8) ** 2, 30))
    body = np.clip(under_skin_mm, 0, 1) * (0.1 + 0.9 * (1 - edge**2))
    x, y = (film.to_mm(np.arange(n, dtype=np.float32)) for n in film.shape[::-1])
    nipple_x, nipple_y = anatomy.nipple.tolist()
    nipple = 1 - ((x - nipple_x) / 4.5) ** 2 - ((y[:, None] - nipple_y) / 5.5) ** 2
    return np.asarray(body + skin + 0.13 * np.sqrt(np.maximum(nipple, 0)))


def _towards_nipple(anatomy: Anatomy, places: Floats) -> Floats:
    x, y = (anatomy.nipple - 15 * anatomy.axis - places).T
    return np.asarray(np.arctan2(y, x))


def _scatter(film: Film, per_mm2: float, rng: np.random.Generator) -> Floats:
    """A Poisson process over the film and a margin round it."""
    low, high = np.full(2, -15.0), np.add(film.size_mm, 15)
    return rng.uniform(low, high, (rng.poisson(per_mm2 * np.prod(high - low)), 2))


def _lumps(anatomy: Anatomy, film: Film, rng: np.random.Generator) -> Floats:
    """Lobules, of SD 1, that lie roughly along the ducts."""
    grid = film.no_finer_than(LUMP_GRID_MM)
    centres = _scatter(film, 0.06, rng)
    angles = _towards_nipple(anatomy, centres) + rng.normal(0, 0.5, len(centres))
    lumps = clustered_lumps(grid, centres, angles, rng)
    lumps -= 0.7 * blur(lumps, grid, 4)
    return film.resample(lumps / lumps.std(), grid)


def _ligaments(anatomy: Anatomy, film: Film, rng: np.random.Generator) -> Floats:
    """Cooper's ligaments, ducts and vessels: arcs that mostly run towards the nipple."""
    starts = _scatter(film, 0.045, rng)
    count, along = len(starts), np.linspace(-0.5, 0.5, 96)
    stray = rng.normal(0, np.where(rng.random(count) < 0.7, 0.3, 1.0))
    headings = (_towards_nipple(anatomy, starts) + stray)[:, None]
    headings = headings + np.outer(rng.normal(0, 0.8, count), along)
    headings += np.cumsum(rng.normal(0, 0.045, headings.shape), axis=1)
    weights = np.outer(rng.lognormal(0, 0.55, count), np.cos(np.pi * along))
    lines = strands(film, starts, headings, rng.uniform(8, 30, count), weights)
    lines = ndimage.gaussian_filter(lines, 0.26 / film.pixel_mm, truncate=3)
    return np.asarray(lines - lines.mean())
