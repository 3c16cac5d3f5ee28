"""The tables of a multi-reader analysis: figures, tests and differences, and what limits them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.prose import some
from mammogaze.core.results import Results
from mammogaze.stats import mrmc
from mammogaze.stats.bounded_intervals import area_interval, share_interval
from mammogaze.stats.merit import MERIT_NAMES, SHARES, Figures, Merit, Responses, figures_of_merit
from mammogaze.stats.mrmc import Covariance, Row
from mammogaze.stats.significance import NOT_TESTED, holm
from mammogaze.stats.two_way_jackknife import Estimate

_DIFFERENCE = ["a", "b", "difference", "se", "low", "high", "t", "df", "p"]
TABLES = {
    "mrmc": ["F", "df1", "df2", "p", "readers", "cases", "method", "df2_hillis", "p_hillis"],
    "mrmc_conditions": [
        *("condition", "value", "se", "low", "high"),
        *("low_hillis", "high_hillis", "df", "readers"),
    ],
    "mrmc_differences": [*_DIFFERENCE, "p_adjusted"],
    "mrmc_readers": ["condition", "reader", "value", "se", "low", "high"],
    "mrmc_reader_differences": ["reader", "a", "b", "difference", "se", "low", "high", "p"],
    "mrmc_fixed": ["analysis", "F", "df1", "df2", "p", "chi_square"],
    "mrmc_fixed_differences": ["analysis", *_DIFFERENCE],
    "mrmc_covariances": ["var", "cov1", "cov2", "cov3"],
}
ORH = "Obuchowski-Rockette-Hillis"
LOWER_POWER = "few readers: Hillis's df with the power "
FEW_CASES = 10
TOO_FEW = "rests on a single normal case or a single cancer"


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
    few = any(
        mrmc.df_power(it["readers"] - 1) != mrmc.HILLIS_POWER for it in rows["mrmc_conditions"]
    )
    if few or any(LOWER_POWER in row["method"] for row in rows["mrmc"]):
        results.notes.append(
            "With so few readers, Hillis's test and intervals are too bold, so ours have fewer "
            "degrees of freedom. The columns that end in _hillis hold what other programs print."
        )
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
    test = _sizes(figures) | {"method": f"{NOT_TESTED}it {TOO_FEW}"}
    return {"mrmc": [test], "mrmc_conditions": means, "mrmc_readers": readers}


def _plain_figures(figures: Figures) -> list[Row]:
    cells = zip(figures.cells.to_numpy(), figures.values, strict=True)
    return [{"condition": c, "reader": r, "value": value} for (c, r), value in cells]


def _sizes(figures: Figures) -> Row:
    return {"readers": figures.cells["reader"].nunique(), "cases": figures.left_out.shape[1]}


def _tests(figures: Figures, covariance: Floats, method: Covariance) -> dict[str, list[Row]]:
    anova = mrmc.fit(figures, covariance)
    if anova is None:
        single = figures.cells["condition"].nunique() == 1
        why = "there is one condition" if single else "no readers link all the conditions"
        return {"mrmc": [_sizes(figures) | {"method": f"{NOT_TESTED}{why}"}]}
    (main, *others), differences = mrmc.f_tests(anova), mrmc.differences(anova, figures)
    readers = "readers nested in conditions, " if anova.nested else ""
    name = f"{ORH}, {readers}{main['analysis']}, {method} covariances"
    if (power := mrmc.df_power(anova.df_e, anova.df1)) != mrmc.HILLIS_POWER:
        name += f", {LOWER_POWER}{power}"
    if np.isnan(main["p"]):
        main["df2"] = main["df2_hillis"] = np.nan
        name = f"{NOT_TESTED}the differences do not vary over readers or cases"
    return {
        "mrmc": [main | _sizes(figures) | {"method": name}],
        "mrmc_differences": _adjusted(
            [r for r in differences if r["analysis"] == main["analysis"]]
        ),
        "mrmc_fixed": others,
        "mrmc_fixed_differences": [r for r in differences if r["analysis"] != main["analysis"]],
    }


def _adjusted(pairs: list[Row]) -> list[Row]:
    """Holm's adjustment for the pairs of more than two conditions."""
    adjusted = holm(np.array([row["p"] for row in pairs]))
    return [row | {"p_adjusted": p} for row, p in zip(pairs, adjusted, strict=True)]


def _conditions(figures: Figures, covariance: Floats, merit: Merit) -> Iterator[Row]:
    for condition, own in figures.cells.groupby("condition", sort=False).indices.items():
        found = mrmc.mean_figure(figures.values[own], covariance[np.ix_(own, own)])
        symmetric = found.student()
        hillis = {f"{end}_hillis": np.clip(symmetric[end], 0, 1) for end in ("low", "high")}
        row = _figure(found, figures, own, merit) | hillis | {"df": found.df}
        yield {"condition": condition, "readers": len(own)} | row


def _readers(figures: Figures, covariance: Floats, merit: Merit) -> Iterator[Row]:
    for at, row in enumerate(_plain_figures(figures)):
        own = np.array([at])
        found = mrmc.mean_figure(figures.values[own], covariance[np.ix_(own, own)])
        yield row | _figure(found, figures, own, merit)


def _figure(found: Estimate, figures: Figures, cells: Ints, merit: Merit) -> Row:
    """Hillis's df take the covariances over cases as known. Here the rarer class adds its own."""
    normal, diseased = figures.normal_shares[cells] > 0, figures.diseased_shares[cells] > 0
    rarer = min(int(side.any(axis=0).sum()) or np.inf for side in (normal, diseased))
    found = replace(found, df=mrmc.safe_df(found.df, len(cells) - 1))
    if merit in SHARES:
        limits = share_interval(found, observations=int((normal | diseased).sum()), cases=rarer)
    else:
        limits = area_interval(replace(found, df=1 / (1 / found.df + 1 / (rarer - 1))))
    return {"value": found.value, "se": found.se} | limits


def _limits(figures: Figures, name: str) -> list[str]:
    if not figures.testable.any():
        return [f"The {name} {TOO_FEW}, so it has no interval and no test."]
    notes = []
    if not figures.testable.all():
        cells = figures.cells[~figures.testable]
        who = some(f"{r} in {c}" if c else r for c, r in cells.to_numpy())
        notes.append(
            f"The mean {name} and its test leave out the readers who had fewer than two of the "
            f"normal cases or cancers that it needs: {who}."
        )
    sides = figures.normal_shares, figures.diseased_shares
    sizes = np.count_nonzero(sides, axis=2)[:, figures.testable]
    if sizes[sizes > 0].min() < FEW_CASES:
        notes.append(
            f"Some figures of accuracy rest on fewer than {FEW_CASES} normal cases or cancers, so "
            "their intervals and tests are rough."
        )
    return notes
