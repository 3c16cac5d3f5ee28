"""A user's own normal images, as backgrounds for simulated masses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mammogaze.core.breast import breast_mask
from mammogaze.core.errors import InputError, Problems
from mammogaze.core.images import ImageSettings, describe_image, is_image, read_image, settle_white
from mammogaze.simulators.mass_study import Background

PIXEL_LIMITS_MM = (0.02, 2)


@dataclass(frozen=True)
class BackgroundFile:
    """An image that is not decoded yet, so that it is cheap to send to a worker."""

    path: Path
    pixel_mm: float
    settings: ImageSettings

    def load(self) -> tuple[Background, list[str]]:
        """The image as displayed, and what the user should know of it."""
        image = read_image(self.path, self.settings)
        notes = [f"{self.path}: {note}" for note in image.notes]
        return Background(image.pixels, breast_mask(image.pixels), self.pixel_mm), notes


def find_backgrounds(
    paths: Sequence[Path], pixel_mm: float | None
) -> tuple[list[BackgroundFile], list[str]]:
    """The images that these files and folders name, and notes on how they will be read."""
    if pixel_mm is not None and not paths:
        raise InputError("--pixel-mm is the pixel size of your own images", "Give --background.")
    problems, files, found = Problems(), [], []
    for path in paths:
        images = sorted(filter(is_image, path.iterdir())) if path.is_dir() else [path]
        if not images:
            problems.add("this folder holds no image", "Correct the path.", file=path)
        files += images
    settings, notes = settle_white(files, ImageSettings())
    for file in files:
        with problems.catching(file=file):
            found.append(BackgroundFile(file, _pixel_mm(file, pixel_mm), settings))
    problems.raise_any()
    return found, notes


def _pixel_mm(file: Path, given_mm: float | None) -> float:
    stated_mm = describe_image(file).pixel_mm
    if stated_mm and not math.isclose(*stated_mm, rel_tol=1e-3):
        raise InputError(f"its pixels of {stated_mm} mm are not square", "Resample the image.")
    size_mm = stated_mm[0] if stated_mm and given_mm is None else given_mm
    if size_mm is None:
        raise InputError("the image does not say its pixel size", "Give --pixel-mm.")
    least, most = PIXEL_LIMITS_MM
    if not least <= size_mm <= most:
        raise InputError(f"the pixel size is {size_mm} mm", f"Give --pixel-mm, {least} to {most}.")
    return size_mm
