"""The 20 bands of a patch against PyWavelets' WaveletPacket2D, and the cost of one full view."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pywt
from PIL import Image
from scipy import ndimage

from mammogaze.core.breast import breast_mask
from mammogaze.core.images import read_image
from mammogaze.texture.bands import BandSettings, band_energies
from mammogaze.texture.patches import cut_patches

RANDOM = np.random.default_rng(1)


def least_ms(function, *arguments, repeats=5):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        seconds.append(time.process_time() - start)
    return 1e3 * min(seconds)


def by_pywavelets(patches):
    for patch in patches:
        tree = pywt.WaveletPacket2D(patch, "db2", maxlevel=2)
        [np.mean(node.data**2) for level in (1, 2) for node in tree.get_level(level)]


def compare_bands():
    print("patches a call  transform           ours ms  WaveletPacket2D ms  ratio  (a patch)")
    kinds = {
        "undecimated": BandSettings(),
        "undecimated, zero": BandSettings(edge="zero"),
        "packets": BandSettings(transform="packets"),
    }
    for number, repeats in ((1, 100), (100, 5)):
        patches = RANDOM.uniform(0, 255, (number, 128, 128))
        theirs = least_ms(by_pywavelets, patches, repeats=repeats) / number
        for name, settings in kinds.items():
            ours = least_ms(band_energies, patches, settings, repeats=repeats) / number
            print(f"{number:14d}  {name:18}{ours:9.3f}{theirs:20.3f}{theirs / ours:6.1f}x")


def time_a_view(folder):
    y, x = np.ogrid[:3328, :2560]
    tissue = 30_000 + 20_000 * ndimage.gaussian_filter(RANDOM.normal(size=(3328, 2560)), 2)
    stored = (tissue * (np.hypot(x / 1900, (y - 1664) / 1500) < 1)).astype(np.uint16)
    Image.fromarray(stored).save(folder / "view.png", compress_level=1)
    pixels = read_image(folder / "view.png").pixels
    centers, sizes_px = RANDOM.uniform(0, 2560, (100, 2)), np.full((100, 2), 500.0)
    print("\na 16-bit view of 3328 x 2560         ms")
    steps = {
        "decode the PNG": (read_image, folder / "view.png"),
        "find the breast": (breast_mask, pixels),
        "cut 100 patches of 500 pixels": (cut_patches, pixels, centers, sizes_px, 128),
    }
    for name, step in steps.items():
        print(f"{name:32}{least_ms(*step):7.0f}")


if __name__ == "__main__":
    compare_bands()
    with tempfile.TemporaryDirectory() as scratch:
        time_a_view(Path(scratch))
