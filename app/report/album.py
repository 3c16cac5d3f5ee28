"""The pictures of the viewer and the galleries, which share what room the page has left."""

import base64
import io
import math
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from mammogaze.core.arrays import Array

BEST_QUALITY, LEAST_QUALITY = 82, 65
ROOMY_BYTES_PER_PX = 0.1
LEAST_SIDE_PX = 16
LEAST_OPTIONAL_BYTES = 3_000
_PREFIX = "data:image/jpeg;base64,"


class _Entry(NamedTuple):
    load: Callable[[], Array]
    weight: float
    optional: bool


class Album:
    """Pictures are numbered as they are added, and loaded one by one when the room is known."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._best: dict[int, tuple[bytes, int]] = {}  # a JPEG, and its number of pixels

    def add(self, load: Callable[[], Array], *, weight: float, optional: bool = False) -> int:
        """`load` gives 8-bit pixels. Optional pictures are thinned out rather than made tiny."""
        self._entries.append(_Entry(load, weight, optional))
        return len(self._entries) - 1

    def encode_early(self, most_bytes: int) -> None:
        """Before the room is known: at the best quality, which in most reports will fit."""
        for number, entry in enumerate(self._entries):
            whole = Image.fromarray(entry.load())
            self._best[number] = (jpeg := _jpeg(whole, math.inf)), whole.width * whole.height
            if (most_bytes := most_bytes - len(jpeg)) < 0:
                return

    def sources(self, room_bytes: int) -> list[str | None]:
        """Each picture as a JPEG in a data URL, within its share of the room by weight."""
        room_bytes -= len(self._entries) * len(f'"{_PREFIX}==", ')
        per_weight = 0.75 * room_bytes / (sum(entry.weight for entry in self._entries) or 1)
        sources: list[str | None] = []
        saved_bytes = 0.0
        for number, (load, weight, optional) in enumerate(self._entries):
            saved_bytes += weight * per_weight
            if optional and saved_bytes < LEAST_OPTIONAL_BYTES:
                sources.append(None)
                continue
            jpeg, size_px = self._best.get(number, (b"", 0))
            if not jpeg or saved_bytes <= max(len(jpeg), ROOMY_BYTES_PER_PX * size_px):
                jpeg = _jpeg(Image.fromarray(load()), saved_bytes)
            saved_bytes -= len(jpeg)
            sources.append(_PREFIX + base64.b64encode(jpeg).decode())
        return sources


def _jpeg(whole: Image.Image, most_bytes: float) -> bytes:
    """Coarsened, and then shrunk, until it fits."""
    is_roomy = most_bytes > ROOMY_BYTES_PER_PX * whole.width * whole.height
    image, quality = whole, BEST_QUALITY if is_roomy else LEAST_QUALITY
    while True:
        encoded = io.BytesIO()
        image.save(encoded, "jpeg", quality=quality, optimize=True)
        if encoded.tell() <= most_bytes or max(image.size) <= LEAST_SIDE_PX:
            return encoded.getvalue()
        if quality == LEAST_QUALITY:
            shrink = 0.95 * (max(most_bytes, 0) / encoded.tell()) ** 0.5
            smaller = max(int(image.width * shrink), 1), max(int(image.height * shrink), 1)
            image = whole.resize(smaller, Image.Resampling.HAMMING)
        quality = LEAST_QUALITY
