"""Adaptive Resonance Theory networks with fast learning. Each category is a row of `templates`."""

from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.compiling import inlined, kernel

# ART2's usual constants: two feedback gains of the input field, then those of reset and template.
A, B, C, D = 10.0, 10.0, 0.1, 0.9
SETTLED = 1e-7
MAX_SWEEPS = 100
CHOICE_ALPHA = 0.001
TRACKING_STEP = 1e-10
SCORES_AT_ONCE = 2**15  # which stay in the processor's cache


def art2(inputs: Floats, vigilance: float, *, theta: float = 0.0) -> Floats:
    """Cluster non-negative rows in one pass, and give the learned weights z = u / (1 − d).

    Carpenter and Grossberg 1987, Applied Optics 26:4919. Components of a normalised input below
    `theta` count as noise.

    >>> art2(np.array([[0.2, 0.7, 0.1, 0.5, 0.4]]), 0.9, theta=0.2).round(3)
    array([[2.063, 7.22 , 0.   , 5.157, 4.126]])
    """
    rows = np.ascontiguousarray(inputs, dtype=np.float64)
    templates = np.empty(rows.shape[::-1])
    work = np.zeros((4, rows.shape[1]))
    count = _learn_art2(rows, _least_cosine(vigilance), theta, templates, work, np.zeros(len(rows)))
    return templates[:, :count].T.copy()


def art2_match(cosine: Floats) -> Floats:
    """|r| = |u + c p| / (|u| + c |p|) with p = u + d z, for an input at this cosine to z.

    It is taken as the category is chosen, before the template can pull u toward itself.

    >>> art2_match(np.array([0, 0.5, 0.9, 0.99])).round(3)
    array([0.746, 0.888, 0.979, 0.998])
    """
    pull = D / (1 - D)  # |d z| of a fully learned template
    top = (1 + C) ** 2 + 2 * (1 + C) * C * pull * cosine + (C * pull) ** 2
    match: Floats = np.sqrt(top) / (1 + C * np.sqrt(1 + 2 * pull * cosine + pull**2))
    return match


def art2_winners(inputs: Floats, templates: Floats) -> Ints:
    """For each row, the category at the smallest angle, however poor its match."""
    unit = templates / np.sqrt((templates * templates).sum(axis=1, keepdims=True))
    return np.concatenate([_highest(unit @ part.T) for part in _parts(inputs, templates)])


def fuzzy_artmap(inputs: Floats, labels: Ints, vigilance: float) -> tuple[Floats, Ints]:
    """Learn complement-coded rows in one pass: the templates, and each row's category.

    Carpenter et al. 1992, IEEE Trans Neural Netw 3:698. A category of the wrong label raises the
    vigilance just past its match. With one label for all rows this is Fuzzy ART.
    """
    rows = np.ascontiguousarray(inputs, dtype=np.float64)
    templates = np.zeros(rows.shape[::-1])
    members, owners = np.zeros((2, len(rows)), np.int64)
    work = np.zeros((2, len(rows)))
    count = _learn_artmap(
        rows, labels.astype(np.int64), vigilance, templates, members, owners, work
    )
    return templates[:, :count].T.copy(), members


def fuzzy_winners(inputs: Floats, templates: Floats) -> Ints:
    """For each row, the category with the highest choice |I ∧ w| / (α + |w|)."""
    sizes = templates.sum(axis=1)

    def winners(part: Floats) -> Ints:
        # min(a, b) = (a + b − |a − b|) / 2
        overlaps = (part.sum(axis=1)[:, None] + sizes - cdist(part, templates, "cityblock")) / 2
        best: Ints = (overlaps / (CHOICE_ALPHA + sizes)).argmax(axis=1)
        return best

    return np.concatenate([winners(part) for part in _parts(inputs, templates)])


WINNERS = {"art2": art2_winners, "fuzzy-artmap": fuzzy_winners}


def _parts(inputs: Floats, templates: Floats) -> list[Floats]:
    rows = 1 + SCORES_AT_ONCE // max(len(templates), 1)
    return [inputs[start : start + rows] for start in range(0, max(len(inputs), 1), rows)]


@lru_cache
def _least_cosine(vigilance: float) -> float:
    """The match rises with the cosine, so the best category passes the reset test or none does."""
    cosines = 1 - np.linspace(1, 0, 4001) ** 2
    return float(np.interp(vigilance, art2_match(cosines), cosines))


# The kernels are plain loops over arrays made outside, which keeps their compilation short.
# They hold `templates` as (components, categories), so that the loop over categories vectorises.


@kernel()
def _learn_art2(
    inputs: Floats, least_cosine: float, theta: float, templates: Floats, work: Floats, dots: Floats
) -> int:
    width, count = inputs.shape[1], 0
    u, feedback, w, p = work[0], work[1], work[2], work[3]
    for row in range(len(inputs)):
        for i in range(width):
            u[i] = feedback[i] = 0.0  # a free category's weights are 0
        _settle(inputs[row], feedback, theta, u, w, p)
        free = 0.0
        for j in range(count):
            dots[j] = 0.0
        for i in range(width):
            free += u[i]
            for j in range(count):
                dots[j] += u[i] * templates[i, j]
        free *= 0.5 / np.sqrt(width)  # its bottom-up weights start at half their bound
        winner, best = count, -1.0
        for j in range(count):
            if dots[j] > best:
                winner, best = j, dots[j]
        if best * (1 - D) < least_cosine or best * (1 - D) < free or winner == count:
            winner = count
            count += 1
        else:
            for i in range(width):
                feedback[i] = D * templates[i, winner]
            _settle(inputs[row], feedback, theta, u, w, p)
        for i in range(width):
            templates[i, winner] = u[i] / (1 - D)
    return count


@inlined
def _settle(given: Floats, feedback: Floats, theta: float, u: Floats, w: Floats, p: Floats) -> None:
    """Iterate the input field, until its layer u stops changing."""
    for _ in range(MAX_SWEEPS):
        w_norm = p_norm = v_norm = 1e-300
        for i in range(len(u)):
            w[i] = w_i = given[i] + A * u[i]
            p[i] = p_i = u[i] + feedback[i]
            w_norm += w_i * w_i
            p_norm += p_i * p_i
        per_w, per_p = 1 / np.sqrt(w_norm), 1 / np.sqrt(p_norm)
        for i in range(len(u)):
            x, q = w[i] * per_w, p[i] * per_p
            w[i] = v = (x if x >= theta else 0.0) + (B * q if q >= theta else 0.0)
            v_norm += v * v
        per_v, change = 1 / np.sqrt(v_norm), 0.0
        for i in range(len(u)):
            step, u[i] = w[i] * per_v - u[i], w[i] * per_v
            change += step * step
        if change < SETTLED * SETTLED:
            return


@kernel()
def _highest(scores: Floats) -> Ints:
    """`scores.argmax(axis=0)`, which NumPy finds one short column at a time."""
    winners, best = np.zeros(scores.shape[1], np.int64), scores[0].copy()
    for j in range(1, len(scores)):
        for row in range(len(best)):
            winners[row] = j if scores[j, row] > best[row] else winners[row]
            best[row] = max(scores[j, row], best[row])
    return winners


@kernel()
def _learn_artmap(
    inputs: Floats,
    labels: Ints,
    baseline: float,
    templates: Floats,
    members: Ints,
    owners: Ints,
    work: Floats,
) -> int:
    width, count = inputs.shape[1], 0
    overlaps, sizes = work[0], work[1]
    for row in range(len(inputs)):
        total = 0.0
        for j in range(count):
            overlaps[j] = 0.0
        for i in range(width):
            value = inputs[row, i]
            total += value
            for j in range(count):
                overlaps[j] += value if value < templates[i, j] else templates[i, j]
        vigilance = baseline
        while True:
            winner, best = count, -1.0
            for j in range(count):
                choice = overlaps[j] / (CHOICE_ALPHA + sizes[j])
                if choice > best and overlaps[j] / total >= vigilance:
                    winner, best = j, choice
            if winner == count or owners[winner] == labels[row]:
                break
            vigilance = overlaps[winner] / total + TRACKING_STEP
        sizes[winner] = 0.0
        for i in range(width):
            if winner == count or inputs[row, i] < templates[i, winner]:
                templates[i, winner] = inputs[row, i]
            sizes[winner] += templates[i, winner]
        members[row], owners[winner] = winner, labels[row]
        count += winner == count
    return count
