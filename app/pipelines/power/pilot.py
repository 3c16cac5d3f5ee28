"""The power of a larger reading study, from the effects and the variation in a pilot's results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from mammogaze.core.arrays import Floats
from mammogaze.core.errors import InputError, suggest
from mammogaze.core.parallel import Runner
from mammogaze.core.results import Results
from mammogaze.pipelines.monte_carlo import Observation
from mammogaze.pipelines.power.rates import P, power_on_grid
from mammogaze.pipelines.power.settings import PowerSettings
from mammogaze.pipelines.search_tables import measured, without_lost_gaze
from mammogaze.stats.clustered import Layout, pair_replicates
from mammogaze.stats.columns import log_floors, on_log_scale
from mammogaze.stats.comparisons import sample_of
from mammogaze.stats.contrasts import RANDOM
from mammogaze.stats.levels import as_text
from mammogaze.stats.sample_size import Variances

Tables = Mapping[str, pd.DataFrame]

USUAL_MEASURES = ("first_hit_ms", "missed")
FACTORS = ("condition", "group")


@dataclass(frozen=True)
class Contrast:
    """A difference in the pilot, on the scale on which it is tested.

    sd: of the measure. groups: how many Scheffé's criterion allows for.
    """

    test: str
    difference: float
    sd: float
    variances: Variances
    readers: int
    cases: int
    groups: int = 2


def pilot_power(
    pilot: Results,
    grid: list[tuple[int, int]],
    settings: PowerSettings,
    *,
    seed: int,
    runner: Runner,
) -> Results:
    """Power for the pilot's bands and search measures; nothing if it could test none."""
    bands, comparisons = _tested_pairs(pilot.tables), _tested_comparisons(pilot.tables)
    known, notes = [*comparisons.measure.unique(), *bands.value.unique()], []
    for name in settings.measures:
        if name not in known:
            remedy = suggest(name, known) or "It needs at least three readers and three cases."
            raise InputError(f"the pilot has no test of {name!r} over readers and cases", remedy)
    names = settings.measures or (*bands.value[:1], *USUAL_MEASURES)
    pairs = bands[bands.value.isin(names)].drop_duplicates("value")
    contrasts = [_of_band(pilot.tables, row) for _, row in pairs.iterrows()]
    contrasts += _of_measures(pilot.tables, comparisons[comparisons.measure.isin(names)])
    if not contrasts:
        return Results()
    if settings.effect is not None:
        contrasts = [replace(it, difference=settings.effect * it.sd) for it in contrasts]
    elif len(pairs):
        notes.append(
            "A band's pair of outcomes, and unless --measure names it the band too, is the one "
            "with the pilot's smallest p. So its effect is likely to be too large."
        )
    trial = partial(_study, contrasts)
    table = power_on_grid(trial, grid, settings.studies, seed=seed, runner=runner)
    effects = pd.DataFrame(
        {"test": it.test, "effect": abs(it.difference) / it.sd, "difference": it.difference}
        for it in contrasts
    )
    parts = pd.DataFrame({"test": it.test, "sd": it.sd} | asdict(it.variances) for it in contrasts)
    return Results({"power": table.merge(effects), "pilot_variances": parts}, notes=notes)


def _study(
    contrasts: Sequence[Contrast], readers: int, cases: int, rng: np.random.Generator
) -> Iterator[Observation]:
    for it in contrasts:
        found = it.variances.study(it.difference, (readers / it.readers, cases / it.cases), rng)
        f = (found.value / found.se) ** 2 / (it.groups - 1)
        yield Observation(it.test, P, special.fdtrc(it.groups - 1, found.df, f))


def _tested_pairs(tables: Tables) -> pd.DataFrame:
    """The rows of `scheffe` that have readers and cases both random, the smallest p first."""
    if not {"scheffe", "regions"} <= set(tables):
        return pd.DataFrame(columns=["value"])
    pairs = tables["scheffe"].dropna(subset="p").sort_values("p", kind="stable")
    return pairs[pairs.method.str.endswith("and readers")]


def _tested_comparisons(tables: Tables) -> pd.DataFrame:
    if "search_comparisons" not in tables:
        return pd.DataFrame(columns=["measure"])
    rows = tables["search_comparisons"]
    return rows[rows.factor.isin(FACTORS) & (rows.method == RANDOM) & (rows.a != "")]


def _of_band(tables: Tables, pair: pd.Series) -> Contrast:
    regions = tables["regions"].dropna(subset=pair.value)
    energies = regions[[pair.value]].to_numpy(float)
    values = on_log_scale(energies, log_floors(energies), np.array([pair.scale == "log"]))[:, 0]
    readers, cases, patients = (
        pd.factorize(regions[it])[0] for it in ("reader", "case", "patient")
    )
    groups, outcomes = pd.factorize(regions.outcome)
    layout = Layout(readers, patients, groups, "patient", cases)
    replicates, shares = pair_replicates(values, layout, *outcomes.get_indexer([pair.a, pair.b]))
    compared = tables["scheffe"][tables["scheffe"].value == pair.value].dropna(subset="p")
    within_cases = values - pd.Series(values).groupby(cases).transform("mean")
    name = f"{pair.value}, {pair.a} against {pair.b}"
    contrast = _contrast(name, replicates, shares, within_cases.std(), tables)
    return replace(contrast, groups=len({*compared.a, *compared.b}))


def _of_measures(tables: Tables, comparisons: pd.DataFrame) -> Iterator[Contrast]:
    if comparisons.empty:
        return
    readings, lesions, _ = without_lost_gaze(tables["readings"], tables["lesion_outcomes"])
    for name, scale, rows in measured(readings, lesions):
        for row in comparisons[comparisons.measure == name].itertuples():
            limit_ms = row.limit_ms if scale == "censored" else None
            sample, _ = sample_of(rows, name, [row.factor], scale, limit_ms)
            a, b = ((as_text(sample.rows[row.factor]) == level) * 1.0 for level in (row.a, row.b))
            spread = np.mean([sample.values[level > 0].var(ddof=1) for level in (a, b)]) ** 0.5
            replicates, shares = sample.means(a) - sample.means(b), [*map(sample.shares, (a, b))]
            found = _contrast(
                f"{name}, {row.a} against {row.b}", replicates, shares, spread, tables
            )
            if found.sd > 0 and found.variances.by_both + found.variances.by_case > 0:
                yield found


def _contrast(
    test: str, replicates: Floats, shares: list[Floats], sd: float, tables: Tables
) -> Contrast:
    readers, cases = (tables["readings"][name].nunique() for name in ("reader", "patient"))
    variances = Variances.of(replicates, shares)
    return Contrast(test, float(replicates[-1, -1]), float(sd), variances, readers, cases)
