"""ASL EYENAL `.fix`: fixations and XDAT events, in one text section for each segment."""

import math
import re

import numpy as np
import pandas as pd

from mammogaze.core.errors import InputError, require_file
from mammogaze.perception.recording import LATEST_FIRST_FIXATION_MS, Recording
from mammogaze.perception.trackers import asl
from mammogaze.perception.trackers.assembly import from_fixations
from mammogaze.perception.trackers.source import MAX_BINARY_BYTES, Source, damaged

SEGMENT, NUMBER, PLANE, START, DURATION, X, Y = 1, 2, 3, 4, 5, 8, 9
DAY_MS = 1000 * asl.DAY_S
_CLOCK = re.compile(r"(\d{1,2}):(\d{1,2}):(\d{1,2}(?:\.\d*)?)")
_NUMBER = re.compile(r"[+-]?(\d{1,9}\.?\d*|\.\d+)")


def recognises(start: bytes) -> bool:
    return bool(re.search(rb"(?m)^(\xef\xbb\xbf)?\[Fixation_File_Header\]", start))


def read(source: Source) -> Recording:
    require_file(source.path, max_bytes=MAX_BINARY_BYTES)
    text = source.path.read_bytes().decode("latin-1").removeprefix("ï»¿")
    sections = asl.sections_of(text)
    numbers = sorted({int(n[1]) for s in sections if (n := re.fullmatch(r"fix_.*_(\d{1,6})", s))})
    _require_whole(text, sections, numbers)
    rows = pd.DataFrame(
        [row for number in numbers for row in _segment_rows(sections, number)],
        columns=["line", "trial", "time_ms", "duration_ms", "plane", "x", "y", "xdat"],
        dtype=float,
    ).astype({"line": int, "trial": int})
    if not rows.duration_ms.count():
        raise InputError("the log holds no fixation", "Export it again from EYENAL.")
    rows["time_ms"] += DAY_MS * (rows.time_ms.diff() < -DAY_MS / 2).cumsum()  # past midnight
    rows = rows.set_index("line").assign(end_ms=lambda r: r.time_ms + r.duration_ms.fillna(0))
    events = rows.dropna(subset="xdat")
    events = events.assign(marker=events.xdat.astype(int) & source.settings.marker_mask)
    events = events[(events.marker != events.marker.shift()) | (events.trial.diff() != 0)]
    segments = rows.groupby("trial").agg(start_ms=("time_ms", "min"), end_ms=("end_ms", "max"))
    origin_ms = rows.time_ms.min() * (rows.time_ms.min() > LATEST_FIRST_FIXATION_MS)
    segments.iloc[0, 0] = origin_ms
    rate_hz = _rate_hz(sections)
    return from_fixations(
        source,
        _fixations(rows, events, source),
        origin_ms=origin_ms,
        format="ASL EYENAL fixations",
        units="tracker units",
        marker_changes=events[["trial", "time_ms", "marker"]],
        stated_segments=segments.reset_index(),
        stated_trials=len(numbers),
        rate_hz=rate_hz,
        header_rate_hz=rate_hz,
    )


def _require_whole(text: str, sections: dict[str, asl.Section], numbers: list[int]) -> None:
    if missing := [number for number in numbers if f"fix_data_{number}" not in sections]:
        raise damaged(f"it is cut off, or segment {missing[0]} has no section of data")
    last = list(sections)[-1]
    if last.startswith("fix_data_") and not re.search(r"\n[ \t\r]*\n\s*\Z", text):
        summarised = last.replace("data", "segment_summary") in sections
        if not (summarised and text.endswith("\n")):
            raise damaged("it is cut off within its last section of data")


def _segment_rows(sections: dict[str, asl.Section], segment: int) -> list[list[float]]:
    """A row for the segment's start, if its header gives one, and for each line of its data."""
    header = asl.values_of(sections.get(f"fix_segment_header_{segment}", []))
    starts = [_CLOCK.search(value) for key, value in header.items() if "start" in key]
    rows = [[0, segment, _clock_ms(start)] + [math.nan] * 5 for start in starts if start]
    lines = sections[f"fix_data_{segment}"]
    if lines and _CLOCK.search(lines[0][1]):
        raise damaged("a section of data does not begin with a line of labels", lines[0][0])
    return rows + [[line, segment, *_values(text, segment, line)] for line, text in lines[1:]]


def _values(text: str, segment: int, line: int) -> list[float]:
    tokens, clock = re.split(r"[\s,;]+", text), _CLOCK.search(text)
    if clock and len(tokens) > NUMBER and tokens[SEGMENT].lower() == "x":
        if re.fullmatch(r"[0-9]{1,5}", tokens[NUMBER]):
            return [_clock_ms(clock), *[math.nan] * 4, int(tokens[NUMBER])]
    elif clock and len(tokens) > Y and tokens[START] == clock[0]:
        numbers = tokens[SEGMENT:START] + tokens[DURATION : Y + 1]
        if all(map(_NUMBER.fullmatch, numbers)) and float(tokens[SEGMENT]) == segment:
            place = [float(tokens[at]) for at in (PLANE, X, Y)]
            return [_clock_ms(clock), 1000 * float(tokens[DURATION]), *place, math.nan]
    raise InputError(
        f"{' '.join(text[:100].split())!r} is neither a fixation of segment {segment} nor an event",
        "A fixation has its segment in the 2nd place, its start as h:m:s in the 5th, its seconds "
        "in the 6th, and x and y in the 9th and 10th. Save other layouts as a table.",
        row=line,
    )


def _clock_ms(clock: re.Match[str]) -> float:
    return 1000 * (3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]))


def _fixations(rows: pd.DataFrame, events: pd.DataFrame, source: Source) -> pd.DataFrame:
    fixations = rows.dropna(subset="duration_ms").rename(columns={"time_ms": "start_ms"})
    if fixations.plane.nunique() > 1 or source.settings.scene_plane:
        everywhere = np.ones(len(fixations), bool)
        fixations = fixations[asl.on_screen_plane(fixations.plane.to_numpy(), everywhere, source)]
    events = events.sort_values("time_ms", kind="stable")
    latest = np.searchsorted(events.time_ms, fixations.start_ms, "right") - 1
    return fixations.assign(marker=pd.array(events.marker, "Int64").take(latest, allow_fill=True))


def _rate_hz(sections: dict[str, asl.Section]) -> float:
    values = asl.values_of(sections.get("file_description", []))
    values |= asl.values_of(sections.get("fixation_file_header", []))
    keys = [key for key in ("exact_data_rate", "data_rate", "update_rate(hz)") if values.get(key)]
    return asl.stated_rate_hz(values[keys[0]].split()[0]) if keys else math.nan
