"""The screen on which simulated readers see a case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.geometry import Screen
from mammogaze.simulators.film import Film

# Each view has half of the 2001 paper's monitor, so four views need two of them.
VIEW_WIDTH_PX, SCREEN_HEIGHT_PX = 1024, 2048
SCREEN_PIXEL_MM = 341 / 2048
DISTANCE_MM = 380


@dataclass(frozen=True)
class Workstation:
    """Views side by side across the whole screen, centred in its height."""

    film: Film
    views: int

    @cached_property
    def screen(self) -> Screen:
        width, height = VIEW_WIDTH_PX * self.views, SCREEN_HEIGHT_PX
        return Screen(
            (width, height), (width * SCREEN_PIXEL_MM, height * SCREEN_PIXEL_MM), DISTANCE_MM
        )

    @property
    def zoom(self) -> float:
        return VIEW_WIDTH_PX / self.film.columns

    @property
    def screen_px_per_deg(self) -> float:
        return self.screen.px_per_deg[0]

    @property
    def image_px_per_deg(self) -> float:
        return self.screen_px_per_deg / self.zoom

    def placement(self, view: int) -> dict[str, float]:
        height = self.film.rows * self.zoom
        top = (SCREEN_HEIGHT_PX - height) / 2
        return {"left": view * VIEW_WIDTH_PX, "top": top, "width": VIEW_WIDTH_PX, "height": height}

    def to_deg(self, view: int, places_px: Floats) -> Floats:
        """Image pixels to degrees from the first view's top-left corner."""
        return np.asarray((places_px + 0.5 + (view * self.film.columns, 0)) / self.image_px_per_deg)

    def to_image(self, places_deg: Floats) -> tuple[Ints, Floats]:
        """The view that each place lies on, and its pixel there, to a thousandth."""
        x, y = places_deg.T * self.image_px_per_deg
        view, x = np.divmod(x, self.film.columns)
        return view.astype(int), np.round(np.column_stack([x, y]) - 0.5, 3)

    def to_screen(self, places_deg: Floats) -> Floats:
        return np.asarray(places_deg * self.screen_px_per_deg + (0, self.placement(0)["top"]) - 0.5)

    @property
    def extent_deg(self) -> Floats:
        """The width and height of all the views together."""
        size_px = self.views * self.film.columns, self.film.rows
        return np.asarray(np.divide(size_px, self.image_px_per_deg))
