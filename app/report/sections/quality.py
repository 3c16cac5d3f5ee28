"""How good the gaze data are, and everything that was left out."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mammogaze.core.prose import count, series
from mammogaze.core.results import Results
from mammogaze.core.schema import key_of
from mammogaze.report.blocks import Listing, Plot, Section
from mammogaze.report.style import SERIES_COLOURS, new_figure

POOR_VALID_SHARE = 0.75
POOR_SHARE_ON_VIEWS = 0.5
MOST_UNFOLDED_READINGS = 60
_MEASURES = {
    "valid_share": "valid samples",
    "on_view_share": "gaze on the images",
    "precision_deg": "precision, °",
}
_SHOWN = _MEASURES | {
    "longest_loss_ms": "longest loss, ms",
    "measured_rate_hz": "measured rate, Hz",
    "fixations_off_view": "fixations on no view",
}
_LEFT_OUT = {
    "fixations_off_view": "fixations or dwells on no view",
    "dwells_off_tissue": "unmarked long dwells off the tissue",
    "brief_marks_left_out": "false marks without long dwell",
    "background_without_room": "background patches that found no room",
    "gaze_after_marks_ms": "milliseconds of gaze after marks",
}


def section(results: Results, *, pixels: bool) -> Section | None:
    if "data_quality" not in results.tables:
        return None
    quality = results.tables["data_quality"]
    known = [name for name in _SHOWN if name in quality and quality[name].notna().any()]
    measures = [name for name in _MEASURES if name in known]
    each = quality[[*key_of(quality), *known]].rename(columns=_SHOWN)
    blocks: list[str | Plot | Listing] = [
        "Valid samples are a share of those that the tracker should have given, and gaze on the "
        "images is a share of the valid ones. Precision is the root mean square of the step "
        "between successive samples within fixations: less is better.",
        *([_plot(quality, measures)] if measures else []),
        Listing("What was left out, and in how many readings.", _left_out(quality)),
        Listing("Data quality of each reading.", each, folded=len(each) > MOST_UNFOLDED_READINGS),
    ]
    files = {"recordings": "The gaze logs.", "image_files": "The images, and how they were read."}
    for name in (name for name in files if name in results.tables):
        # A file's name may be a patient's, and a report without pixels is meant to be passed on.
        listed = results.tables[name].drop(columns=[] if pixels else "file")
        blocks.append(Listing(files[name], listed, folded=True))
    return Section("Data quality", blocks, findings=_findings(quality, results.tables["readings"]))


def _findings(quality: pd.DataFrame, readings: pd.DataFrame) -> list[str]:
    valid, on_views = quality.valid_share.dropna(), quality.on_view_share.dropna()
    medians = [
        f"{shares.median():.0%} {what} (the least is {shares.min():.0%})"
        for shares, what in (
            (valid, "of samples are valid"),
            (on_views, "of gaze is on the images"),
        )
        if len(shares)
    ]
    faults = {
        f"under {POOR_VALID_SHARE:.0%} valid samples": valid < POOR_VALID_SHARE,
        f"under {POOR_SHARE_ON_VIEWS:.0%} of gaze on the images": on_views < POOR_SHARE_ON_VIEWS,
        "no fixation at all, so that dwell and the kind of a miss are unknown": readings.fixations
        == 0,
        "a sampling rate that contradicts the log's header": quality.get("rate_contradicted", 0)
        == 1,
    }
    found = [
        f"{count(np.sum(hit), 'reading')} with {it}" for it, hit in faults.items() if np.any(hit)
    ]
    sentences = [f"In the median reading {series(medians)}."] if medians else []
    sentences += [f"Look at the data of {'; '.join(found)}."] if found else []
    return [" ".join(sentences)] if sentences else []


def _left_out(quality: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (what, round(quality[name].sum()), int((quality[name] > 0).sum()))
        for name, what in _LEFT_OUT.items()
        if name in quality
    ]
    return pd.DataFrame(rows, columns=["what", "number", "readings"])


def _plot(quality: pd.DataFrame, measures: list[str]) -> Plot:
    caption = "Data quality by reader. Each dot is one reading."
    return Plot("data_quality", caption, partial(_draw, quality, measures))


def _draw(quality: pd.DataFrame, measures: list[str]) -> Figure:
    place, readers = pd.factorize(quality.reader)
    figure = new_figure(min(0.9 + 0.22 * len(readers), 9))
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    jitter = (quality.groupby("reader").cumcount() % 7 - 3) * 0.06
    for axes, name in zip(panels, measures, strict=True):
        axes.scatter(quality[name], place + jitter, 12, SERIES_COLOURS[0], alpha=0.5, lw=0)
        most = 1.0 if name.endswith("share") else quality[name].max() or 1.0
        axes.set(xlabel=_MEASURES[name], xlim=(0, most * 1.04))
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(readers)), [name[:24] for name in readers])
    panels[0].set(ylabel="reader", ylim=(len(readers) - 0.4, -0.6))
    return figure
