"""How well a classifier names held-out rows, and how well its scores rank them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mammogaze.core.arrays import Bools, Floats, Ints
from mammogaze.core.schema import TableSchema
from mammogaze.core.schema.texture import ART, ART_CONFUSION, ART_OVERALL, ART_SCORES, ART_SCREENING
from mammogaze.stats.art.classifier import Examples
from mammogaze.stats.columns import OUTCOMES, renumber
from mammogaze.stats.significance import FEWEST_UNITS, UPPER_TAIL

# Patient A helps to classify B, and B to classify A. The jackknife sees one half of that.
FOLD_INFLATION = 2.0
THRESHOLDS = np.arange(1, 10) / 10
Tables = dict[TableSchema, pd.DataFrame]


def accuracy_tables(examples: Examples, answers: dict[str, Ints]) -> Tables:
    """art (the paper's Table 4), art_overall and art_confusion, as means over the repeats.

    Each classifier's `answers` are (repeats, rows).
    """
    labels, names = examples.labels, list(examples.label_names)
    sizes, count = np.bincount(labels), len(names)
    right = {name: (given == labels).mean(axis=0) for name, given in answers.items()}
    tallies = np.bincount((labels * count + answers["art"]).ravel(), minlength=count**2)
    confusion = tallies.reshape(count, count) / len(answers["art"])
    given = confusion.sum(axis=0)
    by_label = {
        "label": names,
        "n": sizes,
        "correct": confusion.diagonal() / sizes,
        "chance": 1 / count,
        "lda": np.bincount(labels, right["lda"]) / sizes,
        "precision": confusion.diagonal() / np.where(given > 0, given, np.nan),
        "patients": [len(np.unique(examples.patients[labels == at])) for at in range(count)],
    }
    overall = [
        {"classifier": name, "accuracy": hits.mean()}
        | balanced_accuracy(hits, labels, examples.patients)
        for name, hits in right.items()
    ]
    cells = {"label": np.repeat(names, count), "predicted": names * count, "n": confusion.ravel()}
    tables = {ART: by_label, ART_OVERALL: overall, ART_CONFUSION: cells}
    return {schema: pd.DataFrame(table) for schema, table in tables.items()}


def balanced_accuracy(right: Floats, labels: Ints, patients: Ints) -> dict[str, float]:
    """The mean over labels of the share that is right, with a jackknife interval over patients.

    Any answers that ignore the label, constant ones too, score 1 / labels: that is `chance`.
    Labels of fewer than three patients are left out, and fewer than two labels give NaN.
    """
    rows, hits = np.zeros((2, patients.max() + 1, labels.max() + 1))
    np.add.at(rows, (patients, labels), 1)
    np.add.at(hits, (patients, labels), right)
    held = (rows > 0).sum(axis=0)
    kept = held >= FEWEST_UNITS
    if kept.sum() < 2:
        return dict.fromkeys(("balanced_accuracy", "low", "high", "chance"), np.nan)
    rows, hits = rows[:, kept], hits[:, kept]
    accuracy = (hits.sum(axis=0) / rows.sum(axis=0)).mean()
    left_out = ((hits.sum(axis=0) - hits) / (rows.sum(axis=0) - rows)).mean(axis=1)
    shrunk = (hits.sum(axis=0) + 2) / (rows.sum(axis=0) + 4)
    binomial = (shrunk * (1 - shrunk) / (rows.sum(axis=0) + 4)).sum() / kept.sum() ** 2
    limits = held_out_interval(accuracy, left_out, binomial, int(held[kept].min()))
    return {"balanced_accuracy": accuracy, **limits, "chance": 1 / kept.sum()}


def held_out_interval(
    value: float, left_out: Floats, least_variance: float, patients: int
) -> dict[str, float]:
    """95% limits of a share, from its values with each patient left out.

    Patients who all score alike show no spread, but their rows are still a sample: hence
    `least_variance`. `patients` counts those of the rarest class.
    """
    variance = max(FOLD_INFLATION * (len(left_out) - 1) * float(left_out.var()), least_variance)
    half_width = variance**0.5 * special.stdtrit(patients - 1, UPPER_TAIL)
    return {"low": max(value - half_width, 0.0), "high": min(value + half_width, 1.0)}


class Score(NamedTuple):
    """The share of the `high` outcomes, among these and the `low` ones."""

    high: tuple[str, ...]
    low: tuple[str, ...]


SCORES = {
    "error": Score(("FP", "FN"), ("TP", "TN")),
    "miss": Score(("FN",), ("TP",)),
    "false_alarm": Score(("FP",), ("TN",)),
    "lesion": Score(("TP", "FN"), ("FP",)),
}


def scores_of(shares: Floats, labels: Sequence[str]) -> dict[str, Floats]:
    """Each score that these labels allow, from the rows' shares of each label.

    >>> scores_of(np.array([[0.3, 0.1, 0.6]]), ["TP", "FP", "TN"])["lesion"]
    array([0.75])
    """
    scores = {}
    for name, score in SCORES.items() if set(labels) <= {*OUTCOMES} else ():
        high, low = (np.isin(labels, side) for side in score)
        if high.any() and low.any():
            part, whole = shares[..., high].sum(axis=-1), shares[..., high | low].sum(axis=-1)
            share = np.divide(part, whole, np.full(part.shape, 0.5), where=whole > 0)
            scores[name] = share.round(12)  # so that categories of equal make-up tie
    return scores


def score_tables(examples: Examples, shares: dict[str, Floats], folds: Ints) -> Tables:
    """art_scores and art_screening, from held-out shares for a "named" or for "any" reader.

    The shares are (repeats, rows, labels), and the `folds` (repeats, rows).
    """
    outcomes = np.array(examples.label_names)[examples.labels]
    aucs, screening = [], []
    for reader, held_out in shares.items():
        for name, values in scores_of(held_out, examples.label_names).items():
            high, low = (np.isin(outcomes, side) for side in SCORES[name])
            rows = high | low
            auc = held_out_auc(values[:, rows], high[rows], examples.patients[rows], folds[:, rows])
            counts = {"n_high": int(high.sum()), "n_low": int(low.sum())}
            aucs.append({"score": name, "reader": reader} | auc | counts)
            for threshold in THRESHOLDS if name == "lesion" else ():
                kept, removed = values[:, high] >= threshold, values[:, low] < threshold
                effect = {"lesions_kept": kept.mean(), "false_removed": removed.mean()}
                screening.append({"reader": reader, "threshold": threshold} | effect)
    tables = {ART_SCORES: aucs, ART_SCREENING: screening}
    return {schema: pd.DataFrame(records) for schema, records in tables.items() if records}


def held_out_auc(scores: Floats, high: Bools, patients: Ints, folds: Ints) -> dict[str, float]:
    """The share of (high, low) pairs that are in the right order, ties counting a half.

    `scores` and `folds` are (repeats, rows). Only rows of one fold are paired, because each fold's
    model has a scale of its own. The interval is a jackknife over patients. A class in fewer than
    three of them gives NaN.
    """
    patients = renumber(patients)
    repeats = zip(scores, folds, strict=True)
    in_fold = np.sum([_pairs_by_row(repeat, high, dealt) for repeat, dealt in repeats], axis=0)
    in_patient = np.sum([_pairs_by_row(repeat, high, patients) for repeat in scores], axis=0)
    # A pair within one patient stands in that patient's sum twice.
    her_wins, her_pairs = (np.bincount(patients, sums) for sums in in_fold - in_patient / 2)
    wins, total = in_fold[:, high].sum(axis=1)
    fewest = min(len(np.unique(patients[side & (in_fold[1] > 0)])) for side in (high, ~high))
    if fewest < FEWEST_UNITS:
        return dict.fromkeys(("auc", "low", "high"), np.nan)
    auc, rarer = wins / total, min(high.sum(), (~high).sum())
    shrunk = (auc * rarer + 2) / (rarer + 4)
    least_variance = shrunk * (1 - shrunk) / (rarer + 4) / 3  # of a mean of uniform ranks, at 0.5
    left_out = (wins - her_wins) / (total - her_pairs)
    return {"auc": auc} | held_out_interval(auc, left_out, least_variance, fewest)


def _pairs_by_row(scores: Floats, high: Bools, groups: Ints) -> Floats:
    """For each row, its pairs within its group: those in the right order, and all."""
    # Keys order the rows by group, then class, then score. A row looks among the other class's.
    ranks, rows = np.unique(scores, return_inverse=True)[1], len(scores)
    order = np.argsort(keys := (2 * groups + high) * rows + ranks)  # a search in order is quicker
    keys, ranks, high, groups = keys[order], ranks[order], high[order], groups[order]
    start = (2 * groups + ~high) * rows
    first, below, not_above, end = keys.searchsorted(
        [start, start + ranks, start + ranks + 1, start + rows]
    )
    wins, others = (below + not_above) / 2 - first, end - first
    pairs = np.empty((2, rows))
    pairs[:, order] = np.where(high, wins, others - wins), others
    return pairs
