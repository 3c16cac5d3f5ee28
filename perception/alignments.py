"""The compiled alignments of scanpaths, apart so that their settings do not load numba."""

import math

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.compiling import inlined, kernel
from mammogaze.perception.scanpaths import FEWEST_FIXATIONS


@inlined
def _median(values: Floats, size: int) -> float:
    """Of the first `size`, which a Shell sort reorders. NumPy's would take seconds to compile."""
    stride = size // 3 + 1
    while stride:
        for at in range(stride, size):
            value, slot = values[at], at
            while slot >= stride and values[slot - stride] > value:
                values[slot] = values[slot - stride]
                slot -= stride
            values[slot] = value
        stride = (stride + 1) // 3
    return (values[(size - 1) // 2] + values[size // 2]) / 2  # type: ignore[no-any-return]


@kernel()
def multimatch(
    saccades: Floats, starts: Ints, pairs: Ints, costs: Floats, gaps: Floats, scores: Floats
) -> None:
    """`costs` and `gaps` are room to work in. The five similarities go to `scores`."""
    x, y, duration_ms, dx, dy = saccades[0], saccades[1], saccades[2], saccades[3], saccades[4]
    length, angle = saccades[5], saccades[6]
    for pair in range(len(pairs)):
        a, b = starts[pairs[pair, 0]], starts[pairs[pair, 1]]
        rows, columns = starts[pairs[pair, 0] + 1] - a - 1, starts[pairs[pair, 1] + 1] - b - 1
        if min(rows, columns) + 1 < FEWEST_FIXATIONS:
            continue
        # The cost of the cheapest route to each pair of saccades, row by row.
        for row in range(rows):
            left, corner = np.inf, np.inf if row else 0.0
            for column in range(columns):
                above = costs[(row - 1) * columns + column] if row else np.inf
                across, down = dx[a + row] - dx[b + column], dy[a + row] - dy[b + column]
                left = min(left, min(above, corner)) + math.sqrt(across * across + down * down)
                costs[row * columns + column], corner = left, above
        row, column, steps = rows - 1, columns - 1, 0
        while row >= 0:
            i, j = a + row, b + column
            turn, longer_ms = abs(angle[i] - angle[j]), max(duration_ms[i], duration_ms[j])
            gaps[0, steps] = math.sqrt((dx[i] - dx[j]) ** 2 + (dy[i] - dy[j]) ** 2) / 2
            gaps[1, steps] = min(turn, 2 * np.pi - turn) / np.pi
            gaps[2, steps] = abs(length[i] - length[j])
            gaps[3, steps] = math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2)
            gaps[4, steps] = abs(duration_ms[i] - duration_ms[j]) / longer_ms if longer_ms else 0.0
            steps, at = steps + 1, row * columns + column
            above = costs[at - columns] if row else np.inf
            left = costs[at - 1] if column else np.inf
            corner = costs[at - columns - 1] if row and column else np.inf
            if corner <= min(above, left):
                row, column = row - 1, column - 1
            elif above <= left:
                row -= 1
            else:
                column -= 1
        for dimension in range(5):
            scores[pair, dimension] = 1 - _median(gaps[dimension], steps)


@kernel()
def scanmatch(
    cells: Floats,
    starts: Ints,
    pairs: Ints,
    threshold: float,
    gap: float,
    farthest: float,
    room: Floats,
    scores: Floats,
) -> None:
    """Needleman and Wunsch's alignment, a row at a time. It goes to the last column of `scores`."""
    x, y, best, matches = cells[0], cells[1], room[0], room[1]
    for pair in range(len(pairs)):
        a, b = starts[pairs[pair, 0]], starts[pairs[pair, 1]]
        rows, columns = starts[pairs[pair, 0] + 1] - a, starts[pairs[pair, 1] + 1] - b
        if min(rows, columns) == 0:
            continue
        other_x, other_y = x[b : b + columns], y[b : b + columns]
        for column in range(columns):
            best[column] = (column + 1) * gap
        for row in range(rows):
            for column in range(columns):  # a loop of its own, which the compiler vectorises
                across, down = x[a + row] - other_x[column], y[a + row] - other_y[column]
                matches[column] = threshold - min(math.sqrt(across**2 + down**2), farthest)
            corner, left = row * gap, (row + 1) * gap
            for column in range(columns):
                above = best[column]
                left = max(max(corner + matches[column], above + gap), left + gap)
                best[column], corner = left, above
        scores[pair, 5] = best[columns - 1] / (threshold * max(rows, columns))
