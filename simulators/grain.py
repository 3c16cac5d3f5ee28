"""The noise floor of a digitised film: grain, the scanner's streaks and the grid's lines."""

from dataclasses import dataclass

import numpy as np

from mammogaze.core.arrays import Floats
from mammogaze.simulators.film import DETAIL_MM, WHITE, Film

GRID_LINES_PER_MM = 1.875
FULL_GRAIN_GREY = 60.0
SHOULDER = 4.1


@dataclass(frozen=True)
class Grain:
    """SDs in grey levels at 0.2 mm pixels, and how much a pixel shares with each neighbour."""

    sd: float
    streaks: float
    grid_lines: float
    spread_across: float
    spread_down: float


def draw_grain(grain: Grain, film: Film, rng: np.random.Generator) -> Floats:
    """Noise of about the same power per mm² on every film."""
    noise = rng.standard_normal((film.rows + 2, film.columns + 2), dtype=np.float32)
    noise = noise[1:-1] + grain.spread_down * (noise[:-2] + noise[2:])
    noise = noise[:, 1:-1] + grain.spread_across * (noise[:, :-2] + noise[:, 2:])
    noise *= grain.sd * DETAIL_MM / film.pixel_mm
    noise += grain.streaks * rng.standard_normal(film.columns, dtype=np.float32)
    lines_per_px = GRID_LINES_PER_MM * film.pixel_mm
    lines = np.sin(2 * np.pi * (lines_per_px * np.arange(film.rows) + rng.random()))
    noise += (grain.grid_lines * np.sinc(lines_per_px) * lines).astype(np.float32)[:, None]
    return noise


def expose(grey: Floats, noise: Floats) -> Floats:
    """Air stays black, and the noise fades where the film nears white."""
    strength = np.minimum(grey / FULL_GRAIN_GREY, 1 - (grey / WHITE) ** SHOULDER)
    return np.asarray(grey + strength * noise)
