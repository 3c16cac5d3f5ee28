"""roc, as a user runs it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support.commands import invoke, refusal, tables_of


@pytest.fixture
def table():
    truth = np.arange(60) % 2
    a, b = np.random.default_rng(1).normal(size=(2, 60))
    return pd.DataFrame({"cancer": truth, "a": a + truth, "b": np.round(b - truth)})


def roc(table, folder, *scores):
    table.to_csv(folder / "t.csv", index=False)
    named = [word for score in scores or "ab" for word in ("--score", score)]
    return ["roc", folder / "t.csv", "--label", "cancer", *named]


def test_areas_are_scikit_learns_and_are_not_flipped(table, tmp_path):
    found = tables_of(*roc(table, tmp_path), "--out", tmp_path / "out")
    areas = [roc_auc_score(table.cancer, table[name]) for name in "ab"]
    assert [row["auc"] for row in found["roc"]] == pytest.approx(areas)
    for row, planted in zip(found["roc"], [0.76, 0.24], strict=True):  # Φ(±1 / √2)
        assert abs(row["binormal_az"] - planted) < row["binormal_se"] < 0.08
    assert found["comparisons"][0]["difference"] == pytest.approx(areas[0] - areas[1])
    assert list(pd.read_csv(tmp_path / "out/roc.csv").auc) == pytest.approx(areas)
    assert "High values of 'b' go with the negative" in invoke(*roc(table, tmp_path)).stderr


def test_the_other_positive_class_mirrors_the_area(table, tmp_path):
    row = tables_of(*roc(table, tmp_path, "a"), "--positive", "0")["roc"][0]
    assert row["auc"] == pytest.approx(1 - roc_auc_score(table.cancer, table.a))


def test_repeated_cases_do_not_narrow_the_interval(table, tmp_path):
    once = tables_of(*roc(table, tmp_path, "a"))["roc"][0]
    repeated = pd.concat([table.assign(case=table.index)] * 4)
    assert tables_of(*roc(repeated, tmp_path, "a"))["roc"][0]["se"] == pytest.approx(once["se"])


def test_degenerate_scores_are_told_and_give_no_infinity(table, tmp_path):
    words = roc(table.assign(a=table.cancer, b=7), tmp_path)
    perfect, flat = tables_of(*words)["roc"]
    assert (perfect["auc"], perfect["binormal_az"], perfect["binormal_a"]) == (1, 1, None)
    assert (flat["auc"], flat["binormal_az"]) == (0.5, None)
    assert perfect["low"] < 1
    assert "binormal fit of 'a' is degenerate" in invoke(*words).stderr


def test_a_single_positive_has_an_area_but_no_interval(table, tmp_path):
    table["cancer"] = table.a == table.a.max()
    found = tables_of(*roc(table, tmp_path))
    assert (found["roc"][0]["auc"], found["roc"][0]["low"]) == (1, None)
    assert found["comparisons"][0]["p"] is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.assign(cancer=1), "one class only"),
        (lambda t: t.assign(a=t.a.where(t.index != 3)), "row 5: column 'a' is empty"),
        (lambda t: t.assign(b="low"), "row 2: column 'b' is 'low'"),
        (lambda t: t.rename(columns={"a": "aa"}), "Did you mean 'aa'"),
        (lambda t: t.head(0), "no rows"),
    ],
)
def test_bad_input_is_refused(table, tmp_path, change, words):
    assert words in refusal(*roc(change(table), tmp_path))
