"""A feature selection in sentences: its findings, and its methods."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mammogaze.core.prose import count
from mammogaze.core.results import Results
from mammogaze.core.schema.masses import ESTIMATE, NESTED_FOLDS, SELECTED_FEATURES, SELECTION
from mammogaze.report.links import Finding, Rows
from mammogaze.report.methods import Methods, Step
from mammogaze.report.wording import p_text
from mammogaze.stats.selection_limits import (
    LARGEST_SUBSET,
    LOWER_INFLATION,
    PLAIN_GAP_P,
    UPPER_INFLATION,
    trend_terms,
)
from mammogaze.stats.significance import ALPHA
from mammogaze.texture.mass_settings import MassFeatureSettings, feature_meanings, has_mass_features

_NULLS = {
    "mirror": "of a wild bootstrap (Davidson and Flachaire, 2008), in which each patient's "
    "features were mirrored about their means with probability ½, so that each class kept its "
    "spread",
    "permute": "with the labels permuted among patients",
    "bootstrap-rows": "with the patients resampled and the labels assigned at random",
    "bootstrap-columns": "with each feature resampled on its own and the labels assigned at random",
}
_MIRROR_DETAILS = (
    "That null is mammogaze's own, not Lee and Bottema's. The mean was that of the two classes, "
    f"weighted by their precision, or each class's own where Welch's t gave p < {PLAIN_GAP_P}; a "
    "feature with its least or its largest value in half of the rows or more was permuted instead."
)


def _settings(results: Results) -> dict[str, Any]:
    settings: dict[str, Any] = results.settings.get("masses") or results.settings["select"]
    return settings


def class_names(estimate: pd.Series) -> tuple[str, str]:
    """Words that can stand in a sentence: a class called 1 cannot."""
    names = estimate["positive"], estimate["negative"]
    return names if set(names) == {"malignant", "benign"} else (f"“{names[0]}”", f"“{names[1]}”")


def meanings_of(results: Results) -> dict[str, str]:
    """Plain words for the mass features. A table given to `select` may hold the usual ones."""
    settings = MassFeatureSettings().model_dump() | results.settings.get("masses", {})
    return feature_meanings(settings["cooccurrence_distances_mm"], settings["cooccurrence_levels"])


def findings(results: Results) -> list[str]:
    estimate, by_size = results[ESTIMATE].iloc[0], results[SELECTION]
    best = by_size.loc[by_size["auc_loo_selected"].idxmax()]
    by_chance = ""
    if estimate["nulls"]:
        settings = _settings(results)
        training = "training" in (settings["fitness"], settings["null_fitness"])
        subject = "the training AUC" if training else "it"
        by_chance = f"; by chance alone {subject} typically reaches {best['null_median']:.2f}"
    may_follow_size = has_mass_features(results[SELECTED_FEATURES]["feature"])
    verdict = _verdict(estimate, by_size, may_follow_size=may_follow_size)
    links = {
        "selected features": Rows(SELECTED_FEATURES, {"k": estimate["k"]}, "The final features")
    }
    if NESTED_FOLDS in results:
        links["nested estimate"] = Rows(NESTED_FOLDS, title="The outer folds")
    subset = count(best["k"], "feature")
    return [
        Finding(" ".join([verdict, *_figures(estimate)]), links, rank="headline"),
        Finding(
            f"The search's own best leave-one-out AUC, {best['auc_loo_selected']:.2f} with "
            f"{subset}, is no estimate of performance{by_chance}.",
            {subset: Rows(SELECTED_FEATURES, {"k": best["k"]}, f"The best {subset}")},
        ),
    ]


def _verdict(estimate: pd.Series, by_size: pd.DataFrame, *, may_follow_size: bool) -> str:
    classes = "{} from {}".format(*class_names(estimate))
    beats_null, held_out = estimate["p_search"] <= ALPHA, estimate["low"] > 0.5
    tested = by_size["testable"].any() and 1 / (estimate["nulls"] + 1) <= ALPHA
    size_matters = may_follow_size or "size" in estimate
    if beats_null and (held_out or pd.isna(estimate["low"])):
        if size_matters:
            return _verdict_beyond_size(estimate, classes)
        return f"The selected features tell {classes} better than chance."
    may_be_size = size_matters and not _is_beyond_size(estimate)
    caution = " Size alone may be the cause." if may_be_size else ""
    if beats_null:
        return (
            f"The search beats its null, but held-out patients do not confirm that the selected "
            f"features tell {classes}.{caution}"
        )
    if held_out:
        doubt = "does not beat its null" if tested else "could not be tested against its null"
        return f"Held-out patients favour the selected features, but the search {doubt}.{caution}"
    if estimate["nulls"] and not tested:
        return (
            f"These data cannot show whether the selected features tell {classes} better than "
            "chance: the search could not be tested against its null."
        )
    if tested or pd.notna(estimate["low"]):
        return (
            f"In telling {classes}, the selected features are not shown to be better than chance."
        )
    return f"Whether the selected features tell {classes} better than chance was not tested."


def _is_beyond_size(estimate: pd.Series) -> bool:
    """As the search itself: by its null, and by held-out patients unless those were skipped."""
    return (
        "size" in estimate
        and estimate["p_beyond_size"] <= ALPHA
        and not estimate["gain_over_size"] <= 0
    )


def _verdict_beyond_size(estimate: pd.Series, classes: str) -> str:
    """For a search that beats chance."""
    if _is_beyond_size(estimate):
        return f"The selected features tell {classes} better than chance, and beyond size alone."
    if "size" not in estimate:
        why = "many mass features follow size, and the gain over size alone was not tested"
    elif estimate["p_beyond_size"] <= ALPHA:
        why = "the features differ at equal size, but held-out patients show no gain over it"
    else:
        why = "the features are not shown to add to it"
    return f"The search beats chance in telling {classes}, but size alone may be the cause: {why}."


def _figures(estimate: pd.Series) -> Iterator[str]:
    if pd.notna(estimate["auc_nested"]):
        yield (
            f"The nested estimate of the AUC is {estimate['auc_nested']:.2f} "
            f"(95% interval {estimate['low']:.2f} to {estimate['high']:.2f}; chance is 0.5)."
        )
    if nulls := estimate["nulls"]:
        yield f"For the whole search, {p_text(estimate['p_search'])} ({count(nulls, 'replicate')})."
        if "p_permutation" in estimate:
            yield f"With permuted labels, {p_text(estimate['p_permutation'])}."
    if "size" in estimate:
        alone = f"Size alone ({estimate['size']}) has an AUC of {estimate['auc_size']:.2f}"
        together = f", and size with the selected features {estimate['auc_with_size']:.2f} (nested)"
        yield f"{alone}{together if pd.notna(estimate['auc_with_size']) else ''}."
        if nulls:
            yield f"For a difference beyond size, {p_text(estimate['p_beyond_size'])}."


def methods(results: Results) -> str:
    estimate, settings = results[ESTIMATE].iloc[0], _settings(results)
    sizes, (positive, negative) = results[SELECTION]["k"], class_names(estimate)
    span = f"{sizes.min()} to {sizes.max()}" if len(sizes) > 1 else f"{sizes.min()}"
    sentences = [
        f"In {estimate['n_positive']:,} {positive} and {estimate['n_negative']:,} {negative} rows "
        f"from {count(estimate['n_patients'], 'patient')}, subsets of {span} of the "
        f"{count(estimate['n_features'], 'feature')} were chosen for the "
        f"{settings['fitness']} trapezoidal AUC of Fisher's linear "
        f"discriminant with equal priors, by {_search(settings)}."
    ]
    if estimate["nulls"]:
        training = settings["null_fitness"] == "training"
        sentences.append(
            "As Lee and Bottema (2003) proposed, the whole search was repeated on data in which "
            f"the classes do not differ{', maximising the training AUC' if training else ''}. "
            f"These were {count(estimate['nulls'], 'replicate')} {_NULLS[settings['null']]}."
        )
        if settings["null"] == "mirror":
            sentences.append(_MIRROR_DETAILS)
        if len(sizes) > 1:
            sentences.append(
                "The p values were adjusted over the subset sizes by the single-step min-P method "
                "(Westfall and Young, 1993)."
            )
        if "p_permutation" in estimate:
            sentences.append(f"An exact p came from as many replicates {_NULLS['permute']}.")
    if NESTED_FOLDS in results:
        sentences.append(_nested(results[NESTED_FOLDS], settings, chooses=len(sizes) > 1))
    if "size" in estimate:
        sentences += _beyond_size(estimate, largest=min(LARGEST_SUBSET, sizes.max()))
    sentences.append(f"The final discriminant had {count(estimate['k'], 'feature')}.")
    return Methods({Step.SELECTION: " ".join(sentences)})


def _search(settings: dict[str, Any]) -> str:
    if settings["search"] == "paper":
        return (
            f"the genetic algorithm of Lee and Bottema (2003; "
            f"population {settings['population']:,}, "
            f"{count(settings['generations'], 'generation')}, mutation rate {settings['mutation']})"
        )
    return (
        f"a beam search of mammogaze's own (the best {settings['beam_width']:,} subsets grew by "
        f"one feature; the {settings['beam_scored']:,} with the largest Mahalanobis distance were "
        f"scored, as was every extension of the best {settings['beam_unscreened']:,}; "
        "single-feature swaps followed)"
    )


def _beyond_size(estimate: pd.Series, *, largest: int) -> Iterator[str]:
    if estimate["nulls"]:
        yield (
            f"A difference beyond size ({estimate['size']}) was tested by the procedure of "
            "Freedman and Lane (1983) with sign flips by patient (Winkler et al., 2014), on "
            f"{count(estimate['nulls'], 'replicate')}. Its trend and its statistic are mammogaze's "
            "own: each feature's normal scores were regressed on a spline of the normal scores of "
            f"size ({trend_terms(estimate['n_patients'])} degrees of freedom) and on the classes' "
            "logistic fit to that spline, and the statistic was the mean of the best AUCs that the "
            f"beam search found with up to {largest} of the residuals."
        )
    if pd.notna(estimate["auc_with_size"]):
        yield (
            "The gain over size was the held-out AUC of each fold's features together with size, "
            "less the AUC of size alone."
        )


def _nested(folds: pd.DataFrame, settings: dict[str, Any], *, chooses: bool) -> str:
    size = f" and the choice of subset size (by up to {settings['inner_folds']} inner folds)"
    return (
        f"Performance was estimated by stratified {folds['fold'].max()}-fold cross-validation over "
        f"patients ({count(folds['repeat'].max(), 'repeat')}), with the search"
        f"{size if chooses else ''} repeated inside each fold. Its 95% interval is a score "
        "interval on the variance of Hanley and McNeil (1982). To allow for the search, its "
        f"standard error was multiplied by {LOWER_INFLATION} below and {UPPER_INFLATION} above; "
        "these factors are mammogaze's own, and were chosen by simulation."
    )
