"""What an analysis gives: named tables, labelled arrays, and notes for the user."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import xarray as xr


@dataclass
class Results:
    """The content of a result folder. One name belongs to one table or one set of arrays.

    tables: plain columns of numbers, booleans or text, with no index that matters.
    notes: what was assumed, set aside or left untested, as whole sentences.
    settings: the values really used, as plain JSON, under "reading", "masses" or a command's name.
    provenance: package versions and input checksums.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    arrays: dict[str, xr.Dataset] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    seed: int | None = None

    def update(self, other: "Results") -> None:
        """Take in another step's results."""
        self.tables |= other.tables
        self.arrays |= other.arrays
        self.notes += [note for note in other.notes if note not in self.notes]
        for name, values in other.settings.items():
            self.settings[name] = self.settings.get(name, {}) | values
