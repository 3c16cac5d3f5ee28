"""Readings that take the same gaze from one log: by design, or through a cell left empty."""

from collections.abc import Iterator
from contextlib import suppress

from mammogaze.core.errors import InputError, Problems
from mammogaze.perception.excerpt import Excerpt, locate
from mammogaze.perception.recording import Recording
from mammogaze.study.model import Reading

LEAST_OVERLAP_MS = 50.0  # less is the rounding of two windows that meet
REMEDY = "Say which part is whose, in a column trial or marker, or start_ms and end_ms."


def account_for_shared_gaze(
    readings: list[Reading], recording: Recording, name: str, problems: Problems
) -> list[str]:
    """Add a problem where an empty cell explains an overlap, and give notes on the others."""
    if len(readings) < 2:
        return []
    parted = len(recording.segments) > 1 or len(recording.spells) > 1
    notes, refused = [], set()
    for pair in _overlapping(readings, recording):
        other, reading = sorted(pair, key=lambda it: (_open_ends(_excerpt(it)), it.row))
        same = _excerpt(reading) == _excerpt(other)
        # One reader cannot have been looking at two cases.
        at_once = reading.key["reader"] == other.key["reader"]
        at_once &= reading.key["case"] != other.key["case"]
        if same and _excerpt(reading) == Excerpt() and parted:
            fault = (
                f"this reading and that of row {other.row} would each take all of {name}, which "
                "has several trials or markers"
            )
        elif not same and at_once and _open_ends(_excerpt(reading)):
            fault = f"this reading would also take the gaze of row {other.row} from {name}"
        else:
            first, second = sorted((other.row, reading.row))
            which = "the very same" if same else "partly the same"
            notes.append(f"Rows {first} and {second} of the trials take {which} gaze.")
            continue
        if reading.row not in refused:
            problems.add(fault, REMEDY, file=reading.table, row=reading.row)
            refused.add(reading.row)
    return list(dict.fromkeys(notes))


def _overlapping(
    readings: list[Reading], recording: Recording
) -> Iterator[tuple[Reading, Reading]]:
    """A reading with the earlier one that reaches furthest into it, in each trial of the log."""
    pieces = []
    for reading in readings:
        with suppress(InputError):  # told with its row, when the reading is mapped
            located = locate(recording, _excerpt(reading)).pieces
            pieces += [(it.trial, it.start_ms, it.end_ms, reading) for it in located.itertuples()]
    furthest: dict[int, tuple[float, Reading]] = {}
    for trial, start_ms, end_ms, reading in sorted(pieces, key=lambda piece: piece[:2]):
        reach_ms, earlier = furthest.get(trial, (start_ms, reading))
        if min(reach_ms, end_ms) - start_ms >= LEAST_OVERLAP_MS:
            yield earlier, reading
        if end_ms > reach_ms:
            furthest[trial] = end_ms, reading


def _excerpt(reading: Reading) -> Excerpt:
    assert reading.log
    return reading.log.excerpt


def _open_ends(excerpt: Excerpt) -> int:
    """How many of its two ends are the log's own, for want of any other."""
    if excerpt.trial is not None or excerpt.marker is not None:
        return 0
    return (excerpt.start_ms is None) + (excerpt.end_ms is None)
