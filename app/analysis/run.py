"""A whole study: the checks that need its logs and images, and its analyses in their order."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from mammogaze.analysis import masses, selection
from mammogaze.analysis.areas import analyse_areas
from mammogaze.analysis.covariates import as_joined, factors_of, join_covariates, with_joined_names
from mammogaze.analysis.gaze import import_gaze
from mammogaze.analysis.performance import analyse_readers
from mammogaze.analysis.primary import add_primary, require_answerable
from mammogaze.analysis.quality import has_only_long_dwells, known_kinds_of_miss
from mammogaze.analysis.rating_checks import check_ratings
from mammogaze.analysis.readings import STREAMED, measure_readings, search_of
from mammogaze.analysis.robustness import analyse_robustness
from mammogaze.analysis.scanpaths import add_scanpaths, measure_scanpaths
from mammogaze.analysis.slices import examine
from mammogaze.analysis.texture_tests import analyse_regions, classify_regions
from mammogaze.core.checks import Accepted, enforce
from mammogaze.core.errors import InputError, Problem, Problems, Remark
from mammogaze.core.files import code_checksum, stamp
from mammogaze.core.images.greys import Greys, grey_failures
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.results import Results
from mammogaze.core.schema.gaze import FIXATIONS, LESION_OUTCOMES, LESION_VIEWS, REGIONS
from mammogaze.core.schema.masses import FEATURES, MASSES
from mammogaze.core.store import NewerStoreError, StoreWriter, load_store
from mammogaze.core.stored_tables import NO_CHUNKS, Chunks, RowWriter
from mammogaze.core.views import View
from mammogaze.core.workers import one_thread
from mammogaze.io.folder import provenance
from mammogaze.io.names import conceal
from mammogaze.perception.heat_maps import BlurSettings
from mammogaze.perception.regions import MissSettings, RegionSettings
from mammogaze.perception.scanpaths import ScanpathSettings
from mammogaze.stats.anova import AnovaSettings
from mammogaze.stats.art.classifier import ArtSettings
from mammogaze.stats.comparisons.settings import PerformanceSettings
from mammogaze.stats.selection_settings import SelectionSettings
from mammogaze.study.load import Study
from mammogaze.study.objects import checksum
from mammogaze.study.settings import MEASURING, TOP, StudyKeys
from mammogaze.texture.bands import BandSettings, require_room
from mammogaze.texture.patches import PatchSettings

STEPS = (
    *("gaze and regions", "texture tests", "ART", "scanpaths", "robustness"),
    *("mass features", "feature selection"),
)
_NOTES = {kind.__name__: kind for kind in (str, Remark, Accepted)}


class Stages:
    """Steps of a run, each taken from the earlier results when nothing that it depends on changed.

    Without a `store`, arrays stay in memory. The next run finds `record` in the provenance.
    """

    def __init__(self, basis: object, store: StoreWriter | None, earlier: Path | None) -> None:
        self.record: dict[str, dict[str, object]] = {}
        self.reused: list[str] = []
        self._basis, self._store = basis, store
        self._earlier_store, self._earlier = earlier, Results()
        self._parts: dict[str, list[xr.Dataset]] = {}
        try:
            self._earlier = load_store(earlier) if earlier else self._earlier
        except NewerStoreError:
            raise
        except InputError:
            pass  # none, or a damaged one: everything is done afresh

    def row_writer(self, name: str, variable: str, number: int) -> RowWriter | None:
        return self._store.row_writer(name, variable, number) if self._store else None

    def append(self, name: str, part: xr.Dataset, after_chunks: Chunks = NO_CHUNKS) -> None:
        if self._store:
            self._store.append(name, part, after_chunks)
        else:
            self._parts.setdefault(name, []).append(part)

    def in_memory(self) -> dict[str, xr.Dataset]:
        return {
            name: xr.concat(parts, next(iter(parts[0].dims))) for name, parts in self._parts.items()
        }

    def run(
        self, name: str, settings: object, work: Callable[[], Results], streamed: Sequence[str] = ()
    ) -> Results:
        """`streamed` names the arrays that `work` appends by itself."""
        described = json.dumps([code_checksum(), self._basis, settings], sort_keys=True)
        fingerprint = hashlib.sha256(described.encode()).hexdigest()
        before = self._earlier.provenance.get("stages", {}).get(name, {})
        if before.get("fingerprint") != fingerprint:
            results = work()
        else:
            results = self._taken(before, streamed)
            self.reused.append(name)
        self.record[name] = {
            "fingerprint": fingerprint,
            "tables": list(results.tables),
            "arrays": list(results.arrays),
            "notes": list(results.notes),
            "kinds": [type(note).__name__ for note in results.notes],
            "settings": results.settings,
        }
        return results

    def _taken(self, record: dict[str, Any], streamed: Sequence[str]) -> Results:
        assert self._store and self._earlier_store
        self._store.copy(
            self._earlier.arrays.keys() & {*streamed, *record["arrays"]}, self._earlier_store
        )
        return Results.of(
            {self._earlier.schema(name): self._earlier.tables[name] for name in record["tables"]},
            arrays={name: self._earlier.arrays[name] for name in record["arrays"]},
            notes=[
                _NOTES[kind](note)
                for kind, note in zip(record["kinds"], record["notes"], strict=True)
            ],
            settings=record["settings"],
        )


def analyse_study(
    study: Study,
    runner: Runner = SERIAL,
    *,
    store: StoreWriter | None = None,
    earlier: Path | None = None,
) -> Results:
    """Patches go to the `store`, or else stay in memory. Unchanged steps come from `earlier`."""
    require_analysable(study)
    keys = study.settings.of(StudyKeys)
    results = Results(
        notes=[*study.notes, *check_ratings(study)],
        settings=study.settings.by_section(),
        provenance=provenance(study.inputs, folder=study.path.parent),
        title=keys.title,
        seed=keys.seed,
    )
    for path, before in study.inputs.items():
        # Or the old rows would be stored under the new checksum, and every rerun would keep them.
        if stamp(path) != before:
            fault = "the file was saved while the study was read"
            raise InputError(fault, "Run it again.", file=path)
    results.provenance["inputs"] |= study.held_checksums()
    results.settings[TOP] |= dict(study.views[0].image_settings)  # as settled from the images
    stages = Stages(_basis(study, results), store, earlier)
    with one_thread():
        _add_analyses(study, stages, results, runner)
    results.arrays |= stages.in_memory()
    results.provenance |= {"stages": dict(sorted(stages.record.items()))}
    results.provenance["reused"] = sorted(stages.reused, key=STEPS.index)
    results.provenance["accepted"] = [note for note in results.notes if isinstance(note, Accepted)]
    conceal(results, study.inputs, study.path.parent)
    return results


def check_study(study: Study, problems: Problems, runner: Runner = SERIAL) -> list[str]:
    """Read every log and image, and add their `problems` to those of the tables. Gives notes."""
    notes = list(study.notes)
    complete = not problems  # with rows missing, the rest would be misjudged
    with problems.catching():
        require_analysable(study, complete=complete)
    with problems.catching():
        notes += check_ratings(study) if complete else []
    with problems.catching():
        if study.reading.readings:
            gaze = import_gaze(study, runner)
            notes += gaze.notes
            if complete:
                search_of(study, gaze)
    has_masses = "masses" in study.settings.sections
    with problems.catching():
        notes += masses.measure_rows(study, runner)[1] if has_masses else []
    read = {reading.key["case"] for reading in study.reading.readings}
    tasks = [
        (view, view.case in read, study.settings.of(RegionSettings).tissue_slices if read else 1)
        for view in study.views
        if view.case in read or not (has_masses and view.lesions and view.pixel_mm)
    ]
    decoded, greys, failures = runner.map(_decode, tasks, "Reading images"), [], []
    for (view, *_), (faults, remarks, of_image) in zip(tasks, decoded, strict=True):
        failures += faults
        notes += remarks
        greys += [(view.source_name, of_image)] if of_image else []
    with problems.catching():
        notes += enforce(grey_failures(greys) + failures, study.accept)
    return list(dict.fromkeys(notes))


def require_analysable(study: Study, *, complete: bool = True) -> None:
    """What the analyses ask of a study. One that is not `complete` is spared the head counts."""
    problems = Problems()
    if "reading" in study.settings.sections:
        patches = study.settings.of(PatchSettings)
        with problems.catching(file=study.path):
            require_room(patches.side_px, study.settings.of(BandSettings))
        if patches.patch_px and any(reading.screen is None for reading in study.reading.readings):
            fault = "patch_px counts screen pixels, and there is no screen"
            remedy = "Give screen_px, screen_mm and distance_mm, or use patch_deg."
            problems.add(fault, remedy, file=study.path)
        with problems.catching():
            if complete:
                factors_of(study)
        with problems.catching():
            if complete:
                require_answerable(study)
    if "masses" in study.settings.sections:
        labels = [masses.labels_of(view, lesion) for view in study.views for lesion in view.lesions]
        with problems.catching(file=study.path):
            if complete or labels:
                masses.check_masses(study)
        with problems.catching(file=study.path):
            if complete and labels:
                selection.check_masses(pd.DataFrame(labels), study.settings.of(SelectionSettings))
    problems.raise_any()


def _decode(task: tuple[View, bool, int]) -> tuple[list[Problem], tuple[str, ...], Greys | None]:
    """An image's faults and notes. Its greys and lesions count only if a reader saw it."""
    (view, is_read, tissue_slices), problems = task, Problems()
    with problems.catching(file=view.source_name):
        failures, image = examine(view, tissue_slices, is_read=is_read)
        return failures, image.notes, image.greys if is_read else None
    return problems, (), None


def _basis(study: Study, results: Results) -> object:
    """What every step depends on. The study file counts through its settings, not its bytes."""
    inputs = dict(results.provenance["inputs"])
    inputs.pop(study.path.name, None)
    free = ("title", "seed", "preset")
    keys = {key: value for key, value in results.settings[TOP].items() if key not in free}
    # These also follow from what no input shows: a prompt's margin, and the names of folders.
    covariates = [(further.source, checksum(further.table)) for further in study.covariates]
    readings = [reading.key for reading in study.reading.readings]
    return [results.provenance["versions"], inputs, keys, covariates, readings]


def _add_analyses(study: Study, stages: Stages, results: Results, runner: Runner) -> None:
    """While the workers do ART or measure masses, this process does an independent step."""
    add_tests: Callable[[], object] = Results
    classify: Callable[[], Results] = Results
    of_masses = Results()
    if "reading" in study.settings.sections:
        _add_measures(study, stages, results, runner)
        add_tests = cache(partial(_add_tests, study, stages, results, runner))
        regions = results[REGIONS]
        classify = cache(partial(_classify, study, stages, regions, runner.meanwhile(add_tests)))
    if "masses" in study.settings.sections:
        of_masses = _measure_masses(study, stages, runner.meanwhile(classify).meanwhile(add_tests))
        _add_selection(study, stages, of_masses, runner)
    classified = classify()
    add_tests()
    results.update(classified)
    results.update(of_masses)


def _measuring(study: Study) -> object:
    return [study.seed, study.settings.flat(MEASURING["reading"])]


def _add_measures(study: Study, stages: Stages, results: Results, runner: Runner) -> None:
    def measure() -> Results:
        return join_covariates(measure_readings(study, runner, stages), study)

    results.update(stages.run("gaze and regions", _measuring(study), measure, streamed=STREAMED))
    decision_ms = study.settings.of(MissSettings).decision_ms
    only_long = has_only_long_dwells(study.reading.gaze, decision_ms)
    if only_long and len(results[LESION_VIEWS]):
        results.notes.append(
            "The dwells are all long, so search and recognition errors cannot be told apart."
        )
    for schema in (LESION_VIEWS, LESION_OUTCOMES):
        lesions = results[schema].drop(columns="miss", errors="ignore")
        misses = known_kinds_of_miss(lesions, decision_ms, only_long=only_long)
        lesions.insert(lesions.columns.get_loc("first_hit_ms") + 1, "miss", misses)
        results[schema] = lesions


def _classify(study: Study, stages: Stages, regions: pd.DataFrame, runner: Runner) -> Results:
    bands, art = study.settings.of(BandSettings), study.settings.of(ArtSettings)
    classify = partial(classify_regions, regions, bands, art, seed=study.seed, runner=runner)
    return stages.run("ART", [_measuring(study), study.settings.flat([ArtSettings])], classify)


def _add_tests(study: Study, stages: Stages, results: Results, runner: Runner) -> None:
    of, measuring = study.settings.of, _measuring(study)
    test_texture = partial(analyse_regions, results[REGIONS], of(BandSettings), of(AnovaSettings))
    testing = [measuring, study.settings.flat([AnovaSettings, ArtSettings])]
    results.update(stages.run("texture tests", testing, test_texture))
    factors = as_joined(factors_of(study), study, results)
    study = with_joined_names(study, results)
    performance = study.settings.of(PerformanceSettings)
    if FIXATIONS in results:
        blur_deg, matching = of(BlurSettings).blur_deg, of(ScanpathSettings)
        compare = partial(measure_scanpaths, results, blur_deg, matching, runner)
        compared = stages.run("scanpaths", [measuring, blur_deg, dict(matching)], compare)
        add_scanpaths(results, compared, factors, performance, study.seed)
    results.update(analyse_readers(results.tables, performance, factors=factors))
    results.update(analyse_areas(study, results, factors))
    add_primary(study, results)  # after all comparisons, which it adjusts anew
    repeat = partial(analyse_robustness, study, results, factors, runner)
    results.update(stages.run("robustness", [study.seed, results.settings["reading"]], repeat))


def _measure_masses(study: Study, stages: Stages, runner: Runner) -> Results:
    def measure() -> Results:
        return join_covariates(masses.measure_masses(study, runner), study)

    return stages.run("mass features", study.settings.flat(MEASURING["masses"]), measure)


def _add_selection(study: Study, stages: Stages, results: Results, runner: Runner) -> None:
    measuring = study.settings.flat(MEASURING["masses"])
    settings, size = study.settings.of(SelectionSettings), results[MASSES].diameter_mm
    select = partial(selection.select_masses, results[FEATURES], settings, study.seed, runner, size)
    selecting = [study.seed, measuring, dict(settings)]
    results.update(stages.run("feature selection", selecting, select))
    results.update(masses.size_dependence(results))
