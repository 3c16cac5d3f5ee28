"""Train an ART classifier. Scaling, inputs and vigilance come from the given rows alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.stats.art_classifier import ArtModel, ArtSettings, Coding, Examples
from mammogaze.stats.columns import first_equal, renumber
from mammogaze.stats.roc import auc
from mammogaze.stats.scheffe import OneWay

PAPER_BANDS = tuple(
    f"band_{digits}"
    for digits in ("00", "10", "32", "43", "01", "11", "20", "22", "23", "31", "33", "41", "42")
)
VIGILANCES = {
    "art2": (0.95, 0.98, 0.99, 0.995, 0.998, 0.9995),
    "fuzzy-artmap": (0.0, 0.75, 0.9),
}
FEWER_INPUTS = (6, 3, 1)
INNER_FOLDS = 3
MAX_TUNING_ROWS = 3000


class _Choice(NamedTuple):
    """How many of the most telling inputs to use, and whether the reader is one more."""

    size: int
    readers: bool


def train(examples: Examples, settings: ArtSettings, rng: np.random.Generator) -> ArtModel:
    """Choose inputs and vigilance on inner folds of patients, then learn in random order."""
    examples = examples.take(rng.permutation(len(examples.labels)))
    ranked = ranked_inputs(examples, settings)
    choices = _choices(len(ranked), len(examples.reader_names) > 1, settings)
    sample = examples.take(np.arange(min(len(examples.labels), MAX_TUNING_ROWS)))
    merit = _inner_merit(sample, choices, settings, rng)
    choice, vigilance = np.unravel_index(merit.argmax(), merit.shape)
    coding = _coding(examples, ranked, choices[choice], settings)
    return ArtModel.fit(examples, coding, settings.art_network, _vigilances(settings)[vigilance])


def ranked_inputs(examples: Examples, settings: ArtSettings) -> list[str]:
    """The paper's bands, or the distinct columns that vary, by falling F between the labels."""
    if settings.art_inputs == "paper":
        if missing := [name for name in PAPER_BANDS if name not in examples.names]:
            raise InputError(
                f"the paper's inputs need {', '.join(missing)}",
                'Give the 20 bands of two levels, or use the "distinct" inputs.',
            )
        return list(PAPER_BANDS)
    distinct = np.unique(first_equal(examples.values))
    varying = distinct[np.ptp(examples.values[:, distinct], axis=0) > 0]
    names = [examples.names[at] for at in (varying if len(varying) else distinct)]
    scaled = Coding.fit(examples, names, readers=False).scaled(examples.columns(names))
    explained = OneWay(scaled, renumber(examples.labels)).eta_squared
    return [names[at] for at in np.argsort(-explained, kind="stable")]


def patient_folds(
    examples: Examples, folds: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """(training rows, held-out rows). Patients are dealt out by the rarest label that they hold."""
    patients = renumber(examples.patients)
    count = int(patients.max()) + 1
    rank = np.argsort(np.argsort(examples.label_shares(), kind="stable"))
    rarest = np.full(count, len(rank))
    np.minimum.at(rarest, patients, rank[examples.labels])
    fold_of = np.argsort(np.lexsort((rng.random(count), rarest)))[patients] % folds
    for fold in range(min(folds, count) if count > 1 else 0):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def _vigilances(settings: ArtSettings) -> tuple[float, ...]:
    fixed = settings.art_vigilance
    return VIGILANCES[settings.art_network] if fixed is None else (fixed,)


def _choices(inputs: int, readers: bool, settings: ArtSettings) -> list[_Choice]:
    """In the order that wins a tie."""
    if settings.art_inputs == "paper":
        return [_Choice(inputs, readers)]
    sizes = [inputs, *(size for size in FEWER_INPUTS if size < inputs)]
    return [_Choice(size, use) for use in sorted({False, readers}) for size in sizes]


def _coding(
    examples: Examples, ranked: list[str], choice: _Choice, settings: ArtSettings
) -> Coding:
    in_order = settings.art_inputs == "paper"
    return Coding.fit(examples, ranked[: choice.size], readers=choice.readers, in_order=in_order)


def _inner_merit(
    examples: Examples, choices: list[_Choice], settings: ArtSettings, rng: np.random.Generator
) -> Floats:
    """(choices, vigilances): how well each does on held-out patients, summed over the folds."""
    merit = np.zeros((len(choices), len(_vigilances(settings))))
    for learn, check in patient_folds(examples, INNER_FOLDS, rng) if merit.size > 1 else ():
        training, held_out = examples.take(learn), examples.take(check)
        ranked = ranked_inputs(training, settings)
        for row, choice in enumerate(choices):
            coding = _coding(training, ranked, choice, settings)
            values = held_out.columns(coding.names)
            for column, vigilance in enumerate(_vigilances(settings)):
                model = ArtModel.fit(training, coding, settings.art_network, vigilance)
                merit[row, column] += _merit(
                    model.shares(values, held_out.readers), held_out.labels
                )
    return merit.round(9)


def _merit(shares: Floats, labels: Ints) -> float:
    """Over the labels: the share named rightly, plus the AUC of the label against the rest.

    Accuracy alone would not tell graded scores from coarse ones that give the same answers.
    """
    answers, total = shares.argmax(axis=1), 0.0
    for label in np.unique(labels):
        own = labels == label
        total += (answers[own] == label).mean() + (0 if own.all() else auc(own, shares[:, label]))
    return total
