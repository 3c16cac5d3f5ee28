"""Every problem of a study that can be found without analysing it."""

from pathlib import Path

import pandas as pd

from mammogaze.core.errors import InputError, Problems
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.schema import MASS_LABELS
from mammogaze.core.views import View
from mammogaze.pipelines import mass_features, selection
from mammogaze.pipelines.carrying import factors_of
from mammogaze.pipelines.gaze_import import import_gaze
from mammogaze.stats.selection_settings import SelectionSettings
from mammogaze.study.load import examine_study
from mammogaze.study.model import Study
from mammogaze.texture.bands import BandSettings, require_room
from mammogaze.texture.patches import PatchSettings


def check_study(path: str | Path, runner: Runner = SERIAL) -> Study:
    """Read every table, log and image. Raises one error with all problems, or gives the study."""
    study, problems = examine_study(Path(path))
    with problems.catching():
        require_analysable(study, complete=not problems)
    imported = import_gaze(study, runner)
    problems += imported.problems
    study.notes.extend(imported.notes)
    for found, notes in runner.map(_decode, study.views, "Reading images"):
        problems += found
        study.notes.extend(note for note in notes if note not in study.notes)
    problems.raise_any()
    return study


def require_analysable(study: Study, *, complete: bool = True) -> None:
    """What the analyses ask of a study. One that is not `complete` is spared the head counts."""
    problems = Problems()
    if "reading" in study.settings.sections:
        patches = study.settings.of(PatchSettings)
        with problems.catching(file=study.path):
            require_room(patches.side_px, study.settings.of(BandSettings))
        with problems.catching(file=study.path):
            if patches.patch_px and any(it.screen is None for it in study.readings):
                remedy = "Give screen_px, screen_mm and distance_mm, or use patch_deg."
                raise InputError("patch_px counts screen pixels, and there is no screen", remedy)
        with problems.catching():
            if complete:
                factors_of(study)
    if "masses" in study.settings.sections:
        with problems.catching(file=study.path):
            if complete or any(view.lesions for view in study.views):
                mass_features.check_masses(study)
        with problems.catching(file=study.path):
            if complete and any(view.lesions for view in study.views):
                selection.check_masses(_masses(study), study.settings.of(SelectionSettings))
    problems.raise_any()


def _masses(study: Study) -> pd.DataFrame:
    rows = [
        (view.case, view.view, it.name, view.patient, it.pathology)
        for view in study.views
        for it in view.lesions
    ]
    return pd.DataFrame(rows, columns=MASS_LABELS)


def _decode(view: View) -> tuple[Problems, tuple[str, ...]]:
    problems = Problems()
    with problems.catching(file=view.file):
        return problems, view.read().notes
    return problems, ()
