"""Where the breast is in a mammogram, without film labels, tape and the film's clear margins."""

import math

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from mammogaze.core.arrays import Bools, Floats

_COARSE_PX = 256
_LEVELS = 64
_BACKGROUND_SHARE = 0.04  # of the image, in one of the levels: texture is never so flat
_MARGIN = 0.06  # of the grey range, above the background's level
_NECK = 0.35  # parts thinner than this share of the breast's thickness are cut off


def breast_mask(pixels: Floats) -> Bools:
    """The thickest region that is brighter than the background, without its thin attachments.

    Any a × grey + b with a > 0 gives the same mask. An image that shows no dark, flat background,
    such as a crop, is tissue throughout.
    """
    step = min(math.ceil(max(pixels.shape) / _COARSE_PX), *pixels.shape)
    coarse = _block_means(pixels, step)
    threshold = _skin_level(coarse)
    if threshold is None:
        return np.ones(pixels.shape, bool)
    breast = _thickest_part(coarse > threshold)
    fine = breast.repeat(step, axis=1).repeat(step, axis=0)
    rows, columns = np.subtract(pixels.shape, fine.shape)
    return np.pad(fine, ((0, rows), (0, columns)), mode="edge")


def _block_means(pixels: Floats, step: int) -> Floats:
    rows, columns = pixels.shape[0] // step, pixels.shape[1] // step
    strips = pixels[: rows * step, : columns * step].reshape(rows, step, -1).mean(axis=1)
    return np.asarray(strips.reshape(rows, columns, step).mean(axis=2), float)


def _skin_level(coarse: Floats) -> float | None:
    """Just above the brightest background: a film's fog is brighter than the padding round it."""
    low, high = np.percentile(coarse, [0.5, 99.5])
    if high <= low:
        return None
    shares = np.clip((coarse - low) / (high - low), 0, 1)
    counts, edges = np.histogram(shares, _LEVELS, (0, 1))
    is_dark = edges[:-1] < 0.6 * threshold_otsu(shares)
    [levels] = np.nonzero(is_dark & (counts > _BACKGROUND_SHARE * coarse.size))
    return float(low + (edges[levels[-1]] + _MARGIN) * (high - low)) if len(levels) else None


def _thickest_part(bright: Bools) -> Bools:
    depth = ndimage.distance_transform_edt(np.pad(bright, 1))[1:-1, 1:-1]
    deepest = np.unravel_index(depth.argmax(), depth.shape)
    neck = _NECK * depth[deepest]
    cores, _ = ndimage.label(depth > neck)
    near = ndimage.distance_transform_edt(cores != cores[deepest]) <= 1.45 * neck + 1
    parts, _ = ndimage.label(bright & near)
    return np.asarray(ndimage.binary_fill_holes(parts == parts[deepest]))
