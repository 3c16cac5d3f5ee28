"""How often `p_search` is at most 0.05 under the mirror and under the permutation.

python benchmarks/null_levels.py [STUDIES [SCENARIO...]]

Only "signal" has anything to find. "radiomics" needs MAMMOGAZE_DATA.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.selection import select
from mammogaze.stats.selection_settings import SelectionSettings

# One size, so that p can be exactly 0.05 with 19 replicates, and a narrow beam.
SEARCH = {"k": (3, 3), "nulls": 19, "outer_repeats": 0, "beam_width": 30, "beam_scored": 200}
TRUTH = np.arange(71) < 43
MALIGNANT, FEATURES = TRUTH[:, None], np.arange(260)


def noise(rng):
    return rng.normal(size=(len(TRUTH), len(FEATURES)))


def radiomics(rng):
    table = pd.read_csv(Path(os.environ["MAMMOGAZE_DATA"]) / "tables/Song2020.csv")
    return rng.choice(table.drop(columns=["ID", "Target"]), len(TRUTH), replace=False)


SCENARIOS = {
    "alike": noise,
    "skewed": lambda rng: np.exp(noise(rng)),
    "sparse": lambda rng: np.exp(noise(rng)) * (noise(rng) > 1),
    "radiomics": radiomics,
    "spread": lambda rng: noise(rng) * np.where(MALIGNANT, 1, 2),
    "correlation": lambda rng: np.where(
        MALIGNANT, 0.3**0.5 * noise(rng) + 0.7**0.5 * noise(rng)[:, :1], noise(rng)
    ),
    "signal": lambda rng: noise(rng) + 0.9 * MALIGNANT * (FEATURES < 3),
}


def one_study(name, number):
    values, rejected = SCENARIOS[name](stream(1, name, number)), {}
    for null in ("mirror", "permute"):
        settings = SelectionSettings(null=null, beam_unscreened=2, **SEARCH)
        rejected[null] = select(values, Cohort.of(TRUTH), settings, seed=number).p_search <= 0.05
    return rejected


def main(studies="1000", *names):
    for name in names or SCENARIOS:
        found = Runner(jobs=None).map(partial(one_study, name), range(int(studies)), name)
        print(name, (100 * pd.DataFrame(found).mean()).round(1).to_dict(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
