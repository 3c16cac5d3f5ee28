"""The bands' energies and their ranks: Tables 2 and 3 of Mello-Thoms et al. (2001)."""

from typing import Any

import pandas as pd

from mammogaze.core.prose import count, series
from mammogaze.core.results import Results
from mammogaze.report.blocks import Listing, Section
from mammogaze.report.wording import band_digits

RANKS_SHOWN = 10
MOST_UNFOLDED_BANDS = 20
_EDGES = {
    "valid": "only over the area that the patch's edge does not touch",
    "zero": "with the patch padded with zeros",
    "mirror": "with the patch mirrored at its edge",
}


def section(results: Results) -> Section | None:
    if "band_summary" not in results.tables:
        return None
    summary, settings = results.tables["band_summary"], results.settings["reading"]
    ranks = _ranks(results.tables["band_ranks"])
    return Section(
        "Energy in the spatial-frequency bands",
        [
            "Each patch is split into bands. In a band's last digit, 0 is smooth in both "
            "directions, 1 is detail in both, 2 is detail along x and 3 along y. The digits before "
            "it name the band that was split: 0 is the patch, and 1 to 4 are bands 00 to 03. So "
            f"bands that are smooth throughout, such as 00, measure brightness.{_equal(summary)}",
            Listing(_caption(settings), _summary(summary), len(summary) > MOST_UNFOLDED_BANDS),
            Listing(
                "Each outcome's bands, from the highest mean energy down. Equal bands share a "
                "rank. After Table 3 of Mello-Thoms et al. (2001).",
                ranks,
            ),
            *_agreement(ranks),
        ],
        methods=_methods(summary, settings),
    )


def _equal(summary: pd.DataFrame) -> str:
    distinct = int((summary.same_as == "").sum())
    if distinct == len(summary):
        return ""
    return f" Only {distinct} of the {len(summary)} bands differ: the rest equal one of them."


def _caption(settings: dict[str, Any]) -> str:
    about = (
        "The classes are the paper's: low is under 10, and high is 50 or more. They suit its grey "
        "scale and padding, so they are for comparison only."
    )
    if settings["relative_energies"]:
        about = "Energies are multiples of the whole image's."
    return f"Energy in each band, after Table 2 of Mello-Thoms et al. (2001). {about}"


def _summary(summary: pd.DataFrame) -> pd.DataFrame:
    shown = summary.assign(
        band=summary.band.map(band_digits), same_as=summary.same_as.map(band_digits)
    )
    empty = [name for name in ("energy_class", "same_as") if (shown[name] == "").all()]
    titles = {"sd": "SD", "energy_class": "class", "same_as": "equal to"}
    return shown.drop(columns=empty).rename(columns=titles)


def _ranks(ranks: pd.DataFrame) -> pd.DataFrame:
    top = ranks[ranks["rank"] <= RANKS_SHOWN]
    cells = top.band.map(band_digits).groupby([top["rank"], top.outcome]).agg(" = ".join)
    return cells.unstack(fill_value="")[list(ranks.outcome.unique())].reset_index()


def _agreement(ranks: pd.DataFrame) -> list[str]:
    differing = ranks["rank"][ranks.drop(columns="rank").nunique(axis=1) > 1]
    if ranks.shape[1] < 3:
        return []
    if differing.empty:
        return ["These ranks are the same for every outcome."]
    return [
        f"The outcomes differ at rank{'s' * (len(differing) > 1)} {series(differing)}. Bands of "
        "like energy change places by chance, so that alone is no evidence of a difference."
    ]


def _methods(summary: pd.DataFrame, settings: dict[str, Any]) -> str:
    transform = {
        "undecimated": "separable convolution without down-sampling",
        "packets": "a decimated wavelet packet transform",
    }[settings["transform"]]
    relative = ", divided by its mean over the tissue" if settings["relative_energies"] else ""
    return (
        f"Each patch was split into {len(summary):,} bands by "
        f"{count(settings['wavelet_depth'], 'level')} of {transform} ({settings['wavelet']} "
        f"wavelet), {_EDGES[settings['edge']]}. A band's energy was its mean square{relative}."
    )
