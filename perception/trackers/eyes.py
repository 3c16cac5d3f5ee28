"""Two eyes as one gaze."""

import numpy as np
import pandas as pd

from mammogaze.core.errors import InputError
from mammogaze.perception.recording import SHIFT_COLUMNS
from mammogaze.perception.trackers.source import Source

SIDES = ("left", "right")


def one_gaze(eyes: dict[str, pd.DataFrame], source: Source) -> pd.DataFrame:
    """The chosen eye's `x, y, pupil`, or the mean of those that are seen.

    When one eye is lost, the mean jumps to the other, which a detector would take for a saccade.
    `shift_x, shift_y` then hold the step back: half the median distance between the eyes.
    """
    eyes = {side: _whole(eye) for side, eye in eyes.items()}
    if (chosen := source.settings.eye) != "both":
        if chosen not in eyes:
            raise InputError(
                f"the log does not hold the {chosen} eye", "Choose the other eye, or both."
            )
        return eyes[chosen]
    if len(eyes) == 1:
        return next(iter(eyes.values()))
    left, right = eyes["left"], eyes["right"]
    gaze = ((left + right) / 2).fillna(left).fillna(right)
    alone = left.x.notna().astype(int) - right.x.notna()
    if (left.x.notna() & right.x.notna()).any() and alone.any():
        for axis, name in zip("xy", SHIFT_COLUMNS, strict=True):
            gaze[name] = (alone * (right[axis] - left[axis]).median() / 2).astype(np.float32)
    return gaze


def lost_where(eye: pd.DataFrame, lost: pd.Series) -> pd.DataFrame:
    return eye.assign(x=eye.x.mask(lost), y=eye.y.mask(lost))


def _whole(eye: pd.DataFrame) -> pd.DataFrame:
    pupil = eye.pupil.where(eye.pupil > 0) if "pupil" in eye else np.nan
    return lost_where(eye, eye.x.isna() | eye.y.isna()).assign(pupil=pupil)[["x", "y", "pupil"]]
