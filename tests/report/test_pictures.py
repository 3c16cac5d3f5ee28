"""The viewer's pictures: where they lie, which slices they show, and how much room they take."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from mammogaze.analysis.previews import Previews, slices_to_show
from mammogaze.core.images import ImageInfo, ImageSettings
from mammogaze.core.lesions import Lesion, Shape
from mammogaze.core.views import View
from mammogaze.report.album import Album


def view_of(rows, columns, slices=1, lesions=()):
    info = ImageInfo(rows, columns, None, False, "", "", slices=slices)
    named = {"case": "1", "view": "R", "patient": "1", "file": None, "pixel_mm": None}
    return View(**named, info=info, lesions=lesions, image_settings=ImageSettings())


@pytest.mark.parametrize(("x", "y"), [(700, 400), (990, 5)])
def test_a_close_up_holds_the_images_own_pixels_where_its_box_says(x, y):
    pixels = np.random.default_rng(1).integers(0, 256, (900, 1000)).astype(np.float32)
    view = view_of(900, 1000, lesions=(Lesion("1", True, Shape.circle(x, y, 20)),))
    previews = Previews({"R": view})
    previews.add(view, pixels)
    close_up = previews.arrays()["close_ups"].isel(picture=0)
    left, top, width, height = np.rint(close_up.box * [1000, 900, 1000, 900]).astype(int).values
    assert left <= x < left + width and top <= y < top + height
    assert (close_up.pixels == pixels[top : top + height, left : left + width]).all()


def test_a_stack_is_previewed_on_its_lesions_slice_and_keeps_the_others():
    view = view_of(20, 30, 9, (Lesion("1", True, Shape.circle(9, 9, 3), slices=range(6, 9)),))
    previews = Previews({"R": view})
    for number in slices_to_show(view):
        previews.add(view, np.full((20, 30), 10 * number, np.float32), number)
    views, slices = (previews.arrays()[name] for name in ("views", "slice_previews"))
    assert (views.slice.item(), views.preview[0, 0, 0]) == (7, 70)
    assert slices.slice.values.tolist() == [*range(1, 10)]
    assert (slices.pixels == 10 * slices.slice).all()
    assert slices_to_show(view_of(2457, 1890, 60)) == [6, 16, 26, 36, 46, 56]


@pytest.mark.parametrize("room_bytes", [30_000, 100_000])
def test_pictures_keep_within_their_room_and_only_optional_ones_are_dropped(room_bytes):
    noise, album = np.random.default_rng(1).integers(0, 256, (128, 128), np.uint8), Album()
    for at in range(40):
        album.add(lambda: noise, weight=1, optional=at >= 10)
    sources = album.sources(room_bytes)
    assert 0.8 * room_bytes < len(json.dumps(sources)) <= room_bytes
    assert all(sources[:10]) and 3 < sum(map(bool, sources[10:])) < 30
    assert Image.open(io.BytesIO(base64.b64decode(sources[0].split(",")[1]))).width > 20


@pytest.mark.parametrize("room_bytes", [5_000, 20_000, 60_000, 10**6])
def test_pictures_that_were_encoded_early_are_the_same(room_bytes):
    rng, albums = np.random.default_rng(1), (Album(), Album())
    for top in (2, 256, 40, 256, 8):
        pixels = rng.integers(0, top, (128, 128), np.uint8)
        for album in albums:
            album.add(pixels.copy, weight=1)
    albums[0].encode_early(20_000)
    assert albums[0].sources(room_bytes) == albums[1].sources(room_bytes)
