"""The findings again, at other values of the hit radius, the decision time and the dwell threshold.

The first two bear on gaze on lesions and on the kinds of miss. The third bears on the regions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from mammogaze.analysis.comparisons import (
    Measured,
    adjusted_by,
    compare_measures,
    usable_factors,
    varying,
    with_levels,
)
from mammogaze.analysis.covariates import join_covariates
from mammogaze.analysis.gaze import import_gaze
from mammogaze.analysis.quality import has_only_long_dwells, known_kinds_of_miss
from mammogaze.analysis.readings import measure_readings
from mammogaze.analysis.search import GAZE_ON_LESION, measured, without_lost_gaze
from mammogaze.analysis.texture_tests import compare_bands
from mammogaze.core.parallel import Runner
from mammogaze.core.results import Results
from mammogaze.core.schema import Row, TableSchema, key_of
from mammogaze.core.schema.areas import (
    BIAS_TOPIC,
    PROMPT_COMPARISONS,
    PROMPT_LESIONS,
    PROMPT_TOPIC,
    UNPROMPTED,
)
from mammogaze.core.schema.endpoints import (
    FINDING_KEY,
    PRIMARY,
    ROBUSTNESS,
    TEXTURE_FACTOR,
    TOPIC_OF,
)
from mammogaze.core.schema.gaze import CLUSTERS, FIXATIONS, LESION_OUTCOMES, READINGS, REGIONS
from mammogaze.core.schema.performance import DETECTION, MISS_KINDS, SEARCH, SEARCH_COMPARISONS
from mammogaze.core.schema.texture import ANOVA, SCHEFFE
from mammogaze.perception.areas import cancers_hit
from mammogaze.perception.measures import analyse_search, lesion_measures, over_views
from mammogaze.perception.regions import MissSettings, RegionSettings
from mammogaze.stats.anova import AnovaSettings
from mammogaze.stats.comparisons import Factor, sample_of
from mammogaze.stats.comparisons.settings import PerformanceSettings
from mammogaze.stats.significance import ALPHA, holm
from mammogaze.study.endpoints import EndpointSettings
from mammogaze.study.load import Study
from mammogaze.texture.bands import BandSettings

_ON_UNPROMPTED = "unprompted_hit", "unprompted_dwell_ms"
MOVED = [
    *GAZE_ON_LESION,
    *_ON_UNPROMPTED,
    *(f"{kind}_{base}" for kind in MISS_KINDS for base in ("errors", "share")),
]

Cell = tuple[Row, pd.DataFrame]  # the thresholds that were moved, and the findings there


@dataclass(frozen=True, kw_only=True)
class _SearchGrid:
    """What the search is tested on. `hits` has each radius, and the columns that it changes."""

    readings: pd.DataFrame
    lesions: pd.DataFrame
    hits: dict[float, dict[str, pd.Series]]
    times_ms: list[float]
    only_long: bool
    cut_at_marks: bool
    results: Results
    factors: Sequence[Factor]
    settings: PerformanceSettings


def analyse_robustness(
    study: Study, results: Results, factors: Sequence[Factor], runner: Runner
) -> Results:
    """The table `robustness`, from a study's finished comparisons, primary endpoints and ANOVA."""
    if study.settings.of(EndpointSettings).robustness is False:
        return Results()
    keys = study.settings.flat([RegionSettings, MissSettings])
    main = {name: keys[name] for name in ("gaze_radius_deg", "decision_ms", "dwell_ms")}
    of_texture, parts = cache(lambda: list(_of_texture(study, results, runner))), []
    for grid in (_of_search(study, results, factors, runner.meanwhile(of_texture)), of_texture()):
        cells = [(main | moved, rows) for moved, rows in grid if len(rows)]
        if len(cells) > 1:
            parts += [rows.assign(**cell, main=cell == main) for cell, rows in cells]
    if not parts:
        return Results()
    table = pd.concat(parts, ignore_index=True)
    is_ratio = table["effect_kind"].isin(["ratio", "ratio per unit"])
    signs = np.sign(table["effect"] - is_ratio)
    findings = table.groupby(FINDING_KEY, sort=False).ngroup()
    main_signs = signs.where(table["main"]).groupby(findings).transform("first")
    table["survives"] = (table["p_adjusted"] < ALPHA) & (signs == main_signs)
    table = table.assign(finding=findings).sort_values(["finding", *main], ignore_index=True)
    return Results.of({ROBUSTNESS: table[list(ROBUSTNESS.columns)]})


def _of_search(
    study: Study, results: Results, factors: Sequence[Factor], runner: Runner
) -> list[Cell]:
    """Each pair of a hit radius and a decision time. A worker tests them, if one is free."""
    settings = study.settings.of(PerformanceSettings)
    readings, lesions = (
        with_levels(results[table], factors, settings) for table in (READINGS, LESION_OUTCOMES)
    )
    if lesions.empty or lesions["dwell_ms"].isna().all():
        return []
    of = study.settings.of
    radius_deg, decision_ms = of(RegionSettings).gaze_radius_deg, of(MissSettings).decision_ms
    times_ms = of(EndpointSettings).grid("decision_ms", decision_ms)
    # A table of long dwells alone tells neither a search error nor a shorter decision.
    only_long = has_only_long_dwells(study.reading.gaze, decision_ms)
    times_ms = [time_ms for time_ms in times_ms if not only_long or time_ms >= decision_ms]
    radii_deg = of(EndpointSettings).grid("gaze_radius_deg", radius_deg)
    hits = dict(_gaze_on_lesions(study, results, runner, set(radii_deg) - {radius_deg}))
    grid = _SearchGrid(
        readings=readings,
        lesions=lesions,
        hits={radius: hits.get(radius, {}) for radius in radii_deg},
        times_ms=times_ms,
        only_long=only_long,
        cut_at_marks=of(RegionSettings).gaze_after_mark == "drop-at-mark",
        results=replace(results, arrays={}),
        factors=factors,
        settings=settings,
    )
    [cells] = runner.map(_test_search, [grid], "Other thresholds")
    return cells


def _test_search(grid: _SearchGrid) -> list[Cell]:
    readings, lesions, results, settings = grid.readings, grid.lesions, grid.results, grid.settings
    compared, cells = usable_factors([readings, lesions], grid.factors, settings)[0], []
    on_unprompted = {
        radius: _of_unprompted(lesions.assign(**hits), results, grid.factors, settings)
        for radius, hits in grid.hits.items()
    }
    tested: dict[tuple[str, bytes], list[Row]] = {}
    for radius, time_ms in product(grid.hits, grid.times_ms):
        moved = lesions.assign(**grid.hits[radius])
        moved["miss"] = known_kinds_of_miss(moved, time_ms, only_long=grid.only_long)
        rows: list[Row] = []
        for name, scale, observed in measured(*without_lost_gaze(readings, moved)[:2]):
            if name not in MOVED or observed.empty:
                continue
            # Most measures feel only one of the two thresholds.
            key = name, observed[name].reindex(moved.index).to_numpy(float).tobytes()
            if key not in tested:
                tested[key] = []
                further = [DETECTION] if name in GAZE_ON_LESION else []
                for by in varying(observed, [(), *compared, *further]):
                    sample = sample_of(
                        observed, name, by, scale, settings.first_hit_limit_ms, settings.order
                    )
                    tested[key] += sample.effects() if by else [_as_effect(*sample.means())]
            rows += tested[key]
        table = _adjusted(pd.DataFrame(rows + on_unprompted[radius]), results, settings)
        if grid.cut_at_marks:  # the radius bears on all gaze
            of_gaze = TOPIC_OF.keys() - {"missed", *BIAS_TOPIC.measures}
            table = table[table["repeated"] | ~table["measure"].isin(of_gaze)]
        cells.append(({"gaze_radius_deg": radius, "decision_ms": time_ms}, table))
    return cells


def _as_effect(mean: Row) -> Row:
    return mean | {"a": "", "b": "", "effect_kind": "mean", "effect": mean["value"]}


def _of_unprompted(
    lesions: pd.DataFrame,
    results: Results,
    factors: Sequence[Factor],
    settings: PerformanceSettings,
) -> list[Row]:
    """The comparisons of gaze on the lesions that an aid left unprompted."""
    if PROMPT_LESIONS not in results:
        return []
    key, sorts = [*key_of(lesions), "lesion"], results[PROMPT_LESIONS]
    rows = sorts.loc[sorts["prompted"] == UNPROMPTED, [*key, "aid"]]
    rows = rows.merge(lesions.drop(columns="aid", errors="ignore"), on=key)
    rows = rows.assign(unprompted_hit=np.sign(rows.dwell_ms), unprompted_dwell_ms=rows.dwell_ms)
    observed = [Measured(name, rows, ["condition"]) for name in _ON_UNPROMPTED]
    compared = compare_measures(PROMPT_TOPIC, observed, results, settings, factors=factors)
    return list(_tests(compared, PROMPT_COMPARISONS).to_dict("records"))


def _tests(results: Results, schema: TableSchema) -> pd.DataFrame:
    """A table of comparisons, which may be absent, with any aid in the column `on`."""
    return results.table_or_empty(schema).rename(columns={"aid": "on"})


def _gaze_on_lesions(
    study: Study, results: Results, runner: Runner, radii_deg: set[float]
) -> Iterator[tuple[float, dict[str, pd.Series]]]:
    """For each radius, the columns of `lesion_outcomes` that it changes."""
    readings, marks = study.reading.readings, study.reading.marks
    settings = study.settings.of(RegionSettings)
    keys, lesions = pd.DataFrame([reading.key for reading in readings]), results[LESION_OUTCOMES]
    views = [reading.views for reading in readings]
    scales = [reading.scales for reading in readings]
    key, schema = key_of(keys), FIXATIONS if FIXATIONS in results else CLUSTERS
    gaze = results[schema].filter(list(schema.columns))
    gaze = gaze[gaze["case"].isin(lesions["case"])].merge(keys.reset_index(names="reading"), on=key)
    # The radius then also says which gaze is at a mark, and the stored fixations are cut there.
    cut = settings.gaze_after_mark == "drop-at-mark" and schema == FIXATIONS
    whole = import_gaze(study, runner).rows if cut and radii_deg else gaze
    for radius in radii_deg:
        if cut:
            in_views = analyse_search(
                whole, marks, views, scales, settings.but(gaze_radius_deg=radius)
            ).lesions
        else:
            hits = gaze.assign(lesion=cancers_hit(gaze, views, radius))
            in_views = lesion_measures(hits, marks, views, scales)
        outcomes = over_views(in_views.join(keys, on="reading").assign(duration_ms=np.nan))
        outcomes = lesions[[*key, "lesion"]].merge(outcomes, "left").set_axis(lesions.index)
        has_gaze = lesions["dwell_ms"].notna()
        yield radius, {name: outcomes[name].where(has_gaze) for name in GAZE_ON_LESION}


def _adjusted(moved: pd.DataFrame, results: Results, settings: PerformanceSettings) -> pd.DataFrame:
    """Each p among its family in the main analysis, whose other tests stay as they are.

    The primary endpoints on which no threshold bears come along.
    """
    primary = _tests(results, PRIMARY).assign(primary=True)
    moved = moved.reindex(columns=[*SEARCH_COMPARISONS.columns, "on"])
    moved["on"] = moved["on"].where(moved["on"].notna(), "")
    named = set(primary[FINDING_KEY].itertuples(index=False, name=None))
    moved["primary"] = [
        row in named for row in moved[FINDING_KEY].itertuples(index=False, name=None)
    ]
    families = [_tests(results, topic.comparisons) for topic in (SEARCH, PROMPT_TOPIC)]
    others = [*(rows[~rows["primary"].astype(bool)] for rows in families), primary]
    others = [rows[~rows["measure"].isin(MOVED)] for rows in others]
    table = pd.concat([moved, *filter(len, others)], ignore_index=True)
    p, is_primary = table["p"].astype(float), table["primary"].to_numpy(bool)
    family = table.groupby([table["measure"].isin(SEARCH.measures), "factor"]).ngroup()
    exploratory = adjusted_by(p.mask(is_primary), family, settings.comparison_adjustment)
    table["p_adjusted"] = np.where(is_primary, holm(p.where(is_primary).to_numpy()), exploratory)
    table["repeated"] = table["measure"].isin(MOVED)
    return table[table["repeated"] | (is_primary & table["effect"].notna())]


def _of_texture(study: Study, results: Results, runner: Runner) -> Iterator[Cell]:
    """Scheffé's pairs at each dwell threshold."""
    if SCHEFFE not in results:
        return
    of, kept, tests = study.settings.of, results[REGIONS], results
    for dwell_ms, regions in _regions(study, results[REGIONS], runner):
        if regions["outcome"].nunique() < 2:
            continue
        if not regions.equals(kept):
            kept, tests = regions, compare_bands(regions, of(BandSettings), of(AnovaSettings))
        bands = tests[ANOVA][tests[ANOVA]["same_as"] == ""].set_index("value")["p_adjusted"]
        pairs = tests[SCHEFFE][tests[SCHEFFE]["value"].isin(bands.index)]
        yield (
            {"dwell_ms": dwell_ms},
            pairs.rename(columns={"value": "measure", "difference": "effect"}).assign(
                on="",
                factor=TEXTURE_FACTOR,
                effect_kind=np.where(pairs["scale"] == "log", "log ratio", "difference"),
                p_adjusted=np.maximum(pairs["p"], pairs["value"].map(bands)),
                primary=False,
                repeated=True,
            ),
        )


def _regions(
    study: Study, regions: pd.DataFrame, runner: Runner
) -> Iterator[tuple[float, pd.DataFrame]]:
    """The regions at each dwell threshold, the study's own first.

    Listed thresholds are measured anew. The usual ones are higher, and only leave regions out.
    """
    settings, endpoints = study.settings.of(RegionSettings), study.settings.of(EndpointSettings)
    by_dwell = regions["kind"].isin(["dwell"] if settings.brief_false_marks else ["dwell", "mark"])
    yield settings.dwell_ms, regions
    for dwell_ms in set(endpoints.grid("dwell_ms", settings.dwell_ms)) - {settings.dwell_ms}:
        if "dwell_ms" in endpoints.listed:
            changed = study.with_settings(settings.but(dwell_ms=dwell_ms))
            yield dwell_ms, join_covariates(measure_readings(changed, runner), study)[REGIONS]
        elif by_dwell.any():
            yield dwell_ms, regions[~(by_dwell & (regions["dwell_ms"] <= dwell_ms))]
