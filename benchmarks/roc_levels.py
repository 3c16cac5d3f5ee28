"""Coverage of the ROC intervals and false positives of the paired test, on binormal scores.

python benchmarks/roc_levels.py [STUDIES]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mammogaze.core.seeds import stream
from mammogaze.stats.roc import delong

# Positive patients, negative patients, views of each, true area.
DESIGNS = [
    (100, 100, 1, 0.8),
    (43, 28, 1, 0.7),
    (43, 28, 1, 0.9),
    (43, 28, 2, 0.8),
    (20, 20, 1, 0.9),
    (15, 15, 1, 0.7),
    (15, 15, 1, 0.95),
    (10, 90, 1, 0.85),
]


def one_study(positives, negatives, views, area, rng):
    patient = np.arange(positives + negatives).repeat(views)
    truth = patient < positives
    shared, own = rng.normal(size=(2, len(patient), 2))
    scores = 0.8**0.5 * shared[patient] + 0.2**0.5 * own + 2**0.5 * ndtri(area) * truth[:, None]
    found = delong(truth, pd.DataFrame(scores), clusters=patient)
    roc = found.intervals()
    return {
        "low, high": ((roc.low <= area) & (area <= roc.high)).mean(),
        "Wald": ((roc.low_wald <= area) & (area <= roc.high_wald)).mean(),
        "p ≤ 0.05": found.comparisons().p[0] <= 0.05,
    }


def main(studies="1000"):
    rows = {
        design: pd.DataFrame(
            one_study(*design, stream(1, design, at)) for at in range(int(studies))
        )
        for design in DESIGNS
    }
    table = pd.DataFrame({design: found.mean() for design, found in rows.items()}).T
    table.index.names = ["positives", "negatives", "views", "area"]
    print(table.reset_index().to_string(index=False, float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
