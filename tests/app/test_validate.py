"""`validate`, scaled down. The expected figures are nominal levels and planted truths."""

from dataclasses import replace
from functools import partial
from unittest import mock

import pandas as pd
import pytest
from support.commands import coarse_figures, invoke, refusal, tables_of

from mammogaze.pipelines.validation import scenarios, tables
from mammogaze.pipelines.validation.images import masses_trial
from mammogaze.pipelines.validation.recovery import matches
from mammogaze.report.sections.validation import section
from mammogaze.results.files import open_results

QUICK = ("validate", "--part", "roc", "--studies", 60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("validation")
    fewer = {"NOISES_DEG": (0.0, 0.08, 1.0), "DRIFTS_DEG": (0.6, 2.0)}
    small = replace(scenarios.TWIN_MASSES, malignant=6, benign=6)
    fewer["IMAGE_TRIALS"] = scenarios.IMAGE_TRIALS | {"noise, twins": partial(masses_trial, small)}
    with coarse_figures(), mock.patch.multiple(scenarios, **fewer):
        invoke("validate", "--studies", 8, "--jobs", 1, "--out", out)
    return out


@pytest.fixture(scope="module")
def found(folder):
    return open_results(folder).tables


def test_every_part_is_tabled_and_drawn(folder, found):
    parts = {"texture", "art", "readers", "roc", "selection"}
    assert set(found["false_positives"].part) == set(found["interval_coverage"].part) == parts
    assert set(found["scenarios"].scenario) == {
        *found["false_positives"].scenario,
        *found["interval_coverage"].scenario,
    }
    assert set(found["image_agreement"].scenario) == {"5 cases", "noise, twins"}
    for name in ("false_positives", "interval_coverage", "auc_bias", "recovery"):
        assert (folder / f"{name}.csv").exists()
        assert (folder / "figures" / f"{name}.png").exists()


def test_together_the_defaults_keep_their_level(found):
    """Some 50 tests and 60 intervals of 8 studies each, so the limits are wide."""
    assert found["false_positives"].rate.mean() < 0.08
    assert found["interval_coverage"].coverage.mean() > 0.92


def test_the_pooled_anova_finds_what_is_not_there_and_ours_does_not():
    rows = tables_of("validate", "--part", "texture", "--studies", 25, "--jobs", 1)
    bands = [row for row in rows["false_positives"] if row["test"] == "ANOVA of a band"]
    assert len(bands) == 5
    assert all(row["low"] <= 0.05 < row["paper_low"] for row in bands)


def test_on_noise_the_selected_area_is_biased_and_the_nested_one_is_not(found):
    noise = found["auc_bias"].set_index(["scenario", "estimate"]).loc["noise, twins"]
    assert (noise.auc_true == 0.5).all()
    assert noise.low["selected"] > 0.1
    assert noise.low["nested"] < 0 < noise.high["nested"]


def test_a_good_tracker_recovers_the_gaze_and_a_bad_one_loses_it(found):
    recovery = found["recovery"].set_index(["noise_deg", "drift_deg", "item"]).sort_index()
    assert set(recovery.log_format) == {"eyd", "fix", "asc", "table"}
    assert (recovery.loc[0.08, 0].recovered > 0.8).all()
    best = recovery.loc[0, 0].recovered
    assert (recovery.loc[1, 0].recovered < best).all()
    assert (recovery.loc[0.08, 2].recovered < best).all()
    assert recovery.loc[0.08, 0.6].offset_deg["fixations"] == pytest.approx(0.6, abs=0.06)


def test_a_found_row_matches_one_true_row_at_most():
    key = {"reader": "A", "case": "1", "view": "CC", "y": 0.0}
    truth = pd.DataFrame({**key, "x": [0.0, 15, 100, 200, 300], "dwell_ms": 1000.0})
    found = pd.DataFrame({**key, "x": [5.0, 100, 226, 300], "dwell_ms": [1200.0, 1300, 1000, 1000]})
    found.loc[3, "view"] = "MLO"
    assert matches(truth, found, px_per_deg=10).tolist() == [0.5]


@pytest.mark.parametrize(
    ("studies", "rejected", "verdict"),
    [
        (1000, 65, "holds"),
        (1000, 66, "fails"),
        (100, 7, "too few studies"),
        (100, 15, "fails"),
        (100, 1, "holds"),
    ],
)
def test_a_rate_is_judged_by_the_limit_or_in_a_short_run_by_its_interval(
    studies, rejected, verdict
):
    labels = {"part": "roc", "scenario": "s", "subject": "t", "quantity": "rejected"}
    seen = pd.DataFrame({**labels, "trial": range(studies)}).eval(
        f"value = 1.0 * (trial < {rejected})"
    )
    assert tables.false_positives(seen, studies).verdict.tolist() == [verdict]


def test_the_findings_name_what_is_past_its_limit(folder):
    results = open_results(folder)
    results.tables["interval_coverage"].loc[0, ["coverage", "verdict"]] = 0.8, "fails"
    assert "Past the limit: Scheffé, all pairs in '5 cases' (80.0%)" in " ".join(
        section(results).findings
    )


def test_one_seed_gives_one_result_on_any_number_of_cores():
    alone = tables_of(*QUICK, "--jobs", 1)
    assert tables_of(*QUICK, "--jobs", 2) == alone
    assert tables_of(*QUICK, "--jobs", 1, "--seed", 2) != alone


def test_an_interrupted_run_resumes(tmp_path, monkeypatch, without_figures):
    unbroken, counts = tables_of(*QUICK, "--jobs", 1), []

    def progress(_, label, done, total):
        counts.append(done)
        if len(counts) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr("mammogaze.cli.progress.ProgressBars.__call__", progress)
    invoke(*QUICK, "--jobs", 1, "--out", tmp_path, exit_code=130)
    assert tables_of(*QUICK, "--jobs", 1, "--out", tmp_path) == unbroken
    assert counts[5] >= 3


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--studies", 0], "studies is 0. It must be at least 2"),
        (["--studies", 10**9], "at most 20,000"),
        (["--part", "textrue"], "Did you mean 'texture'?"),
    ],
)
def test_impossible_options_are_refused(words, told):
    assert told in refusal("validate", *words)
