"""Cohen's kappa of each detector against the two coders of the Lund recordings, with the counts.

MAMMOGAZE_DATA names the folder that holds `lund2013`.
"""

import os
import sys
from functools import partial
from pathlib import Path

from mammogaze.perception.fixations import FixationSettings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.scanpaths import lund, lund_fixations, lund_score

# Every how many samples, and the deviation of the white noise that is added to each axis.
CONDITIONS = [(1, 0), (8, 0), (2, 0.1), (2, 0.3), (2, 0.6), (8, 0.15), (8, 0.4)]

if __name__ == "__main__":
    print(
        "every  noise deg  coders' fixations  adaptive: kappa, fixations  eyenal: kappa, fixations"
    )
    for every, noise_deg in CONDITIONS:
        recordings = list(
            lund(Path(os.environ["MAMMOGAZE_DATA"]), every=every, noise_deg=noise_deg)
        )
        rules = [FixationSettings(detector=detector) for detector in ("adaptive", "eyenal")]
        scores = [lund_score(recordings, partial(lund_fixations, settings=rule)) for rule in rules]
        cells = "".join(f"{kappa:17.3f}{found:10d}" for kappa, found, _ in scores)
        print(f"{every:5d}{noise_deg:11.2f}{scores[0][2]:19.1f}{cells}")
