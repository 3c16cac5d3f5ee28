"""Texture apart from place, on half-discs whose trend and texture are planted."""

import numpy as np
import pytest
import pywt
from scipy import signal

from mammogaze.texture.bands import BandSettings, tissue_energies
from mammogaze.texture.place_free import (
    SPLINES,
    Patches,
    Survey,
    free_of_place,
)
from mammogaze.texture.places import PlaceMap

Y, X = np.mgrid[:256, :256]
BREAST = (np.hypot(X - 40, Y - 128) < 120) & (X >= 40)  # with black padding behind the chest wall


@pytest.mark.parametrize("transform", ["undecimated", "packets"])
@pytest.mark.parametrize("size_px", [48, 64, 96])
def test_the_skin_line_adds_no_energy(transform, size_px):
    """Flat tissue of grey g has 4g² in band 00 and no detail, however much air its patch holds."""
    pixels, centers = np.float32(100 * BREAST), np.array([[158.0, 128], [42, 30], [90, 128]])
    settings = BandSettings(transform=transform)
    found = tissue_energies(pixels, BREAST, centers, (size_px, size_px), 64, settings)
    assert found.band_00.to_numpy() == pytest.approx(40_000)
    assert found[["band_01", "band_02", "band_43"]].to_numpy() == pytest.approx(0, abs=1e-6)


def test_white_noise_keeps_its_variance_in_a_patch_that_is_half_air():
    pixels = np.float32(BREAST * np.random.default_rng(1).normal(100, 5, BREAST.shape))
    found = tissue_energies(pixels, BREAST, np.array([[158.0, 128]]), (96, 96), 96, BandSettings())
    assert found[["band_01", "band_02", "band_03"]].to_numpy() == pytest.approx(25, rel=0.1)


@pytest.mark.parametrize("wavelet", ["db2", "sym4"])
def test_overlapping_patches_each_have_the_energies_of_their_own_convolutions(wavelet):
    pixels = np.float32(np.random.default_rng(1).uniform(0, 255, BREAST.shape))
    pixels[100:170, 50:120] = 77  # flat, under and beside strong texture
    corners = np.array([(50, 100), (51, 100), (20, 60), (100, 30), (110, 150), (0, 192)])
    settings, filters = BandSettings(wavelet=wavelet), pywt.Wavelet(wavelet)
    found = tissue_energies(pixels, BREAST, corners + 32.0, (64, 64), 64, settings)
    along_x, both = np.outer(filters.dec_lo, filters.dec_hi), np.outer(*[filters.dec_hi] * 2)
    for (left, top), row in zip(corners, found.itertuples(), strict=True):
        patch = np.where(BREAST, pixels, np.nan)[top : top + 64, left : left + 64].astype(float)
        first = signal.convolve2d(patch, along_x, "valid")
        second = signal.convolve2d(first, both, "valid")
        expected = [np.nanmean(first**2), np.nanmean(second**2)]
        assert [row.band_02, row.band_31] == pytest.approx(expected, rel=1e-9, abs=1e-15)
    assert found.band_02[0] == found.band_31[0] == 0


def test_tissue_thinner_than_the_filter_still_gives_a_value():
    pixels = np.full((64, 64), 10, np.float32)
    found = tissue_energies(
        pixels, np.eye(64, dtype=bool), np.array([[32.0, 32]]), (32, 32), 32, BandSettings()
    )
    assert found.band_00.tolist() == pytest.approx([400])


def test_ranks_are_shares_of_the_tissue_and_alike_in_both_breasts():
    """A half-disc has 3/4 of its area within half its radius of the skin, and 61% of the wall."""
    point = np.array([[100.0, 128]])
    right = PlaceMap.of(BREAST).ranks(point)
    left = PlaceMap.of(BREAST[:, ::-1]).ranks(np.array([[155.0, 128]]))
    assert right.iloc[0, :3].tolist() == pytest.approx([0.75, 0.609, 0.5], abs=0.015)
    assert left.equals(right)


def test_an_image_without_a_breast_has_only_x_and_y():
    ranks = PlaceMap.of(np.ones((100, 200), bool)).ranks(np.array([[49.5, 79.5]])).iloc[0]
    assert ranks.dropna().to_dict() == pytest.approx({"from_top": 0.8, "from_left": 0.25}, abs=0.01)


def test_a_point_off_the_tissue_moves_to_the_nearest_on_it():
    moved = PlaceMap.of(BREAST).on_tissue(np.array([[250.0, 128], [90, 90]]))
    assert moved == pytest.approx(np.array([[159, 128], [90, 90]]), abs=1)


def survey(slope, level, bump=0.0):
    """Log energy rises with depth. Its two regions, deep and shallow, have `bump` on top."""
    places = PlaceMap.of(BREAST)
    lattice, regions = (
        places.coordinates(points, (32, 32))
        for points in (places.lattice(200), np.array([[60.0, 128], [150, 128]]))
    )
    references = Patches(lattice, level + slope * lattice[:, :1], np.ones(len(lattice)))
    return Survey(
        references, Patches(regions, level + slope * regions[:, :1] + bump, np.ones(len(regions)))
    )


def freed(surveys, views, patients=None):
    rngs = [np.random.default_rng(at) for at in range(len(surveys))]
    return free_of_place(surveys, patients or [*map(str, range(len(surveys)))], views, rngs)


@pytest.mark.slow
def test_each_kind_of_view_loses_its_own_trend_and_keeps_a_planted_texture():
    surveys = [survey(2, at, bump=0.4 * (at == 0)) for at in range(6)]
    surveys += [survey(-1, at) for at in range(6)]
    found = freed(surveys, ["LCC", "R CC"] * 3 + ["left_mlo", "RMLO"] * 3)
    assert np.log(found.ratios[0]) == pytest.approx(0.4, abs=0.02)
    assert np.log(found.ratios[1:]) == pytest.approx(0, abs=0.02)
    assert np.log(found.controls) == pytest.approx(0, abs=0.03)
    assert survey(-1, 9).deviations(found.trends["MLO"])[1] == pytest.approx(0, abs=0.02)


def test_a_patients_own_images_are_no_part_of_her_trend():
    surveys = [survey(2, 0), survey(2, 0), survey(0, 0), survey(0, 0)]
    found = freed(surveys, ["a", "b", "c", "d"], ["Ann", "Ann", "Bo", "Cy"])
    depths = surveys[0].regions.coordinates[:, 0]
    assert np.diff(np.log(found.ratios[0][:, 0])) == pytest.approx(2 * np.diff(depths))


def test_in_a_stack_a_region_is_held_against_the_level_of_its_own_depth():
    places = np.full((4, 8), 0.5)
    references = Patches(places, np.array([[0.5], [1.5], [4.5], [5.5]]), np.array([2, 2, 6, 6]))
    regions = Patches(places, np.array([[1.0], [2.0], [4.0], [5.0]]), np.array([1, 3, 4, 9]))
    _, deviations = Survey(references, regions).deviations(np.zeros((SPLINES, 1)))
    assert deviations[:, 0].tolist() == [0, 0, 1, 0]
