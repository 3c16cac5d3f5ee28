"""The regions of each reading, each with its outcome, and its patches of background."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Bools, Floats, Pair
from mammogaze.core.settings import Settings, setting
from mammogaze.perception.areas import distances_deg
from mammogaze.perception.displays import SCALE, Scales, scales_at
from mammogaze.perception.drift import DriftSettings
from mammogaze.perception.quality import QualitySettings
from mammogaze.perception.scrolls import DepthSettings
from mammogaze.perception.tissue import TissueGrid


class RegionSettings(DepthSettings, DriftSettings, QualitySettings):
    cluster_radius_deg: float = setting(
        2.5, "Fixations this near a cluster's mean join it, and so does a false mark.", gt=0
    )
    gaze_radius_deg: float = setting(
        2.5, "Gaze hits a lesion when it is inside it, or this near its centre.", ge=0
    )
    mark_margin_mm: float = setting(
        5.0, "A mark hits a lesion when it is inside it, or this near its border.", ge=0
    )
    dwell_ms: float = setting(
        1000.0, "An unmarked cluster with more dwell than this is a region.", ge=0
    )
    labels: Literal["paper", "decision"] = setting(
        "paper",
        'Under "paper" long dwell without a mark is FP, and unfixated tissue is TN. Under '
        '"decision" long dwell without a mark is TN.',
    )
    brief_false_marks: bool = setting(
        True, "Whether a false mark without long dwell is an FP region.", paper=False
    )
    regions_per_reading: int = setting(
        10, "Background patches fill each reading up to this many regions.", ge=0, le=1000
    )
    useful_field_deg: float = setting(
        2.5, "The radius about a fixation that counts as covered.", gt=0, le=45
    )
    gaze_after_mark: Literal["keep", "drop-at-mark", "drop-all"] = setting(
        "keep",
        'After a mark\'s `time_ms`, "drop-at-mark" leaves out gaze on the marked place, and '
        '"drop-all" all gaze.',
    )


class MissSettings(Settings):
    decision_ms: float = setting(
        1000.0, "A miss with more dwell is a decision error; with less, a recognition error.", ge=0
    )


FEW_CELLS = 4096
_PLACE = ["x", "y", "slice", "dwell_ms", *SCALE]
Slice = tuple[str, int]  # a view's name, and a number
COLUMNS = ["reading", "view", "kind", "outcome", "reported", "lesion", *_PLACE]


@dataclass(frozen=True, kw_only=True)
class Scene:
    """A case as one reader saw it.

    tissue: of each slice of the views that were shown.
    backgrounds: the views and slices from which its background patches may come.
    patch_deg: the width and height of a patch.
    rng: places its background patches.
    """

    tissue: Mapping[str, Sequence[TissueGrid]]
    backgrounds: Sequence[Slice]
    scales: Scales
    patch_deg: Pair
    rng: np.random.Generator

    def patch_px(self, view: str) -> Pair:
        return self.scales[view][0] * self.patch_deg[0], self.scales[view][1] * self.patch_deg[1]


def attended_regions(
    lesions: pd.DataFrame,
    clusters: pd.DataFrame,
    marks: pd.DataFrame,
    scales: Sequence[Scales],
    settings: RegionSettings,
) -> pd.DataFrame:
    """One for each cancer, each false mark, and each other long dwell that is on no cancer.

    A false mark takes the place and the dwell of the nearest cluster within the cluster radius.
    """
    false = marks[marks.lesion == ""].assign(dwell_ms=0.0).reset_index(drop=True)
    false[SCALE] = scales_at(false, scales)
    near = distances_deg(false, clusters, settings.cluster_radius_slices)
    near = near[near.away_deg <= settings.cluster_radius_deg]
    nearest = near.sort_values(["away_deg", "away_slices"], kind="stable").drop_duplicates("mark")
    false.loc[nearest.mark, _PLACE] = clusters[_PLACE].iloc[nearest.gaze].set_axis(nearest.mark)
    is_long = (clusters.lesion == "") & (clusters.dwell_ms > settings.dwell_ms)
    is_long.iloc[nearest.gaze] = False
    unmarked = "FP" if settings.labels == "paper" else "TN"
    kinds = [
        lesions.assign(kind="lesion", outcome=np.where(lesions.reported, "TP", "FN")),
        false.assign(kind="mark", outcome="FP", reported=True),
        clusters[is_long].assign(kind="dwell", outcome=unmarked, reported=False),
    ]
    return _by_reading(kinds)


def with_background(
    regions: pd.DataFrame,
    wanted: pd.Series,
    taken: pd.DataFrame,
    scenes: Mapping[int, Scene],
    reach_slices: int,
) -> pd.DataFrame:
    """The regions, and for each reading up to `wanted` random patches of healthy tissue.

    Within `reach_slices` those hold no `taken` point, and overlap neither each other nor the other
    regions' patches. Every place with room is equally likely, in whichever view.
    """
    points = taken[["x", "y", "slice"]].to_numpy(float)
    others = regions[["x", "y", *SCALE, "slice"]].to_numpy(float)
    points_on, others_on = (rows.groupby(["reading", "view"]).indices for rows in (taken, regions))
    rows = []
    for reading, count in wanted[wanted > 0].items():
        scene, rooms = scenes[reading], {}
        for view, number in sorted(scene.backgrounds):
            key = reading, view
            of_view = points[points_on.get(key, [])], others[others_on.get(key, [])]
            nearby = (
                places[abs(places[:, -1] - number) <= reach_slices, :-1] for places in of_view
            )
            rooms[view, number] = _room(scene, view, number, *nearby)
        for view, number, x, y in _draw(count, rooms, scene, reach_slices):
            rows.append((reading, view, number, x, y, *scene.scales[view]))
    background = pd.DataFrame(rows, columns=["reading", "view", "slice", "x", "y", *SCALE]).assign(
        kind="background", outcome="TN", reported=False, dwell_ms=0.0, lesion=""
    )
    return _by_reading([regions, background])


def _room(scene: Scene, view: str, number: int, avoided: Floats, others: Floats) -> Bools:
    grid = scene.tissue[view][number - 1]
    room = grid.room(scene.patch_px(view), avoided[np.diff(avoided, axis=0, prepend=np.inf).any(1)])
    for centre, px_per_deg in zip(*np.hsplit(others, 2), strict=True):
        size_px = px_per_deg * scene.patch_deg
        last_px = np.maximum(grid.shape[::-1] - size_px, 0)  # it slides inward at an edge
        corner = np.clip(centre - size_px / 2, 0, last_px)
        grid.keep_off(room, scene.patch_px(view), tuple(corner - 1), tuple(corner + size_px + 1))
    return room


def _draw(
    count: int, rooms: Mapping[Slice, Bools], scene: Scene, reach_slices: int
) -> Iterator[tuple[str, int, float, float]]:
    for _ in range(count):
        sizes = [int(np.count_nonzero(room)) for room in rooms.values()]
        if not any(sizes):
            return
        drawn = bisect([*accumulate(sizes)], int(scene.rng.integers(sum(sizes))))
        (view, number), room = list(rooms.items())[drawn]
        grid, (width, height) = scene.tissue[view][number - 1], scene.patch_px(view)
        cell = divmod(_nth_true(room.ravel(), int(scene.rng.integers(sizes[drawn]))), room.shape[1])
        top, left = (index * grid.step_px for index in cell)
        for (other_view, other), room in rooms.items():
            if other_view == view and abs(other - number) <= reach_slices:
                grid.keep_off(room, (width, height), (left, top), (left + width, top + height))
        yield view, number, left + width / 2, top + height / 2


def _nth_true(flags: Bools, number: int) -> int:
    """`np.flatnonzero(flags)[number]`. Counting by halves is quicker than listing them all.

    >>> _nth_true(np.arange(20_000) % 7 == 0, 2000)
    14000
    """
    start = 0
    while len(flags) > FEW_CELLS:
        half = len(flags) // 2
        if number < (before := int(np.count_nonzero(flags[:half]))):
            flags = flags[:half]
        else:
            flags, start, number = flags[half:], start + half, number - before
    return start + int(flags.nonzero()[0][number])


def _by_reading(parts: list[pd.DataFrame]) -> pd.DataFrame:
    regions = pd.concat([part[COLUMNS] for part in parts if len(part)] or [parts[0][COLUMNS]])
    return regions.sort_values("reading", kind="stable", ignore_index=True)
