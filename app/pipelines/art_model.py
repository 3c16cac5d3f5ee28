"""A trained ART model as a file of plain JSON, which holds numbers and names but no code."""

from dataclasses import asdict, fields
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, ConfigDict, Field, model_validator

from mammogaze.core.export import to_json
from mammogaze.core.results import Results
from mammogaze.pipelines.model_file import ModelFile
from mammogaze.stats.art_classifier import ArtModel, Coding, Network
from mammogaze.study.keys import TOP
from mammogaze.texture.bands import BandSettings, band_names
from mammogaze.texture.patches import PATCH_SIDE_PX

_Positive = Annotated[float, Field(gt=0)]
_Share = Annotated[float, Field(ge=0, le=1)] | None


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Measuring(_Strict):
    """How the training patches were cut and measured, so that new ones can be too.

    window_px, window_mm: the median side of the window in the training images.
    side_px: the side that it was resampled to.
    """

    bands: BandSettings
    side_px: int = Field(ge=16, le=1024)
    window_px: _Positive
    window_mm: _Positive | None
    white_level: _Positive | None

    @classmethod
    def of(cls, results: Results) -> Self | None:
        """From the results of `run` or of `bands`. None for any others."""
        used = results.settings.get("reading") or results.settings.get("bands")
        regions = results.tables.get("regions", pd.DataFrame())
        if not used or ("reading" in results.settings and regions.empty):
            return None
        side_px = used["patch_px"] or PATCH_SIDE_PX
        window_px, window_mm = side_px, np.nan
        if not regions.empty:
            window_px = regions.patch_width_px.median()
            window_mm = (regions.patch_width_px * regions.pixel_mm).dropna().median()
        return cls(
            bands=BandSettings(**{each.name: used[each.name] for each in fields(BandSettings)}),
            side_px=side_px,
            window_px=window_px,
            window_mm=None if np.isnan(window_mm) else window_mm,
            white_level=results.settings.get(TOP, used)["white_level"],
        )


class _Overall(_Strict):
    classifier: str
    accuracy: _Share
    balanced_accuracy: _Share
    low: _Share
    high: _Share
    chance: _Share


class _Area(_Strict):
    score: str
    reader: Literal["any", "named"]
    auc: _Share
    low: _Share
    high: _Share
    n_high: int
    n_low: int


class _Threshold(_Strict):
    reader: Literal["any", "named"]
    threshold: _Share
    lesions_kept: _Share
    false_removed: _Share


class _HeldOut(_Strict):
    """The rows of the cross-validation's tables of these names."""

    art_overall: list[_Overall]
    art_scores: list[_Area] = []
    art_screening: list[_Threshold] = []


class SavedModel(_Strict):
    """The content of art_model.json."""

    format: Literal["mammogaze-art"]
    format_version: Literal[1]
    measuring: Measuring | None
    held_out: _HeldOut
    network: Network
    vigilance: float
    labels: tuple[str, ...] = Field(min_length=2)
    coding: Coding
    counts: list[list[Annotated[int, Field(ge=0, lt=2**40)]]] = Field(min_length=1)
    templates: list[list[Annotated[float, Field(ge=0, le=11)]]]

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        coding = self.coding
        by_column = (coding.logged, coding.floors, coding.lows, coding.spans)
        if {len(each) for each in by_column} != {len(coding.names)} or not coding.names:
            raise ValueError("the coding does not have one entry for each input")
        if min(*coding.spans, *coding.floors) <= 0 or len(coding.readers) == 1:
            raise ValueError("the coding cannot have come from training")
        measured = 2 * len(coding.names)
        width = measured + coding.reader_code(np.zeros(1, int)).shape[1]
        if len(self.templates) != len(self.counts) or {*map(len, self.templates)} != {width}:
            raise ValueError("the templates do not fit the inputs and categories")
        if self.network == "art2" and not all(any(row[:measured]) for row in self.templates):
            raise ValueError("a template has no direction")
        if any(len(row) != len(self.labels) or not any(row) for row in self.counts):
            raise ValueError("the counts do not fit the labels")
        if self.measuring and not {*coding.names} <= {*band_names(self.measuring.bands)}:
            raise ValueError("the inputs are not among the bands that it measures")
        if all(row.classifier != "art" for row in self.held_out.art_overall):
            raise ValueError("the held-out accuracy is missing")
        return self

    @property
    def model(self) -> ArtModel:
        arrays = np.array(self.templates), np.array(self.counts)
        return ArtModel(self.network, self.vigilance, self.coding, self.labels, *arrays)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: rows for name, rows in self.held_out.model_dump().items() if rows}
        return {
            name: pd.DataFrame({k: np.nan if v is None else v for k, v in r.items()} for r in rows)
            for name, rows in tables.items()
        }


ART_FILE = ModelFile(
    name="art_model.json",
    content=SavedModel,
    max_bytes=2**27,
    noun="ART model",
    remedy="Name the art_model.json that `run` or `art --out` wrote, or train it again.",
)


def model_arrays(model: ArtModel) -> dict[str, xr.Dataset]:
    """The model as the store keeps it."""
    variables = {
        "templates": (("category", "input"), model.templates),
        "counts": (("category", "label"), model.counts),
    }
    about = {"network": model.network, "vigilance": model.vigilance, "coding": asdict(model.coding)}
    return {"art_model": xr.Dataset(variables, {"label": list(model.labels)}, about)}


def model_files(results: Results, measured: Results | None = None) -> dict[str, bytes]:
    """art_model.json, if ART was trained. `measured` gave its bands, if `results` did not."""
    if "art_model" not in results.arrays:
        return {}
    arrays = results.arrays["art_model"]
    tables = {
        name: table for name, table in results.tables.items() if name in _HeldOut.model_fields
    }
    saved = SavedModel(
        format="mammogaze-art",
        format_version=1,
        measuring=Measuring.of(measured or results),
        held_out=_HeldOut.model_validate_json(to_json(tables)),
        labels=arrays["label"].to_numpy().tolist(),
        counts=arrays["counts"].to_numpy().tolist(),
        templates=arrays["templates"].to_numpy().tolist(),
        **arrays.attrs,
    )
    return {ART_FILE.name: saved.model_dump_json().encode()}
