"""Square patches of an image: cutting them, and measuring them with a family of features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from mammogaze.core.arrays import Bools, Floats, Ints, Pair
from mammogaze.core.schema import Column
from mammogaze.core.settings import Settings, setting
from mammogaze.texture.sampling import LEAST_CONTRAST

PATCH_SIDE_PX = 128
PATCHES_AT_ONCE = 64
MOST_TILES = 64
ROUNDING_NOISE = 1e-18  # what filters leave of a flat patch
_LANCZOS_LOBES = 3

P = TypeVar("P")


class PatchSettings(Settings):
    patch_deg: float = setting(
        5.0, "The side of a patch in degrees, resampled to 128 × 128 pixels.", gt=0, le=60
    )
    patch_px: int | None = setting(
        None, "Cut this many screen pixels, in place of patch_deg.", ge=16, le=1024
    )

    @property
    def side_px(self) -> int:
        """The side of the array that holds a patch."""
        return self.patch_px or PATCH_SIDE_PX


class FeatureFamily(ABC, Generic[P]):
    """Texture features that are computed together, and what is known of them beforehand.

    scale: on which they are tested.
    relative: each is to be divided by its mean over the tissue of the whole image.
    """

    name: ClassVar[str]
    scale: ClassVar[Literal["raw", "log"]]
    relative = False
    meanings: dict[str, str]

    @abstractmethod
    def compute(self, patches: P) -> pd.DataFrame:
        """A row for each patch, with the columns `names`."""

    @property
    def names(self) -> list[str]:
        return list(self.meanings)

    @property
    def columns(self) -> list[Column]:
        return [
            Column("number", name, meaning, family=self.name, scale=self.scale)
            for name, meaning in self.meanings.items()
        ]


def measure_patches(
    pixels: Floats,
    windows: Floats,
    family: FeatureFamily[Floats],
    *,
    side_px: int,
    tissue: Bools | None = None,
    into: list[Floats] | None = None,
) -> pd.DataFrame:
    """The features of the patches at rows of (x, y, width, height), in the rows' order.

    A window that is repeated is measured once. Relative features need the `tissue`. Few patches
    are in memory at a time: to keep them, give a list for them to be added `into`.
    """
    distinct, repeated = np.unique(windows, axis=0, return_inverse=True)
    parts, kept = [], list[Floats]()
    for batch in in_batches(pixels, distinct, side_px):
        parts.append(family.compute(batch).to_numpy())
        kept.extend(() if into is None else batch)
    if into is not None:
        into += [kept[at] for at in repeated]
    features, sizes_px = np.vstack(parts), distinct[:, 2:]
    if family.relative:
        assert tissue is not None
        for size_px in np.unique(sizes_px, axis=0):
            tiles = in_batches(pixels, _tiles(tissue, size_px), side_px)
            whole = pd.concat(map(family.compute, tiles)).mean().clip(lower=ROUNDING_NOISE)
            features[(sizes_px == size_px).all(axis=1)] /= whole.to_numpy()
    return pd.DataFrame(features[repeated], columns=family.names)


def windows_at(centers: Floats, size_px: Pair | Floats) -> Floats:
    """Rows of (x, y, width, height), for patches of one size."""
    return np.column_stack([centers, np.tile(size_px, (len(centers), 1))])


def patch_window(
    center: Pair, size_px: Pair, image_size_px: Pair
) -> tuple[float, float, float, float]:
    """(left, top, width, height) of a patch: its first column and row, and its size in pixels.

    It starts on a whole pixel and slides inward at an edge. Where the image is the smaller of
    the two, the window is centred on it and overhangs.

    >>> patch_window((100, 1000), (128, 128), (1024, 1024))
    (36, 896, 128, 128)
    """
    left, top = map(_start, center, size_px, image_size_px)
    return left, top, *size_px


def cut_patches(pixels: Floats, centers: Floats, sizes_px: Floats, side_px: int) -> Floats:
    """The windows of these (x, y) centres and (width, height), each as side_px × side_px.

    A Lanczos filter, widened to the coarser of the two grids, keeps aliasing out. A window of
    side_px gives the image's own pixels. Beyond its edge the image is mirrored.
    """
    from mammogaze.texture.filtering import blend_transposed  # numba is slow to import

    patches = np.empty((len(centers), side_px, side_px), np.float32)
    for patch, center, size_px in zip(patches, centers.tolist(), sizes_px.tolist(), strict=True):
        left, top, width, height = patch_window(center, size_px, (pixels.shape[1], pixels.shape[0]))
        if math.isclose(width, side_px) and math.isclose(height, side_px):
            patch[:] = _window(pixels, range(side_px), range(side_px), int(left), int(top))
            continue
        across, down = _lanczos(width, side_px), _lanczos(height, side_px)
        window = _window(pixels, down.run, across.run, int(left), int(top))
        window = np.array(window, np.float32, order="C")
        transposed = blend_transposed(window, down.sources, down.weights)
        patch[:] = blend_transposed(transposed, across.sources, across.weights)
        if abs(patch[0, 0] - patch[-1, -1]) < LEAST_CONTRAST and np.ptp(window) == 0:
            patch[:] = window[0, 0]  # or the filter's rounding would pass for texture
    return np.clip(patches, 0, 255, out=patches)


def tissue_picture(
    pixels: Floats, tissue: Bools, centers: Floats, size_px: Pair, side_px: int
) -> tuple[Floats, Floats]:
    """A picture, and the windows of patches of one size in it.

    A pixel is NaN if anything but tissue went into it.
    """
    pixels = np.where(tissue, pixels, np.float32(np.nan))
    if min(size_px) > side_px:  # shrinking the image once is quicker than each of many windows
        shape = np.maximum(np.rint(np.divide(pixels.shape[::-1], size_px) * side_px), 1)
        centers = (centers + 0.5) * shape / pixels.shape[::-1] - 0.5
        picture = Image.fromarray(pixels).resize(
            shape.astype(int).tolist(), Image.Resampling.LANCZOS
        )
        pixels, size_px = np.asarray(picture), (side_px, side_px)
    return pixels, windows_at(centers, size_px)


def in_batches(pixels: Floats, windows: Floats, side_px: int) -> Iterator[Floats]:
    for batch in np.split(windows, range(PATCHES_AT_ONCE, len(windows), PATCHES_AT_ONCE)):
        yield cut_patches(pixels, batch[:, :2], batch[:, 2:], side_px)


def _tiles(tissue: Bools, size_px: Floats) -> Floats:
    """Half-overlapping windows, of those that hold the largest share of tissue."""
    probes = []
    for size, length in zip(size_px, tissue.shape[::-1], strict=True):
        starts = np.arange(0, max(length - size, 0) + 1, max(size / 2, 1))
        probes.append(np.minimum(starts[:, None] + np.linspace(0, size - 1, 9), length - 1))
    across, down = (axis.astype(int) for axis in probes)
    share = tissue[down[:, None, :, None], across[None, :, None, :]].mean(axis=(2, 3))
    rows, columns = np.nonzero(share == share.max())
    spread = np.linspace(0, len(rows) - 1, min(len(rows), MOST_TILES)).astype(int)
    corners = np.column_stack([across[columns[spread], 0], down[rows[spread], 0]])
    return windows_at(corners + size_px / 2, size_px)


def _start(center: float, size: float, image_size: float) -> int:
    room = math.floor(image_size - size + 1e-6)
    return room // 2 if room < 0 else min(max(math.floor(center - size / 2 + 0.5), 0), room)


class _Blend(NamedTuple):
    """Each new pixel's sources within the `run` that is read, whose 0 is the window's start."""

    run: range
    sources: Ints
    weights: Floats


@lru_cache(maxsize=64)
def _lanczos(size_px: float, side_px: int) -> _Blend:
    if math.isclose(size_px, side_px):
        twice = np.arange(side_px).repeat(2).reshape(-1, 2)  # the kernel adds in pairs
        return _Blend(range(side_px), twice, np.full(twice.shape, 0.5, np.float32))
    step = size_px / side_px
    stretch = max(step, 1.0)
    reach = math.ceil(_LANCZOS_LOBES * stretch)
    places = (np.arange(side_px) + 0.5) * step - 0.5
    sources = np.floor(places).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    offsets = (sources - places[:, None]) / stretch
    weights = np.sinc(offsets) * np.sinc(offsets / _LANCZOS_LOBES) * (abs(offsets) < _LANCZOS_LOBES)
    weights /= weights.sum(axis=1, keepdims=True)
    run = range(sources[0, 0], sources[-1, -1] + 1)
    return _Blend(run, sources - run.start, weights.astype(np.float32))


def _window(pixels: Floats, rows: range, columns: range, left: int, top: int) -> Floats:
    ends = (top + rows.start, top + rows.stop), (left + columns.start, left + columns.stop)
    inner = pixels[*(slice(max(start, 0), stop) for start, stop in ends)]
    if inner.shape == (len(rows), len(columns)):
        return inner
    overhang = [
        (max(-start, 0), max(stop - size, 0))
        for (start, stop), size in zip(ends, pixels.shape, strict=True)
    ]
    return np.pad(inner, overhang, mode="symmetric")
