"""The film that a view is drawn on. Places are (x, y) in mm from its top-left corner."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mammogaze.core.arrays import Floats, Pair

FILM_HEIGHT_MM = 204.8  # 1024 pixels of 0.2 mm, as in mini-MIAS
DETAIL_MM = 0.2  # tissue is drawn no finer
WHITE = 255.0


@dataclass(frozen=True)
class Film:
    """A grid of square pixels."""

    rows: int
    columns: int
    pixel_mm: float

    @classmethod
    def upright(cls, size_px: tuple[int, int]) -> "Film":
        """A film of the standard height, whose longer side stands upright."""
        return cls(max(size_px), min(size_px), FILM_HEIGHT_MM / max(size_px))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def size_mm(self) -> Pair:
        return self.columns * self.pixel_mm, self.rows * self.pixel_mm

    def no_finer_than(self, pixel_mm: float) -> "Film":
        """A grid that covers this one, for work that needs no finer pixels."""
        if self.pixel_mm >= pixel_mm:
            return self
        rows, columns = (math.ceil(n * self.pixel_mm / pixel_mm - 1e-9) for n in self.shape)
        return Film(rows, columns, pixel_mm)

    def to_px(self, places_mm: Floats) -> Floats:
        return places_mm / self.pixel_mm - 0.5

    def to_mm(self, places_px: Floats) -> Floats:
        return (places_px + 0.5) * self.pixel_mm

    def places_mm(self) -> Floats:
        """The centre of every pixel, as (rows, columns, 2)."""
        return self.to_mm(np.dstack(np.meshgrid(np.arange(self.columns), np.arange(self.rows))))

    def resample(self, values: Floats, source: "Film") -> Floats:
        """Bring a picture from another grid to this one."""
        if source == self:
            return values.astype(np.float32)
        right, bottom = np.minimum(np.divide(self.size_mm, source.pixel_mm), source.shape[::-1])
        picture = Image.fromarray(values.astype(np.float32))
        box = (0, 0, right, bottom)
        return np.array(picture.resize(self.shape[::-1], Image.Resampling.BICUBIC, box))


def to_grey(attenuation: Floats) -> Floats:
    """The display curve, 255 (1 − exp(−a)). Like film, it flattens towards white."""
    return np.asarray(WHITE * (1 - np.exp(-attenuation)))


def to_attenuation(grey: Floats) -> Floats:
    """The display curve's inverse, kept finite at white."""
    return np.asarray(-np.log1p(-np.minimum(grey, WHITE - 1) / WHITE))


def thicken(grey: Floats, attenuation: Floats) -> Floats:
    """A displayed image with more attenuation in the beam: to_grey(a + b) from to_grey(a) and b."""
    return np.asarray(WHITE - (WHITE - grey) * np.exp(-attenuation))
