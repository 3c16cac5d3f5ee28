"""What a section of the report is made of. All text is plain: the page escapes it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure, shown in the page and written as figures/<name>.svg and .png.

    `draw` is called under the report's style, and not at all if it `shows_pixels` of a study's
    images and the report is to hold none.
    """

    name: str
    caption: str
    draw: Callable[[], Figure]
    shows_pixels: bool = False


@dataclass(frozen=True)
class Listing:
    """A table. Numbers are rounded for reading; a `folded` one opens on a click."""

    caption: str
    table: pd.DataFrame
    folded: bool = False


@dataclass(frozen=True)
class Section:
    """One part of the report. A block that is a string is a paragraph.

    findings: plain sentences for the report's opening.
    methods: sentences for the paragraph that users paste into a manuscript.
    references: the works that those sentences cite, in full.
    """

    title: str
    blocks: list[str | Plot | Listing]
    findings: list[str] = field(default_factory=list)
    methods: str = ""
    references: list[str] = field(default_factory=list)
