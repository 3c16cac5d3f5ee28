"""The tables of a multi-reader analysis: figures, tests and differences, and what limits them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import special

from mammogaze.core.arrays import Bools, Floats
from mammogaze.core.results import Results
from mammogaze.stats import mrmc
from mammogaze.stats.merit import MERIT_NAMES, SHARES, Figures, Merit, Responses, figures_of_merit
from mammogaze.stats.mrmc import Covariance, Row
from mammogaze.stats.shares import share_interval
from mammogaze.stats.two_way_jackknife import Estimate

_DIFFERENCE = ["a", "b", "difference", "se", "low", "high", "t", "df", "p"]
TABLES = {
    "mrmc": ["F", "df1", "df2", "p", "readers", "cases", "method"],
    "mrmc_conditions": ["condition", "value", "se", "low", "high", "df", "readers"],
    "mrmc_differences": _DIFFERENCE,
    "mrmc_readers": ["condition", "reader", "value", "se", "low", "high"],
    "mrmc_reader_differences": ["reader", "a", "b", "difference", "se", "low", "high", "p"],
    "mrmc_fixed": ["analysis", "F", "df1", "df2", "p", "chi_square"],
    "mrmc_fixed_differences": ["analysis", *_DIFFERENCE],
    "mrmc_covariances": ["var", "cov1", "cov2", "cov3"],
}
ORH = "Obuchowski-Rockette-Hillis"
FEW_CASES = 10


def analyse_accuracy(
    responses: Responses, merits: Sequence[Merit], *, covariance: Covariance = "jackknife"
) -> Results:
    """Each reader's figures, and the Obuchowski–Rockette–Hillis test of the conditions.

    `mrmc` has one row for each figure of merit. Where it has no p, its `method` says why.
    """
    results = Results()
    rows: dict[str, list[Row]] = {name: [] for name in TABLES}
    for merit in merits:
        figures = figures_of_merit(responses, merit)
        method = covariance if merit == "auc" and _one_case_each(responses) else "jackknife"
        if merit == "auc" and method != covariance:
            results.notes.append(
                "DeLong's covariances need independent cases, and some patients have several. "
                "The jackknife over patients is used instead."
            )
        for name, found in _tables(figures, merit, method).items():
            rows[name] += [{"fom": merit} | row for row in found]
        results.notes += _limits(figures, MERIT_NAMES[merit])
    results.notes = list(dict.fromkeys(results.notes))
    results.tables = {
        name: pd.DataFrame(rows[name], columns=["fom", *columns])
        for name, columns in TABLES.items()
    }
    return results


def _one_case_each(responses: Responses) -> bool:
    return bool(responses.readings["patient"].nunique() == responses.readings["case"].nunique())


def _tables(figures: Figures, merit: Merit, method: Covariance) -> dict[str, list[Row]]:
    tested = figures.take(figures.testable)
    if not len(tested.values):
        return _untested(figures.take(np.isfinite(figures.values)))
    covariance = mrmc.covariances(tested, method)
    tables = {
        "mrmc_conditions": list(_conditions(tested, covariance, merit)),
        "mrmc_readers": list(_readers(tested, covariance, merit)),
        "mrmc_reader_differences": mrmc.reader_differences(tested, covariance),
        "mrmc_covariances": [mrmc.components(tested, covariance)],
    }
    tables["mrmc_readers"] += _plain_figures(figures.take(~figures.testable))
    return tables | _tests(tested, covariance, method)


def _untested(figures: Figures) -> dict[str, list[Row]]:
    readers = _plain_figures(figures)
    values = pd.Series(figures.values).groupby(figures.cells["condition"], sort=False)
    means = [{"condition": c, "value": own.mean(), "readers": len(own)} for c, own in values]
    test = _sizes(figures) | {"method": "not tested: a class has fewer than two cases"}
    return {"mrmc": [test], "mrmc_conditions": means, "mrmc_readers": readers}


def _plain_figures(figures: Figures) -> list[Row]:
    rows: list[Row] = figures.cells.assign(value=figures.values).to_dict("records")
    return rows


def _sizes(figures: Figures) -> Row:
    return {"readers": figures.cells["reader"].nunique(), "cases": figures.left_out.shape[1]}


def _tests(figures: Figures, covariance: Floats, method: Covariance) -> dict[str, list[Row]]:
    anova = mrmc.fit(figures, covariance)
    if anova is None:
        single = figures.cells["condition"].nunique() == 1
        why = "there is one condition" if single else "no readers link all the conditions"
        return {"mrmc": [_sizes(figures) | {"method": f"not tested: {why}"}]}
    (main, *others), differences = mrmc.f_tests(anova), mrmc.differences(anova, figures)
    readers = "readers nested in conditions, " if anova.nested else ""
    name = f"{ORH}, {readers}{main['analysis']}, {method} covariances"
    if np.isnan(main["p"]):
        name = "not tested: the differences do not vary over readers or cases"
    return {
        "mrmc": [main | _sizes(figures) | {"method": name}],
        "mrmc_differences": [row for row in differences if row["analysis"] == main["analysis"]],
        "mrmc_fixed": others,
        "mrmc_fixed_differences": [r for r in differences if r["analysis"] != main["analysis"]],
    }


def _conditions(figures: Figures, covariance: Floats, merit: Merit) -> Iterator[Row]:
    for condition, own in figures.cells.groupby("condition", sort=False).indices.items():
        found = mrmc.mean_figure(figures.values[own], covariance[np.ix_(own, own)])
        if merit in SHARES:
            low, high = _share_limits(found, figures.held[own])
        else:
            low, high = np.clip([found.student()[end] for end in ("low", "high")], 0, 1)
        row = {"value": found.value, "se": found.se, "low": low, "high": high, "df": found.df}
        yield {"condition": condition, "readers": len(own)} | row


def _readers(figures: Figures, covariance: Floats, merit: Merit) -> Iterator[Row]:
    held, rarer = figures.held, figures.rarer_class
    for at, row in enumerate(_plain_figures(figures)):
        found = mrmc.mean_figure(figures.values[[at]], covariance[np.ix_([at], [at])])
        if merit in SHARES:
            low, high = _share_limits(found, held[[at]])
        else:
            low, high = _logit_limits(found, df=rarer[at] - 1)
        yield row | {"se": found.se, "low": low, "high": high}


def _share_limits(found: Estimate, held: Bools) -> tuple[float, float]:
    sizes = {"observations": held.sum(), "units": held.any(axis=0).sum()}
    return share_interval(found.value, found.se**2, found.df, **sizes)


def _logit_limits(found: Estimate, *, df: float) -> tuple[float, float]:
    """A symmetric interval about a high area misses on its low side."""
    if not (found.se > 0 and 0 < found.value < 1):
        return np.nan, np.nan
    margin = special.stdtrit(df, 0.975) * found.se / (found.value * (1 - found.value))
    low, high = special.expit(special.logit(found.value) + np.array([-margin, margin]))
    return low, high


def _limits(figures: Figures, name: str) -> list[str]:
    if not figures.testable.any():
        return [f"A class has fewer than two cases, so the {name} has no interval and no test."]
    notes = []
    if not figures.testable.all():
        cells = figures.cells[~figures.testable]
        who = ", ".join(f"{r} in {c}" if c else str(r) for c, r in cells.to_numpy()[:10])
        notes.append(
            f"The mean {name} and its test leave out the readers who had fewer than two cases of "
            f"a class: {who}{', ...' if len(cells) > 10 else ''}."
        )
    if figures.rarer_class[figures.testable].min() < FEW_CASES:
        notes.append(
            f"Some figures of accuracy rest on fewer than {FEW_CASES} normal cases or cancers, so "
            "their intervals and tests are rough."
        )
    return notes
