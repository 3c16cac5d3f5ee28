"""The compiled filters of patches, bands and masses, apart so that their names do not load numba.

`span` has an item for each tap. The compiler knows a tuple's length, and unrolls the sums.
"""

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.compiling import inlined, kernel

Span = tuple[int, ...]


@kernel()
def blend_transposed(rows: Floats, sources: Ints, weights: Floats) -> Floats:
    """Column i is the sum of `rows[sources[i]]` by `weights[i]`, an even number of them.

    The order of each sum is fixed, so that all machines give one result.
    """
    blended = np.zeros((len(sources), rows.shape[1]), np.float32)
    for at in range(len(sources)):
        line = blended[at]
        for k in range(0, sources.shape[1], 2):
            upper, lower = rows[sources[at, k]], rows[sources[at, k + 1]]
            of_upper, of_lower = weights[at, k], weights[at, k + 1]
            for x in range(len(line)):
                line[x] = line[x] + of_upper * upper[x] + of_lower * lower[x]
    transposed = np.empty(blended.shape[::-1], np.float32)
    for x in range(len(transposed)):
        for at in range(len(blended)):
            transposed[x, at] = blended[at, x]
    return transposed


@kernel(fastmath=True)
def patch_squares(patch: Floats, taps: Floats, counted: Floats, span: Span) -> Floats:
    """The sums of squares of each filter along y (row) with each along x.

    `counted` weighs each place of the filters' top left corner. It is as wide as the patch, so
    that one long loop can pass over all rows.
    """
    filters, width, weights = len(taps), patch.shape[1], counted.ravel()
    sums, across = np.zeros((filters + 2, filters)), np.zeros(patch.size)
    for x in range(filters):
        _filter_along_x(patch.ravel(), taps[x], span, across)
        for y in range(0, filters, 3):  # three filters share each value that is fetched
            taps_0, taps_1, taps_2 = taps[y], taps[(y + 1) % filters], taps[(y + 2) % filters]
            sum_0 = sum_1 = sum_2 = 0.0
            for at in range(len(weights)):
                band_0 = band_1 = band_2 = 0.0
                for k in range(len(span)):
                    value = across[np.uint64(at + k * width)]
                    band_0 += taps_0[k] * value
                    band_1 += taps_1[k] * value
                    band_2 += taps_2[k] * value
                sum_0 += weights[at] * band_0 * band_0
                sum_1 += weights[at] * band_1 * band_1
                sum_2 += weights[at] * band_2 * band_2
            sums[y, x], sums[y + 1, x], sums[y + 2, x] = sum_0, sum_1, sum_2
    return sums[:filters]


@kernel(fastmath=True)
def window_squares(
    picture: Floats, taps: Floats, counted: Floats, span: Span, corners: Ints, side: int
) -> Floats:
    """The same for many windows of `side` places, from their (left, top), in one pass."""
    filters, width = len(taps), picture.shape[1]
    sums, across = np.zeros((len(corners), filters, filters)), np.zeros(picture.size)
    above = np.zeros((len(counted) + 1, width))  # each column's sum over the rows above
    for x in range(filters):
        _filter_along_x(picture.ravel(), taps[x], span, across)
        for y in range(filters):
            along_y = taps[y]
            for row in range(len(counted)):
                so_far, with_row, weights = above[row], above[row + 1], counted[row]
                for column in range(width):
                    band = 0.0
                    for k in range(len(span)):
                        band += along_y[k] * across[np.uint64((row + k) * width + column)]
                    with_row[column] = so_far[column] + weights[column] * band * band
            for at in range(len(corners)):
                left, top = corners[at, 0], corners[at, 1]
                start, end, total = above[top, left:], above[top + side, left:], 0.0
                for column in range(side):
                    total += max(end[column] - start[column], 0.0)
                sums[at, y, x] = total
    return sums


@inlined
def _filter_along_x(values: Floats, taps: Floats, span: Span, filtered: Floats) -> None:
    for at in range(len(values) - len(span) + 1):
        total = 0.0
        for k in range(len(span)):
            total += taps[k] * values[at + k]
        filtered[at] = total


@kernel(fastmath={"reassoc", "contract", "nsz"})
def block_idm_sums(
    bins: Floats,
    offset: tuple[int, int],
    span: tuple[int, int],
    tops: Ints,
    running: Floats,
    sums: Floats,
    plane: int,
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
                for kind in range(2):
                    sign = 1.0 if depth else -1.0
                    _add_windows(running[kind], span[1], sign, sums[kind, plane, at])
        if is_needed:
            first, second = bins[row], bins[row + offset[0]][offset[1] :]
            for column in range(len(second)):
                gap = np.float64(first[column] - second[column])
                exists = gap == gap
                weights[column] += 1.0 / (1.0 + gap * gap) if exists else 0.0
                pairs[column] += 1.0 if exists else 0.0


@inlined
def _add_windows(values: Floats, width: int, sign: float, out: Floats) -> None:
    """To each place of `out`, the signed sum of the `width` values from there on."""
    total, entering = 0.0, values[width - 1 :]
    for column in range(width - 1):
        total += values[column]
    for column in range(len(out)):
        out[column] += sign * (total + entering[column])
        total += entering[column] - values[column]
