"""The inverse difference moment of blocks of a straightened band, without any matrix."""

from collections.abc import Sequence

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.compiling import kernel
from mammogaze.texture.sampling import LEAST_CONTRAST


def quantised(band: Floats, levels: int) -> Floats:
    """Equal bins from 0 to levels − 1 over the band's own range. NaN stays NaN.

    >>> quantised(np.array([10.0, 14.9, 15.0, 20.0, np.nan]), 2).tolist()
    [0.0, 0.0, 1.0, 1.0, nan]
    """
    low, high = np.nanmin(band), np.nanmax(band)
    bins = (band - low) / (high - low if high - low > LEAST_CONTRAST else np.inf) * levels
    return np.asarray(np.minimum(np.floor(bins, out=bins), levels - 1, out=bins))


def block_idms(
    bins: Floats, offsets: Sequence[tuple[int, int]], block: tuple[int, int]
) -> tuple[Floats, Floats]:
    """The IDM, and its number of pairs, for each (down, right) offset and half-overlapping block.

    IDM = Σ P(i, j) / (1 + (i − j)²) (Lee and Bottema, equation 1), which is the mean of
    1 / (1 + (i − j)²) over the block's pairs. Pairs with a NaN do not count, and a block without
    pairs gives NaN. Below, the pairs differ by 0 and by 2, so the IDM is (1 + 1/5) / 2:

    >>> block_idms(np.array([[1.0, 1.0], [1.0, 3.0]]), [(0, 1)], (2, 2))[0].tolist()
    [[0.6]]
    """
    tops, lefts = (
        np.arange(0, size - side + 1, max(side // 2, 1))
        for size, side in zip(bins.shape, block, strict=True)
    )
    sums = np.zeros((len(offsets), 2, len(tops), len(lefts)))
    running = np.empty((2, bins.shape[1]))
    bins = np.ascontiguousarray(bins, np.float32)
    for (down, right), out in zip(offsets, sums, strict=True):
        _block_sums(
            bins, (down, right), (block[0] - down, block[1] - right), tops, lefts, running, out
        )
    weights, pairs = sums.reshape(len(offsets), 2, -1).swapaxes(0, 1)
    return weights / np.where(pairs > 0, pairs, np.nan), pairs


def closed(band: Floats, side: int) -> Floats:
    """A band with its start repeated after its end, so that the blocks go all the way round."""
    stride = max(side // 2, 1)
    last_start = (band.shape[1] - 1) // stride * stride
    return band.take(np.arange(last_start + side), axis=1, mode="wrap")


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _block_sums(
    bins: Floats,
    offset: tuple[int, int],
    span: tuple[int, int],
    tops: Ints,
    lefts: Ints,
    running: Floats,
    out: Floats,
) -> None:
    """Each pair is weighed once: a block is the difference of two running sums down the rows."""
    weights, pairs = running[0], running[1]
    for column in range(len(weights)):
        weights[column] = pairs[column] = 0.0
    for row in range(tops[-1] + span[0] + 1):
        is_needed = False
        for at in range(len(tops)):
            depth = row - tops[at]
            is_needed |= 0 <= depth < span[0]
            if depth == 0 or depth == span[0]:
                for block in range(len(lefts)):
                    for kind in range(2):
                        total, part = 0.0, running[kind][lefts[block] :]
                        for column in range(span[1]):
                            total += part[column]
                        out[kind, at, block] += total if depth else -total
        if is_needed:
            first, second = bins[row], bins[row + offset[0]][offset[1] :]
            for column in range(len(second)):
                gap = np.float64(first[column] - second[column])
                exists = gap == gap
                weights[column] += 1.0 / (1.0 + gap * gap) if exists else 0.0
                pairs[column] += 1.0 if exists else 0.0
