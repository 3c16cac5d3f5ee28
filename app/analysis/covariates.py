"""The user's own columns, joined to the result tables and offered for comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import pandas as pd

from mammogaze.core.errors import InputError, Problems, Remark, faults_in, suggest
from mammogaze.core.results import Results
from mammogaze.core.schema import GROUP, READING_KEY, gaze, key_of
from mammogaze.core.schema.masses import MASSES
from mammogaze.core.schema.performance import DETECTION, MEASURES
from mammogaze.core.tables.cells import column_key
from mammogaze.stats.comparisons import Factor, factor_of, names_of
from mammogaze.stats.comparisons.settings import PerformanceSettings
from mammogaze.study.cases import Covariates
from mammogaze.study.endpoints import EndpointSettings
from mammogaze.study.load import Study
from mammogaze.study.settings import FactorSettings
from mammogaze.texture.bands import is_band

# Fixations are many, and take only the covariates of their own input.
_TAKE_ALL = [gaze.READINGS, gaze.REGIONS, gaze.LESION_VIEWS, gaze.LESION_OUTCOMES]
_TAKE_ALL += [gaze.MARKS, gaze.CLUSTERS, MASSES]


def join_covariates(results: Results, study: Study) -> Results:
    """One that bears a result's name gets its table's name in front."""
    tables, takers = results.tables, [schema.name for schema in _TAKE_ALL if schema in results]
    patients = {view.case: view.patient for view in study.views}
    for name in takers:
        tables[name] = tables[name].assign(patient=tables[name].case.map(patients).astype(str))
    taken = {"miss", *READING_KEY, *MEASURES, *tables.get(gaze.FIXATIONS.name, ())}
    taken |= {column for name in takers for column in tables[name]}
    for covariates in (covariates for covariates in study.covariates if covariates.names):
        busy = taken if _groups_readers(covariates) else taken | {GROUP.name}
        names = {
            name: f"{covariates.source}_{name}" if name in busy or is_band(name) else name
            for name in covariates.names
        }
        taken |= set(names.values())
        renamed = replace(covariates, table=covariates.table.rename(columns=names))
        for name in [covariates.source] if covariates.on == ["row"] else takers:
            if name in tables and set(covariates.on) <= set(tables[name]):
                tables[name] = _joined(tables[name], renamed)
        listed = ", ".join(old if old == new else f"{old} (as {new})" for old, new in names.items())
        how = ""
        if "view" in covariates.on:
            how = ", which differ between views and so are not compared"
        elif (
            _comparable(covariates)
            and covariates.names != [GROUP.name]
            and gaze.READINGS in results
        ):
            how = ", of which `compare` may name any"
        elif gaze.READINGS not in results:
            how = ", for the masses"
        results.notes.append(Remark(f"Covariates from the {covariates.source}{how}: {listed}."))
    for name in {gaze.MARKS.name, gaze.FIXATIONS.name, gaze.CLUSTERS.name} & set(tables):
        tables[name] = tables[name].drop(columns="row", errors="ignore")
    return results


def as_joined(factors: Sequence[Factor], study: Study, results: Results) -> list[Factor]:
    """The factors under the names that they have in the results, one for each table with them."""
    columns = {*results[gaze.READINGS], *results[gaze.LESION_OUTCOMES]}
    named = _named_columns(study)

    def joined(name: str) -> Iterator[str]:
        if name in (*key_of(results[gaze.READINGS]), DETECTION):
            yield name
            return
        for covariates in filter(_comparable, study.covariates):
            new, old = f"{covariates.source}_{name}", name.removeprefix(f"{covariates.source}_")
            if name in covariates.names and (name in named or _groups_readers(covariates)):
                yield new if new in columns else name
            elif old in covariates.names:
                yield name if name in columns else old

    crossed = (names for by in factors for names in product(*map(joined, names_of(by))))
    return list(dict.fromkeys(names if len(names) > 1 else names[0] for names in crossed))


def with_joined_names(study: Study, results: Results) -> Study:
    """The study, whose settings call each column by the name that it has in the results."""
    settings = study.settings.of(PerformanceSettings)

    def joined(name: str) -> list[Factor]:
        return as_joined([column_key(name)], study, results) or [name]

    def rekeyed(given: Mapping[str, object] | None) -> dict[Factor, object]:
        return {new: value for name, value in (given or {}).items() for new in joined(name)}

    renamed = settings.but(
        as_trend=[new for name in settings.as_trend for new in joined(name)],
        as_levels=[new for name in settings.as_levels for new in joined(name)],
        level_order=rekeyed(settings.level_order),
        baseline=rekeyed(settings.baseline),
    )
    return study.with_settings(renamed)


def factors_of(study: Study) -> list[Factor]:
    """The columns and interactions to compare, as the study's tables name them."""
    known, problems = factor_values(study), Problems()
    order = study.settings.of(PerformanceSettings).order
    for name, key in _named_columns(study).items():
        with problems.catching(file=study.path):
            if name not in known:
                fault = f"{key} names {name!r}, which no reading, reader, case or lesion has"
                raise InputError(fault, suggest(name, known) or "Add it to a table.")
            order.require_levels(name, known[name].values)
    problems.raise_any()
    unasked: list[Factor] = []
    if study.settings.of(FactorSettings).compare is None:
        if "condition" in _keys(study):
            unasked.append("condition")
        if any(map(_groups_readers, filter(_comparable, study.covariates))):
            unasked.append(GROUP.name)
    return list(dict.fromkeys([*unasked, *_named(study)]))


class FactorValues(NamedTuple):
    values: pd.Series
    of_lesions: bool = False


def factor_values(study: Study) -> dict[str, FactorValues]:
    """Each column that can be compared. The study may put its table's name in front of it."""
    keys, named = _keys(study), _named_columns(study)
    known: dict[str, FactorValues] = {}
    for covariates in filter(_comparable, study.covariates):
        read = covariates.table
        for name in keys.columns.intersection(covariates.on):
            read = read[read[name].isin(keys[name])]
        for name in covariates.names:
            values = FactorValues(read[name], "lesion" in covariates.on)
            known.setdefault(name, values)
            if (prefixed := f"{covariates.source}_{name}") in named:
                known[prefixed] = values
    return known | {
        name: FactorValues(keys[name]) for name in keys.filter(["condition", "session"])
    }


def written_factor(written: str, study: Study) -> Factor:
    """A column or an interaction, whatever its letter case and spaces."""
    if (whole := column_key(written)) == column_key(DETECTION):
        return DETECTION
    columns = {name for covariates in study.covariates for name in covariates.names}
    names = tuple(map(column_key, names_of(whole if whole in columns else factor_of(written))))
    return factor_of(names)


def _keys(study: Study) -> pd.DataFrame:
    return pd.DataFrame([reading.key for reading in study.reading.readings])


def _named(study: Study) -> dict[Factor, str]:
    """The columns and interactions that the study names, each with the key that does."""
    keys = study.settings.flat([FactorSettings, PerformanceSettings])
    keys["primary"] = [endpoint.by for endpoint in study.settings.of(EndpointSettings).endpoints]
    with faults_in(study.path):
        named = {
            written_factor(written, study): key
            for key in ("compare", "as_trend", "as_levels", "primary")
            for written in keys[key] or ()
        }
    return {by: key for by, key in named.items() if by != DETECTION}


def _named_columns(study: Study) -> dict[str, str]:
    """The same for single columns, with those that it gives an order or a baseline."""
    order = study.settings.of(PerformanceSettings).order
    keys = {name: key for by, key in _named(study).items() for name in names_of(by)}
    return (
        dict.fromkeys(order.baselines, "baseline")
        | dict.fromkeys(order.levels, "level_order")
        | keys
    )


def _groups_readers(covariates: Covariates) -> bool:
    """Whether it has a `group` that is one of readers, as the analyses take that column to be."""
    if "reader" not in covariates.on or "group" not in covariates.names:
        return False
    return bool(covariates.table.groupby("reader")["group"].nunique().max() <= 1)


def _comparable(covariates: Covariates) -> bool:
    return not {"row", "view"} & set(covariates.on)


def _joined(table: pd.DataFrame, covariates: Covariates) -> pd.DataFrame:
    keys = dict.fromkeys(covariates.on, object)
    further = table[covariates.on].astype(keys).merge(covariates.table.astype(keys), how="left")
    further = further[covariates.names].set_axis(table.index)
    text = [name for name in covariates.names if further[name].dtype.kind == "O"]
    return table.join(further.fillna(dict.fromkeys(text, "")))
