"""False-positive rates of p_search, and bias and coverage of the nested estimate, by simulation.

python benchmarks/selection_levels.py [studies] [scenario ...]

The features are independent and normal, so the true area of the final discriminant is known.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.selection import select
from mammogaze.stats.selection_settings import SelectionSettings

PLANTED = 3
PATIENT_SHARE = 0.8  # of a feature's variance; the rest differs between a patient's views
SETTINGS = SelectionSettings(k=(2, 4), nulls=39, beam_width=100, beam_scored=500, beam_unscreened=5)


@dataclass(frozen=True)
class Scenario:
    shift_sd: float = 0.0
    views: int = 1
    positives: int = 20
    negatives: int = 20
    features: int = 30


SCENARIOS = {
    "noise": Scenario(),
    "noise-twins": Scenario(views=2),
    "weak": Scenario(0.6),
    "medium": Scenario(1.0),
    "strong": Scenario(1.6),
    "medium-twins": Scenario(1.0, views=2),
    "medium-rare": Scenario(1.0, positives=10, negatives=40),
    "medium-wide": Scenario(0.9, positives=43, negatives=28, features=260),
}


def one_study(name, number):
    scenario, rng = SCENARIOS[name], stream(1, name, number)
    patients = np.arange(scenario.positives + scenario.negatives).repeat(scenario.views)
    truth = patients < scenario.positives
    shift = scenario.shift_sd * (np.arange(scenario.features) < PLANTED)
    shared, own = rng.normal(size=(2, len(patients), scenario.features))
    noise = PATIENT_SHARE**0.5 * shared[patients] + (1 - PATIENT_SHARE) ** 0.5 * own
    settings = replace(SETTINGS, nulls=0) if scenario.shift_sd else SETTINGS
    found = select(
        noise + np.outer(truth, shift), Cohort.of(truth, patients), settings, seed=number
    )
    weights = found.discriminant.weights
    true_area = ndtr(weights @ shift[found.subset] / np.sqrt(2 * weights @ weights))
    return {
        "true area": true_area,
        "selected": found.areas.max(),
        "nested": found.nested.auc,
        "covered": found.nested.low <= true_area <= found.nested.high,
        "p ≤ 0.05": np.nan if scenario.shift_sd else found.p_search <= 0.05,
        "p ≤ 0.5": np.nan if scenario.shift_sd else found.p_search <= 0.5,
    }


def main(studies="300", *names):
    print(f"Means over {studies} studies")
    rows = {}
    for name in names or SCENARIOS:
        found = Runner(jobs=None).map(partial(one_study, name), range(int(studies)), name)
        rows[name] = pd.DataFrame(found).mean()
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main(*sys.argv[1:])
