"""A view's tissue, slice by slice: how much of it gaze covered, and where a patch has room."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from scipy import ndimage
from skimage.measure import grid_points_in_poly

from mammogaze.core.arrays import Array, Bools, Floats, Ints, Pair
from mammogaze.core.lesions import Lesion

CELLS_PER_SIDE = 256


@dataclass(frozen=True, eq=False)
class TissueGrid:
    """One slice in square cells of `step_px`, each with its `tissue_px`.

    bits: its mask of this `shape`, packed, since a stack may have one for every slice.
    lesions: those of its view, on whichever slice.
    """

    bits: Array
    shape: tuple[int, ...]
    step_px: int
    tissue_px: Ints
    lesions: tuple[Lesion, ...]
    _rooms: dict[tuple[int, int], Bools] = field(default_factory=dict)

    @classmethod
    def of(cls, mask: Bools, lesions: tuple[Lesion, ...]) -> "TissueGrid":
        step_px = math.ceil(max(mask.shape) / CELLS_PER_SIDE)
        padded = np.pad(mask, [(0, -length % step_px) for length in mask.shape])
        strips = padded.reshape(-1, step_px, padded.shape[1]).sum(axis=1, dtype=np.uint16)
        tissue_px = strips.reshape(len(strips), -1, step_px).sum(axis=2, dtype=np.uint32)
        return cls(np.packbits(mask, axis=1), mask.shape, step_px, tissue_px, lesions)

    @cached_property
    def area_px(self) -> int:
        return int(self.tissue_px.sum())

    def mask(self, rows: slice = slice(None)) -> Bools:
        return np.unpackbits(self.bits[rows], axis=1, count=self.shape[1]).view(bool)

    def holds(self, x: float, y: float) -> bool:
        row, column = np.clip([round(y), round(x)], 0, np.subtract(self.shape, 1))
        return bool(self.mask(slice(row, row + 1))[0, column])

    def share_in(self, left: float, top: float, width: float, height: float) -> float:
        """How much of a window is tissue, judged at every few pixels."""
        rows = slice(max(int(top), 0), int(top + height), self.step_px)
        columns = slice(max(int(left), 0), int(left + width), self.step_px)
        probed = self.mask(rows)[:, columns]
        return int(np.count_nonzero(probed)) / (probed.size or math.nan)

    def room(self, size_px: Pair, avoid: Floats) -> Bools:
        """The cells at which a patch can start, to lie in healthy tissue and hold no such point."""
        cells = (math.ceil(size_px[1] / self.step_px), math.ceil(size_px[0] / self.step_px))
        if cells not in self._rooms:
            origin = [-(length // 2) for length in cells]
            diseased = _diseased(self.lesions, self.step_px, self.tissue_px.shape)
            clear = (self.tissue_px == self.step_px**2) & ~diseased
            self._rooms[cells] = ndimage.minimum_filter(
                clear, cells, mode="constant", origin=origin
            )
        room = self._rooms[cells].copy()
        for x, y in avoid.tolist():
            self.keep_off(room, size_px, (x - 1, y - 1), (x + 1, y + 1))
        return room

    def keep_off(self, room: Bools, size_px: Pair, low: Pair, high: Pair) -> None:
        """Take from `room` every patch that would reach into the box from `low` to `high`."""
        rows = self.cells(low[1] - size_px[1], high[1])
        room[rows, self.cells(low[0] - size_px[0], high[0])] = False

    def cells(self, from_px: float, to_px: float) -> slice:
        first, last = math.floor(from_px / self.step_px), math.floor(to_px / self.step_px)
        return slice(max(first, 0), max(last + 1, 0))


def covered_px(grids: Sequence[TissueGrid], points: Floats, slices: Ints, radii_px: Floats) -> int:
    """The tissue within ellipses about these points, each on its slice. `grids` are all slices'."""
    grid, (numbers, layers) = grids[0], np.unique(slices, return_inverse=True)
    covered = np.zeros((len(numbers), *grid.tissue_px.shape), bool)
    y, x = ((np.arange(length) + 0.5) * grid.step_px - 0.5 for length in covered.shape[1:])
    drawn = None
    for layer, ellipse in zip(layers.tolist(), np.hstack([points, radii_px]).tolist(), strict=True):
        if ellipse != drawn:  # the parts of a fixation share one
            drawn = at_x, at_y, radius_x, radius_y = ellipse
            columns = grid.cells(at_x - radius_x, at_x + radius_x)
            rows = grid.cells(at_y - radius_y, at_y + radius_y)
            across, down = (x[columns] - at_x) / radius_x, (y[rows] - at_y) / radius_y
            inside = across**2 <= 1 - down[:, None] ** 2
        covered[layer, rows, columns] |= inside
    seen = zip(numbers.tolist(), covered, strict=True)
    return sum(int(grids[number - 1].tissue_px[cells].sum()) for number, cells in seen)


@lru_cache(maxsize=8)
def _diseased(lesions: tuple[Lesion, ...], step_px: int, shape: tuple[int, ...]) -> Bools:
    diseased = np.zeros(shape, bool)
    for border in (border for lesion in lesions for border in lesion.shape.borders):
        diseased |= _cells_touched((border[:, ::-1] + 0.5) / step_px - 0.5, shape)
    return diseased


def _cells_touched(border: Floats, shape: tuple[int, ...]) -> Bools:
    """The cells inside a border of (row, column), and those on or next to it."""
    touched = np.zeros(shape, bool)
    first, last = np.clip([border.min(axis=0) - 1, border.max(axis=0) + 2], 0, shape).astype(int)
    if (last > first).all():
        touched[*map(slice, first, last)] = grid_points_in_poly(last - first, border - first)
    edges = np.roll(border, -1, axis=0) - border
    steps = np.ceil(np.abs(edges).max(axis=1)).astype(int).clip(1)
    edge = np.repeat(np.arange(len(border)), steps)
    step = np.arange(len(edge)) - (steps.cumsum() - steps)[edge]
    line = border[edge] + step[:, None] * (edges / steps[:, None])[edge]
    touched[tuple(np.clip(line.round(), 0, np.subtract(shape, 1)).astype(int).T)] = True
    return np.asarray(ndimage.binary_dilation(touched, np.ones((3, 3))))
