"""A reading study's measurements: gaze, regions, patches and their bands, as result tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import xarray as xr

from mammogaze.analysis import previews
from mammogaze.analysis.gaze import StudyGaze, import_gaze
from mammogaze.analysis.logs import image_row
from mammogaze.analysis.regions import Case, CaseRegions, Method, measure_case
from mammogaze.analysis.scrolls import drilling, lesions_shown_ms, reading_ends_ms, slices_shown
from mammogaze.analysis.tissue_maps import TISSUE, gaze_off_breast, tissue_maps
from mammogaze.core.checks import enforce
from mammogaze.core.images.greys import grey_failures
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.results import Results
from mammogaze.core.schema import TableSchema
from mammogaze.core.schema import gaze as schemas
from mammogaze.core.schema.logs import IMAGE_FILES, RECORDINGS
from mammogaze.core.stored_tables import NO_CHUNKS, Chunks, RowWriter
from mammogaze.core.views import View
from mammogaze.io.names import short_name
from mammogaze.perception.measures import Search, analyse_search, over_views, watched_ms
from mammogaze.perception.quality import NO_FIXATION
from mammogaze.perception.regions import RegionSettings
from mammogaze.study.load import Study
from mammogaze.texture.bands import BandSettings, WaveletBands
from mammogaze.texture.patches import PATCHES_AT_ONCE, PatchSettings
from mammogaze.texture.place_free import TREND, PlaceSettings, Surveyed, place_free_columns

PATCHES, PATCH = "patches", "patch"
STREAMED = (PATCHES, *previews.ARRAYS)


class ArraySink(Protocol):
    """Takes patches and previews case by case, so that memory need not grow with a study."""

    def row_writer(self, name: str, variable: str, number: int) -> RowWriter | None: ...

    def append(self, name: str, part: xr.Dataset, after_chunks: Chunks = NO_CHUNKS) -> None: ...


def measure_readings(
    study: Study, runner: Runner = SERIAL, store: ArraySink | None = None
) -> Results:
    """The tables of gaze and regions. Without a `store`, the patches' pixels are not kept."""
    results, surveyed = survey_readings(study, runner, store)
    if surveyed:
        family = WaveletBands(study.settings.of(BandSettings))
        columns, results.arrays[TREND] = place_free_columns(surveyed, family.settings, study.seed)
        schema = results.schema(schemas.REGIONS.name).plus(*family.place_free_columns)
        results[schema] = results[schemas.REGIONS].join(columns)
    return results


def survey_readings(
    study: Study, runner: Runner = SERIAL, store: ArraySink | None = None
) -> tuple[Results, list[Surveyed]]:
    """The same before the regions are freed of place, and each image's survey for that."""
    readings, of = study.reading.readings, study.settings.of
    gaze = import_gaze(study, runner)
    search = search_of(study, gaze)
    method = Method(
        regions=of(RegionSettings),
        patches=of(PatchSettings),
        family=WaveletBands(of(BandSettings)),
        place_free=of(PlaceSettings).place_free,
        seed=study.seed,
    )
    ends_ms = reading_ends_ms(readings, gaze.quality, gaze.rows)
    scrolls, depth, late = slices_shown(readings, ends_ms, method.regions)
    shown_ms = lesions_shown_ms(search.lesions, readings, ends_ms)
    search = search._replace(lesions=search.lesions.drop(columns="area").assign(shown_ms=shown_ms))
    cases, shown = list[Case](), _known_slices(scrolls, search.taken)
    for _, run in groupby(range(len(readings)), lambda number: readings[number].key["case"]):
        of_case = {at: replace(readings[at], log=None, scales=gaze.scales[at]) for at in run}
        part = search.of(range(min(of_case), max(of_case) + 1))
        row_writer = store.row_writer(PATCHES, PATCH, len(cases)) if store else None
        cases.append(Case(of_case, part, {at: shown[at] for at in of_case}, row_writer))
    regions: list[pd.DataFrame] = []
    measures, surveyed, shares, notes = [], [], [], [*gaze.notes, *late]
    greys, failures, coarse = [], [], []
    for case in runner.map(partial(measure_case, method), cases, "Measuring regions"):
        if store:
            _keep_pixels(case, store)
        first_row = sum(map(len, regions))
        surveyed += [replace(image, rows=image.rows + first_row) for image in case.surveyed]
        regions.append(case.regions)
        measures.append(case.readings)
        shares += case.tissue_shares
        coarse += case.coarse_tissue
        notes += case.notes
        greys += case.greys
        failures += case.failures
    notes += enforce(grey_failures(greys) + failures, study.accept)
    filled = [part for part in regions if len(part)] or regions[:1]
    all_regions = pd.concat(filled, ignore_index=True)
    search = search._replace(regions=all_regions, readings=pd.concat(measures))
    if overhanging := search.regions.overhangs.sum():
        notes.append(f"Patches wider than their image, and filled with its mirror: {overhanging}.")
    images = [view for case in cases for view in case.views.values()]
    tissue = dict(zip(images, coarse, strict=True))
    notes += gaze_off_breast(gaze.rows, [reading.views for reading in readings], tissue)
    if any(reading.stacks for reading in readings):
        strategy = drilling(search.fixations, readings, tissue)
        search = search._replace(readings=search.readings.assign(**depth, **strategy))
    tables = _tables(study, gaze, search, schemas.REGIONS.plus(*method.family.columns), scrolls)
    tables[IMAGE_FILES] = _image_files(images, study).assign(tissue_share=shares)
    tables[schemas.DRIFT] = gaze.drift
    if len(gaze.recordings):
        tables[RECORDINGS] = gaze.recordings
    maps = {"lesion_borders": previews.lesion_borders(images), TISSUE: tissue_maps(images, coarse)}
    return Results.of(tables, arrays=maps, notes=list(dict.fromkeys(notes))), surveyed


def search_of(study: Study, gaze: StudyGaze) -> Search:
    """Clusters, hits and outcomes, which need no pixels."""
    views = [reading.views for reading in study.reading.readings]
    settings = study.settings.of(RegionSettings)
    unused = gaze.quality.index[~gaze.quality.gaze_used].tolist()
    return analyse_search(gaze.rows, study.reading.marks, views, gaze.scales, settings, unused)


def _keep_pixels(case: CaseRegions, store: ArraySink) -> None:
    before, chunks, after = case.patches
    for patches, after_chunks in ((before, NO_CHUNKS), (after, chunks)):
        for start in range(0, len(patches), PATCHES_AT_ONCE):
            batch = ("region", "y", "x"), np.array(patches[start : start + PATCHES_AT_ONCE])
            store.append(PATCHES, xr.Dataset({PATCH: batch}), NO_CHUNKS if start else after_chunks)
    for name, arrays in case.previews.items():
        store.append(name, arrays)


def _known_slices(scrolls: pd.DataFrame, taken: pd.DataFrame) -> dict[int, dict[str, list[int]]]:
    """By reading and view, the slices that were shown, looked at or marked."""
    names = ["reading", "view", "slice"]
    rows = pd.concat([scrolls[scrolls.shown_ms != 0][names], taken[names]]).drop_duplicates()
    known: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for reading, view, number in rows.sort_values("slice").to_numpy().tolist():
        known[reading].setdefault(view, []).append(number)
    return known


def _tables(
    study: Study, gaze: StudyGaze, search: Search, regions: TableSchema, scrolls: pd.DataFrame
) -> dict[TableSchema, pd.DataFrame]:
    marks, readings = study.reading.marks, study.reading.readings
    keys = pd.DataFrame([reading.key for reading in readings])
    by_reading = marks.groupby("reading").agg(marks=("x", "size"), rating=("rating", "max"))
    marked = by_reading.reindex(keys.index).fillna({"marks": 0}).astype({"marks": int})
    ratings, recalls = zip(*((reading.rating, reading.recall) for reading in readings), strict=True)
    summary = search.readings.join(gaze.quality).assign(
        truth=keys.case.isin(study.diseased_cases).astype(int),
        rating=marked.rating if None in ratings else list(ratings),
        recall=marked.marks > 0 if None in recalls else list(recalls),
        marks=marked.marks,
    )
    summary["fixations"] = summary.fixations.where(summary.set_aside.isin(["", NO_FIXATION]))
    censored_ms = watched_ms(summary, marks, study.settings.of(RegionSettings))
    lesions = search.lesions.assign(duration_ms=search.lesions.reading.map(censored_ms))
    rows = {
        schemas.CLUSTERS: search.clusters,
        regions: search.regions,
        schemas.LESION_VIEWS: lesions,
        schemas.MARKS: marks,
        schemas.READINGS: summary,
        schemas.DATA_QUALITY: summary,
    }
    if "start_ms" in search.fixations:
        rows = {schemas.FIXATIONS: search.fixations} | rows
    if len(scrolls):
        rows[schemas.SCROLLS] = scrolls
    tables = {schema: _with_keys(table, keys, schema) for schema, table in rows.items()}
    return tables | {schemas.LESION_OUTCOMES: over_views(tables[schemas.LESION_VIEWS])}


def _with_keys(rows: pd.DataFrame, keys: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """The declared columns after each row's key, and `row`, by which covariates will find it."""
    declared = [name for name in [*schema.columns, "row"] if name in rows]
    rows = rows.reset_index(drop=True)
    return keys.iloc[rows.reading].reset_index(drop=True).join(rows[declared])


def _image_files(views: Sequence[View], study: Study) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "file": short_name(view.file, study.path.parent) if isinstance(view.file, Path) else "",
            **image_row(replace(view.info, pixel_mm=view.pixel_mm, slice_mm=view.slice_mm)),
            "case": view.case,
            "view": view.view,
        }
        for view in views
    )
