"""The page as its readers use it, in Chromium and in Firefox.

The study is the tiny scripted one. Reader A finds its cancer, in one view of two. Reader B
glances at it, and loses gaze for half a second. Reader C reads only the other case.
"""

import io
import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from support import browser as browsers
from support.studies import GAZE, TABLES, write_log, write_study

import mammogaze as mg
from mammogaze.core.schema import number, text
from mammogaze.core.schema.gaze import LESION_OUTCOMES, READINGS
from mammogaze.report import page
from mammogaze.report.blocks import Gallery, Listing, Section, Tile
from mammogaze.report.links import Finding, Replay, Rows

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::mammogaze.AnalysisWarning")]

A, B, C = "</script><script>alert(1)</script>", "=Zoë & 李?#1", "C"
GROUP = "consultant breast radiologist with over twenty years of screening"
WIDE = {number(f"measure_{at}", ""): [1000 * at + 1, -1000 * at - 2] for at in range(11, 41)}
CENTRE = """((scene, pen) => {
    pen.drawImage(scene, -scene.width >> 1, -scene.height >> 1);
    return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
})(document.getElementById("viewer-canvas"), document.createElement("canvas").getContext("2d"))"""
SIZES = [9, -1200.5, np.nan, 10, 0.5, 2, 3, 4, 5]


def section():
    """One of each kind of block, with contents that are known."""
    missed = Rows(LESION_OUTCOMES, {"reported": False}, "Misses")
    both = Replay({"reader": A, "case": "007"}, {"reader": B, "case": "007"})
    names = [f"mass {at}" for at in range(8)]
    sizes = {text("name", ""): [B, *names], number("size", ""): SIZES}
    tiles = [Tile(name, "benign", np.eye(8)) for name in (B, *names)]
    blocks = [
        Listing("Sizes.", sizes, source=READINGS, marks=["", "final", *[""] * 7]),
        Listing("Wide.", {text("row", ""): ["upper", "lower"], **WIDE}, folded=True),
        Gallery("Masses.", lambda: tiles),
    ]
    findings = [
        "A small matter.",
        Finding("1 miss.", {"1 miss": missed}, caveat="Of 2 only.", rank="headline"),
        Finding("They differ.", {"differ": both}, rank="primary"),
    ]
    return Section("Planted", blocks, findings)


def drawn(study, out, **options):
    later = [
        Section(f"Part {at}", [f"Needle{at}.", Listing("Sums.", {number("sum", ""): [7000 + at]})])
        for at in (2, 3, 4)
    ]
    planted = {
        "sections_of": lambda *_, **__: [section(), *later],
        "plots_of": lambda *_, **__: {},
    }
    with mock.patch.multiple(page, **planted):
        mg.run(study, jobs=1, out=out, **options)
    return out / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    tables = {
        name: TABLES[f"{name}.csv"].replace("\nA,", f"\n{A},").replace("\nB,", f"\n{B},")
        for name in ("trials", "marks")
    }
    tables["trials"] += f"{C},08,C.csv,2\n"
    tables["lesions"] = TABLES["lesions.csv"] + "007,L,mass,100,320,15\n"
    tables["readers"] = f"reader,group,home\n{A},{GROUP},SECRET\n{B},resident,\n{C},resident,\n"
    folder = tmp_path_factory.mktemp("page") / "study"
    write_study(folder, keys='readers = "readers.csv"', **tables)
    glance, *rest = GAZE["B"]
    write_log(folder / "B.csv", [glance, (1, np.nan, np.nan, 500), (1, 300, 50, 1000), *rest])
    write_log(folder / "C.csv", [(marker, x + 3, y, ms) for marker, x, y, ms in rest])
    return drawn(folder, folder / "results")


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def started(request, report, tmp_path_factory):
    with request.param(report, tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def browser(started, report):
    started.open(report.as_uri())
    return started


def chosen(browser):
    return browser.script("[...document.querySelectorAll('.choosers select')].map((s) => s.value)")


def scene(browser, pane="viewer"):
    browser.settle()
    return browser.script(f"document.getElementById('{pane}-canvas').toDataURL()")


def test_the_opening_ranks_the_findings_and_a_count_leads_to_its_reading(browser, report):
    assert browser.texts("#findings p") == ["They differ.", "1 miss.", "Of 2 only."]
    browser.click("#findings a[href^='#rows']")
    [row] = browser.texts("dialog tbody tr")
    assert B in row and "recognition" in row
    assert "SECRET" not in report.read_text("utf-8")
    assert (report.parent / browser.text("dialog .tools a")).is_file()
    browser.click("dialog .replay a")
    assert chosen(browser)[:2] == [B, "007"] and browser.texts("dialog") == []
    assert abs(browser.script("viewer.getBoundingClientRect().top")) < 60
    assert browser.texts("nav a[aria-current]") == ["Replay a reading"]
    browser.back()
    assert browser.texts("dialog tbody tr") == [row]
    browser.click("#overlay-close")
    assert browser.texts("dialog") == []


def test_back_and_a_copied_address_give_the_reading_that_was_chosen(browser):
    browser.set("#choose-reader", B)
    browser.set("#choose-case", "08")
    title, address = browser.text("#viewer-title"), browser.copy("#copy-address")
    assert title == f"{B} (resident), case 08"
    browser.click("nav a[href='#methods']")
    browser.back()
    assert (chosen(browser)[:2], browser.text("#viewer-title")) == ([B, "08"], title)
    browser.click("nav a[href='#methods']")
    browser.set("#choose-reader", C)
    browser.back()
    assert (chosen(browser)[:2], browser.text("#viewer-title")) == ([B, "08"], title)
    browser.open(address)
    assert (chosen(browser)[:2], browser.text("#viewer-title")) == ([B, "08"], title)


def test_a_reader_who_did_not_read_the_case_is_said_not_to(browser):
    browser.set("#choose-case", "007")
    browser.set("#choose-reader", C)
    assert browser.text("#viewer-word") == "Reader C did not read case 007."
    assert chosen(browser)[:2] == [C, "007"] and browser.text("#viewer-caption") == ""


def test_two_readings_run_on_one_clock_with_their_outcomes_and_gaps(browser):
    browser.click("#findings .primary a[href^='#reading']")
    assert browser.texts(".title b") == [f"{A} ({GROUP}), case 007", f"{B} (resident), case 007"]
    found, missed = browser.texts(".outcomes")
    assert "mass: found. Marked in R, not in L." in found and "missed" not in found
    assert "missed (recognition error)" in missed
    assert "80% of samples valid, 1 gap (0.5\xa0s)" in missed  # 50 of 250 samples
    browser.click("#step-on")
    assert browser.texts(".title span") == ["1 of 2: 500 ms", "1 of 3: 400 ms"]
    browser.set("#time", 700)
    assert [now[:7] for now in browser.texts(".title span")] == ["2 of 2:", "no gaze"]
    browser.set("#time", 2300)
    assert browser.text("#viewer-now") == "finished"
    browser.click("#play")
    browser.until("play.textContent === 'Play'")
    assert browser.text("#clock") == "2.5 of 2.5\xa0s"
    assert browser.script("document.documentElement.scrollWidth <= innerWidth")


def test_each_control_changes_the_scene_and_zoom_finds_the_lesion(browser):
    browser.click("#findings .primary a[href^='#reading']")
    whole, scenes = scene(browser), []
    for act in (
        lambda: browser.click("#viewer-caption button"),
        lambda: browser.drag("#beside-canvas", -40),
        lambda: browser.set("#contrast", 2),
        lambda: browser.click("#zoom-in"),
    ):
        act()
        scenes.append(scene(browser))
    browser.click("#reset")
    assert scene(browser) == whole
    for layer in ("heat", "heat", "marks", "lesions"):
        browser.click(f"#show-{layer}")
        scenes.append(scene(browser))
    assert len({whole, *scenes}) == 8  # only the heat map's second click gives nothing new
    # Reader A fixated the lesion's very centre, and blue gaze lies on grey tissue.
    browser.click("#viewer-caption button")
    red, _, blue = browser.script(CENTRE)
    assert blue > red + 40


def test_a_table_sorts_by_value_filters_and_is_copied_as_it_stands(browser):
    sizes = "#part-1 div.listing"
    browser.click(f"{sizes} th.n")
    assert browser.texts(f"{sizes} td.n")[::4] == ["−1,200", "4.00", "–"]
    assert browser.texts(f"{sizes} td.n")[-3:-1] == ["9.00", "10.0"]
    assert browser.texts(f"{sizes} .marked mark") == ["final"]
    copied = pd.read_csv(io.StringIO(browser.copy(f"{sizes} button")), sep="\t")
    assert copied["size"].tolist()[:3] == [-1200, 0.5, 2] and f"'{B}" in copied.name.tolist()
    browser.set(f"{sizes} input", "ZOË")
    assert browser.texts(f"{sizes} td.n") == ["9.00"]


def test_a_folded_section_opens_from_the_contents_an_address_or_all_at_once(browser, report):
    assert browser.texts(".part > summary")[0] == "1 table" and browser.texts(".part > p") == []
    browser.click("nav a[href='#part-3']")
    browser.until("document.querySelector('.part[open]')")
    assert browser.texts(".part > p") == ["Needle3."]
    for address in ("#:~:text=Needle4", "#part-4"):  # the first searches as find-in-page does
        browser.open(report.as_uri() + address)
        browser.until("document.querySelector('.part[open]')")
        assert browser.texts(".part > p") == ["Needle4."]
    browser.click("#unfold")
    assert browser.texts(".part > p") == ["Needle2.", "Needle3.", "Needle4."]
    browser.click("#unfold")
    assert browser.texts(".part > p") == []


def test_the_methods_are_copied_as_paragraphs(browser):
    copied = browser.copy("#copy-methods").split("\n\n")
    browser.click("#methods summary")
    assert [one for one in copied if one] == [one for one in browser.texts(".paste p") if one]
    assert "seed 1" in copied[-1]


def test_a_mass_is_found_by_name_and_enlarged(browser):
    browser.set(".gallery input", "mass 5")
    assert browser.texts(".gallery .name b") == ["mass 5"]
    width = "document.querySelector({}).getBoundingClientRect().width"
    small_px = browser.script(width.format(json.dumps(".tile:not([hidden]) img")))
    browser.click(".tile:not([hidden])")
    assert browser.text("#overlay-title") == "mass 5"
    assert browser.script(width.format("'dialog img'")) > 2.5 * small_px


def test_print_holds_every_cell_at_a_readable_size(browser):
    sizes_pt, words = {}, []

    def read(text, outer, inner, _font, size):
        words.extend(text.split())
        sizes_pt.update(dict.fromkeys(text.split(), abs(size * outer[0] * inner[0])))

    for sheet in PdfReader(io.BytesIO(browser.pdf())).pages:
        sheet.extract_text(visitor_text=read)
    for cell in (f"{values[0]:,}" for values in WIDE.values()):
        assert words.count(cell) == 1 and sizes_pt[cell] > 7.5
    assert words.count("upper") > 2  # each part of the wide table names its rows
    assert {"Needle4.", "7,004"} <= {*words}  # from a folded section
    assert "matter." in words and "Filter" not in words
    browser.until("!document.querySelector('details[open], .printed')")


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    """A stack whose slice n has the grey 30 n at its centre, and its dwells without pixels."""
    stack = np.random.default_rng(1).integers(0, 256, (6, 200, 200), np.uint8)
    stack[:, 70:130, 70:130] = 30 * np.arange(1, 7)[:, None, None]
    where = {"case": "1", "view": "V"}
    images = pd.DataFrame({**where, "file": [stack]})
    reading = {"reader": "R", **where}
    scrolls = pd.DataFrame({**reading, "time_ms": [0, 500, 1000], "slice": [1, 4, 6]})
    fixations = pd.DataFrame({**reading, "start_ms": [0, 720], "end_ms": [700, 1500], "x": 20})
    dwells = pd.DataFrame([{**reading, "x": 99.5, "y": 99.5, "slice": 3, "dwell_ms": 1200}])
    keys = {"px_per_deg": 10, "tissue_mask": "none", "place_free": False}
    scrolled = mg.Study(images, fixations=fixations.assign(y=20), scrolls=scrolls, **keys)
    folder = tmp_path_factory.mktemp("others")
    return {
        "stack": drawn(scrolled, folder / "stack"),
        "dwells": drawn(mg.Study(images, dwells=dwells, **keys), folder / "dwells", images=False),
    }


def test_the_viewer_follows_the_slice(started, others):
    started.open(others["stack"].as_uri())
    for control, value, grey in [("#time", 300, 30), ("#time", 600, 120), (".slices input", 2, 60)]:
        started.set(control, value)
        started.until(f"Math.abs({CENTRE}[0] - {grey}) < 4")
    started.click("#step-on")
    assert started.text("#viewer-now") == "1 of 2: 700 ms"  # whole, though the slice changed in it


def test_dwells_have_no_clock_and_show_without_pixels(started, others):
    started.open(others["dwells"].as_uri())
    red, _, blue = started.script(CENTRE)
    assert blue > red + 40 and started.text("#viewer-caption").startswith("1 dwell,")
    assert started.texts(".transport, .timeline") == []
    assert "data:image" not in others["dwells"].read_text("utf-8")
