"""Readers with habits of place and zoom, on simulated breasts: only real texture may be found."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.commands import invoke, refusal, tables_of
from support.studies import measured

import mammogaze as mg
from mammogaze.analysis.texture_tests import compare_bands, outcome_places, train_art
from mammogaze.core.seeds import stream
from mammogaze.report import page
from mammogaze.simulators.habits import PX_PER_DEG, simulate_dwells, simulate_films
from mammogaze.stats.anova import AnovaSettings
from mammogaze.stats.art.classifier import ArtSettings
from mammogaze.texture.bands import BandSettings

pytestmark = pytest.mark.slow

BLIND = ["centrally", "toward the skin", "anywhere, a third zoomed"]
GRAIN = "where the grain is stronger"


def saved_films(folder, women, rng):
    images = simulate_films(women, rng)
    files = [folder / f"{case}.png" for case in images.case]
    for pixels, file in zip(images.file, files, strict=True):
        Image.fromarray(pixels).save(file, compress_level=1)
    return images.assign(file=files)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("habits"), stream(1, "habits")
    images = saved_films(folder, 9, rng)
    images.to_csv(folder / "images.csv", index=False)
    dwells = simulate_dwells(images, [*BLIND, GRAIN], rng, readers=3).drop(columns="habit")
    dwells.to_csv(folder / "dwells.csv", index=False)
    (folder / "study.toml").write_text(
        f'images = "images.csv"\n[reading]\ndwells = "dwells.csv"\npx_per_deg = {PX_PER_DEG}\n'
        "art_repeats = 1\nart_orders = 2\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "plots_of", lambda *_, **__: {})
        return folder, mg.run(folder, jobs=1)


def of_habit(results, habit):
    regions = results.tables["regions"]
    return regions[regions.reader.str.startswith(habit)].reset_index(drop=True)


def smallest_p(regions):
    return compare_bands(regions, BandSettings(), AnovaSettings()).tables["anova"].p_adjusted.min()


@pytest.mark.parametrize("habit", BLIND)
def test_a_habit_passes_for_texture_only_as_measured(study, habit):
    regions = of_habit(study[1], habit)
    as_measured = regions.drop(columns=regions.filter(like="texture_").columns)
    assert smallest_p(as_measured) < 0.05 < smallest_p(regions)
    found = train_art(regions, BandSettings(), ArtSettings(art_repeats=1), seed=1)
    assert (found.tables["art_overall"].low < 0.5).all()


def test_gaze_that_follows_the_grain_is_found(study):
    assert smallest_p(of_habit(study[1], GRAIN)) < 0.05


def test_a_zoomed_dwell_has_the_texture_of_its_place_at_the_usual_zoom(study):
    regions = of_habit(study[1], BLIND[2]).query("kind == 'dwell' and tissue_share == 1")
    means = np.log(regions[["band_01", "texture_01"]]).groupby(regions.px_per_deg).mean()
    zoomed_less_usual = means.iloc[0] - means.iloc[1]
    assert zoomed_less_usual.band_01 < -1
    assert zoomed_less_usual.texture_01 == pytest.approx(0, abs=0.1)


def test_the_commands_give_a_runs_numbers_from_its_table_in_any_order(study):
    _, results = study
    shuffled = results.tables["regions"].sample(frac=1, random_state=1)
    tested = mg.anova(shuffled, "outcome").tables["anova"]
    for column in ("p", "p_classical"):
        assert tested[column].tolist() == pytest.approx(results.tables["anova"][column].tolist())
    plain = mg.anova(shuffled, "outcome", place_free=False).tables["anova"]
    bands_only = mg.anova(shuffled.drop(columns=shuffled.filter(like="texture_")), "outcome")
    assert plain.p.tolist() == bands_only.tables["anova"].p.tolist() != tested.p.tolist()
    assert "where a patch lies counts as its texture" in " ".join(bands_only.notes)
    trained = mg.art(shuffled, "outcome", art_repeats=1, art_orders=2)
    pd.testing.assert_frame_equal(trained.tables["art"], results.tables["art"])


def test_a_factor_of_whole_cases_is_tested_on_the_energies_themselves(study):
    regions = study[1].tables["regions"]
    dense = regions.patient.isin(["woman 2", "woman 5", "woman 8"])
    table = regions.assign(dense=dense)
    pairs = mg.anova(table, "dense", values="band_00", place_free=False).tables["scheffe"]
    plain = np.log(regions.band_00).groupby(dense).mean()
    assert pairs.difference[0] == pytest.approx(plain[False] - plain[True], rel=0.2)


def test_a_new_image_is_scored_alike_at_the_skin_and_inside(study, tmp_path):
    folder, _ = study
    new = saved_films(tmp_path, 1, stream(2)).set_index("case").file["0-RMLO"]
    words = ["error-map", folder / "results", new, "--steps", 2]
    assert "Name it with --view: CC or MLO" in invoke(*words).stderr
    assert "knows no view 'ML'" in refusal(*words, "--view", "ML")
    places = pd.DataFrame(tables_of(*words, "--view", "R MLO")["error_map"])
    at_skin = places.x == places.groupby("y").x.transform("min")
    assert places.error[at_skin].mean() == pytest.approx(places.error[~at_skin].mean(), abs=0.06)


def test_a_mark_in_the_air_has_no_score(study, tmp_path):
    (tmp_path / "marks.csv").write_text("file,x,y\n0-RCC.png,300,256\n0-RCC.png,10,10\n")
    shutil.copy(study[0] / "0-RCC.png", tmp_path)
    words = ["score-marks", study[0] / "results", tmp_path / "marks.csv", "--jobs", 1]
    on, off = tables_of(*words)["mark_scores"]
    assert 0 < on["error"] < 1
    assert (off["error"], off["predicted"], off["unfamiliar"]) == (None, "", True)


def test_classify_needs_the_place_free_columns(study, tmp_path):
    folder, results = study
    table = results.tables["regions"].head(5)
    table.to_csv(tmp_path / "whole.csv", index=False)
    table.filter(regex="^band_").to_csv(tmp_path / "bands.csv", index=False)
    assert len(tables_of("classify", folder / "results", tmp_path / "whole.csv")["classified"]) == 5
    assert "no column 'texture_" in refusal("classify", folder / "results", tmp_path / "bands.csv")


def test_bands_gives_a_studys_texture_for_the_same_places(study, tmp_path):
    folder, results = study
    regions = of_habit(results, BLIND[0]).query("kind == 'dwell'")
    places = regions[["x", "y", "patient", "view"]].assign(file=regions.case + ".png")
    for name in places.file.unique():
        shutil.copy(folder / name, tmp_path)
    places.to_csv(tmp_path / "places.csv", index=False)
    words = ["bands", "--regions", tmp_path / "places.csv", "--patch-px", 75, "--jobs", 1]
    found = pd.DataFrame(tables_of(*words)["bands"])
    assert np.corrcoef(found.texture_00, regions.texture_00)[0, 1] > 0.99


@pytest.mark.parametrize(("habit", "mean_rank"), [(BLIND[0], 0.8), (BLIND[1], 0.25)])
def test_a_habit_is_found_as_place(study, habit, mean_rank):
    found = (
        outcome_places(of_habit(study[1], habit), ["from_skin"])
        .set_index("measure")
        .loc["from_skin"]
    )
    assert found["mean"] == pytest.approx(mean_rank, abs=0.15)
    assert found.p < 0.05


def test_the_papers_preset_takes_the_energies_as_measured(study, tmp_path):
    folder, _ = study
    shutil.copy(folder / "images.csv", tmp_path)
    pd.read_csv(folder / "dwells.csv").head(9).to_csv(tmp_path / "dwells.csv", index=False)
    (tmp_path / "study.toml").write_text('preset = "paper"\n' + (folder / "study.toml").read_text())
    assert measured(tmp_path).tables["regions"].filter(like="texture_").columns.empty
