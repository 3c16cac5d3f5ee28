"""Bytes to text."""

from pathlib import Path

import charset_normalizer

from mammogaze.core.errors import InputError

# What Excel, Notepad and trackers write. More candidates make a short file's guess worse.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
SAMPLE_BYTES = 4 * 2**20


def decode(data: bytes) -> str:
    return str(_best_reading(data))


def encoding_of(path: Path) -> str:
    """The encoding of a text file, judged by its first lines."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES and (line_end := sample.rfind(b"\n")) > 0:
        sample = sample[: line_end + line_end % 2]  # whole characters, also in UTF-16
    return _best_reading(sample).encoding


def _best_reading(data: bytes) -> charset_normalizer.CharsetMatch:
    best = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if best is None:
        raise InputError(
            "this is not text in UTF-8, UTF-16 or Windows-1252", "Save it as CSV UTF-8."
        )
    return best
