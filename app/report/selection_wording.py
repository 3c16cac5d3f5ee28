"""A feature selection in sentences: its findings, and its methods."""

from typing import Any

import pandas as pd

from mammogaze.core.prose import count
from mammogaze.core.results import Results
from mammogaze.report.wording import p_text
from mammogaze.stats.significance import ALPHA

_NULLS = {
    "mirror": "of a wild bootstrap (Davidson and Flachaire, 2008), in which each patient's "
    "features were mirrored about their means with probability ½, so that each class kept its "
    "spread (features piled up at one end of their range were permuted instead)",
    "permute": "with the labels permuted among patients",
    "bootstrap-rows": "with the patients resampled and the labels assigned at random",
    "bootstrap-columns": "with each feature resampled on its own and the labels assigned at random",
}


def _settings(results: Results) -> dict[str, Any]:
    settings: dict[str, Any] = results.settings.get("masses") or results.settings["select"]
    return settings


def class_names(estimate: pd.Series) -> tuple[str, str]:
    """Words that can stand in a sentence: a class called 1 cannot."""
    names = estimate["positive"], estimate["negative"]
    return names if set(names) == {"malignant", "benign"} else (f"“{names[0]}”", f"“{names[1]}”")


def findings(results: Results) -> list[str]:
    estimate, by_size = results.tables["estimate"].iloc[0], results.tables["selection"]
    best = by_size.loc[by_size["auc_loo_selected"].idxmax()]
    by_chance = ""
    if estimate["nulls"]:
        settings = _settings(results)
        training = "training" in (settings["fitness"], settings["null_fitness"])
        area = "the training area" if training else "it"
        by_chance = f"; by chance alone {area} typically reaches {best['null_median']:.2f}"
    return [
        " ".join(filter(None, [_verdict(estimate, by_size), *_figures(estimate)])),
        f"The search's own best leave-one-out area, {best['auc_loo_selected']:.2f} with "
        f"{count(best['k'], 'feature')}, is no estimate of performance{by_chance}.",
    ]


def _verdict(estimate: pd.Series, by_size: pd.DataFrame) -> str:
    classes = "{} from {}".format(*class_names(estimate))
    beats_null, held_out = estimate["p_search"] <= ALPHA, estimate["low"] > 0.5
    tested = by_size["testable"].any() and 1 / (estimate["nulls"] + 1) <= ALPHA
    if beats_null and (held_out or pd.isna(estimate["low"])):
        return f"The selected features tell {classes} better than chance."
    if beats_null:
        return (
            f"The search beats its null, but held-out patients do not confirm that the selected "
            f"features tell {classes}."
        )
    if held_out:
        doubt = "does not beat its null" if tested else "could not be tested against its null"
        return f"The selected features tell {classes} in held-out patients, but the search {doubt}."
    if estimate["nulls"] and not tested:
        return (
            f"These data cannot show whether the selected features tell {classes} better than "
            "chance: the search could not be tested against its null."
        )
    if tested or pd.notna(estimate["low"]):
        return f"In these data, the selected features tell {classes} no better than chance."
    return f"Whether the selected features tell {classes} better than chance was not tested."


def _figures(estimate: pd.Series) -> list[str]:
    figures = []
    if pd.notna(estimate["auc_nested"]):
        figures.append(
            f"The nested estimate of the area under the ROC curve is {estimate['auc_nested']:.2f} "
            f"(95% interval {estimate['low']:.2f} to {estimate['high']:.2f}; chance is 0.5)."
        )
    if estimate["nulls"]:
        figures.append(
            f"For the whole search, {p_text(estimate['p_search'])} "
            f"({count(estimate['nulls'], 'replicate')})."
        )
    return figures


def methods(results: Results) -> str:
    estimate, settings = results.tables["estimate"].iloc[0], _settings(results)
    sizes = results.tables["selection"]["k"]
    span = f"{sizes.min()} to {sizes.max()}" if len(sizes) > 1 else f"{sizes.min()}"
    sentences = [
        f"Subsets of {span} of the {count(estimate['n_features'], 'feature')} were chosen for the "
        f"{settings['fitness']} trapezoidal area under the ROC curve of Fisher's linear "
        f"discriminant with equal priors, by {_search(settings)}."
    ]
    if estimate["nulls"]:
        training = settings["null_fitness"] == "training"
        sentences.append(
            f"Following Lee and Bottema, the whole search was repeated on "
            f"{count(estimate['nulls'], 'replicate')} {_NULLS[settings['null']]}"
            f"{', maximising the training area' if training else ''}; p values were adjusted over "
            "the subset sizes by the single-step min-P method."
        )
    if "nested_folds" in results.tables:
        sentences.append(_nested(results.tables["nested_folds"], settings, chooses=len(sizes) > 1))
    return " ".join(sentences)


def _search(settings: dict[str, Any]) -> str:
    if settings["search"] == "paper":
        return (
            f"the genetic algorithm of Lee and Bottema (population {settings['population']:,}, "
            f"{count(settings['generations'], 'generation')}, mutation rate {settings['mutation']})"
        )
    return f"a beam search of width {settings['beam_width']:,} followed by single-feature swaps"


def _nested(folds: pd.DataFrame, settings: dict[str, Any], *, chooses: bool) -> str:
    size = f" and the choice of subset size (by up to {settings['inner_folds']} inner folds)"
    return (
        f"Performance was estimated by stratified {folds['fold'].max()}-fold cross-validation over "
        f"patients ({count(folds['repeat'].max(), 'repeat')}), with the search"
        f"{size if chooses else ''} repeated inside each fold. Its 95% interval is a score "
        "interval on the variance of Hanley and McNeil (1982), widened for the search."
    )
