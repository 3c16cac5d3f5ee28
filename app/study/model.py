"""A study whose files have been read and checked."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mammogaze.core.arrays import Pair
from mammogaze.core.geometry import Calibration, Screen
from mammogaze.core.views import View
from mammogaze.perception.excerpt import Excerpt
from mammogaze.study.keys import StudyKeys
from mammogaze.study.settings import StudySettings


@dataclass(frozen=True)
class LogPart:
    """Where a reading's gaze is, and how it gets onto the screen."""

    file: Path
    excerpt: Excerpt
    calibration: Calibration | None
    offset_px: Pair


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """One look by one reader at one case.

    table, row: where it is defined.
    rating, recall: as the trials table gives them.
    spells: what was on the screen and when; None if the study gives no screen.
    scales: each view's usual image pixels per degree.
    marks: `view, x, y, rating, time_ms, lesion, benign_lesion, row`.
    looks: its rows of the `fixations` or `dwells` input, in place of a `log`.
    """

    key: dict[str, str]
    table: Path
    row: int
    rating: float | None
    recall: bool | None
    screen: Screen | None
    spells: pd.DataFrame | None
    scales: dict[str, Pair]
    marks: pd.DataFrame
    log: LogPart | None
    looks: pd.DataFrame | None

    @property
    def shown(self) -> set[str]:
        return set(self.scales if self.spells is None else self.spells.view)


@dataclass(frozen=True)
class Carried:
    """A table's further columns, for the result tables that have the columns `on`."""

    source: str
    on: list[str]
    table: pd.DataFrame

    @property
    def names(self) -> list[str]:
        return [name for name in self.table if name not in self.on]


@dataclass(frozen=True, kw_only=True)
class Study:
    """`notes` say what was assumed in reading it, and `inputs` lists every file that it names."""

    path: Path
    settings: StudySettings
    views: list[View] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    carried: list[Carried] = field(default_factory=list)
    inputs: dict[Path, tuple[int, int]] = field(default_factory=dict)  # stamps, before reading
    notes: list[str] = field(default_factory=list)

    @property
    def seed(self) -> int:
        return self.settings.of(StudyKeys).seed
