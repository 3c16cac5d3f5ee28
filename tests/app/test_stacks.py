"""Scripted gaze in a stack gives what was planted, however the study records it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import scrolled
from support.commands import invoke
from support.scrolled import MARKS, NODULE, PLANTED, STACK, lesions, measured, outcomes, study
from support.studies import written_tables

import mammogaze
from mammogaze.analysis.gaze import import_gaze
from mammogaze.analysis.readings import measure_readings, search_of
from mammogaze.core import images
from mammogaze.core.errors import InputError
from mammogaze.core.parallel import SERIAL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tables():
    return measured()


def searched(**keys):
    """All that needs no pixels."""
    loaded = study(**keys)
    return search_of(loaded, import_gaze(loaded, SERIAL))


def refusal(**keys):
    with pytest.raises(InputError) as caught:
        searched(**keys)
    return str(caught.value)


def dwells(search):
    return search.lesions.dwell_ms.tolist()


PLANTED_DWELLS = [dwell_ms for dwell_ms, *_ in PLANTED.values()]


def test_dwell_time_shown_misses_and_slices_are_as_planted(tables):
    assert outcomes(tables) == PLANTED


def test_a_fixation_through_many_slices_is_one_fixation_and_one_visit(tables):
    parts = tables["fixations"].query("reader == 'drills' and fixation == 1")
    assert parts.slice.tolist() == list(range(1, 17)) and set(parts.duration_ms) == {200}
    drilled = tables["lesion_views"].iloc[0]
    assert (drilled.visits, drilled.first_hit_ms) == (1, 1000)
    assert tables["readings"].fixations.tolist() == [2, 3, 2, 2, 3, 2]


def test_measures_of_depth(tables):
    readings = tables["readings"]
    assert (16 * readings.slices_shown).tolist() == [16, 9, 15, 4, 9, 16]
    assert readings.scroll_reversals.tolist() == [1, 0, 0, 0, 0, 0]
    assert readings.depth_passes.tolist() == [2, 1, 1, 0, 1, 1]
    drills = readings.iloc[0]
    assert drills.scroll_speed == pytest.approx(30 / 4.8)
    assert drills.quadrant_crossings == pytest.approx(1 / 4.8)
    assert drills.stack_saccade_deg == pytest.approx(np.hypot(166, 166) / 20, rel=1e-3)


def test_quadrants_are_those_of_the_tissue():
    """All gaze is in the image's upper left, and goes round the middle of the tissue there."""
    tissue = np.zeros(STACK.shape, np.uint8)
    tissue[:, :240, :240] = 1
    rows = [{"case": "1", "view": "CT", "file": STACK, "pixel_mm": 0.7, "tissue_mask": tissue}]
    places = [(20, 20), (110, 20), (130, 20), (130, 200), (20, 200)]
    script = {"A": [(place, [1], 400) for place in places]}
    gaze = {"fixations": scrolled.fixations(script), "scrolls": scrolled.scrolls(script)}
    readings = measured(images=pd.DataFrame(rows), marks=None, **gaze)["readings"]
    assert readings.quadrant_crossings.tolist() == [3 / 2]


def test_coverage_is_a_share_of_the_volume(tables):
    disc = np.pi * 50**2 / 512**2 / 16
    discs = [32, 11, 16, 5, 11, 17]
    assert tables["readings"].coverage.tolist() == pytest.approx(np.multiply(discs, disc), rel=0.01)


def test_coverage_follows_a_mask_volume_slice_by_slice():
    tissue = np.zeros(STACK.shape, np.uint8)
    tissue[2:6, 100:300, 50:250] = 1  # about ASIDE
    rows = [{"case": "1", "view": "CT", "file": STACK, "pixel_mm": 0.7, "tissue_mask": tissue}]
    readings = measured(images=pd.DataFrame(rows), place_free=True)["readings"]
    disc = np.pi * 50**2 / 200**2
    assert readings.coverage.tolist() == pytest.approx([disc, disc, disc, 0, 0, disc], rel=0.01)


def test_regions_are_cut_on_their_own_slices_and_no_other_is_decoded(monkeypatch):
    stored = {}
    store = SimpleNamespace(
        row_writer=lambda *_: None, append=lambda name, part, *_: stored.update({name: part})
    )
    decoded, read = [], images.read_slices
    monkeypatch.setattr("mammogaze.analysis.regions.slices_to_show", lambda _: [])
    monkeypatch.setattr(images, "read_slices", lambda *a: decoded.extend(a[1]) or read(*a))
    greys = np.repeat(np.arange(50, 210, 10, dtype=np.uint8), 512**2).reshape(STACK.shape)
    regions = measure_readings(study(greys, tissue_mask="breast"), store=store).tables["regions"]
    assert (
        stored["patches"].patch.mean(["x", "y"]).round().to_numpy().tolist()
        == (40 + 10 * regions.slice).tolist()
    )
    assert len(decoded) == len(set(decoded)) and set(decoded) == {5, 13, *regions.slice}
    assert (regions.kind == "lesion").sum() == len(PLANTED)
    unmarked = regions.query("reader == 'looks_above' and kind == 'dwell' and x == 316")
    assert unmarked[["slice", "dwell_ms"]].to_numpy().tolist() == [[2, 1500]]
    false = regions[regions.kind == "mark"]
    assert false[["reader", "slice"]].to_numpy().tolist() == [["marks_below", 16]]
    assert regions.query("reader == 'stops_short' and kind == 'background'").slice.max() == 4


def test_a_mark_needs_the_right_depth_within_the_margin():
    marks = MARKS.loc[[0] * 4].drop(columns="time_ms").assign(slice=[3, 4, 14, 15])
    assert study(marks=marks).reading.marks.lesion.tolist() == ["", "1", "1", ""]
    assert not study(marks=marks, mark_margin_slices=0).reading.marks.lesion.any()


@pytest.mark.parametrize(
    "keys",
    [
        {"lesions": lesions(slice=9, slice_reach=3)},
        {"lesions": lesions(slice=9, slice_reach_share=0.2)},
        {"lesions": lesions(slice=8, slice_reach=3), "tables": {"lesions": {"first_slice": 0}}},
        {
            "lesions": lesions(slice_first=5, slice_last=11),
            "tables": {"lesions": {"slices_reversed": True}},
        },
        {"scrolls": scrolled.scrolls().drop(columns="view").sample(frac=1, random_state=0)},
        {"scrolls": scrolled.scrolls().query("time_ms > 0 or slice > 1"), "opening_slice": 1},
        {"fixations": scrolled.parts().drop(columns="fixation")},
    ],
)
def test_other_ways_to_say_the_same(keys):
    search = searched(**keys)
    assert dwells(search) == PLANTED_DWELLS
    assert set(zip(search.lesions.slice_first, search.lesions.slice_last, strict=True)) == {(6, 12)}


def test_a_mask_volume_is_hit_on_each_slice_where_it_lies_there():
    mask = np.zeros(STACK.shape, np.uint8)
    mask[5:8, 356:377, 306:327] = 1
    mask[8:12, 440:461, 306:327] = 1  # beyond the radius of the gaze
    search = searched(lesions=pd.DataFrame([{"case": "1", "view": "CT", "mask": mask}]))
    assert dwells(search) == [600, 0, 0, 0, 1200, 0]
    assert search.lesions[["slice", "y"]].to_numpy().tolist()[:2] == [[7, 366], [9, 450]]


@pytest.mark.parametrize(("written", "first"), [("level_{slice}", 1), ("* {view} z={slice}", 0)])
def test_messages_serve_as_scrolls(written, first):
    message = written.replace("{slice}", "{}").replace("{view}", "ct").replace("*", "shown:")
    keys = {"slice_message": written, "tables": {"scrolls": {"first_slice": first}}}
    trials = scrolled.logged_trials(message, first)
    search = searched(trials=trials, fixations=None, scrolls=None, **keys)
    assert dwells(search) == pytest.approx(PLANTED_DWELLS, abs=40)


def test_a_log_whose_gaze_is_excluded_still_gives_the_marks_their_slices():
    trials = scrolled.logged_trials().assign(exclude_gaze=[True, False, False, False, True, False])
    trials.loc[0, "onset_ms"] = 1e6  # no part of this log can be read
    loaded = study(trials=trials, fixations=None, scrolls=None, slice_message="level_{slice}")
    assert loaded.reading.marks.slice.tolist() == [8, 16]


def test_fixations_with_slices_need_no_scrolls_and_say_nothing_of_what_was_shown():
    parts = scrolled.parts().drop(columns="fixation").drop_duplicates()
    tables = measured(fixations=parts, scrolls=None, marks=MARKS.assign(slice=[8, 16]))
    assert tables["lesion_views"].dwell_ms.tolist() == PLANTED_DWELLS
    assert tables["lesion_views"].visits[0] == 1 and tables["readings"].fixations[0] == 2
    assert tables["lesion_views"].shown_ms.isna().all() and "scrolls" not in tables
    assert tables["readings"].slices_shown.isna().all()


def test_dwells_with_slices():
    rows = pd.DataFrame({"reader": ["drills", "stops_short"], "slice": [9, 3], "dwell_ms": 1200})
    rows = rows.assign(case="1", view="CT", x=NODULE[0], y=NODULE[1])
    scrolls = scrolled.scrolls().query("reader in @rows.reader")
    tables = measured(fixations=None, dwells=rows, marks=None, scrolls=scrolls)
    assert outcomes(tables) == {
        "drills": (1200, 2100, "decision", 9),
        "stops_short": PLANTED["stops_short"],
    }
    assert "has no slice" in refusal(
        fixations=None, dwells=rows.drop(columns="slice"), marks=None, scrolls=None
    )


def test_a_zoomed_stack_beside_a_flat_view():
    """From 2 s on the stack is zoomed in on its top left, with the nodule off the screen."""
    views = pd.DataFrame({"view": ["flat", "CT"], "file": pd.Series([STACK[0], STACK])})
    shown = [("flat", 0, 0, 512, 512), ("CT", 0, 512, 512, 512), ("CT", 2000, 512, 2048, 2048)]
    shown = pd.DataFrame(shown, columns=["view", "start_ms", "left", "width", "height"])
    log = pd.DataFrame({"start_ms": [0, 1000], "end_ms": [1000, 3200], "x": [316, 828], "y": 366})
    key = {"reader": "drills", "case": "1"}
    tables = measured(
        images=views.assign(case="1", pixel_mm=0.7),
        lesions=pd.concat([lesions(), lesions(view="flat")]).assign(lesion="n"),
        trials=pd.DataFrame([key | {"file": log}]),
        displays=shown.assign(top=0, **key),
        scrolls=scrolled.scrolls().head(16).drop(columns="view"),
        fixations=None,
        marks=None,
    )
    columns = ["view", "dwell_ms", "shown_ms"]
    assert tables["lesion_views"][columns].to_numpy().tolist() == [
        ["flat", 1000, 3200],
        ["CT", 1000, 1000],
    ]
    zoomed = tables["fixations"].query("start_ms >= 2000")
    assert zoomed.slice.tolist() == list(range(11, 17)) and set(zoomed.x) == {316.5 / 4 - 0.5}
    assert tables["readings"].loc[0, ["fixations", "view_switches"]].tolist() == [2, 1]


SCROLLS = scrolled.scrolls()
LOGGED = {"fixations": None, "scrolls": None, "trials": scrolled.logged_trials()}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"scrolls": None}, "has no record of scrolling (6 stacks in all). Name a table"),
        ({"scrolls": SCROLLS.query("reader != 'drills'")}, "'drills', case '1' has no record"),
        (LOGGED | {"slice_message": "slice {slice}"}, "No message fits 'slice {slice}'"),
        (LOGGED | {"slice_message": "level"}, "Write {slice} once"),
        ({"scrolls": SCROLLS.assign(slice=SCROLLS.slice - 1)}, "set first_slice = 0"),
        ({"scrolls": SCROLLS.assign(slice=SCROLLS.slice + 1)}, "slice 17 is out of range"),
        ({"scrolls": SCROLLS.assign(slice=SCROLLS.slice + 0.5)}, "must be a whole number"),
        ({"scrolls": SCROLLS.assign(time_ms=SCROLLS.time_ms / 1000)}, "Give times in ms"),
        ({"scrolls": SCROLLS.assign(time_ms=SCROLLS.time_ms + 1.7e12)}, "times-outside-reading"),
        ({"scrolls": SCROLLS.assign(time_ms=SCROLLS.time_ms + 4000)}, "not on another clock"),
        (
            {"scrolls": SCROLLS.assign(time_ms=SCROLLS.time_ms + 400), "opening_slice": 1},
            "recorded only at 400 ms (5 stacks in all)",
        ),
        ({"scrolls": SCROLLS.assign(time_ms=SCROLLS.time_ms - 2000)}, "before the image's onset"),
        ({"scrolls": SCROLLS.assign(time_ms=SCROLLS.time_ms * 100)}, "a scroll has the time"),
        ({"lesions": lesions(slice_first=6, slice_last=17)}, "slice 17 is out of range"),
        ({"lesions": lesions(slice=9)}, "needs either slice_reach"),
        (
            {"lesions": lesions(pathology="malignant")},
            "stack of 16 slices, and the lesion has none",
        ),
        ({"marks": MARKS.drop(columns="time_ms")}, "this row has no slice"),
        (
            {"fixations": scrolled.parts().drop(columns="fixation").eval("slice = 17 - slice")},
            "With slices counted from the other end",
        ),
    ],
)
def test_bad_input_is_told_once_with_its_cause(keys, words):
    message = refusal(**keys)
    assert words in message and message.count("\n") <= 1


def test_unreadable_scrolls_are_not_also_told_as_missing():
    message = refusal(scrolls=SCROLLS.assign(time_ms=SCROLLS.time_ms.astype(str) + " ms"))
    assert "not a number" in message and "no record" not in message and "no slice" not in message


def test_gaze_on_unknown_slices_is_not_also_told_as_far_from_the_marks(tmp_path):
    keys = marked_in_depth([12] * 6, [12] * 6)
    pages = [Image.fromarray(pixels) for pixels in STACK]
    pages[0].save(tmp_path / "ct.tif", save_all=True, append_images=pages[1:])
    keys["images"]["file"] = "ct.tif"
    keys["fixations"].pop("slice")
    for name in keys.keys() - {"scrolls"}:
        keys[name].to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'images = "images.csv"\nlesions = "lesions.csv"\n[reading]\nmarks = "marks.csv"\n'
        'fixations = "fixations.csv"\npx_per_deg = 20\n'
    )
    [problem] = mammogaze.check(tmp_path, jobs=1)
    assert "no record of scrolling" in problem.message


def test_lesions_counted_from_the_wrong_end_are_the_cause_that_is_named():
    cases = pd.DataFrame({"case": list("abcdefgh")})
    script = {reader: [(NODULE, [1, 2, 3], 400)] for reader in "AB"}

    def in_all(table):
        return table.drop(columns="case").merge(cases, how="cross")

    message = refusal(
        images=cases.assign(view="CT", file=pd.Series([STACK] * 8), pixel_mm=0.7),
        lesions=in_all(lesions(slice_first=13, slice_last=15)),
        fixations=in_all(scrolled.fixations(script)).eval("x = x + index / 10"),
        scrolls=in_all(scrolled.scrolls(script)),
        marks=in_all(MARKS.assign(reader=["A", "B"], slice=3).drop(columns="time_ms")),
    )
    assert "marks-miss-lesions" in message
    assert "With the slices of the lesions counted from the other end, 16 of 16" in message


def marked_in_depth(middles, marked):
    """Keys of a study with a case for each lesion, which is looked at and marked on one slice."""
    cases = pd.DataFrame({"case": [f"c{at}" for at in range(len(middles))], "view": "CT"})
    rows = cases.assign(reader="A", x=NODULE[0], y=NODULE[1], slice=marked)
    return {
        "images": cases.assign(file=pd.Series([STACK] * len(cases)), pixel_mm=0.7),
        "lesions": rows.drop(columns="reader").assign(radius=15, slice=middles, slice_reach=4),
        "fixations": rows.assign(start_ms=0, end_ms=900),
        "scrolls": None,
        "marks": rows,
    }


def test_the_wrong_end_is_told_even_where_every_mark_still_hits():
    middles = np.array([6, 11, 7, 10, 6, 9])
    keys = marked_in_depth(17 - middles, middles)
    assert study(**keys).reading.marks.lesion.ne("").all()
    assert "on 5 of 5 lesions, the marks fit better with slices counted from" in refusal(**keys)
    searched(**keys, tables={"lesions": {"slices_reversed": True}})


@pytest.mark.parametrize(
    ("middles", "marked", "words"),
    [
        ([11, 6], [6, 11], "On 2 of 2 lesions, the marks fit better"),
        ([5] * 12, [6] * 12, "one slice after the middle. If the lesions count"),
        ([5] * 12, [4] * 12, "one slice before the middle. If the marks"),
        ([5] * 12, [4, 6, 6, 5, 3, 12] * 2, None),
    ],
)
def test_slight_signs_of_another_counting_get_a_note(middles, marked, words):
    notes = import_gaze(study(**marked_in_depth(middles, marked)), SERIAL).notes
    assert [words in note for note in notes] == ([True] if words else [])


def test_marks_on_other_slices_than_the_scrolls_show_get_a_note():
    marks = MARKS.loc[[0] * 5].assign(slice=8, time_ms=range(200, 700, 100))
    assert any("Only 0 of 5 marks are on the slice" in note for note in study(marks=marks).notes)


def test_scripted_gaze_on_a_real_ct(real_data, tmp_path, without_figures):
    trials = scrolled.logged_trials()
    for reader, log in zip(trials.reader, trials.file, strict=True):
        log.to_csv(tmp_path / f"{reader}.csv", index=False)
    series = {"case": ["1"], "view": "CT", "file": real_data / "stacks/LIDC-IDRI-0001"}
    given = {"images": pd.DataFrame(series), "lesions": lesions(), "marks": MARKS}
    for name, table in (given | {"trials": trials.assign(file=trials.reader + ".csv")}).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'images = "images.csv"\nlesions = "lesions.csv"\n[reading]\ntrials = "trials.csv"\n'
        'marks = "marks.csv"\nslice_message = "level_{slice}"\nscreen_px = [1024, 1024]\n'
        "screen_mm = [256, 256]\ndistance_mm = 573\n"
    )
    invoke("check", tmp_path, "--jobs", 1)
    invoke("run", tmp_path, "--jobs", 1)
    rows = written_tables(tmp_path / "results")["lesion_views"].fillna({"miss": ""})
    for row in rows.itertuples():
        assert (row.dwell_ms, row.shown_ms) == pytest.approx(PLANTED[row.reader][:2], abs=40)
        assert (row.miss, row.slice) == PLANTED[row.reader][2:]


def test_the_table_of_bcs_dbt_loads_as_it_is(real_data):
    file = real_data / "stacks/bcs-dbt-boxes.csv"
    boxes = pd.read_csv(file)
    views = boxes.groupby(["StudyUID", "View"]).VolumeSlices.first()
    stacks = [np.broadcast_to(np.uint8(0), (slices, 2457, 1996)) for slices in views]
    rows = views.index.to_frame(False, ["case", "view"]).assign(file=pd.Series(stacks))
    gaze = rows.head(1).drop(columns="file").assign(reader="A", x=900, y=900, slice=1, dwell_ms=500)
    columns = {"case": "StudyUID", "xmin": "X", "ymin": "Y", "pathology": "Class"}
    described = {
        "columns": columns,
        "constants": {"lesion": "{row}", "slice_reach_share": 0.25},
        "values": {"pathology": {"cancer": "malignant"}},
        "ignore": ["PatientID", "Subject"],
        "first_slice": 0,
    }
    loaded = mammogaze.Study(
        images=rows, lesions=file, dwells=gaze, px_per_deg=100, tables={"lesions": described}
    )
    found = {int(one.name): one for view in loaded.views for one in view.lesions}
    assert len(found) == 224
    first = found[2]  # slice 16 of 49, and a box of 218 × 105 at (1116, 1724)
    assert (first.slices, first.shape.x, first.shape.y) == (range(5, 30), 1225, 1776.5)
