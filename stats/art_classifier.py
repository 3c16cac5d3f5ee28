"""A classifier from an ART network: the coding of its inputs, and the labels of its categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.settings import Settings, setting
from mammogaze.stats.art import art2, art2_winners, fuzzy_artmap, fuzzy_winners
from mammogaze.stats.columns import energy_columns, log_floors, on_log_scale

Network = Literal["art2", "fuzzy-artmap"]
# A change of reader counts as much as this share of one input's range.
READER_WEIGHT = 0.5
RANGE_PERCENTILES = (1, 99)
# Learning takes time as the square of the rows.
MAX_LEARNING_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class ArtSettings(Settings):
    art_network: Network = setting(
        "art2", '"art2" clusters, then names each category; "fuzzy-artmap" learns from the labels.'
    )
    art_inputs: Literal["distinct", "paper"] = setting(
        "distinct",
        '"distinct" lets inner folds choose among the distinct bands and the reader. "paper" takes '
        "its 13 high- and low-energy bands and the reader's number.",
        paper="paper",
    )
    art_vigilance: float | None = setting(
        None,
        "How alike the regions of one category must be. Left out, inner folds choose it.",
        least=0,
        most=1,
    )
    art_folds: int = setting(
        5, "The number of folds of whole patients that are held out in turn.", least=2, most=50
    )


@dataclass(frozen=True)
class Examples:
    """Rows to learn from or to classify. Labels, readers and patients are numbered from 0."""

    names: tuple[str, ...]
    values: Floats
    labels: Ints
    readers: Ints
    patients: Ints
    label_names: tuple[str, ...]
    reader_names: tuple[str, ...]

    def take(self, rows: Ints) -> "Examples":
        numbered = (self.labels[rows], self.readers[rows], self.patients[rows])
        return Examples(
            self.names, self.values[rows], *numbered, self.label_names, self.reader_names
        )

    def columns(self, names: Sequence[str]) -> Floats:
        place = {name: at for at, name in enumerate(self.names)}
        return self.values[:, [place[name] for name in names]]

    def label_shares(self) -> Floats:
        return np.bincount(self.labels, minlength=len(self.label_names)) / len(self.labels)


@dataclass(frozen=True)
class Coding:
    """From measurements to a network's inputs. The first five tuples have one entry a column.

    readers: those that the inputs tell apart, or none.
    """

    names: tuple[str, ...]
    logged: tuple[bool, ...]
    floors: tuple[float, ...]
    lows: tuple[float, ...]
    spans: tuple[float, ...]
    readers: tuple[str, ...]
    readers_in_order: bool

    @classmethod
    def fit(
        cls, examples: Examples, names: Sequence[str], *, readers: bool, in_order: bool = False
    ) -> "Coding":
        """Logs of energies, and the range from the 1st to the 99th percentile as 0 to 1."""
        values = examples.columns(names)
        logged, floors = energy_columns(names, values), log_floors(values)
        scaled = on_log_scale(values, floors, logged)
        low, high = np.percentile(scaled, RANGE_PERCENTILES, axis=0)
        spans = np.where(high > low, high - low, np.ptp(scaled, axis=0))
        spans[spans == 0] = 1
        return cls(
            names=tuple(names),
            logged=tuple(logged.tolist()),
            floors=tuple(floors.tolist()),
            lows=tuple(low.tolist()),
            spans=tuple(spans.tolist()),
            readers=examples.reader_names if readers and len(examples.reader_names) > 1 else (),
            readers_in_order=in_order,
        )

    def scaled(self, values: Floats) -> Floats:
        """The columns of `names`, with the training range from 0 to 1."""
        logs = on_log_scale(values, np.array(self.floors), np.array(self.logged))
        return np.asarray((logs - np.array(self.lows)) / np.array(self.spans))

    def reader_code(self, readers: Ints) -> Floats:
        """The reader's number and its complement, or one column for each reader."""
        if not self.readers:
            return np.empty((len(readers), 0))
        if not self.readers_in_order:
            return READER_WEIGHT * np.eye(len(self.readers))[readers]
        number = readers / (len(self.readers) - 1)
        return np.column_stack([number, 1 - number])

    def inputs(self, values: Floats, readers: Ints | None) -> Floats:
        """(x, 1 − x), then any reader. Without the complement, ART2 could not tell x from 2x."""
        x = np.clip(self.scaled(values), 0, 1)
        return np.hstack([x, 1 - x, *([] if readers is None else [self.reader_code(readers)])])


@dataclass(frozen=True)
class ArtModel:
    """A trained network. `counts` is (categories, labels): the training rows of each category."""

    network: Network
    vigilance: float
    coding: Coding
    labels: tuple[str, ...]
    templates: Floats
    counts: Ints

    @classmethod
    def fit(
        cls, examples: Examples, coding: Coding, network: Network, vigilance: float
    ) -> "ArtModel":
        """Present the first 10,000 examples once, in order. All rows name ART2's clusters."""
        inputs = coding.inputs(examples.columns(coding.names), examples.readers)
        learned = slice(MAX_LEARNING_ROWS)
        if network == "art2":
            templates = art2(inputs[learned], vigilance)
            members = art2_winners(inputs, templates)
        else:
            templates, members = fuzzy_artmap(inputs[learned], examples.labels[learned], vigilance)
        counts = np.zeros((len(templates), len(examples.label_names)), dtype=np.int64)
        np.add.at(counts, (members, examples.labels[: len(members)]), 1)
        used = counts.any(axis=1)
        return cls(network, vigilance, coding, examples.label_names, templates[used], counts[used])

    def shares(self, values: Floats, readers: Ints | None = None) -> Floats:
        """(rows, labels): the labels' shares in each row's category. The largest is the answer.

        Without `readers`, the measurements alone choose the category. One row of the overall
        shares is added to each category. That breaks ties toward the commoner label, and keeps a
        category of one row from being certain.
        """
        winners = art2_winners if self.network == "art2" else fuzzy_winners
        inputs = self.coding.inputs(values, readers)
        counts = self.counts[winners(inputs, self.templates[:, : inputs.shape[1]])]
        overall = self.counts.sum(axis=0) / self.counts.sum()
        shares: Floats = (counts + overall) / (counts.sum(axis=1, keepdims=True) + 1)
        return shares
