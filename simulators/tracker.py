"""An eye tracker that watches a reading: sampling, noise, drift, blinks and dropped records."""

from dataclasses import dataclass

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.geometry import Screen
from mammogaze.simulators.designs import ReadingDesign
from mammogaze.simulators.readers import Reading
from mammogaze.simulators.workstation import Workstation

BLINK_MS = (90, 260)
PUPIL = 48.0


@dataclass(frozen=True, eq=False)
class Track:
    """What the tracker saw, in screen pixels.

    ticks: the number of each record; a dropped record leaves a gap.
    gaze_px, pupil: NaN and 0 during a blink.
    spans_ms, fixations_px: the tracker's own fixations, at the true times and its samples' means.
    """

    screen: Screen
    rate_hz: int
    ticks: Ints
    gaze_px: Floats
    pupil: Floats
    spans_ms: Floats
    fixations_px: Floats

    @property
    def times_ms(self) -> Floats:
        return self.ticks * 1000 / self.rate_hz


def track(
    reading: Reading, station: Workstation, design: ReadingDesign, rng: np.random.Generator
) -> Track:
    """Record a reading. The offset keeps one direction, and grows from ½ to 1½ `drift_deg`."""
    duration_ms = reading.spans_ms[-1, 1]
    ticks = np.arange(int(np.ceil(duration_ms * design.sampling_hz / 1000)))
    kept = rng.random(len(ticks)) >= design.dropped_share
    kept[[0, -1]] = True
    times_ms = ticks[kept] * 1000 / design.sampling_hz
    heading = rng.uniform(0, 2 * np.pi)
    drift_deg = design.drift_deg * np.array([np.cos(heading), np.sin(heading)])
    gaze_deg = _eye_deg(reading, times_ms) + np.outer(0.5 + times_ms / duration_ms, drift_deg)
    gaze_deg += rng.normal(0, design.noise_deg, gaze_deg.shape)
    blinks = rng.poisson(design.blinks_per_min * duration_ms / 60_000)
    for start_ms in rng.uniform(0, duration_ms, blinks):
        gaze_deg[(times_ms >= start_ms) & (times_ms < start_ms + rng.uniform(*BLINK_MS))] = np.nan
    pupil = PUPIL + 2 * np.sin(times_ms / 900 + heading)
    spans_ms, fixations_deg = _own_fixations(reading.spans_ms, times_ms, gaze_deg)
    return Track(
        screen=station.screen,
        rate_hz=design.sampling_hz,
        ticks=ticks[kept],
        gaze_px=station.to_screen(gaze_deg),
        pupil=np.where(np.isnan(gaze_deg[:, 0]), 0, pupil),
        spans_ms=spans_ms,
        fixations_px=station.to_screen(fixations_deg),
    )


def _own_fixations(spans_ms: Floats, times_ms: Floats, gaze_deg: Floats) -> tuple[Floats, Floats]:
    """The mean of each span's valid samples. A fixation that has none is lost."""
    valid = ~np.isnan(gaze_deg[:, 0])
    first, last = np.searchsorted(times_ms[valid], spans_ms).T
    sums = np.vstack([(0, 0), np.cumsum(gaze_deg[valid], axis=0)])
    seen = last > first
    return spans_ms[seen], (sums[last] - sums[first])[seen] / (last - first)[seen, None]


def _eye_deg(reading: Reading, times_ms: Floats) -> Floats:
    """Still during fixations, and with a raised-cosine path between them."""
    numbers = np.arange(len(reading.places_deg))
    within, whole = np.modf(np.interp(times_ms, reading.spans_ms.ravel(), numbers.repeat(2)))
    progress = whole + (1 - np.cos(np.pi * within)) / 2
    return np.column_stack([np.interp(progress, numbers, axis) for axis in reading.places_deg.T])
