"""Which part of a log is one reading, and when its image appeared."""

import difflib
import math
import re
from dataclasses import dataclass

import pandas as pd

from mammogaze.core.errors import InputError, suggest
from mammogaze.perception.recording import NO_TRIAL, Recording, clock_restarts

# A marker that opens a log for less than this is left over from the session before.
LEFTOVER_MS = 100.0
# A block's messages may come this long before its first sample.
MESSAGE_LEAD_MS = 100.0


@dataclass(frozen=True)
class Excerpt:
    """A trial, a marker's value or a window of time; with none of them, the whole log.

    `start_ms` and `end_ms` count from the log's first sample, and the end is excluded.
    `onset_ms` counts from the excerpt's start. Gaze before the onset is left out.
    """

    trial: int | None = None
    marker: str | int | None = None
    start_ms: float | None = None
    end_ms: float | None = None
    onset_ms: float | None = None
    onset_message: str | None = None

    def __post_init__(self) -> None:
        window = self.start_ms if self.start_ms is not None else self.end_ms
        if sum(choice is not None for choice in (self.trial, self.marker, window)) > 1:
            raise InputError(
                "the reading is chosen in more than one way",
                "Give one of trial, marker, or start_ms with end_ms.",
            )
        if self.onset_ms is not None and self.onset_message is not None:
            raise InputError("the onset is given twice", "Give onset_ms or onset_message.")
        if self.end_ms is not None and self.end_ms <= (self.start_ms or 0):
            raise InputError(
                f"end_ms is {self.end_ms:g}, which is not after start_ms ({self.start_ms or 0:g})",
                "Count both in ms from the log's first sample.",
            )


@dataclass(frozen=True)
class Located:
    """An excerpt on its log's clock.

    pieces: `start_ms, end_ms` of each stretch from the onset on, and the `trial` and rows
        `first, stop` of the segment that holds it.
    duration_ms: from the onset to the end, less any time when the marker did not hold.
    """

    pieces: pd.DataFrame
    onset_ms: float
    duration_ms: float
    notes: list[str]


def locate(recording: Recording, excerpt: Excerpt) -> Located:
    """Find an excerpt in a log. The cost does not depend on the number of samples."""
    notes: list[str] = []
    if excerpt.marker is not None:
        spans = _marker_spans(recording, excerpt.marker, notes)
    elif excerpt.trial is not None:
        spans = _trial_spans(recording, excerpt.trial)
    else:
        spans = _window_span(recording, excerpt, notes)
    _require_one_clock(spans)
    if len(spans) > 1:
        notes.append(
            f"The reading is in {len(spans)} separate spells of the log. All of them count; the "
            "time between them is no part of its duration, but times still count from the onset."
        )
    onset_ms = _onset_ms(recording, excerpt, spans, notes)
    lead_ms = max(spans.start_ms.iloc[0] - onset_ms, 0.0)
    spans = spans[spans.end_ms > onset_ms].assign(start_ms=lambda s: s.start_ms.clip(onset_ms))
    duration_ms = lead_ms + (spans.end_ms - spans.start_ms).sum()
    return Located(_pieces(recording, spans), onset_ms, float(duration_ms), notes)


def _trial_spans(recording: Recording, trial: int) -> pd.DataFrame:
    segments = recording.segments[recording.segments.trial != NO_TRIAL]
    if not (segments.trial == trial).any():
        raise InputError(
            f"the log has no gaze in trial {trial}: it has {segments.trial.nunique()} with gaze, "
            f"from {segments.trial.min()} to {segments.trial.max()}",
            "Trials count from 1. `mammogaze inspect` shows how a log is read.",
        )
    return segments[segments.trial == trial]


def _marker_spans(recording: Recording, marker: str | int, notes: list[str]) -> pd.DataFrame:
    spells, wanted = recording.spells, str(marker).strip()
    known = spells.marker.unique().tolist()
    matches = [value for value in known if _same_marker(value, wanted)]
    if not matches:
        raise InputError(
            f"the log's marker never holds {wanted!r}",
            suggest(wanted, map(str, sorted(known)))
            or "This log has no marker: give trial, or start_ms and end_ms.",
        )
    spans = spells[spells.marker.isin(matches)]
    if len(spans) > 1 and spans.end_ms.iloc[0] < LEFTOVER_MS:
        notes.append("The log opens with a leftover of the reading's marker, which is left out.")
        return spans.iloc[1:]
    return spans


def _same_marker(value: object, wanted: str) -> bool:
    if isinstance(value, str):
        return value == wanted
    return bool(value == pd.to_numeric(wanted, errors="coerce"))


def _window_span(recording: Recording, excerpt: Excerpt, notes: list[str]) -> pd.DataFrame:
    _require_one_clock(recording.segments)
    log_end_ms = recording.segments.end_ms.iloc[-1]
    start_ms = excerpt.start_ms or 0.0
    end_ms = log_end_ms if excerpt.end_ms is None else excerpt.end_ms
    if not 0 <= start_ms < log_end_ms:
        raise InputError(
            f"start_ms is {start_ms:.0f}, and the log runs from 0 to {log_end_ms:.0f} ms",
            "Count in ms from the log's first sample, not on the tracker's clock.",
        )
    # A log of fixations does not show how long the recording went on after the last one.
    if end_ms > log_end_ms + 1000 / recording.rate_hz and not recording.samples.empty:
        notes.append(
            f"The log ends {end_ms - log_end_ms:.0f} ms before end_ms, so the reading is shorter."
        )
        end_ms = log_end_ms
    return pd.DataFrame({"start_ms": [start_ms], "end_ms": [end_ms]})


def _require_one_clock(spans: pd.DataFrame) -> None:
    if clock_restarts(spans):
        raise InputError(
            "the reading spans several trials of a log whose clock starts again in each",
            "Give the reading's trial, or a marker that holds in one trial only.",
        )


def _onset_ms(
    recording: Recording, excerpt: Excerpt, spans: pd.DataFrame, notes: list[str]
) -> float:
    start_ms, end_ms = float(spans.start_ms.iloc[0]), float(spans.end_ms.iloc[-1])
    if excerpt.onset_message is not None:
        return _message_time_ms(recording, excerpt.onset_message.strip(), spans, notes)
    onset_ms = excerpt.onset_ms or 0.0
    if not -math.inf < onset_ms < end_ms - start_ms:
        raise InputError(
            f"onset_ms is {onset_ms:.0f}, and the reading lasts {end_ms - start_ms:.0f} ms",
            "Count onset_ms from the reading's own start.",
        )
    return start_ms + onset_ms


def _message_time_ms(
    recording: Recording, wanted: str, spans: pd.DataFrame, notes: list[str]
) -> float:
    messages = recording.messages
    start_ms, end_ms = spans.start_ms.iloc[0], spans.end_ms.iloc[-1]
    if "trial" in spans:
        messages = messages[messages.trial.isin(spans.trial)]
    messages = messages[messages.time_ms.between(start_ms - MESSAGE_LEAD_MS, end_ms, "left")]
    texts = messages.text.astype(str)
    found = messages.time_ms[texts == wanted]
    if found.empty:
        found = messages.time_ms[texts.str.contains(rf"(?<!\w){re.escape(wanted)}(?!\w)")]
    if found.empty:
        nearest = difflib.get_close_matches(wanted, texts.unique(), n=1)
        raise InputError(
            f"the log has no message {wanted!r} during the reading",
            suggest(wanted, nearest) or "Correct onset_message, or give onset_ms.",
        )
    if len(found) > 1:
        notes.append(f"The onset message comes {len(found)} times; the first is the onset.")
    return float(found.min())


def _pieces(recording: Recording, spans: pd.DataFrame) -> pd.DataFrame:
    segments = recording.segments
    pieces = []
    for span in spans.itertuples():
        holds = (segments.start_ms < span.end_ms) & (segments.end_ms > span.start_ms)
        if "trial" in spans:
            holds &= segments.trial == span.trial
        for held in segments[holds].itertuples():
            start_ms, end_ms = max(span.start_ms, held.start_ms), min(span.end_ms, held.end_ms)
            pieces.append((start_ms, end_ms, held.trial, held.first, held.stop))
    return pd.DataFrame(pieces, columns=["start_ms", "end_ms", "trial", "first", "stop"])
