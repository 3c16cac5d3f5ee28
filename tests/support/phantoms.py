"""Masses drawn from formulas in millimetres, so that they can be imaged at any pixel size."""

import numpy as np
from scipy.special import expit

from mammogaze.core.lesions import Lesion, Shape
from mammogaze.texture.mass_features import measure_mass
from mammogaze.texture.mass_settings import MassFeatureSettings

FIELD_MM = 30.0


def imaged(grey, pixel_mm=(0.1, 0.1)):
    """`grey(x, y)`, with (0, 0) at the middle of the field."""
    x, y = (size * np.arange(round(FIELD_MM / size) + 1) - FIELD_MM / 2 for size in pixel_mm)
    return grey(*np.meshgrid(x, y)).astype(np.float32)


def disc(x, y, radius_mm=5.0):
    return expit((radius_mm - np.hypot(x, y)) / 0.2)


def tissue(x, y):
    """Sixty plane waves with periods of 1 to 6 mm, and an SD of about 4."""
    random = np.random.default_rng(0)
    angles, phases = random.uniform(0, 2 * np.pi, (2, 60))
    waves = zip(angles, phases, 2 * np.pi / random.uniform(1, 6, 60), strict=True)
    return 0.73 * sum(np.sin(k * (x * np.cos(a) + y * np.sin(a)) + p) for a, p, k in waves)


def mass_on_tissue(x, y):
    return 100 + 50 * disc(x, y) + tissue(x, y)


def circle(radius_mm=5.0, pixel_mm=(0.1, 0.1)):
    x, y = np.divide(FIELD_MM / 2, pixel_mm)
    return Shape.circle(x, y, radius_mm / pixel_mm[0], pixel_mm=pixel_mm)


def measured(pixels, shape=None, *, pixel_mm=(0.1, 0.1), mask=None, threshold=None, **settings):
    lesion = Lesion("1", True, shape or circle(pixel_mm=pixel_mm), threshold)
    mask = np.ones(pixels.shape, bool) if mask is None else mask
    return measure_mass(pixels, mask, pixel_mm, lesion, MassFeatureSettings(**settings))
