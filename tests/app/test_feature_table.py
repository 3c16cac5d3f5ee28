"""Which columns are identifiers, and which class is positive."""

import numpy as np
import pandas as pd
import pytest

from mammogaze.core.tables import read_table
from mammogaze.pipelines.feature_table import class_names, looks_like_identifier, read_truth

WHOLE = [52, 47, 61, 58, 44, 70, 66, 49, 55, 63]


def table_of(folder, **columns):
    pd.DataFrame(columns).assign(other=0.5).to_csv(folder / "t.csv", index=False)
    return read_table(folder / "t.csv")


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("PatientID", WHOLE, True),
        ("accession number", WHOLE, True),
        ("view", ["CC", "MLO"] * 5, True),
        ("film", [f"mdb{at}" for at in WHOLE], True),
        ("n", np.arange(10), True),
        ("age", WHOLE, False),
        ("glcm_Id", np.array(WHOLE) / 100, False),
        ("mass", np.array(WHOLE) / 7, False),
        ("size", [f"{at} mm" for at in WHOLE], False),
    ],
)
def test_identifiers(tmp_path, name, values, is_identifier):
    assert looks_like_identifier(table_of(tmp_path, **{name: values}), name) == is_identifier


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        (["1.0", "0", "1"], None, ("1.0", "0")),
        (["TRUE", "false", "True"], None, ("TRUE", "false")),
        (["Malignant", "benign", "malignant "], None, ("Malignant", "benign")),
        (["2", "1", "2"], "2", ("2", "1")),
        (["poor", "good", "Poor", "fair"], "POOR", ("poor", "not poor")),
    ],
)
def test_the_positive_class(tmp_path, labels, positive, classes):
    table = table_of(tmp_path, label=labels)
    truth, _ = read_truth(table, "label", positive)
    assert list(truth)[:3] == [True, False, True]
    assert class_names(table, "label", truth) == classes
