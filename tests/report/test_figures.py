"""Figures for a manuscript, their reuse, and the words and links of the sections."""

import io
import re
from dataclasses import replace
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from pypdf import PdfReader
from sklearn.metrics import roc_auc_score
from support.commands import invoke, refusal

import mammogaze as mg
from mammogaze.core.parallel import SERIAL
from mammogaze.core.store import save_store
from mammogaze.io.folder import publish
from mammogaze.report import drawing, style
from mammogaze.report.blocks import Listing, Plot
from mammogaze.report.contents import sections_of
from mammogaze.report.links import Rows, pieces
from mammogaze.report.methods import methods_of

pytestmark = pytest.mark.slow
LONG = "breast radiologist with more than ten years of experience in screening, Großraum Köln"


def texts(figure):
    return [" ".join(text.get_text().split()) for text in figure.findobj(Text) if text.get_text()]


def line(heights):
    figure = style.new_figure(1, width_in=1)
    figure.add_subplot().plot(heights)
    return figure


@pytest.fixture
def draw(monkeypatch):
    """Publishes one figure. Gives its files, and whether it had to be drawn."""
    drawn, lettered = [], drawing.lettered
    monkeypatch.setattr(drawing, "lettered", lambda figure: drawn.append(1) or lettered(figure))

    def publish_figure(out, function):
        drawn.clear()
        write = partial(drawing.draw_figures, {"a": Plot("a", "", function)}, runner=SERIAL)
        publish(out, write, command="report")
        return {file.name: file.read_bytes() for file in (out / "figures").iterdir()}, bool(drawn)

    return publish_figure


def test_files_have_the_same_bytes_and_are_drawn_again_only_for_other_data(draw, tmp_path):
    heights = pd.Series([1.0, 2.0])
    first, _ = draw(tmp_path / "a", partial(line, heights))
    assert sorted(first) == ["a.pdf", "a.png", "a.svg"]
    assert draw(tmp_path / "b", partial(line, heights)) == (first, True)
    assert draw(tmp_path / "a", partial(line, heights.copy())) == (first, False)
    other, _ = draw(tmp_path / "a", partial(line, heights**3))
    assert all(other[name] != first[name] for name in first)
    (tmp_path / "a/figures/a.pdf").unlink()
    assert draw(tmp_path / "a", partial(line, heights**3)) == (other, True)
    assert all(draw(tmp_path / "a", lambda: line(heights))[1] for _ in range(2))


@pytest.mark.parametrize("name", ["operating_curves", "accuracy_by_condition"])
def test_long_names_stand_whole_inside_a_journals_width(ratings, name):
    figure = mg.mrmc(ratings.replace({"condition": {"plain": LONG}})).figure(name)
    FigureCanvasAgg(figure).draw()
    assert round(25.4 * figure.get_figwidth()) == 85
    assert any(LONG in text for text in texts(figure))
    assert figure.bbox.count_contains(figure.legends[0].get_window_extent().corners()) == 4
    assert figure.axes[0].bbox.height > figure.dpi


def test_each_conditions_curve_is_named_with_its_auc(ratings):
    legend = texts(mg.mrmc(ratings).figure("operating_curves").legends[0])
    for (condition, rows), told in zip(ratings.groupby("condition"), legend, strict=True):
        auc = np.mean([roc_auc_score(one.truth, one.rating) for _, one in rows.groupby("reader")])
        assert told.startswith(f"{condition} AUC {auc:.3f}")


def test_a_difference_says_which_minus_which(ratings):
    results = mg.mrmc(ratings)
    a, b, told = re.search(r"difference, (.*) minus (.*), was (\S+)", results.findings[0]).groups()
    aucs = results["mrmc_conditions"].set_index("condition").value
    assert float(told.replace("−", "-")) == pytest.approx(aucs[a] - aucs[b], abs=5e-4)


def test_numbers_at_risk_count_the_regions_that_last(first_release):
    [axes] = first_release.figure("dwell_survival").axes
    regions = first_release["regions"].query("dwell_ms > 0")
    expected = [
        str((regions.dwell_ms[regions.outcome == outcome] >= round(1000 * tick)).sum())
        for outcome in ("TP", "FP", "TN", "FN")
        if (regions.outcome == outcome).any()
        for tick in axes.get_xticks()
    ]
    assert [text.get_text() for text in axes.texts if text.get_text().isdigit()] == expected


def test_a_pdf_embeds_truetype_and_takes_rare_letters_from_the_whole_font(tmp_path):
    def draw():
        figure = style.new_figure(1)
        figure.text(0, 0.5, "AUC −3 Жук")
        return figure

    drawing._write(tmp_path, (Plot("names", "", draw), None))
    [sheet] = PdfReader(tmp_path / "names.pdf").pages
    fonts = [font.get_object() for font in sheet["/Resources"]["/Font"].values()]
    assert {font["/DescendantFonts"][0]["/Subtype"] for font in fonts} == {"/CIDFontType2"}
    assert {font["/BaseFont"].split("+")[1] for font in fonts} == {"DejaVuSansShort", "DejaVuSans"}
    assert "".join(sheet.extract_text().split()) == "AUC−3Жук"


def test_a_named_readings_scanpath_shows_its_order(first_release, tmp_path):
    reader, case = first_release["readings"][["reader", "case"]].iloc[-1]
    first = first_release["fixations"].query("reader == @reader and case == @case").iloc[0]
    figure = first_release.figure("scanpath", reader=reader, case=case, images=False)
    numbers = {text.get_text(): text.xy for axes in figure.axes for text in axes.texts}
    assert numbers["1"] == (first.x, first.y) and not any(axes.images for axes in figure.axes)
    save_store(first_release, tmp_path / "study.zarr")
    words = "figure", tmp_path, "scanpath", "--reader", reader, "--out", tmp_path / "a.pdf"
    assert "Give --case" in refusal(*words)
    invoke(*words, "--case", case)
    assert b"/FontFile2" in (tmp_path / "a.pdf").read_bytes()
    assert "exists already" in refusal(*words, "--case", case)


def test_another_target_leaves_no_cancer_or_breast_in_the_reading_study(first_release):
    tables = {
        name: rows
        for name, rows in first_release.tables.items()
        if name not in ("masses", "selection")
    }
    settings = first_release.settings | {"study": {"target": "opacity"}}
    results = replace(first_release, tables=tables, settings=settings)
    sections = sections_of(results, pixels=False)
    told = [
        *results.findings,
        *methods_of(results, sections)[0],
        *texts(results.figure("first_hit")),
    ]
    for block in (block for section in sections for block in section.blocks):
        told += [
            getattr(block, "caption", block),
            str(block.rows()) if isinstance(block, Listing) else "",
        ]
    assert not re.findall(r".{20}(?:ancer|malignant|breast)", " ".join(told))
    assert "an opacity" in " ".join(told) and "Opacities hit (%)" in told


def test_each_count_of_a_finding_leads_to_as_many_rows(first_release):
    findings = [told for part in sections_of(first_release, pixels=False) for told in part.findings]
    counts = {
        words: len(target.positions(first_release[target.table]))
        for told in findings
        for words, target in pieces(getattr(told, "claim", told))
        if isinstance(target, Rows) and re.match(r"\d+\b", words)
    }
    assert len(counts) >= 8
    assert counts == {words: int(words.split()[0]) for words in counts}


def test_the_methods_follow_the_work_and_list_what_they_cite(first_release):
    paragraphs, works = methods_of(first_release, sections_of(first_release, pixels=False))
    text = "\n".join(paragraphs)
    steps = [
        text.index(words)
        for words in ("made", "Fixations were", "Gaze hit", "true-positive", "Fisher")
    ]
    assert steps == sorted(steps) and len(paragraphs) >= 6
    years = set(re.findall(r"[ (]((?:19|20)\d\d)[);]", text))
    assert years and all(any(year in work for work in works) for year in years)


def test_every_final_feature_has_its_stability_and_its_meaning(first_release):
    final = first_release["discriminant"].feature
    named = [
        tick.get_text()
        for tick in first_release.figure("selection_choices").axes[0].get_yticklabels()
    ]
    assert set(final) <= set(named)
    blocks = [block for part in sections_of(first_release, pixels=False) for block in part.blocks]
    listings = {block.caption[:15]: block for block in blocks if isinstance(block, Listing)}
    assert all(row[-1].startswith("The ") for row in listings["The final discr"].rows())
    subsets = listings["The best subset"]
    marked = [
        row[0] for row, mark in zip(subsets.rows(), subsets.marks, strict=True) if "final" in mark
    ]
    assert marked == [str(len(final))]


@pytest.mark.parametrize("fonttype", [3, 42])
def test_a_pdfs_text_is_encoded_for_the_fonts_that_it_embeds(fonttype):
    def pdf(figure):
        figure.text(0, 0, "x")
        with matplotlib.rc_context({"pdf.fonttype": fonttype, "pdf.compression": 0}):
            figure.savefig(content := io.BytesIO(), format="pdf")
        return re.findall(rb"\[ (.*) \] TJ", content.getvalue())

    assert pdf(style.new_figure(1)) == pdf(Figure()) != []
