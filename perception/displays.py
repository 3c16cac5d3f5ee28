"""From the screen to the images, through what was on the screen at each moment.

A spell is a row of `view, start_ms, end_ms, left, top, width, height`, with the image's own
`columns, rows`. Where spells overlap, the later row lies on top.
"""

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats, Ints, Pair
from mammogaze.core.geometry import Placement, Screen

NO_SPELL = -1
SCALE = ["px_per_deg", "px_per_deg_y"]
_BOX = ["left", "top", "width", "height"]


def spell_at(time_ms: Floats, x: Floats, y: Floats, spells: pd.DataFrame, screen_px: Pair) -> Ints:
    """The spell that each point of the screen showed at its time. Times must rise."""
    found = np.full(len(time_ms), NO_SPELL)
    limits = np.searchsorted(time_ms, spells[["start_ms", "end_ms"]].to_numpy())
    for at, ((first, stop), box) in enumerate(zip(limits, spells[_BOX].to_numpy(), strict=True)):
        found[first:stop][Placement(*box).holds(x[first:stop], y[first:stop])] = at
    # A zoomed image reaches past the screen, where nobody can see it.
    return np.where(Placement(0, 0, *screen_px).holds(x, y), found, NO_SPELL)


def to_image(x: Floats, y: Floats, spells: pd.DataFrame) -> Floats:
    """Screen points in image pixels, as rows of (x, y), each through its own row of `spells`."""
    corner = spells[["left", "top"]].to_numpy()
    points: Floats = (np.column_stack([x, y]) + 0.5 - corner) / _zoom(spells) - 0.5
    return points


def image_px_per_deg(spells: pd.DataFrame, screen: Screen) -> Floats:
    """Image pixels in one degree, along x and y, in each spell."""
    return np.asarray(screen.px_per_deg / _zoom(spells))


def map_fixations(fixations: pd.DataFrame, spells: pd.DataFrame, screen: Screen) -> pd.DataFrame:
    """Fixations in screen pixels, onto the views. Those on no view are left out.

    `fixation` numbers them all from 1. One during which the picture under the eye changes gives
    a row for each picture. `saccade_deg` is the jump from the fixation before, within a view.
    """
    start_ms, end_ms, x, y = fixations[["start_ms", "end_ms", "x", "y"]].to_numpy(float).T
    changes_ms = np.unique(spells[["start_ms", "end_ms"]].to_numpy())
    source, from_ms, to_ms = _cut(start_ms, end_ms, changes_ms)
    spell = spell_at(from_ms, x[source], y[source], spells, screen.size_px)
    begins = (np.diff(source, prepend=-1) != 0) | (np.diff(spell, prepend=-2) != 0)
    seen = spell[begins] != NO_SPELL
    to_ms = to_ms[np.roll(begins, -1)][seen]
    source, from_ms, spell = (each[begins][seen] for each in (source, from_ms, spell))
    shown = spells.iloc[spell]
    view = shown.view.to_numpy(object)
    jumps_deg = _jumps(np.column_stack([x, y])[source]) / screen.px_per_deg
    return pd.DataFrame(
        {
            "view": view,
            "start_ms": from_ms,
            "end_ms": to_ms,
            "duration_ms": to_ms - from_ms,
            **dict(zip("xy", to_image(x[source], y[source], shown).T, strict=True)),
            "fixation": source + 1,
            "saccade_deg": saccade_lengths(jumps_deg, view, source),
            **dict(zip(SCALE, image_px_per_deg(shown, screen).T, strict=True)),
        }
    )


def number_fixations(fixations: pd.DataFrame) -> pd.DataFrame:
    """Fixations that are already on the images, in the shape that `map_fixations` gives."""
    ordered = fixations.sort_values("start_ms", kind="stable", ignore_index=True)
    number = np.arange(1, len(ordered) + 1)
    jumps_deg = _jumps(ordered[["x", "y"]].to_numpy()) / ordered[SCALE].to_numpy()
    return ordered.assign(
        duration_ms=ordered.end_ms - ordered.start_ms,
        fixation=number,
        saccade_deg=saccade_lengths(jumps_deg, ordered.view.to_numpy(object), number),
    )


def saccade_lengths(jumps_deg: Floats, view: np.ndarray, number: Ints) -> Floats:
    follows = (view == np.roll(view, 1)) & (number == np.roll(number, 1) + 1)
    return np.where(follows, np.hypot(*jumps_deg.T), np.nan)


def prevailing_scale(scales: Floats, durations_ms: Floats) -> Pair:
    """Of rows of pixels per degree, the one that held for the longest time.

    >>> prevailing_scale(np.array([[40.0, 40], [10, 10], [10, 10]]), np.array([500.0, 300, 300]))
    (10.0, 10.0)
    """
    _, first, kind = np.unique(scales[:, 0], return_index=True, return_inverse=True)
    across, down = scales[first[np.bincount(kind, durations_ms).argmax()]].tolist()
    return across, down


def _zoom(spells: pd.DataFrame) -> Floats:
    zoom: Floats = spells[["width", "height"]].to_numpy() / spells[["columns", "rows"]].to_numpy()
    return zoom


def _jumps(points: Floats) -> Floats:
    return points - np.roll(points, 1, axis=0)


def _cut(start_ms: Floats, end_ms: Floats, cuts_ms: Floats) -> tuple[Ints, Floats, Floats]:
    """Intervals in pieces that no cut runs through: each piece's interval, start and end."""
    first = np.searchsorted(cuts_ms, start_ms, side="right")
    pieces = np.maximum(np.searchsorted(cuts_ms, end_ms, side="left") - first, 0) + 1
    source = np.repeat(np.arange(len(start_ms)), pieces)
    at = first[source] + np.arange(len(source)) - np.repeat(pieces.cumsum() - pieces, pieces)
    edges_ms = np.concatenate([[-np.inf], cuts_ms, [np.inf]])
    return (
        source,
        np.maximum(start_ms[source], edges_ms[at]),
        np.minimum(end_ms[source], edges_ms[at + 1]),
    )
