"""The studies that `validate` simulates, part by part."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple

from mammogaze.pipelines.monte_carlo import Experiment, Trial
from mammogaze.pipelines.validation import images, trials
from mammogaze.pipelines.validation.recovery import recovery_trial
from mammogaze.pipelines.validation.settings import Part
from mammogaze.simulators.designs import ReadingDesign
from mammogaze.simulators.null_features import FeatureDesign
from mammogaze.simulators.null_readers import Design
from mammogaze.simulators.null_regions import RegionDesign

STUDIES_PER_TASK = 25
STUDIES_PER_IMAGE_STUDY = 8
DRAWS_PER_POOL = 25
STUDIES_PER_TRACKED_CASE = 200
NOISES_DEG = (0.0, 0.08, 0.2, 0.35, 0.5, 1.0)
DRIFTS_DEG = (0.3, 0.6, 1.0, 2.0)
TRACKED = ReadingDesign(cases=1, readers=4, normal_share=0, image_px=(256, 192), drift_deg=0)

PAPER_READING = RegionDesign()
UNEVEN_READING = RegionDesign(lesion_sd=2, reader_sd=1, interaction_sd=0.5)
TWIN_MASSES = FeatureDesign(malignant=12, benign=12, views=2)


class Scenario(NamedTuple):
    part: Part
    name: str
    description: str
    trial: Trial


SCENARIOS = [
    Scenario(
        "texture",
        "5 cases",
        "The 2001 design: 8 readers, 5 cases, 10 regions a reading and 13 bands. Readers meet the "
        "same lesions and lures, and a lesion's views are alike.",
        partial(trials.texture_trial, PAPER_READING, "outcome"),
    ),
    Scenario(
        "texture",
        "5 cases, uneven",
        "The same, but lesions have twice the SD of tissue, and each reader has levels of their "
        "own, overall and for each outcome.",
        partial(trials.texture_trial, UNEVEN_READING, "outcome"),
    ),
    Scenario(
        "texture",
        "40 cases, uneven, twins",
        "As uneven, with 4 readers and 20 patients of two cases each.",
        partial(
            trials.texture_trial,
            replace(UNEVEN_READING, readers=4, cases=40, cases_per_patient=2),
            "outcome",
        ),
    ),
    Scenario(
        "texture",
        "expertise",
        "As uneven, with 10 cases. The regions of 3 experts are compared with 5 residents'.",
        partial(trials.texture_trial, replace(UNEVEN_READING, cases=10), "group"),
    ),
    Scenario(
        "texture",
        "independent rows, uneven",
        "Groups of 18, 60, 69 and 253 independent rows, with SDs of 2, 1, 2 and 1.",
        partial(trials.rows_trial, (18, 60, 69, 253), (2, 1, 2, 1)),
    ),
    Scenario(
        "art",
        "10 cases",
        "2 readers, 10 cases in 3 folds, and 3 bands. Inner folds choose inputs and vigilance.",
        partial(trials.art_trial, RegionDesign(cases=10, readers=2, values=3)),
    ),
    Scenario(
        "readers",
        "conditions, twins",
        "4 readers read 20 patients of two cases each under two conditions. Readers and patients "
        "differ, also in how the condition suits them. A tenth of the readings are lost.",
        partial(trials.readers_trial, Design(cases=40, cases_per_patient=2, missing=0.1), "level"),
    ),
    Scenario(
        "readers",
        "groups, uneven",
        "Two groups of 4 readers read 30 cases. One group's measures have twice the other's SD.",
        partial(trials.readers_trial, Design(between="readers", cases=30, b_spread=2), "level"),
    ),
    Scenario(
        "readers",
        "interaction",
        "Group × condition, with two groups of 4 readers and 20 cases.",
        partial(trials.readers_trial, Design(readers=8, cases=20), ("level", "group")),
    ),
    Scenario(
        "readers",
        "trend",
        "The slope over years of experience, with 8 readers and 20 cases.",
        partial(trials.readers_trial, Design(readers=8, cases=20), "years"),
    ),
    *(
        Scenario(
            "readers",
            f"{readers} readers, 200 cases",
            f"{readers} readers read 200 cases under two conditions. With so many cases the "
            "readers' differences rule the error, which is hardest on the multi-reader test.",
            partial(trials.areas_trial, Design(readers=readers, cases=200)),
        )
        for readers in (2, 3)
    ),
    Scenario(
        "roc",
        "71 masses, uneven",
        "43 malignant and 28 benign masses, the malignant with twice the SD. Two scores correlate "
        "at 0.5, and both have an area of 0.80.",
        partial(
            trials.roc_trial, FeatureDesign(malignant=43, benign=28, malignant_sd=2, effect=2.3)
        ),
    ),
    Scenario(
        "roc",
        "40 masses, high area",
        "20 masses of each class. Both scores have an area of 0.90.",
        partial(trials.roc_trial, FeatureDesign(effect=2.22)),
    ),
    Scenario(
        "roc",
        "40 masses, twins",
        "20 masses of each class in two views, which correlate at 0.8. Both areas are 0.80.",
        partial(trials.roc_trial, FeatureDesign(views=2, effect=1.46)),
    ),
    Scenario(
        "selection",
        "noise, uneven",
        "43 malignant and 28 benign masses, and 12 features of noise. The benign have twice the "
        "SD, which no linear score can use.",
        partial(trials.search_trial, FeatureDesign(malignant=43, benign=28, malignant_sd=0.5)),
    ),
    Scenario(
        "selection",
        "noise, twins",
        "12 masses of each class in two views, and 12 features of noise.",
        partial(trials.search_trial, TWIN_MASSES),
    ),
    Scenario("selection", "noise, twins", "", partial(trials.nested_trial, TWIN_MASSES)),
    Scenario(
        "selection",
        "signal",
        "20 masses of each class. 3 of 12 features differ, and allow an area of 0.89.",
        partial(trials.nested_trial, FeatureDesign(effect=1.73)),
    ),
]
# Each has the design of the scenario of the same name above.
IMAGE_TRIALS = {
    "5 cases": partial(images.reading_trial, PAPER_READING),
    "noise, twins": partial(images.masses_trial, TWIN_MASSES),
}


def experiments(part: Part, studies: int) -> list[Experiment]:
    if part == "gaze":
        return list(_tracked(ceil(studies / STUDIES_PER_TRACKED_CASE)))
    if part == "images":
        return list(_on_images(ceil(studies / STUDIES_PER_IMAGE_STUDY)))
    return [
        Experiment(f"{part}: {it.name}", {"scenario": it.name}, it.trial, studies, STUDIES_PER_TASK)
        for it in SCENARIOS
        if it.part == part
    ]


def _on_images(studies: int) -> Iterator[Experiment]:
    pools = ceil(studies / DRAWS_PER_POOL)
    for name, trial in IMAGE_TRIALS.items():
        draws = partial(trial, ceil(studies / pools))
        yield Experiment(f"images: {name}", {"scenario": name}, draws, pools)


def _tracked(cases: int) -> Iterator[Experiment]:
    """They share one name, so every tracker watches the same readings."""
    designs = [
        *(replace(TRACKED, noise_deg=noise_deg) for noise_deg in NOISES_DEG),
        *(replace(TRACKED, drift_deg=drift_deg) for drift_deg in DRIFTS_DEG),
        replace(TRACKED, log_format="fix"),
        replace(TRACKED, log_format="asc"),
        replace(TRACKED, log_format="table"),
    ]
    for design in designs:
        labels = {name: getattr(design, name) for name in ("log_format", "noise_deg", "drift_deg")}
        yield Experiment("gaze", labels, partial(recovery_trial, design), cases)
