"""A study's file and tables, read and checked against each other."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mammogaze.core.errors import InputError, Problems
from mammogaze.core.images import ImageSettings
from mammogaze.core.schema import Loaded
from mammogaze.perception.region_settings import RegionSettings
from mammogaze.study import tables
from mammogaze.study.calibration import study_calibration
from mammogaze.study.cases import Catalogue, read_cases
from mammogaze.study.intake import Intake, Names, unified
from mammogaze.study.keys import ReadingKeys, StudyKeys
from mammogaze.study.lesions import add_lesions
from mammogaze.study.model import Carried, Reading, Study
from mammogaze.study.readings import Assembly
from mammogaze.study.roster import Roster
from mammogaze.study.settings import STUDY_FILE, StudySettings, read_settings

SCREEN_SHAPE_TOLERANCE = 0.05


def load_study(path: str | Path, *, seed: int | None = None) -> Study:
    """A study, from its folder or its study.toml. Raises one error with all problems."""
    study, problems = examine_study(Path(path))
    problems.raise_any()
    if seed is None:
        return study
    seeded = {
        **study.settings.instances,
        StudyKeys: replace(study.settings.of(StudyKeys), seed=seed),
    }
    return replace(study, settings=replace(study.settings, instances=seeded))


def study_file(path: Path) -> Path:
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.is_file():
        remedy = "Name a study's folder or its study.toml. `mammogaze init` writes a new one."
        raise InputError("there is no study here", remedy, file=file)
    return file


def examine_study(path: Path) -> tuple[Study, Problems]:
    """The sound part of a study, and the problems of the rest."""
    file = study_file(path)
    intake = Intake(file, inputs=[file])
    settings = read_settings(file, intake.problems)
    study = Study(path=file, settings=settings, inputs=intake.inputs, notes=intake.notes)
    keys = settings.of(StudyKeys)
    _require_keys(
        ["images", *(["lesions"] if "masses" in settings.sections else [])], study, intake
    )
    images = intake.table(keys.images, tables.IMAGES)
    lesions = intake.table(keys.lesions, tables.LESIONS)
    catalogue = None
    if images:
        catalogue = read_cases(images, keys.tissue_mask, settings.of(ImageSettings), intake)
        study.carried.extend(_carried("images", catalogue.extra, ["case"]))
        if lesions:
            further = add_lesions(lesions, catalogue, intake)
            study.carried.extend(_carried("lesions", further, ["case", "lesion"]))
        study.views.extend(view for case in catalogue.views.values() for view in case.values())
    if keys.lesions is None:
        intake.note("The study names no lesions table, so every case is normal.")
    if "reading" in settings.sections:
        study = replace(study, readings=_readings(study, catalogue, intake))
    return study, intake.problems


def _require_keys(names: list[str], study: Study, intake: Intake) -> None:
    values = {key: it for keys in study.settings.by_section().values() for key, it in keys.items()}
    for name in names:
        if values[name] is None and name not in study.settings.refused:
            remedy = "Add it. `mammogaze init` writes a study file that explains every key."
            intake.problems.add(f"the key {name!r} is missing", remedy, file=study.path)


def _readings(study: Study, catalogue: Catalogue | None, intake: Intake) -> list[Reading]:
    keys, before = study.settings.of(ReadingKeys), len(intake.problems)
    _check_reading_keys(keys, study, intake)
    calibration = None
    with intake.problems.catching(file=study.path):
        if keys.calibration is not None:
            calibration = study_calibration(keys.calibration, intake)
    usable = len(intake.problems) == before and not _refused_geometry(study.settings)
    trials = intake.table(keys.trials, tables.TRIALS)
    marks = intake.table(keys.marks, tables.MARKS)
    readers = intake.table(keys.readers, tables.READERS)
    displays = intake.table(keys.displays, tables.DISPLAYS)
    gaze_key = keys.fixations or keys.dwells
    gaze = intake.table(gaze_key, tables.FIXATIONS if keys.fixations else tables.DWELLS)
    defining = trials if keys.trials else gaze
    if not (catalogue and defining) or (gaze_key and not gaze):
        return []
    roster = Roster.of(defining, catalogue, intake, repeats=not trials)
    roster = roster.including(marks) if marks and not trials else roster
    usable &= not (keys.displays and not displays)
    readings = Assembly(
        roster=roster,
        keys=keys,
        calibration=calibration,
        margin_mm=study.settings.of(RegionSettings).mark_margin_mm,
        trials=trials,
        marks=marks,
        displays=displays,
        gaze=gaze,
    ).readings()
    own_rows = {"marks": marks, "fixations" if keys.fixations else "clusters": gaze}
    study.carried.extend(_carried_by_readings(roster, trials, readers, own_rows))
    _account_for(readings, roster, trials, marks)
    return readings if usable else []


def _check_reading_keys(keys: ReadingKeys, study: Study, intake: Intake) -> None:
    logged = not (keys.fixations or keys.dwells)
    if logged or keys.screen_px or keys.screen_mm or keys.displays:
        _require_keys([*(["trials"] if logged else []), "screen_px", "screen_mm"], study, intake)
    clashes = {
        "fixations and dwells": keys.fixations and keys.dwells,
        "px_per_deg and gaze logs": keys.px_per_deg and logged,
        "calibration and gaze that is already on the images": keys.calibration and not logged,
    }
    for pair in (pair for pair, clash in clashes.items() if clash):
        intake.problems.add(f"the study has both {pair}", "Remove one.", file=study.path)
    if keys.screen_px and keys.screen_mm:
        across, down = (mm / px for mm, px in zip(keys.screen_mm, keys.screen_px, strict=True))
        if abs(across / down - 1) > SCREEN_SHAPE_TOLERANCE:
            intake.note(
                f"By screen_px and screen_mm the screen's pixels are {across:.3f} × {down:.3f} mm, "
                "which is not square. Both must be [width, height] of the same area."
            )


def _refused_geometry(settings: StudySettings) -> bool:
    """Without these, every reading would report the same fault again in other words."""
    return bool(settings.refused & {"screen_px", "screen_mm", "distance_mm", "calibration"})


def _account_for(
    readings: list[Reading], roster: Roster, trials: Loaded | None, marks: Loaded | None
) -> None:
    """Say what the tables hold that no analysis will use."""
    intake = roster.intake
    if not readings and not intake.problems:
        remedy = "Add a row for each reading, and leave `exclude` empty."
        intake.problems.add("the study has no reading", remedy, file=roster.table.path)
    if trials and trials.rows.exclude.any():
        excluded = roster.keys[trials.rows.exclude[roster.keys.index]]
        listed = "; ".join(", ".join(key) for key in excluded.to_numpy()[:50].tolist())
        intake.note(
            f"Readings that {trials.path.name} excludes, with their marks and gaze: "
            f"{len(excluded)} ({listed}{'; ...' if len(excluded) > 50 else ''})."
        )
    if unread := len(roster.catalogue.cases) - len({it.key["case"] for it in readings}):
        intake.note(f"Cases that have no reading, and so no part in the reading study: {unread}.")
    if marks is None:
        intake.note("The study names no marks table, so no reader marked anything.")


def _carried_by_readings(
    roster: Roster, trials: Loaded | None, readers: Loaded | None, own: dict[str, Loaded | None]
) -> list[Carried]:
    carried = [
        Carried(
            name,
            ["row"],
            table.extra.rename(columns={"row": "own_row"}).assign(row=table.rows.index),
        )
        for name, table in own.items()
        if table
    ]
    if trials:
        carried.append(Carried("trials", list(roster.keys), roster.keys.join(trials.extra)))
    if readers:
        carried.insert(0, Carried("readers", ["reader"], _readers(readers, roster)))
    return carried


def _readers(table: Loaded, roster: Roster) -> pd.DataFrame:
    """The readers table, with each reader spelt as the readings have it."""
    intake = roster.intake
    rows = table.sound.assign(
        **{name: unified(table.sound[name], name, table, intake) for name in ("reader", "group")}
    )
    rows = rows.loc[intake.refuse_repeats(table, rows[["reader"]])]
    listed, spelt = Names("reader", rows.reader, table.path.name, intake), {}
    for row, reader in roster.keys.reader.drop_duplicates().items():
        with intake.problems.catching(file=roster.table.path, row=row):
            spelt[listed.find(reader)] = reader
    if idle := len(rows) - len(spelt):
        intake.note(f"Readers in {table.path.name} who have no reading: {idle}.")
    rows = rows[rows.reader.isin(spelt)].assign(reader=lambda it: it.reader.map(spelt))
    return rows[["reader", *(["group"] if (rows.group != "").any() else [])]].join(table.extra)


def _carried(source: str, further: pd.DataFrame, whole: list[str]) -> list[Carried]:
    """A column with one value for all views belongs to the whole case or lesion."""
    by_view = [*whole, "view"]
    groups = further.drop(columns="view").replace("", None).groupby(whole, sort=False)
    varies = groups.nunique().max() > 1
    firsts = groups.first()[varies.index[~varies]].reset_index()
    return [
        Carried(source, whole, firsts),
        Carried(source, by_view, further[[*by_view, *varies.index[varies]]]),
    ]
