"""Train ART with whole patients held out in turn, beside chance and a linear discriminant."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.errors import InputError
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.results import Results
from mammogaze.core.schema.texture import ART, ART_FOLDS, ART_OVERALL
from mammogaze.core.seeds import stream
from mammogaze.stats.art.accuracy import accuracy_tables, score_tables
from mammogaze.stats.art.classifier import ArtModel, ArtSettings, Examples
from mammogaze.stats.art.training import Trained, patient_folds, train
from mammogaze.stats.columns import number_labels
from mammogaze.stats.measurements import first_equal
from mammogaze.stats.significance import FEWEST_UNITS

PAPER_BANDS = tuple(
    f"band_{digits}"
    for digits in ("00", "10", "32", "43", "01", "11", "20", "22", "23", "31", "33", "41", "42")
)
MAX_LABELS = 50
MAX_READERS = 500
MAX_INPUTS = 2000
# Below this many rows, starting worker processes costs more than they save.
PARALLEL_FROM_ROWS = 2000


@dataclass(kw_only=True)
class Validated(Results):
    """The classifiers of all rows, and how the folds' ones did on rows that they never saw.

    models: "art" and "lda", of which `saved` names the one to keep. The tables of scores, which
    only outcomes have, are that one's.
    """

    models: dict[str, Trained]
    saved: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class _Deal:
    """One repeat: each row's fold, and its shares by (classifier, told the reader)."""

    folds: Ints
    shares: dict[tuple[str, bool], Floats]
    chosen: list[dict[str, object]]


def cross_validate(
    features: pd.DataFrame,
    labels: pd.Series,
    *,
    patients: pd.Series | None = None,
    readers: pd.Series | None = None,
    controls: pd.DataFrame | None = None,
    log_scale: Collection[str] = (),
    settings: ArtSettings | None = None,
    seed: int = 1,
    runner: Runner = SERIAL,
) -> Validated:
    """Hold out whole `patients` (else single rows) in turn, and train on the rest alone.

    `controls` has, for some of the features, each row's values at a like place in another patient.
    What ART could learn from those is taken out of what it learns. `log_scale` enter as logs.
    """
    settings = settings or ArtSettings()
    examples = _examples(features, labels, patients, readers)
    examples = replace(examples, log_scale=frozenset(log_scale))
    if controls is not None and not controls.empty:
        # A feature without controls gets one value for all, which favours no label.
        matched = controls.reindex(columns=features.columns).fillna(features.median())
        examples = replace(examples, controls=matched.to_numpy(float))
    examples = _in_order_of_content(_with_inputs(examples, settings))
    if len(labels) < PARALLEL_FROM_ROWS:
        runner = Runner(progress=runner.progress)
    one_repeat = partial(_deal, examples, settings, seed)
    train_on_all = cache(partial(train, examples, settings, stream(seed, "art")))
    runner = runner.meanwhile(train_on_all)
    deals = list(runner.map(one_repeat, range(1, settings.art_repeats + 1), "Training ART"))
    shares = {key: np.array([deal.shares[key] for deal in deals]) for key in deals[0].shares}
    has_readers = len(examples.reader_names) > 1
    # Only the paper's classifier is told the reader: who errs most says nothing about texture.
    told = has_readers and settings.art_inputs == "paper"
    other = "_any_reader" if told else "_named_reader"
    keys = sorted(shares, key=lambda key: key[1] != told)
    answers = {
        name if reader == told else name + other: shares[name, reader].argmax(axis=2)
        for name, reader in keys
    }
    tables = accuracy_tables(examples, answers)
    if (saved := settings.saved_classifier) == "better":
        accuracy = tables[ART_OVERALL].set_index("classifier").balanced_accuracy
        saved = "lda" if accuracy["lda"] > accuracy["art"] else "art"
    tables[ART_OVERALL]["saved"] = [name == saved for name, _ in keys]
    tables[ART_OVERALL]["told_reader"] = [reader for _, reader in keys]
    ways = {"any": False, "named": True} if has_readers else {"any": False}
    by_way = {way: shares[saved, reader] for way, reader in ways.items()}
    tables |= score_tables(examples, by_way, np.array([deal.folds for deal in deals]))
    final = train_on_all()
    whole = {"repeat": 0, "fold": "all"} | _described(final["art"], len(labels))
    tables[ART_FOLDS] = pd.DataFrame([*(row for deal in deals for row in deal.chosen), whole])
    notes = _notes(tables[ART])
    return Validated.of(tables, notes=notes, models=final, saved=saved, labels=examples.label_names)


def copies_of_label(features: pd.DataFrame, labels: pd.Series) -> list[str]:
    """The columns with one value for each class, such as its number."""
    copies = features.groupby(labels).nunique().max() == 1
    copies &= features.nunique().between(2, len(features) - 1)
    if copies.all():
        raise InputError("every input is a copy of the label", "Add columns of measurements.")
    return list(features.columns[copies])


def _deal(examples: Examples, settings: ArtSettings, seed: int, repeat: int) -> _Deal:
    rng, rows = stream(seed, "art", repeat), len(examples.labels)
    ways = [False, True] if len(examples.reader_names) > 1 else [False]
    size = rows, len(examples.label_names)
    keys = [(name, reader) for reader in ways for name in ("art", "lda")]
    deal = _Deal(np.empty(rows, np.intp), {key: np.empty(size) for key in keys}, [])
    for fold, (learn, check) in enumerate(patient_folds(examples, settings.art_folds, rng), 1):
        trained, held_out = train(examples.take(learn), settings, rng), examples.take(check)
        for name, reader in keys:
            model = trained[name].told(reader=reader)
            values = held_out.columns(model.coding.names)
            deal.shares[name, reader][check] = model.shares(values, held_out.readers)
        deal.folds[check] = fold
        place = {"repeat": repeat, "fold": str(fold)}
        deal.chosen.append(place | _described(trained["art"], len(learn)))
    return deal


def _examples(
    features: pd.DataFrame, labels: pd.Series, patients: pd.Series | None, readers: pd.Series | None
) -> Examples:
    codes, names = number_labels(labels)
    units = np.arange(len(codes)) if patients is None else number_labels(patients)[0]
    who, reader_names = (np.zeros_like(codes), []) if readers is None else number_labels(readers)
    for noun, amount, least, most in (
        ("different labels", len(names), 2, MAX_LABELS),
        ("cases or patients", len(np.unique(units)), 2, len(codes)),
        ("readers", len(reader_names), 0, MAX_READERS),
        ("features", features.shape[1], 1, MAX_INPUTS),
    ):
        if not least <= amount <= most:
            limit = f"needs at least {least}" if amount < least else f"takes at most {most:,}"
            raise InputError(f"ART {limit} {noun}, and the data have {amount:,}")
    values = features.to_numpy(float)
    if not (np.abs(values) < 1e150).all():
        raise InputError("a feature has a missing or enormous value", "Remove its row.")
    return Examples((*features.columns,), values, codes, who, units, (*names,), (*reader_names,))


def _with_inputs(examples: Examples, settings: ArtSettings) -> Examples:
    """The paper's bands, or else the distinct columns that vary, in the order of their names."""
    if settings.art_inputs == "paper":
        if missing := [name for name in PAPER_BANDS if name not in examples.names]:
            raise InputError(
                f"the paper's inputs need {', '.join(missing)}",
                'Give the 20 bands of two levels, or use the "distinct" inputs.',
            )
        names = list(PAPER_BANDS)
    else:
        names = sorted(examples.names, key=str)
        values = examples.columns(names)
        distinct = np.unique(first_equal(values))
        varying = distinct[np.ptp(values[:, distinct], axis=0) > 0]
        names = [names[at] for at in (varying if len(varying) else distinct)]
    return examples.only(names)


def _in_order_of_content(examples: Examples) -> Examples:
    """Rows and patients ordered by what they hold, so that no random draw follows a name or a row.

    Single precision keeps the last digits of a sum from deciding.
    """
    parts = [part for part in (examples.values, examples.controls) if part is not None]
    mantissas, exponents = np.frexp(np.hstack(parts))
    rounded = np.ldexp(mantissas.astype(np.float32), exponents, dtype=float)
    kinds = np.unique(np.column_stack([rounded, examples.labels]), axis=0, return_inverse=True)[1]
    patients = _ranked_by_content(examples.patients, kinds)
    readers = _ranked_by_content(examples.readers, kinds * len(kinds) + patients)
    return replace(examples, patients=patients).take(np.lexsort((readers, kinds, patients)))


def _ranked_by_content(units: Ints, kinds: Ints) -> Ints:
    order = np.lexsort((kinds, units))
    held = [rows.tolist() for rows in np.split(kinds[order], np.bincount(units).cumsum()[:-1])]
    return np.argsort(sorted(range(len(held)), key=held.__getitem__))[units]


def _described(trained: Trained, rows: int) -> dict[str, object]:
    model = trained.any_reader
    assert isinstance(model, ArtModel)
    return {
        "training_rows": rows,
        "vigilance": model.vigilance,
        "categories": round(float(np.mean([*map(len, model.templates)]))),
        "uses_reader": trained.named_reader is not None,
        "inputs": ";".join(model.coding.names),
        "discriminant_axes": len(model.coding.axes),
    }


def _notes(by_label: pd.DataFrame) -> list[str]:
    if (by_label.patients >= FEWEST_UNITS).sum() < 2:
        return ["ART has no balanced accuracy, which needs two labels with three patients each."]
    if rare := ", ".join(by_label.label[by_label.patients < FEWEST_UNITS]):
        return [f"ART's balanced accuracy leaves out labels of fewer than three patients: {rare}."]
    return []
