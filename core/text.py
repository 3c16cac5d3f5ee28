"""Bytes to text."""

import math
from pathlib import Path

import charset_normalizer

from mammogaze.core.errors import InputError

# What Excel, Notepad and trackers write. More candidates make a short file's guess worse.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 4 * 2**20


def decode(data: bytes, encodings: list[str] = ENCODINGS) -> str:
    return str(_best_reading(data, encodings)).removeprefix("\ufeff")


def encoding_of(path: Path) -> str:
    """The encoding of a text file, judged by its first lines."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES and (line_end := sample.rfind(b"\n")) > 0:
        sample = sample[: line_end + line_end % 2]  # whole characters, also in UTF-16
    return _best_reading(sample, ENCODINGS).encoding


def _best_reading(data: bytes, encodings: list[str]) -> charset_normalizer.CharsetMatch:
    # Validity alone tells these apart. The library's scores for plausible prose would take a
    # lone "°" in UTF-8 for two Windows characters, so they are given next to nothing to judge.
    best = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=2,
        threshold=math.inf,
        cp_isolation=encodings,
        preemptive_behaviour=False,
        language_threshold=1.0,
    ).best()
    if best is None or "\0" in str(best)[:8]:
        raise InputError(
            "this is not text in UTF-8, Windows-1252, or UTF-16 with its byte-order mark",
            "Save it as CSV UTF-8.",
        )
    return best
