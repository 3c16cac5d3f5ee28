import math

import numpy as np
import pytest

from mammogaze.core.errors import InputError
from mammogaze.core.geometry import Calibration, Screen
from mammogaze.core.lesions import Shape


def test_a_centimetre_at_57_centimetres_is_a_degree():
    assert Screen((1000, 500), (100, 100), 573).px_per_deg == pytest.approx((100, 50), rel=1e-3)


def test_two_points_give_a_scale_for_each_axis_and_may_flip_one():
    calibration = Calibration.fit([(0, 240), (260, 0)], [(0, 0), (1300, 960)])
    assert calibration.to_screen(130, 60) == pytest.approx((650, 720))


def test_more_points_recover_a_planted_rotation():
    tracker = np.array([(0, 0), (200, 0), (0, 200), (200, 200), (100, 100)], float)
    turned = tracker @ np.array([[4, 0.3], [-0.3, 4]]) + (50, 20)
    assert Calibration.fit(tracker, turned).to_screen(10, 20) == pytest.approx((84, 103))


def test_points_on_one_row_cannot_calibrate():
    with pytest.raises(InputError, match="differ in both x and y"):
        Calibration.fit([(0, 5), (100, 5)], [(0, 0), (500, 400)])


def test_a_circle_an_outline_and_a_mask_of_one_disc_agree():
    y, x = np.mgrid[:200, :300]
    angle = np.linspace(0, -2 * math.pi, 100)
    outline = Shape.outline(np.column_stack([180 + 40 * np.cos(angle), 90 + 40 * np.sin(angle)]))
    for shape in (Shape.circle(180, 90, 40), outline, Shape.mask(np.hypot(x - 180, y - 90) <= 40)):
        assert (shape.x, shape.y) == pytest.approx((180, 90))
        assert shape.gap(np.array([[180.0, 100], [240, 170]])) == pytest.approx([0, 60], abs=0.6)
