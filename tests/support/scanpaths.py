"""Planted scanpaths, and the score of a detector against labelled samples."""

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from mammogaze.core.geometry import Screen
from mammogaze.perception.fixations import detect_fixations

LUND_SCREEN = Screen((1024, 768), (380, 300), 670)
LUND_CODERS = ["label_MN", "label_RA"]


def scanpath(rate_hz, noise_deg, *, fixations=60, seed=1):
    """Times, x and y in degrees, and the planted `start_ms, end_ms, x, y`."""
    random = np.random.default_rng(seed)
    lengths_deg, turns = random.uniform(3, 12, fixations), random.uniform(0, 2 * np.pi, fixations)
    places = np.cumsum(lengths_deg * [np.cos(turns), np.sin(turns)], axis=1)
    spells_ms = np.column_stack([25 + 2.5 * lengths_deg, random.uniform(150, 600, fixations)])
    edges_ms = spells_ms.cumsum() - spells_ms[0, 0]
    time_ms = np.arange(0, edges_ms[-1], 1000 / rate_hz)
    x, y = (np.interp(time_ms, edges_ms, np.repeat(axis, 2)) for axis in places)
    noise = random.normal(0, noise_deg, (2, len(time_ms)))
    planted = {"start_ms": edges_ms[::2], "end_ms": edges_ms[1::2], "x": places[0], "y": places[1]}
    return time_ms, x + noise[0], y + noise[1], pd.DataFrame(planted)


def lund(folder, *, every=1, noise_deg=0.0):
    """The Lund recordings, with loss as NaN. Thinned ones are only those made at 500 Hz."""
    random = np.random.default_rng(1)
    for path in sorted((folder / "lund2013").glob("*.csv")):
        rows = pd.read_csv(path)
        if every == 1 or rows.time_ms.diff().median() < 3:
            rows = rows[::every].reset_index(drop=True)
            places = rows[["x_px", "y_px"]].mask((rows.x_px == 0) & (rows.y_px == 0), axis=0)
            noise = random.normal(0, noise_deg, places.shape) * LUND_SCREEN.px_per_deg
            yield rows.assign(**(places + noise))


def lund_fixations(rows, settings):
    columns = rows[["time_ms", "x_px", "y_px"]].to_numpy().T
    return detect_fixations(*columns, px_per_deg=LUND_SCREEN.px_per_deg, settings=settings)


def lund_score(recordings, detect):
    """Kappa of fixation against the rest, over all samples and both coders; and the counts."""
    ours, theirs, found, coded = [], [], 0, 0
    for rows in recordings:
        fixations, time_ms = detect(rows), rows.time_ms.to_numpy()
        begun = np.searchsorted(fixations.start_ms, time_ms, "right")
        inside = begun > np.searchsorted(fixations.end_ms, time_ms, "right")
        found += len(fixations)
        for coder in LUND_CODERS:
            ours.append(inside)
            theirs.append((rows[coder] == 1).to_numpy())
            coded += (np.diff(theirs[-1].astype(int), prepend=0) == 1).sum() / len(LUND_CODERS)
    return cohen_kappa_score(np.concatenate(ours), np.concatenate(theirs)), found, coded
