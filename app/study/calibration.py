"""A table of points known both in tracker units and in screen pixels."""

from pathlib import Path

from mammogaze.core.errors import InputError, Problems, blaming
from mammogaze.core.geometry import Calibration
from mammogaze.core.schema import Column, load_table

POINTS = [
    Column(name, "number", required=True)
    for name in ("tracker_x", "tracker_y", "screen_x", "screen_y")
]


def read_calibration(path: Path) -> Calibration:
    problems = Problems()
    table = load_table(path, POINTS, problems)
    if table is None or problems:
        raise InputError.of(problems)
    points = table.rows.to_numpy(float)
    with blaming(path):
        return Calibration.fit(points[:, :2].tolist(), points[:, 2:].tolist())
