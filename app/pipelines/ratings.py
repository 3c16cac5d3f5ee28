"""The `mrmc` command's analysis: a table of ratings, or JAFROC data."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from mammogaze.core.errors import InputError, blaming, suggest
from mammogaze.core.results import Results
from mammogaze.core.tables import read_table
from mammogaze.pipelines.jafroc import jafroc_files, unwritable
from mammogaze.pipelines.jafroc_input import read_jafroc
from mammogaze.pipelines.jafroc_sheets import is_jafroc, sheet_files
from mammogaze.pipelines.performance import analyse_responses, available_shares, with_recalls
from mammogaze.pipelines.responses import RATING_COLUMNS, require_size, table_responses
from mammogaze.results.provenance import provenance
from mammogaze.stats.merit import MERIT_NAMES, SHARES, Merit, Responses
from mammogaze.stats.performance_settings import PerformanceSettings


def analyse_ratings(
    path: Path,
    settings: PerformanceSettings | None = None,
    *,
    fom: Merit | None = None,
    by: Sequence[str] = (),
    positive: str | None = None,
    sheet: str | None = None,
) -> tuple[Results, Responses]:
    """The multi-reader analysis of a file, and the responses that it holds.

    `fom` is by default wAFROC where marks have places, and else AUC. `by` names further columns
    of a table to compare, beside `group`.
    """
    settings = settings or PerformanceSettings()
    with blaming(path):
        responses, factors, notes = _read(path, by=by, positive=positive, sheet=sheet)
        readings = responses.readings
        cells = len(readings.drop_duplicates(["reader", "condition"]))
        require_size(readings=cells * readings["case"].nunique(), cells=cells)
        responses = with_recalls(responses, settings.recall_rating)
        merit, chosen = _merit(responses, fom)
    merits = list(dict.fromkeys([merit, *available_shares(responses.readings)]))
    results = analyse_responses(responses, merits, settings, factors=factors)
    results.notes = [*notes, *chosen, *results.notes]
    if (
        merit == "auc"
        and (results.tables["mrmc_conditions"].query("fom == 'auc'").value < 0.5).any()
    ):
        results.notes.append("An AUC is below 0.5. Check that higher ratings are more suspicious.")
    results.title = f"Reader performance: {path.name}"
    results.settings = {"mrmc": asdict(settings) | {"fom": merit}}
    results.provenance = provenance(sheet_files(path) if path.is_dir() else [path])
    return results, responses


def converted(path: Path, responses: Responses, results: Results) -> dict[str, bytes]:
    """The JAFROC workbook of ratings that came in another form. Where none fits, a note says so."""
    if path.is_file() and is_jafroc(path):
        return {}
    results.notes += filter(None, [unwritable(responses)])
    return jafroc_files(responses)


def _read(
    path: Path, *, by: Sequence[str], positive: str | None, sheet: str | None
) -> tuple[Responses, list[str], list[str]]:
    if sheet is None and is_jafroc(path):
        if by or positive is not None:
            raise InputError(
                "JAFROC data have no further columns", "Leave out --by and --positive."
            )
        responses, notes = read_jafroc(path)
        return responses, [], notes
    expected = [name for names in RATING_COLUMNS.values() for name in names]
    table = read_table(path, sheet=sheet, expect=expected)
    return table_responses(table, positive=positive, by=by)


def _merit(responses: Responses, wanted: Merit | None) -> tuple[Merit, list[str]]:
    """The figure of merit that the data allow, and notes on the choice."""
    readings, located = responses.readings, responses.lesions is not None
    merit: Merit = wanted or ("wafroc" if located else "auc")
    if merit not in MERIT_NAMES:
        raise InputError(
            f"there is no figure of merit {merit!r}", suggest(merit.lower(), MERIT_NAMES)
        )
    normal, diseased = ((readings["truth"] == truth).any() for truth in (0, 1))
    if merit in SHARES and "recall" not in readings:
        remedy = "Give --recall-rating, or add a column `recall`."
        raise InputError(f"{merit} needs to know which readings were positive", remedy)
    if merit not in ("auc", *SHARES) and not located:
        remedy = "Give a JAFROC workbook of FROC data, or use --fom auc."
        raise InputError(
            f"{MERIT_NAMES[merit]} needs rated marks, and only cases are rated", remedy
        )
    if not diseased and merit != "specificity":
        remedy = "Check the truth, or use --fom specificity with --recall-rating."
        raise InputError(f"there are no diseased cases, which {MERIT_NAMES[merit]} needs", remedy)
    if not normal and merit == "wafroc":
        return "wafroc1", [
            "There are no normal cases, so wAFROC1 takes the place of wAFROC. It counts the false "
            "marks on diseased cases."
        ]
    if not normal and merit not in ("wafroc1", "sensitivity"):
        instead = "wafroc1" if located else "sensitivity with --recall-rating"
        remedy = f"Check the truth, or use --fom {instead}."
        raise InputError(f"there are no normal cases, which {MERIT_NAMES[merit]} needs", remedy)
    if located and merit == "auc":
        return merit, ["Each reading's rating is its highest mark; one without marks ranks lowest."]
    return merit, [] if wanted else [f"The figure of merit is {MERIT_NAMES[merit]}."]
