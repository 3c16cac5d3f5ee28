"""report.html and figures/: the sections in their order, laid out as one offline page."""

import base64
import re
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from pathlib import Path, PureWindowsPath
from typing import get_args

import jinja2

from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.prose import count, series
from mammogaze.core.results import Results
from mammogaze.core.schema import masses, models, texture
from mammogaze.core.schema.logs import RECORDINGS
from mammogaze.core.terms import terms_of
from mammogaze.io.folder import FIGURES, REPORT
from mammogaze.report.album import Album
from mammogaze.report.blocks import MOST_ROWS, Gallery, Listing, Plot, Section, declared
from mammogaze.report.contents import findings_of, plots_of, sections_of
from mammogaze.report.drawing import draw_figures
from mammogaze.report.evidence import Evidence
from mammogaze.report.gallery import tiles_of
from mammogaze.report.links import Finding, Rank, pieces
from mammogaze.report.methods import methods_of
from mammogaze.report.viewer import viewer_data

MOST_BYTES = 24_000_000
MOST_UNFOLDED = 3  # sections; in a longer report, each shows its findings and opens on a click
# What a notebook shows of results that have no findings. Otherwise it is their first table.
MAIN_TABLES = texture.ANOVA, texture.ART, masses.ROC, models.ERROR_MAP_ACCURACY, RECORDINGS
_IMAGE_PLACE = re.compile(r"<img data-place=(\d+)")  # no text of a user's can hold a bare <
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mammogaze.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"pieces": pieces, "count": count}
_TEMPLATES.globals |= {"MOST_ROWS": MOST_ROWS, "MOST_UNFOLDED": MOST_UNFOLDED}
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


def write_report(
    results: Results,
    folder: Path,
    *,
    pixels: bool = True,
    beside_tables: bool = True,
    runner: Runner = SERIAL,
) -> list[str]:
    """Write report.html and the figures' files, and give the findings.

    Without `pixels`, no image shows. Unless it lies `beside_tables`, it only names their files.
    """
    sections = sections_of(results, pixels=pixels)
    album, plots = Album(), plots_of(results, sections, pixels=pixels)
    places = list(plots)
    lay_out = cache(partial(_laid_out, results, sections, album, places, pixels, beside_tables))
    busy = runner.meanwhile(lay_out).meanwhile(partial(album.encode_early, MOST_BYTES // 4))
    figures = draw_figures(plots, folder, busy)

    def image(place: re.Match[str]) -> str:
        source, width_px = figures[places[int(place[1])]]
        return f'<img src="{source}" width="{width_px}"'

    page = _IMAGE_PLACE.sub(image, lay_out())
    # The pictures come last, since they take the room that all else has left.
    sources = album.sources(MOST_BYTES - len(page.encode()))
    ending = _TEMPLATES.get_template("ending.html").render(pictures=sources)
    (folder / REPORT).write_text(page + ending, encoding="utf-8")
    return findings_of(results, sections)


def _laid_out(
    results: Results,
    sections: Sequence[Section],
    album: Album,
    places: Sequence[str],
    pixels: bool,
    beside_tables: bool,
) -> str:
    """The page while its figures are drawn. Each stands as its number in `places`."""
    paragraphs, cited = methods_of(results, sections)
    return _TEMPLATES.get_template("report.html").render(
        results=results,
        terms=terms_of(results),
        setting=_setting,
        sections=sections,
        opening=_opening(sections),
        holdings=partial(_holdings, pixels=pixels),
        places=places,
        FIGURES=FIGURES,
        tiles_of=partial(tiles_of, album=album),
        evidence=Evidence(results),
        methods=paragraphs,
        references=cited,
        viewer=viewer_data(results, album if pixels else None),
        scripts=_scripts(),
        pixels=pixels,
        beside_tables=beside_tables,
    )


def _opening(sections: Sequence[Section]) -> dict[str, list[tuple[int, str]]]:
    """The findings of each rank, each with its section's number."""
    ranks: dict[str, list[tuple[int, str]]] = {rank: [] for rank in get_args(Rank)}
    for number, section in enumerate(sections, 1):
        for finding in section.findings:
            rank = finding.rank if isinstance(finding, Finding) else "other"
            ranks[rank].append((number, finding))
    return ranks


def _holdings(section: Section, *, pixels: bool) -> str:
    """What opens under a section's findings."""
    kinds = [
        type(block)
        for block in section.blocks
        if pixels or not getattr(block, "shows_pixels", False)
    ]
    nouns = {Plot: "figure", Listing: "table", Gallery: "gallery"}
    held = [count(kinds.count(kind), noun) for kind, noun in nouns.items() if kind in kinds]
    return series(held) if held else "More"


def _scripts() -> dict[str, str]:
    """The modules of templates/scripts as an import map: a page in one file can fetch none."""
    modules = sorted((files("mammogaze.report") / "templates/scripts").iterdir(), key=str)
    return {
        module.name: f"data:text/javascript;base64,{base64.b64encode(module.read_bytes()).decode()}"
        for module in modules
        if module.name.endswith(".js")
    }


def _setting(value: object) -> object:
    """The store of an earlier release may hold the whole path of an input."""
    if isinstance(value, str) and PureWindowsPath(value).root:  # knows both kinds of slash
        return PureWindowsPath(value).name
    return "not set" if value is None else value


def notebook_view(results: Results) -> str:
    """The title, the findings or else the main table, the notes, and the tables' sizes."""
    findings, main = findings_of(results), None
    if results.tables and not findings:
        name, *_ = *(table.name for table in MAIN_TABLES if table in results), *results.tables
        main = Listing(
            name, declared(results.tables[name], results.schema(name), *results.tables[name])
        )
    view = _TEMPLATES.get_template("notebook.html")
    return view.render(results=results, terms=terms_of(results), findings=findings, main=main)
