import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.image_files import texture

from mammogaze.texture.patches import FeatureFamily, PatchSettings, cut_patches, measure_patches

PIXELS = (128 + 20 * texture((700, 900))).astype(np.float32)


def cut(pixels, center, size_px, side_px=128):
    return cut_patches(pixels, np.array([center], float), np.array([size_px], float), side_px)[0]


@pytest.mark.parametrize(
    ("center", "left", "top"),
    [((300, 200), 236, 136), ((300.4, 199.6), 236, 136), ((3, 699), 0, 572), ((899, 0), 772, 0)],
)
def test_a_window_of_128_is_the_images_own_pixels_and_slides_inward(center, left, top):
    assert np.array_equal(
        cut(PIXELS, center, (128, 128)), PIXELS[top : top + 128, left : left + 128]
    )


@pytest.mark.parametrize("size_px", [(500, 500), (199.5, 310.2), (60, 60)])
def test_resampling_equals_pillows_lanczos(size_px):
    left, top = (np.floor(np.subtract((450.2, 350.2), np.divide(size_px, 2)) + 0.5)).tolist()
    box = (left, top, left + size_px[0], top + size_px[1])
    expected = Image.fromarray(PIXELS).resize((128, 128), Image.Resampling.LANCZOS, box)
    np.testing.assert_allclose(cut(PIXELS, (450.2, 350.2), size_px), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("period_px", "least", "most"), [(2.3, 0, 0.01), (5, 0, 0.02), (40, 0.98, 1.02)]
)
def test_a_grating_too_fine_for_the_patch_vanishes_and_a_coarse_one_stays(period_px, least, most):
    grating = np.tile(128 + 100 * np.sin(2 * np.pi * np.arange(900) / period_px), (700, 1))
    assert least <= cut(grating, (450, 350), (512, 512)).std() / grating.std() <= most


def test_an_image_smaller_than_the_window_is_mirrored_and_never_padded_with_black():
    small = PIXELS[:100, :60]
    expected = np.pad(small, ((14, 14), (34, 34)), "symmetric")
    assert np.array_equal(cut(small, (5, 5), (128, 128)), expected)


def test_ringing_at_a_sharp_edge_stays_within_the_greys():
    patch = cut(np.tile(255.0 * (np.arange(900) > 450), (700, 1)), (450, 350), (300, 300))
    assert (patch.min(), patch.max()) == (0, 255)


def test_patch_px_sets_the_side():
    assert (PatchSettings().side_px, PatchSettings(patch_px=64).side_px) == (128, 64)


def test_a_flat_window_stays_exactly_flat():
    flat = np.full((700, 900), 201.7, np.float32)
    assert (cut(flat, (450, 350), (333.3, 199.1)) == flat[0, 0]).all()


class MeanGrey(FeatureFamily):
    name, scale = "grey", "raw"

    def __init__(self):
        self.meanings, self.measured = {"mean": "The mean grey."}, 0

    def compute(self, patches):
        self.measured += len(patches)
        return pd.DataFrame({"mean": patches.mean(axis=(1, 2))})


@pytest.mark.parametrize("keep", [True, False])
def test_any_family_is_measured_in_the_rows_order_and_a_repeated_window_once(keep):
    corners = [(800 - 10 * n, 5 * n) for n in range(70)] * 2
    windows = np.array([(left + 8, top + 8, 16, 16) for left, top in corners], float)
    expected = np.array([PIXELS[top : top + 16, left : left + 16] for left, top in corners])
    family = MeanGrey()
    patches = []
    features = measure_patches(PIXELS, windows, family, side_px=16, into=patches if keep else None)
    assert np.array_equal(patches, expected if keep else [])
    np.testing.assert_allclose(features["mean"], expected.mean(axis=(1, 2)))
    assert family.measured == 70


def test_no_windows_give_no_rows():
    assert measure_patches(PIXELS, np.empty((0, 4)), MeanGrey(), side_px=16).shape == (0, 1)
