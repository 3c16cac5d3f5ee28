"""Classifiers of outcomes: the coding of their inputs, ART's named categories, and the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import linalg, special

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.settings import Settings, setting
from mammogaze.stats.measurements import log_columns, log_floors, on_log_scale

Network = Literal["art2", "fuzzy-artmap"]
# A change of reader counts as much as this share of one input's range.
READER_WEIGHT = 0.5
RANGE_PERCENTILES = (1, 99)
# In each presentation order, shared equally among the labels. Learning takes time as their square.
LEARNING_ROWS, NAMING_ROWS = 1000, 6000
# Every input counts as uncertain by 1% of its range. Bands 00 and 10 are nearly equal, and without
# this their difference would get a weight that turns any small change into a sure answer.
RIDGE = 0.01**2


class ArtSettings(Settings):
    art_network: Network = setting(
        "art2", '"art2" clusters, then names each category; "fuzzy-artmap" learns from the labels.'
    )
    art_inputs: Literal["distinct", "paper"] = setting(
        "distinct",
        '"distinct" lets inner folds choose among the distinct bands and their discriminant axes. '
        '"paper" takes its 13 high- and low-energy bands and the reader\'s number.',
        paper="paper",
    )
    art_vigilance: float | None = setting(
        None,
        "How alike the regions of one category must be. Left out, inner folds choose it.",
        ge=0,
        le=1,
    )
    art_folds: int = setting(
        5, "The number of folds of whole patients that are held out in turn.", ge=2, le=50
    )
    art_repeats: int = setting(8, "How often those folds are dealt.", ge=1, le=100)
    art_orders: int = setting(
        8, "The presentation orders whose networks are averaged.", ge=1, le=100
    )
    saved_classifier: Literal["better", "art", "lda"] = setting(
        "better",
        "What art_model.json holds: ART, the linear baseline, or the one with the higher held-out "
        "balanced accuracy.",
        paper="art",
    )


@dataclass(frozen=True)
class Examples:
    """Rows to learn from or to classify. Labels, readers and patients are numbered from 0.

    controls: for each row, the same measurements of a like place that had no part in its label.
    """

    names: tuple[str, ...]
    values: Floats
    labels: Ints
    readers: Ints
    patients: Ints
    label_names: tuple[str, ...]
    reader_names: tuple[str, ...]
    controls: Floats | None = None
    log_scale: frozenset[str] = frozenset()

    def take(self, rows: Ints) -> "Examples":
        return replace(
            self,
            values=self.values[rows],
            labels=self.labels[rows],
            readers=self.readers[rows],
            patients=self.patients[rows],
            controls=None if self.controls is None else self.controls[rows],
        )

    def only(self, names: Sequence[str]) -> "Examples":
        controls = self.as_controls()
        kept = None if controls is None else controls.columns(names)
        return replace(self, names=tuple(names), values=self.columns(names), controls=kept)

    def as_controls(self) -> "Examples | None":
        """The same rows, each with its control's measurements."""
        return None if self.controls is None else replace(self, values=self.controls, controls=None)

    def columns(self, names: Sequence[str]) -> Floats:
        place = {name: at for at, name in enumerate(self.names)}
        return self.values[:, [place[name] for name in names]]

    def label_sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.label_names))


def evenly(labels: Ints, rows: int) -> Ints:
    """The first rows of each label, up to an equal share of `rows`, in their order.

    >>> evenly(np.array([0, 0, 0, 1, 0]), 4)
    array([0, 1, 3])
    """
    sizes = np.bincount(labels)
    if sizes.max() <= (share := rows // np.count_nonzero(sizes)):
        return np.arange(len(labels))
    place_in_label = np.arange(len(labels)) - np.repeat(sizes.cumsum() - sizes, sizes)
    by_label = np.argsort(labels.astype(np.int16), kind="stable")  # short numbers sort by radix
    return np.sort(by_label[place_in_label < share])


@dataclass(frozen=True)
class Coding:
    """From measurements to a classifier's inputs. The first five tuples have one entry a column.

    readers: those that the inputs tell apart, or none.
    axes: if any, the inputs in place of the columns: each is a weight for every column, and then a
        constant.
    """

    names: tuple[str, ...]
    logged: tuple[bool, ...]
    floors: tuple[float, ...]
    lows: tuple[float, ...]
    spans: tuple[float, ...]
    readers: tuple[str, ...] = ()
    readers_in_order: bool = False
    axes: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def fit(cls, examples: Examples, names: Sequence[str]) -> "Coding":
        """Any logs, and the range from the 1st to the 99th percentile as 0 to 1."""
        values = examples.columns(names)
        logged, floors = log_columns(names, values, examples.log_scale), log_floors(values)
        scaled = on_log_scale(values, floors, logged)
        low, high = np.percentile(scaled, RANGE_PERCENTILES, axis=0)
        spans = np.where(high > low, high - low, np.ptp(scaled, axis=0))
        spans[spans == 0] = 1
        by_column: list[Any] = [tuple(array.tolist()) for array in (logged, floors, low, spans)]
        return cls(tuple(names), *by_column)

    def only(self, columns: Sequence[int]) -> "Coding":
        fields = self.names, self.logged, self.floors, self.lows, self.spans
        kept: list[Any] = [tuple(by_column[at] for at in columns) for by_column in fields]
        return Coding(*kept)

    def on_discriminant_axes(self, examples: Examples) -> "Coding":
        """Fisher's directions, along which the labels lie furthest apart, the best first.

        All share one scale, on which the widest spans 0 to 1.
        """
        scaled = self.scaled(examples.columns(self.names))
        _, means, pooled = _class_moments(scaled, examples.labels)
        root = linalg.cholesky(pooled, lower=True)
        gaps = linalg.solve_triangular(root, (means - means.mean(axis=0)).T, lower=True)
        directions = np.linalg.svd(gaps, full_matrices=False)[0][:, : max(len(means) - 1, 1)]
        weights = linalg.solve_triangular(root.T, directions)
        low, high = np.percentile(scaled @ weights, RANGE_PERCENTILES, axis=0)
        span = (high - low).max() or 1.0
        axes = np.vstack([weights, (span - low - high) / 2]).T / span
        return replace(self, axes=tuple(map(tuple, axes.tolist())))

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

    def inputs(self, values: Floats, readers: Ints) -> Floats:
        """(x, 1 − x), then any reader. Without the complement, ART2 could not tell x from 2x."""
        x = self.scaled(values)
        if self.axes:
            axes = np.array(self.axes)
            x = x @ axes[:, :-1].T + axes[:, -1]
        x = np.clip(x, 0, 1)
        return np.hstack([x, 1 - x, self.reader_code(readers)])


@dataclass(frozen=True)
class ArtModel:
    """Networks that each met the training rows in another order.

    For each, `templates` is (categories, inputs), and `counts` (categories, labels) has the rows
    that fell into each category, weighted so that every label has the same total.
    """

    coding: Coding
    network: Network
    vigilance: float
    templates: tuple[Floats, ...]
    counts: tuple[Floats, ...]

    @classmethod
    def fit(
        cls,
        examples: Examples,
        coding: Coding,
        network: Network,
        vigilance: float,
        orders: Sequence[Ints],
    ) -> "ArtModel":
        """In each order the first rows of every label form the categories, and more name them.

        A label's count in a category is lowered by as much as its controls fall there more often
        than the other labels' do. So a category that only marks a place stays neutral.
        """
        from mammogaze.stats.art.networks import WINNERS, art2, fuzzy_artmap  # loads numba

        both = filter(None, (examples, examples.as_controls()))
        inputs, *controls = (
            coding.inputs(rows.columns(coding.names), rows.readers) for rows in both
        )
        labels, winners = examples.labels, WINNERS[network]
        templates, counts = [], []
        for order in orders:
            learning, naming = (
                order[evenly(labels[order], rows)] for rows in (LEARNING_ROWS, NAMING_ROWS)
            )
            if network == "art2":
                learned = art2(inputs[learning], vigilance)
            else:
                learned = fuzzy_artmap(inputs[learning], labels[learning], vigilance)[0]
            shape, named = (len(learned), len(examples.label_names)), labels[naming]
            held = _weighted_counts(winners(inputs[naming], learned), named, shape)
            for control in controls:
                by_place = _weighted_counts(winners(control[naming], learned), named, shape)
                present = by_place.any(axis=0)
                usual = by_place[:, present].mean(axis=1, keepdims=True) * present
                held = np.maximum(held - (by_place - usual), 0)
            templates.append(learned[held.any(axis=1)])
            counts.append(held[held.any(axis=1)])
        return cls(coding, network, vigilance, tuple(templates), tuple(counts))

    def shares(self, values: Floats, readers: Ints) -> Floats:
        """(rows, labels): the labels' shares in each row's category, averaged over the networks.

        One row of the overall shares is added to each category, so that a small one is not certain.
        """
        from mammogaze.stats.art.networks import WINNERS

        inputs, answers = self.coding.inputs(values, readers), []
        for templates, counts in zip(self.templates, self.counts, strict=True):
            overall = counts.sum(axis=0) / counts.sum()
            shares = (counts + overall) / (counts.sum(axis=1, keepdims=True) + 1)
            answers.append(shares[WINNERS[self.network](inputs, templates)])
        return np.asarray(np.mean(answers, axis=0))


@dataclass(frozen=True)
class LinearModel:
    """The linear discriminant with equal priors. `weights` is (inputs and a constant, labels)."""

    coding: Coding
    weights: Floats

    @classmethod
    def fit(cls, examples: Examples, coding: Coding) -> "LinearModel":
        """A label scores xᵀS⁻¹μ − μᵀS⁻¹μ / 2. One without training rows is never the answer."""
        x = _linear_inputs(coding, examples.columns(coding.names), examples.readers)
        present, means, pooled = _class_moments(x, examples.labels)
        middle = means.mean(axis=0)
        slopes = np.linalg.solve(pooled, (means - middle).T)
        weights = np.zeros((x.shape[1] + 1, len(examples.label_names)))
        weights[-1] = np.finfo(np.float32).min
        weights[:, present] = np.vstack([slopes, -((means + middle) * slopes.T).sum(axis=1) / 2])
        return cls(coding, weights)

    def shares(self, values: Floats, readers: Ints) -> Floats:
        """(rows, labels): the posterior probabilities, were all labels equally common."""
        scores = _linear_inputs(self.coding, values, readers) @ self.weights[:-1] + self.weights[-1]
        return np.asarray(special.softmax(scores, axis=1))


Classifier = ArtModel | LinearModel


def _weighted_counts(categories: Ints, labels: Ints, shape: tuple[int, int]) -> Floats:
    sizes = np.bincount(labels)
    weights = len(labels) / np.count_nonzero(sizes) / sizes[labels]
    cells = np.ravel_multi_index((categories, labels), shape)
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def _linear_inputs(coding: Coding, values: Floats, readers: Ints) -> Floats:
    return np.hstack([coding.scaled(values), coding.reader_code(readers)])


def _class_moments(x: Floats, labels: Ints) -> tuple[Ints, Floats, Floats]:
    """The labels that occur, their means, and the covariance within them."""
    present = np.flatnonzero(np.bincount(labels))
    members = (labels == present[:, None]).astype(float)
    means = members @ x / members.sum(axis=1, keepdims=True)
    within = members.T @ means
    np.subtract(x, within, out=within)
    pooled = within.T @ within / max(len(x) - len(present), 1) + RIDGE * np.eye(x.shape[1])
    return present, means, pooled
