"""Feature selection on a user's table, or on the features of a study's masses."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mammogaze.core.errors import InputError, Remark
from mammogaze.core.parallel import Runner
from mammogaze.core.results import Results
from mammogaze.core.schema import MASS_LABELS
from mammogaze.io.design import Design
from mammogaze.io.features import class_names, read_features, read_size, read_truth
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.selection_limits import MAX_FEATURES, fit_sizes
from mammogaze.stats.selection_settings import SelectionSettings

if TYPE_CHECKING:  # it loads numba, which a rerun may not need
    from mammogaze.stats.selection.tables import Labelled


def select_masses(
    features: pd.DataFrame,
    settings: SelectionSettings,
    seed: int,
    runner: Runner,
    size: "pd.Series[float] | None" = None,
) -> Results:
    """Malignant against benign, from a table of MASS_LABELS and then the features."""
    from mammogaze.stats.selection.tables import Labelled, selection_results

    labels, values = features[MASS_LABELS], features.drop(columns=MASS_LABELS)
    data = Labelled(values, labels, _mass_cohort(labels), ("malignant", "benign"), size)
    return selection_results(data, settings, "masses", seed=seed, runner=runner)


def check_masses(labels: pd.DataFrame, settings: SelectionSettings) -> None:
    """Refuse masses that cannot be analysed, from their MASS_LABELS alone."""
    if len(kinds := set(labels["pathology"])) < 2:
        fault = (
            f"every mass is {kinds.pop()}: there is one class only" if kinds else "there is no mass"
        )
        remedy = "[masses] needs benign and malignant ones. Give each lesion its pathology."
        raise InputError(fault, remedy)
    fit_sizes(settings, _mass_cohort(labels), features=MAX_FEATURES)


def read_labelled(
    design: Design, features: list[str], positive: str | None, size: str | None
) -> "Labelled":
    """A user's table. Rows that share a patient, or else a case, stay together."""
    from mammogaze.stats.selection.tables import Labelled

    table, lesions = design.table, None
    truth, class_note = read_truth(table, design.label, positive)
    design.notes.insert(0, class_note)
    if design.patients is not None and (column := table.find("lesion", "lesion_id")) in design.free:
        lesions = _lesions(design, str(column), truth)
    sizes, values = read_size(design, size), read_features(design, features, truth)
    labels = design.roles.rename_axis("row").reset_index()
    classes = class_names(table, design.label, truth)
    return Labelled(values, labels, Cohort.of(truth, design.patients, lesions), classes, sizes)


def _mass_cohort(labels: pd.DataFrame) -> Cohort:
    lesions = labels.groupby(["case", "lesion"], sort=False).ngroup()
    return Cohort.of(labels["pathology"] == "malignant", labels["patient"], lesions)


def _lesions(design: Design, column: str, truth: pd.Series) -> pd.Series:
    """A number for each lesion of each case. A row that names none stands alone."""
    table, names = design.table, design.table.text(column)
    keys = design.roles.drop(columns="reader", errors="ignore")
    keys = keys.assign(lesion=names, alone=np.where(names == "", table.rows, 0))
    lesions = keys.groupby(list(keys.columns), sort=False).ngroup()
    for row in truth.index[truth != truth.groupby(lesions).transform("first")]:
        fault = f"the lesion {names[row]!r} has another label here than in an earlier row"
        remedy = f"Give its views one label. If {column!r} does not name lesions, use `ignore=`."
        raise InputError(fault, remedy, file=table.path, row=int(row))
    design.free.remove(column)
    note = f"The column {column!r} is taken as the lesion, whose views keep one label."
    design.notes.append(Remark(note))
    return lesions
