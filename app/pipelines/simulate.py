"""Simulated studies as folders that `run` reads like any other, with their truth beside them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mammogaze.core.breast import breast_mask
from mammogaze.core.errors import InputError, Problems, blaming
from mammogaze.core.export import write_csv
from mammogaze.core.images import describe_image, read_image
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.schema import key_of
from mammogaze.results.folder import publish
from mammogaze.simulators.designs import MassDesign, ReadingDesign
from mammogaze.simulators.logs import asl_units
from mammogaze.simulators.mass_study import Background, MassStudy
from mammogaze.simulators.parts import Part, Row
from mammogaze.simulators.reading_study import ReadingStudy

STUDY_FILE = "study.toml"
DEMO_READING = ReadingDesign(readers=8, cases=5, normal_share=0, resident_share=5 / 8)
DEMO_MASSES = MassDesign(cases=14)
DEMO_SEED = 1
# Tables that a study must have even when nobody marked, or every case is normal.
EMPTY_TABLES = {
    "lesions.csv": ["case", "view", "lesion", "pathology", "outline"],
    "marks.csv": ["view", "x", "y", "rating", "time_ms"],
}

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class _Section:
    """One half of a study: its lines of the study file, its truth, and work that gives its rows."""

    name: str
    lines: list[str]
    truth: Row
    parts: list[Callable[[], Part]]


def simulate_reading(
    folder: Path, design: ReadingDesign, *, seed: int = 1, runner: Runner = SERIAL
) -> Path:
    """Write a reading study into `folder`, and return its study file."""
    return _write(folder, "Simulated reading study", [_reading(design, seed)], seed, runner)


def simulate_masses(
    folder: Path,
    design: MassDesign,
    *,
    backgrounds: Sequence[Path] = (),
    pixel_mm: float | None = None,
    seed: int = 1,
    runner: Runner = SERIAL,
) -> Path:
    """Write a mass study into `folder`, and return its study file.

    With `backgrounds`, each case is one of these normal images, taken in turn, with a mass in it.
    """
    study = MassStudy(design, seed)
    films = _measured(backgrounds, pixel_mm, design)
    section = _masses(study, films, ["k = [2, 12]", "nulls = 500"])
    return _write(folder, "Simulated mass study", [section], seed, runner, backgrounds)


def simulate_demo(folder: Path, *, seed: int = DEMO_SEED, runner: Runner = SERIAL) -> Path:
    """The 2001 paper's design, and further cases that only the mass study uses."""
    masses = _masses(MassStudy(DEMO_MASSES, seed), [], ["k = [2, 4]", "nulls = 199"])
    title = "Demo: simulated readers and masses"
    return _write(folder, title, [_reading(DEMO_READING, seed), masses], seed, runner)


def _reading(design: ReadingDesign, seed: int) -> _Section:
    study = ReadingStudy.plan(design, seed)
    screen = study.station.screen
    lines = [
        'trials = "trials.csv"',
        'marks = "marks.csv"',
        'readers = "readers.csv"',
        f"screen_px = {list(screen.size_px)}",
        f"screen_mm = {list(screen.size_mm)}",
        f"distance_mm = {screen.distance_mm}",
    ]
    if design.log_format in ("eyd", "fix"):
        targets = np.outer([1 / 8, 7 / 8], screen.size_px)
        pairs = zip(asl_units(targets, screen).tolist(), targets.tolist(), strict=True)
        lines += [
            "calibration = [",
            *(f"  {{ tracker = {a}, screen = {b} }}," for a, b in pairs),
            "]",
        ]
    truth = asdict(design) | {"planted": asdict(study.effect) if study.effect else None}
    cases = [partial(study.case, number) for number in range(design.cases)]
    return _Section("reading", lines, truth, [study.panel, *cases])


def _masses(study: MassStudy, films: list[tuple[Path, float]], lines: list[str]) -> _Section:
    cases: list[Callable[[], Part]] = [
        partial(_case_on_film, study, number, films) if films else partial(study.case, number)
        for number in range(study.design.cases)
    ]
    return _Section("masses", lines, asdict(study.design), cases)


def _measured(
    backgrounds: Sequence[Path], pixel_mm: float | None, design: MassDesign
) -> list[tuple[Path, float]]:
    """Each of the user's images with its pixel size."""
    if pixel_mm is not None and not (backgrounds and 0.01 <= pixel_mm <= 2):
        raise InputError(
            f"pixel_mm is {pixel_mm}", "It must be from 0.01 to 2, and goes with --background."
        )
    if backgrounds and (design.density, design.image_px) != ("mixed", MassDesign().image_px):
        raise InputError(
            "your own images keep their tissue and size", "Leave out --density and --image-px."
        )
    problems, films = Problems(), []
    for file in backgrounds:
        with problems.catching(file=file):
            stated = describe_image(file).pixel_mm
            if stated and not pixel_mm and not np.isclose(*stated):
                raise InputError(f"the pixels of {stated} mm are not square", "Resample the image.")
            if not (size_mm := pixel_mm or (stated and stated[0])):
                raise InputError("the image does not say its pixel size", "Give --pixel-mm.")
            films.append((file, size_mm))
    problems.raise_any()
    return films


def _case_on_film(study: MassStudy, number: int, films: list[tuple[Path, float]]) -> Part:
    at = number % len(films)
    file, pixel_mm = films[at]
    with blaming(file):
        grey = read_image(file).pixels
        return study.case(number, Background(grey, breast_mask(grey), pixel_mm, f"P{at + 1:03}"))


def _write(
    folder: Path,
    title: str,
    sections: list[_Section],
    seed: int,
    runner: Runner,
    inputs: Iterable[Path] = (),
) -> Path:
    def write(staging: Path) -> None:
        parts = [part for section in sections for part in section.parts]
        _write_tables(runner.map(partial(_write_part, staging), parts, "Simulating"), staging)
        lines = [
            f'title = "{title}"',
            f"seed = {seed}",
            'images = "images.csv"',
            'lesions = "lesions.csv"',
        ]
        for section in sections:
            lines += ["", f"[{section.name}]", *section.lines]
        _write_file(staging / STUDY_FILE, "\n".join([*lines, ""]).encode())
        truth = {"seed": seed} | {section.name: section.truth for section in sections}
        _write_file(staging / "truth/design.json", json.dumps(truth, indent=2).encode())

    publish(folder, write, command="simulate", inputs=inputs)
    return folder / STUDY_FILE


def _write_part(staging: Path, simulate: Callable[[], Part]) -> Tables:
    """Each worker writes its own images and logs, so that only rows travel back."""
    part = simulate()
    for name, content in part.files.items():
        _write_file(staging / name, content)
    return {name: pd.DataFrame(rows) for name, rows in part.rows.items() if rows}


def _write_tables(parts: Iterable[Tables], staging: Path) -> None:
    pieces = defaultdict(list)
    for part in parts:
        for name, table in part.items():
            pieces[name].append(table)
    tables = {name: pd.concat(each) for name, each in pieces.items()}
    tables.setdefault("lesions.csv", pd.DataFrame(columns=EMPTY_TABLES["lesions.csv"]))
    if "trials.csv" in tables:
        columns = [*key_of(tables["trials.csv"]), *EMPTY_TABLES["marks.csv"]]
        tables.setdefault("marks.csv", pd.DataFrame(columns=columns))
    for name, table in tables.items():
        (staging / name).parent.mkdir(exist_ok=True)
        write_csv(table.round(6), staging / name)


def _write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
