"""Train ART with whole patients held out in turn, beside chance and a linear discriminant."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.seeds import stream
from mammogaze.stats.art_accuracy import accuracy_tables
from mammogaze.stats.art_classifier import (
    MAX_LEARNING_ROWS,
    ArtModel,
    ArtSettings,
    Coding,
    Examples,
)
from mammogaze.stats.art_scores import score_tables
from mammogaze.stats.art_training import patient_folds, ranked_inputs, train
from mammogaze.stats.columns import number_labels
from mammogaze.stats.significance import FEWEST_UNITS

MAX_LABELS = 50
MAX_READERS = 500
MAX_INPUTS = 2000
RIDGE = 1e-8
# Below this many rows, starting worker processes costs more than they save.
PARALLEL_FROM_ROWS = 5000


@dataclass(frozen=True)
class Validated:
    """The model of all rows, and how the folds' models did on rows that they never saw.

    tables: art, art_overall, art_confusion and art_folds; for outcomes also art_scores and
    art_screening.
    """

    model: ArtModel
    tables: dict[str, pd.DataFrame]
    notes: list[str]


def cross_validate(
    features: pd.DataFrame,
    labels: pd.Series,
    *,
    patients: pd.Series | None = None,
    readers: pd.Series | None = None,
    settings: ArtSettings | None = None,
    seed: int = 1,
    runner: Runner = SERIAL,
) -> Validated:
    """Hold out whole `patients` (else single rows) in turn, and train on the rest alone."""
    settings = settings or ArtSettings()
    examples = _examples(features, labels, patients, readers)
    folds = list(patient_folds(examples, settings.art_folds, stream(seed, "art folds")))
    parts = [*(learn for learn, _ in folds), np.arange(len(labels))]
    if len(labels) < PARALLEL_FROM_ROWS:
        runner = Runner(progress=runner.progress)
    learn = partial(_train_part, examples, settings, seed)
    *models, final = runner.map(learn, list(enumerate(parts)), "Training ART")
    tables = _held_out_tables(examples, folds, models, settings)
    tables["art_folds"] = _describe([*models, final], [len(rows) for rows in parts])
    return Validated(final, tables, _notes(tables["art"]))


def linear_discriminant(training: Examples, held_out: Examples, coding: Coding) -> Ints:
    """The label with the largest xᵀS⁻¹μ − μᵀS⁻¹μ / 2 + ln(share of the training rows)."""
    x, new = (
        np.hstack([coding.scaled(part.columns(coding.names)), coding.reader_code(part.readers)])
        for part in (training, held_out)
    )
    present, labels, sizes = np.unique(training.labels, return_inverse=True, return_counts=True)
    means = np.eye(len(present))[labels].T @ x / sizes[:, None]
    within = x - means[labels]
    pooled = within.T @ within / max(len(x) - len(present), 1) + RIDGE * np.eye(x.shape[1])
    centred = means - x.mean(axis=0)
    weights = np.linalg.solve(pooled, centred.T)
    scores = (new - x.mean(axis=0)) @ weights - (centred * weights.T).sum(axis=1) / 2
    answers: Ints = present[(scores + np.log(sizes)).argmax(axis=1)]
    return answers


def _train_part(
    examples: Examples, settings: ArtSettings, seed: int, part: tuple[int, Ints]
) -> ArtModel:
    return train(examples.take(part[1]), settings, stream(seed, "art", part[0]))


def _held_out_tables(
    examples: Examples,
    folds: list[tuple[Ints, Ints]],
    models: list[ArtModel],
    settings: ArtSettings,
) -> dict[str, pd.DataFrame]:
    own_reader, any_reader, chance = np.zeros((3, len(examples.labels), len(examples.label_names)))
    linear, fold_of = np.zeros((2, len(examples.labels)), dtype=np.intp)
    for fold, ((rows, check), model) in enumerate(zip(folds, models, strict=True)):
        training, held_out = examples.take(rows), examples.take(check)
        values = held_out.columns(model.coding.names)
        own_reader[check] = model.shares(values, held_out.readers)
        any_reader[check] = model.shares(values) if model.coding.readers else own_reader[check]
        names, in_order = ranked_inputs(training, settings), model.coding.readers_in_order
        coding = Coding.fit(training, names, readers=True, in_order=in_order)
        linear[check] = linear_discriminant(training, held_out, coding)
        chance[check], fold_of[check] = training.label_shares(), fold
    answers: dict[str, Ints] = {"art": own_reader.argmax(axis=1), "lda": linear}
    shares: dict[str, Floats] = {"any": any_reader}
    if len(examples.reader_names) > 1:
        shares["named"] = own_reader
        answers["art_any_reader"] = any_reader.argmax(axis=1)
    return accuracy_tables(examples, answers, chance) | score_tables(examples, shares, fold_of)


def _examples(
    features: pd.DataFrame, labels: pd.Series, patients: pd.Series | None, readers: pd.Series | None
) -> Examples:
    codes, names = number_labels(labels)
    units = np.arange(len(codes)) if patients is None else number_labels(patients)[0]
    who, reader_names = (np.zeros_like(codes), []) if readers is None else number_labels(readers)
    for noun, found, least, most in (
        ("different labels", len(names), 2, MAX_LABELS),
        ("cases or patients", len(np.unique(units)), 2, len(codes)),
        ("readers", len(reader_names), 0, MAX_READERS),
        ("features", features.shape[1], 1, MAX_INPUTS),
    ):
        if not least <= found <= most:
            limit = f"needs at least {least}" if found < least else f"takes at most {most:,}"
            raise InputError(f"ART {limit} {noun}, and the data have {found:,}")
    values = features.to_numpy(float)
    if not (np.abs(values) < 1e150).all():
        raise InputError("a feature has a missing or enormous value", "Remove its row.")
    return Examples((*features.columns,), values, codes, who, units, (*names,), (*reader_names,))


def _describe(models: list[ArtModel], rows: list[int]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "fold": [*map(str, range(1, len(models))), "all"],
            "training_rows": rows,
            "vigilance": [model.vigilance for model in models],
            "categories": [len(model.templates) for model in models],
            "uses_reader": [bool(model.coding.readers) for model in models],
            "inputs": [";".join(model.coding.names) for model in models],
        }
    )


def _notes(by_label: pd.DataFrame) -> list[str]:
    notes = []
    if rare := ", ".join(by_label.label[by_label.patients < FEWEST_UNITS]):
        notes.append(
            f"ART's balanced accuracy leaves out labels of fewer than three patients: {rare}."
        )
    if by_label.n.sum() > MAX_LEARNING_ROWS:
        notes.append(
            f"ART formed its categories from a random {MAX_LEARNING_ROWS:,} of the training rows. "
            "Every row was classified when its patient was held out."
        )
    return notes
