"""Images and scenes in which outcome and texture are independent, but for a planted shift.

A real mass, a reader who looks at the image, or the breast's edge would each tie outcome to
texture. So here the whole film is one stationary texture, lesions are circles that are never
drawn, and what attracts the reader is chosen without seeing a pixel.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from mammogaze.core.arrays import Floats
from mammogaze.core.lesions import Shape
from mammogaze.core.seeds import stream
from mammogaze.simulators.cases import View, to_8_bits
from mammogaze.simulators.designs import ReadingDesign
from mammogaze.simulators.fields import power_law
from mammogaze.simulators.film import Film
from mammogaze.simulators.observer import Scene
from mammogaze.simulators.tissue import DETAIL_MM
from mammogaze.simulators.workstation import Workstation
from mammogaze.texture.bands import BandSettings, band_energies
from mammogaze.texture.patches import PatchSettings, cut_patches

PATCH = PatchSettings()
LESION_RADIUS_DEG = 2.4  # so that the shift lies in the lesion, and the lesion in its patch
SITE_SPACING_DEG = 6.0
DECOYS_PER_VIEW = 6
LESION_STRENGTH, DECOY_STRENGTH, STRENGTH_SD = 2.8, 1.5, 0.55
REFERENCE_SHEETS = 12
HIGH_PASS = {"0": (0, 0), "1": (1, 1), "2": (1, 0), "3": (0, 1)}  # a band's digit: (along x, y)


@dataclass(frozen=True)
class Effect:
    """The log energy of a band, raised in every lesion's patch by `size_sd` times `sd`.

    sd: the SD of that log energy between patches of plain texture.
    """

    band: str
    size_sd: float
    sd: float


def measure_effect(design: ReadingDesign, seed: int) -> Effect | None:
    """The design's effect, with its SD measured on sheets that are no part of the study."""
    if design.effect is None:
        return None
    station, rng = Workstation(design.film, design.views), stream(seed, "reference sheets")
    energies = [
        _energies(to_8_bits(_sheet(station.film, rng)), _sites(station, rng), design.band, station)
        for _ in range(REFERENCE_SHEETS)
    ]
    return Effect(design.band, design.effect, float(np.log(energies).std(ddof=1)))


def planted_case(
    lesions: dict[str, list[str]], effect: Effect, station: Workstation, rng: np.random.Generator
) -> tuple[list[View], Scene]:
    """Views of these names with the lesions listed for each, and what readers will see in them."""
    views, candidates, strengths, identities, tissue = [], [], [], [], []
    strength_of = {
        name: rng.normal(LESION_STRENGTH, STRENGTH_SD) for each in lesions.values() for name in each
    }
    for at, (name, present) in enumerate(lesions.items()):
        everywhere = _sites(station, rng)
        sites = everywhere[: len(present) + DECOYS_PER_VIEW]
        grey, outlines = _sheet(station.film, rng), {}
        for lesion, (x, y) in zip(present, sites, strict=False):
            _plant(grey, np.array([x, y]), effect, station)
            outlines[lesion] = Shape.circle(
                x, y, LESION_RADIUS_DEG * station.image_px_per_deg
            ).borders[0][::6]
        views.append(View(name, to_8_bits(grey), station.film, outlines))
        candidates.append(station.to_deg(at, sites))
        strengths += [strength_of[lesion] + rng.normal(0, 0.3) for lesion in present]
        strengths += list(rng.normal(DECOY_STRENGTH, STRENGTH_SD, DECOYS_PER_VIEW))
        identities += [f"{name[0]} {each}" for each in [*present, *range(DECOYS_PER_VIEW)]]
        tissue.append(
            station.to_deg(at, rng.uniform(0.08, 0.92, (200, 2)) * station.film.shape[::-1])
        )
    counterparts = np.equal.outer(identities, identities) & ~np.eye(len(identities), dtype=bool)
    scene = Scene(
        np.concatenate(candidates),
        np.array(strengths),
        counterparts,
        np.concatenate(tissue),
        station,
    )
    return views, scene


def _sheet(film: Film, rng: np.random.Generator) -> Floats:
    """Power-law tissue and grain, whose strength wanders from patch to patch as in a breast."""
    fine = film.no_finer_than(DETAIL_MM)
    strength = np.exp(0.16 * power_law(fine, 8, rng, knee_mm=60))
    texture = film.resample(9 * power_law(fine, 3, rng, knee_mm=40), fine)
    texture += 1.3 * DETAIL_MM / film.pixel_mm * rng.standard_normal(film.shape, dtype=np.float32)
    return 140 + film.resample(strength, fine) * texture


def _sites(station: Workstation, rng: np.random.Generator) -> Floats:
    """Pixels in random order, whose patches lie on the film and apart."""
    spacing_px = SITE_SPACING_DEG * station.image_px_per_deg
    lines = []
    for length_px in station.film.shape[::-1]:
        count = int(length_px / spacing_px)
        lines.append((np.arange(count) + 0.5) * length_px / count)
    sites = np.dstack(np.meshgrid(*lines)).reshape(-1, 2)
    slack_px = (SITE_SPACING_DEG - PATCH.patch_deg) / 2 * station.image_px_per_deg
    return rng.permutation(sites + rng.uniform(-slack_px, slack_px, sites.shape))


def _plant(grey: Floats, centre: Floats, effect: Effect, station: Workstation) -> None:
    """Amplify the band inside the lesion, until its patch's energy has risen by the effect.

    The energy is quadratic in the gain, so three measurements give the gain exactly.
    """
    if not effect.size_sd:
        return
    y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
    depth_deg = (
        LESION_RADIUS_DEG - np.hypot(x - centre[0], y - centre[1]) / station.image_px_per_deg
    )
    taper = np.sin(np.pi / 2 * np.clip(depth_deg / 0.6, 0, 1)) ** 2
    boost = 0.1 * taper * fft.irfft2(fft.rfft2(grey) * _response(effect.band, station), grey.shape)
    lower, plain, higher, rounded = (
        _energies(each, centre[None], effect.band, station)[0]
        for each in (grey - boost, grey, grey + boost, to_8_bits(grey))
    )
    rise = np.expm1(effect.size_sd * effect.sd) * rounded
    grey += np.roots([(higher + lower) / 2 - plain, (higher - lower) / 2, -rise]).max() * boost


def _response(band: str, station: Workstation) -> Floats:
    """The band's gain at the frequencies of the film's real FFT, with a peak of 1."""
    parent, own = band[-2], band[-1]
    splits = [HIGH_PASS[own], *([HIGH_PASS[str(int(parent) - 1)]] if parent != "0" else [])]
    per_patch_px = PATCH.patch_deg * station.image_px_per_deg / PATCH.side_px
    gains = []
    for axis, cycles in enumerate(
        [fft.rfftfreq(station.film.columns), fft.fftfreq(station.film.rows)]
    ):
        sine = np.sin(np.pi * cycles * per_patch_px) ** 2
        low = (1 - sine) ** 2 * (1 + 2 * sine)  # the power that db2's low-pass filter lets through
        power = np.prod([1 - low if split[axis] else low for split in splits], axis=0)
        gains.append(np.sqrt(np.abs(power)) * (np.abs(cycles * per_patch_px) <= 0.5))
    return np.outer(gains[1] / gains[1].max(), gains[0] / gains[0].max())


def _energies(grey: Floats, centres: Floats, band: str, station: Workstation) -> Floats:
    sizes_px = np.full(centres.shape, PATCH.patch_deg * station.image_px_per_deg)
    patches = cut_patches(grey.astype(np.float32), centres, sizes_px, PATCH.side_px)
    return np.asarray(band_energies(patches, BandSettings())[band])
