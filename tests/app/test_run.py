"""`run` and `report` on the tiny scripted study, whose readers bear dangerous names."""

import hashlib
import json
import shutil

import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from support.commands import coarse_figures, invoke, refusal
from support.studies import GAZE, TABLES, replace_in, run, write_log, write_study, written_tables

from mammogaze.analysis.run import analyse_study
from mammogaze.core.errors import InputError
from mammogaze.io.folder import open_results
from mammogaze.study.load import load_study
from mammogaze.texture.bands import BandSettings, band_energies

pytestmark = pytest.mark.slow

SCRIPT, FORMULA, CLIMBER = "</script><script>alert(1)</script>", "=1+1", "../x"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    renamed = {
        name: TABLES[f"{name}.csv"].replace("\nA,", f"\n{SCRIPT},").replace("\nB,", f"\n{FORMULA},")
        for name in ("trials", "marks")
    }
    renamed["trials"] += f"{CLIMBER},007,C.csv,1\n{CLIMBER},08,C.csv,2\n"
    folder = write_study(tmp_path_factory.mktemp("run") / "study", **renamed)
    write_log(folder / "C.csv", [(marker, x + 3, y, ms) for marker, x, y, ms in GAZE["B"]])
    run(folder)
    return folder


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


def reused(study):
    return xr.open_zarr(study / "results/study.zarr/provenance", consolidated=False).attrs["reused"]


def test_misses_are_told_apart(finished):
    lesions = written_tables(finished / "results")["lesion_outcomes"]
    assert lesions.miss.fillna("").tolist() == ["", "recognition", "recognition"]


def test_the_store_records_how_it_was_made(finished):
    tree = xr.open_datatree(finished / "results/study.zarr", engine="zarr", consolidated=False)
    expected = hashlib.sha256((finished / "A.csv").read_bytes()).hexdigest()
    assert tree["provenance"].attrs["inputs"]["A.csv"] == expected
    assert tree["provenance"].attrs["versions"]["pandas"] == pd.__version__
    assert (tree.attrs["seed"], tree["settings"].attrs["reading"]["dwell_ms"]) == (1, 1000)


def test_each_stored_patch_belongs_to_its_row_of_regions(finished):
    results = open_results(finished / "results")
    energies = band_energies(results.arrays["patches"].patch.to_numpy(), BandSettings())
    pd.testing.assert_frame_equal(energies, results.tables["regions"][list(energies)])


def test_names_stay_text_in_tables_and_never_reach_a_file_name(finished):
    readers = set(written_tables(finished / "results")["readings"].reader)
    assert readers == {SCRIPT, f"'{FORMULA}", CLIMBER}
    assert set(open_results(finished / "results").tables["readings"].reader) >= {FORMULA}
    assert [path.name for path in finished.parent.iterdir()] == ["study"]
    assert not [path for path in finished.rglob("*") if path.stem == "x" and path.is_file()]


def test_every_figure_is_also_an_svg_and_a_png_of_300_dpi(finished):
    figures = list((finished / "results/figures").glob("*.png"))
    assert len(figures) == (finished / "results/report.html").read_text("utf-8").count("<figure")
    for path in figures:
        assert path.with_suffix(".svg").read_text("utf-8").count("<svg") == 1
        with Image.open(path) as figure:
            assert figure.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_a_report_without_images_holds_no_pixels_and_leaves_none_behind(study):
    assert "image/jpeg" in (study / "results/report.html").read_text("utf-8")
    with coarse_figures():
        invoke("report", study / "results", "--no-images", "--jobs", 1)
    assert "image/jpeg" not in (study / "results/report.html").read_text("utf-8")
    assert "films/" not in (study / "results/report.html").read_text("utf-8")
    for name in ("gaze_example", "patches_and_profiles"):
        assert "<image" not in (study / f"results/figures/{name}.svg").read_text("utf-8")


def test_the_report_is_drawn_from_the_store_alone(finished, tmp_path):
    shutil.copytree(finished / "results/study.zarr", tmp_path / "study.zarr")
    invoke("report", tmp_path)
    assert (tmp_path / "report.html").read_bytes() == (
        finished / "results/report.html"
    ).read_bytes()


def test_a_statistical_setting_redoes_no_import_and_an_input_does(study, without_figures):
    before = written_tables(study / "results")
    replace_in(study / "study.toml", "[reading]", "[reading]\ndecision_ms = 300\nart_folds = 2")
    after = run(study)
    assert reused(study) == ["gaze and regions", "scanpaths"]
    assert after["lesion_outcomes"].miss.tolist()[1:] == ["decision", "decision"]
    pd.testing.assert_frame_equal(after["regions"], before["regions"])
    assert open_results(study / "results").arrays["patches"].sizes["region"] == len(
        after["regions"]
    )

    shutil.copyfile(study / "films/2.png", study / "films/1.png")
    assert run(study)["regions"].band_01[0] != before["regions"].band_01[0]
    assert reused(study) == []


def test_a_table_saved_as_the_run_begins_is_not_stored_under_its_new_checksum(tmp_path):
    loaded = load_study(write_study(tmp_path))
    replace_in(tmp_path / "marks.csv", "A,007,R,104,118,5\n", "")
    with pytest.raises(InputError, match=r"marks\.csv: the file was saved while"):
        analyse_study(loaded)


def test_a_damaged_store_is_refused_by_report_and_made_afresh_by_run(study, without_figures):
    before = written_tables(study / "results")["regions"]
    shutil.rmtree(study / "results/study.zarr/regions/band_00/c")
    assert "the store is damaged" in refusal("report", study / "results")
    pd.testing.assert_frame_equal(run(study, "--jobs", 2)["regions"], before, check_exact=True)
    assert reused(study) == []


def test_a_report_never_lands_among_other_results(finished, study):
    assert "holds other results" in refusal(
        "report", finished / "results", "--out", study / "results"
    )


def test_a_newer_store_is_left_as_it_is(study):
    root = study / "results/study.zarr/zarr.json"
    replace_in(root, '"format_version": 1', '"format_version": 99')
    for words in (("run", study), ("report", study / "results")):
        assert "Upgrade mammogaze" in refusal(*words)
    assert json.loads(root.read_text())["attributes"]["format_version"] == 99


def test_a_failed_run_leaves_the_earlier_results(study):
    before = (study / "results/report.html").read_bytes()
    (study / "films/4.png").write_bytes((study / "films/4.png").read_bytes()[:9000])
    assert "4.png" in refusal("run", study, "--jobs", 1)
    assert (study / "results/report.html").read_bytes() == before
    assert len(open_results(study / "results").tables["readings"]) == 6


def test_flat_images_and_a_study_with_no_lesion_or_mark_still_run(tmp_path, without_figures):
    write_study(tmp_path, lesions="case,view,lesion\n", marks="reader,case\n")
    for film in (tmp_path / "films").iterdir():
        Image.new("L", (400, 400), 90).save(film)
    tables = run(tmp_path)
    assert set(tables["regions"].outcome) == {"FP", "TN"}
    assert (tables["regions"].band_01 == 0).all()
    assert tables["anova"].p.isna().all()
