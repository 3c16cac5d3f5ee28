"""Power by simulating whole studies: of readers with typical variation, and of masses."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from mammogaze.core.errors import Remark
from mammogaze.core.parallel import Runner
from mammogaze.core.prose import count
from mammogaze.core.results import Results
from mammogaze.core.schema.experiments import POWER
from mammogaze.core.schema.texture import ANOVA
from mammogaze.experiments.settings import FEWEST_MASSES, MOST_EFFECT, PowerSettings
from mammogaze.simulators import null_tables
from mammogaze.simulators.null_readers import ReaderDesign, simulate_measures, simulate_ratings
from mammogaze.simulators.null_tables import FeatureDesign, RegionDesign
from mammogaze.stats.anova import anova
from mammogaze.stats.cohort import Cohort
from mammogaze.stats.comparisons import compare
from mammogaze.stats.monte_carlo import Experiment, Observation, observe, share_interval
from mammogaze.stats.mrmc import obuchowski_rockette as mrmc
from mammogaze.stats.mrmc.merit import Responses, figures_of_merit
from mammogaze.stats.roc import delong
from mammogaze.stats.selection import select
from mammogaze.stats.selection.nulls import min_p
from mammogaze.stats.selection_limits import MIN_CLASS_PATIENTS
from mammogaze.stats.selection_settings import SelectionSettings
from mammogaze.stats.significance import ALPHA, FEWEST_RANDOM_READERS

STUDIES_PER_TASK = 25
P = "p"

USUAL_EFFECT = 0.5
USUAL_READERS, USUAL_CASES = (6, 10, 16), (15, 30, 60)
ASSUMED = Remark(
    "Without a pilot, the reading study's variation is assumed. Of a measure's variance, readers "
    "hold 16%, cases 36%, reader × condition 4%, case × condition 9% and noise the rest. For "
    "texture every case has a cancer, and for the AUC every other case; the AUC starts at 0.80."
)

USUAL_FEATURES = FeatureDesign(features=260, effect=1.0)
USUAL_MASSES = (50, 100, 200)
FEWEST_NULLS = 200
# Fewer sizes and a narrower beam than by default: thousands of searches have to be quick.
SEARCH = SelectionSettings(
    k=(2, 4), nulls=0, outer_repeats=0, beam_width=100, beam_scored=500, beam_unscreened=5
)
SEARCH_TEST, SCORE_TEST = "the feature search", "one score named beforehand"

SizedTrial = Callable[[int, int, np.random.Generator], Iterable[Observation]]


def power_on_grid(
    trial: SizedTrial, grid: list[tuple[int, int]], studies: int, *, seed: int, runner: Runner
) -> pd.DataFrame:
    """For each test of `trial(readers, cases, rng)`, its power at each size."""
    experiments = [
        Experiment(
            f"reading {readers} {cases}",
            {"readers": readers, "cases": cases},
            partial(trial, readers, cases),
            studies,
            STUDIES_PER_TASK,
        )
        for readers, cases in grid
    ]
    seen = observe(experiments, "Simulating reading studies", seed=seed, runner=runner)
    return pd.DataFrame(
        {"test": test, "readers": readers, "cases": cases} | power_of(studied.value)
        for test, rows in seen.groupby("subject", sort=False)
        for (readers, cases), studied in rows.groupby(["readers", "cases"])
    )


def power_of(p: pd.Series) -> dict[str, float]:
    """A study that gives no p has found nothing, and counts against the power."""
    power, low, high = share_interval(p <= ALPHA)
    return {"power": power, "low": low, "high": high, "studies": len(p), "tested": p.notna().mean()}


def reading_power(settings: PowerSettings, *, seed: int, runner: Runner) -> Results:
    effect = USUAL_EFFECT if settings.effect is None else settings.effect
    grid = settings.grid(USUAL_READERS, USUAL_CASES)
    trial = partial(_reading_study, effect)
    table = power_on_grid(trial, grid, settings.studies, seed=seed, runner=runner)
    return Results.of({POWER: table.assign(effect=effect)}, notes=[ASSUMED])


def _reading_study(
    effect: float, readers: int, cases: int, rng: np.random.Generator
) -> Iterator[Observation]:
    p = _texture_p(RegionDesign(cases=cases, readers=readers, values=1, effect=effect), rng)
    yield Observation("texture, one band named beforehand", P, p)
    # Holm's first step: the band with the effect is the one with the smallest p.
    yield Observation("texture, one band among 13", P, RegionDesign.values * p)
    design = ReaderDesign(readers=readers, cases=cases)
    if readers < FEWEST_RANDOM_READERS:  # the effect is then these readers' own
        design = replace(design, reader_by_level_sd=0)
    groups = replace(design, between="readers", readers=readers // 2)
    for name, layout in (("two conditions", design), ("two groups of readers", groups)):
        tests = compare(simulate_measures(layout, rng, effect), "normal", by="level")
        yield Observation(f"a search measure, {name}", P, tests["p"].iloc[0])
    yield Observation("AUC, two conditions", P, _multi_reader_p(design, effect, rng))


def _texture_p(design: RegionDesign, rng: np.random.Generator) -> float:
    regions = null_tables.simulate_regions(design, rng)
    band = regions[null_tables.value_names(1)]
    tests = anova(band, regions.outcome, cases=regions.case, readers=regions.reader)[ANOVA]
    return float(tests["p"].iloc[0])


def _multi_reader_p(design: ReaderDesign, effect: float, rng: np.random.Generator) -> float:
    figures = figures_of_merit(Responses(simulate_ratings(design, rng, effect)), "auc")
    fitted = mrmc.fit(figures, mrmc.covariances(figures, "jackknife"))
    assert fitted
    return float(mrmc.f_tests(fitted)[fitted.headline]["p"])


def pilot_design(estimate: pd.Series) -> FeatureDesign:
    """From the row of `estimate`. The effect is the one that would give its nested AUC."""
    positives, negatives = int(estimate["n_positive"]), int(estimate["n_negative"])
    views = round((positives + negatives) / estimate["n_patients"])
    malignant = round(estimate["n_patients"] * positives / (positives + negatives))
    return FeatureDesign(
        malignant=malignant,
        benign=int(estimate["n_patients"]) - malignant,
        views=views,
        features=max(int(estimate["n_features"]), SEARCH.sizes[-1]),
        informative=min(int(estimate["k"]), SEARCH.sizes[-1]),
        effect=float(np.minimum(2**0.5 * ndtri(estimate["auc_nested"]), MOST_EFFECT)),
    )


def masses_power(
    settings: PowerSettings, pilot: FeatureDesign | None, *, seed: int, runner: Runner
) -> Results:
    """The studies of one size share one null, of studies without an effect: theirs are like it."""
    like = pilot or USUAL_FEATURES
    like = replace(
        like,
        effect=like.effect if settings.effect is None else settings.effect,
        features=settings.features or like.features,
    )
    usual = tuple((like.malignant + like.benign) * n for n in (1, 2, 4)) if pilot else USUAL_MASSES
    sizes = settings.numbers_of_cases(usual)
    designs = {cases: _sized(like, cases) for cases in sizes if cases >= FEWEST_MASSES}
    too_small = f"Studies of fewer than {FEWEST_MASSES} masses are left out."
    notes = [too_small] if len(designs) < len(sizes) else []
    if not designs:
        return Results(notes=notes)
    experiments = [
        Experiment(
            f"masses {cases} {null}",
            {"cases": cases, "null": null},
            partial(_mass_study, replace(design, effect=0) if null else design),
            max(settings.studies, FEWEST_NULLS) if null else settings.studies,
            STUDIES_PER_TASK,
        )
        for cases, design in designs.items()
        for null in (False, True)
    ]
    seen = observe(experiments, "Simulating studies of masses", seed=seed, runner=runner)
    rows = [
        {"test": test, "cases": cases, "effect": like.effect}
        | (_search_power(sized) if test == SEARCH_TEST else power_of(_values(sized, test, P)))
        | {"auc": _values(sized, test, "true").mean()}
        for test in (SEARCH_TEST, SCORE_TEST)
        for cases, sized in seen.groupby("cases")
    ]
    assumed = Remark(
        f"The masses are {like.malignant / (like.malignant + like.benign):.0%} malignant, each in "
        f"{count(like.views, 'view')}. Of {count(like.features, 'independent normal feature')}, "
        f"{like.informative} share the effect, which allows an AUC of "
        f"{ndtr(like.effect / 2**0.5):.2f}. The search tries subsets of up to {SEARCH.sizes[-1]}."
    )
    return Results.of({POWER: pd.DataFrame(rows)}, notes=[assumed, *notes])


def _sized(like: FeatureDesign, cases: int) -> FeatureDesign:
    malignant = round(cases * like.malignant / (like.malignant + like.benign))
    malignant = min(max(malignant, MIN_CLASS_PATIENTS), cases - MIN_CLASS_PATIENTS)
    return replace(like, malignant=malignant, benign=cases - malignant)


def _mass_study(design: FeatureDesign, rng: np.random.Generator) -> Iterator[Observation]:
    values = null_tables.simulate_features(design, rng)
    search = select(values, Cohort.of(design.truth, design.patients), SEARCH, seed=0)
    for size, auc in zip(search.settings.sizes, search.aucs, strict=True):
        yield Observation(str(size), "selected", auc)
    true_auc = design.true_auc(search.subset, search.discriminant.weights)
    yield Observation(SEARCH_TEST, "true", true_auc)
    best = np.arange(design.informative)
    yield Observation(SCORE_TEST, "true", design.true_auc(best, np.ones(len(best))))
    score = pd.DataFrame(values[:, best].sum(axis=1))
    interval = delong(design.truth, score, clusters=design.patients).intervals().iloc[0]
    # The interval is the test, so its p is only known to lie on one side of the level.
    yield Observation(SCORE_TEST, P, float(interval["low"] <= 0.5 <= interval["high"]))


def _search_power(seen: pd.DataFrame) -> dict[str, float]:
    """The interval also allows for the level that a null of this length really sets."""
    selected = seen[seen.quantity == "selected"]
    aucs, nulls = (
        rows.pivot(index="trial", columns="subject", values="value").to_numpy()
        for _, rows in selected.groupby("null")
    )
    p = pd.Series([min_p(study, nulls)[1].min() for study in aucs])
    row, level = power_of(p), share_interval(np.arange(len(nulls)) < ALPHA * len(nulls))
    for end, sign, limit in (("low", -1, level.low), ("high", 1, level.high)):
        reach = np.hypot(row[end] - row["power"], (p <= limit).mean() - row["power"])
        row[end] = float(np.clip(row["power"] + sign * reach, 0, 1))
    return row


def _values(seen: pd.DataFrame, test: str, quantity: str) -> pd.Series:
    return seen.value[~seen.null & (seen.subject == test) & (seen.quantity == quantity)]
