"""What needs the pixels, for all readings of one case, so that its images are read together."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from mammogaze.analysis.previews import Previews, slices_to_show
from mammogaze.analysis.slices import Slices, nearest
from mammogaze.analysis.tissue_maps import coarse_tissue
from mammogaze.core.arrays import Bools, Floats, Pair
from mammogaze.core.errors import File, Problem
from mammogaze.core.images import Image
from mammogaze.core.images.greys import Greys
from mammogaze.core.seeds import stream
from mammogaze.core.stored_tables import NO_CHUNKS, PartlyWritten, RowWriter
from mammogaze.core.views import View
from mammogaze.perception.displays import SCALE
from mammogaze.perception.measures import Search, on_tissue
from mammogaze.perception.regions import RegionSettings, Scene
from mammogaze.study.readings import Reading
from mammogaze.texture.bands import WaveletBands
from mammogaze.texture.patches import PatchSettings, measure_patches, patch_window
from mammogaze.texture.place_free import (
    REFERENCE_PATCHES,
    SliceSurvey,
    Survey,
    Surveyed,
    survey_slice,
)

FEWEST_REFERENCES = 50  # on a sampled slice, whose level they give
_PATCH_SIZE = ["patch_width_px", "patch_height_px"]


@dataclass(frozen=True, kw_only=True)
class Method:
    """How regions are placed, cut and measured. Only `place_free` texture needs a survey."""

    regions: RegionSettings
    patches: PatchSettings
    family: WaveletBands
    place_free: bool
    seed: int


@dataclass(frozen=True)
class Case:
    """Its readings under their numbers, and their part of the search.

    shown: by reading and view, the rising slices that are known to have been on the screen.
    row_writer: for its patches, if there is a store.
    """

    readings: dict[int, Reading]
    search: Search
    shown: dict[int, dict[str, list[int]]]
    row_writer: RowWriter | None

    @property
    def views(self) -> dict[str, View]:
        return next(iter(self.readings.values())).views


@dataclass(frozen=True, kw_only=True)
class CaseRegions:
    """`regions` have their texture, and `patches` follow them. `surveyed` count rows from 0."""

    readings: pd.DataFrame
    regions: pd.DataFrame
    patches: PartlyWritten
    surveyed: list[Surveyed]
    previews: dict[str, xr.Dataset]
    tissue_shares: list[float]
    coarse_tissue: list[Bools]
    notes: list[str]
    greys: list[tuple[File, Greys]]
    failures: list[Problem]


def measure_case(method: Method, case: Case) -> CaseRegions:
    stacks = {name: Slices(view, method.regions.tissue_slices) for name, view in case.views.items()}
    scenes = _scenes(method, case, stacks)
    search = on_tissue(case.search, scenes, method.regions)
    numbers = search.regions.reading.tolist()
    if writer := case.row_writer:
        writer.announce(len(numbers))
    patch_deg = np.reshape([scenes[number].patch_deg for number in numbers], (-1, 2))
    regions = search.regions.assign(reader=[case.readings[at].key["reader"] for at in numbers])
    regions[_PATCH_SIZE] = regions[SCALE].to_numpy(float) * patch_deg
    # In an order of their own, which the order of the study's rows cannot change.
    ordered = regions.sort_values(["slice", "x", "y", "outcome", "reader"])
    previews, patch_of, textures = Previews(case.views), dict[int, Floats](), []
    notes: list[str] = []
    greys: list[tuple[File, Greys]] = []
    surveyed, failures = [], []
    for name, stack in stacks.items():
        view, of_view, surveys = stack.view, ordered[ordered.view == name], []
        # One scale for all of a view's patches: the middle one of its readings' usual zooms.
        size_px = sorted(scene.patch_px(name) for scene in scenes.values())[len(scenes) // 2]
        wanted = [*stack.sampled.tolist(), *slices_to_show(view), *of_view.slice]
        for image in stack.read([*wanted, *(lesion.middle_slice for lesion in view.lesions)]):
            previews.add(view, image.pixels, image.slice)
            notes += image.notes
            failures += stack.lesions_in_air(image)
            rows = of_view.index[of_view.slice == image.slice]
            if len(rows) or image.slice in stack.sampled:
                windows = regions.loc[rows, ["x", "y", *_PATCH_SIZE]].to_numpy(float)
                into: list[Floats] = []
                texture, survey = _measure(method, stack, image, windows, size_px, into)
                patch_of |= zip(rows, into, strict=True)
                textures.append(texture.set_axis(rows))
                surveys += [survey] if survey else []
        greys.append((view.source_name, image.greys))
        if surveys:
            width_mm = size_px[0] * view.pixel_mm[0] if view.pixel_mm else np.nan
            about = view.patient, view.case, name, size_px[0], width_mm
            surveyed.append(Surveyed(Survey.of_slices(surveys), of_view.index, *about))
    patches = [patch_of[row] for row in regions.index]
    return CaseRegions(
        readings=search.readings,
        regions=regions.drop(columns="reader").join(pd.concat(textures)),
        patches=writer.write(patches) if writer else PartlyWritten(patches, NO_CHUNKS, []),
        surveyed=surveyed,
        previews=previews.arrays(),
        tissue_shares=[_tissue_share(stack) for stack in stacks.values()],
        coarse_tissue=[_coarse_tissue(stack) for stack in stacks.values()],
        notes=notes,
        greys=greys,
        failures=failures,
    )


def _measure(
    method: Method, stack: Slices, image: Image, windows: Floats, size_px: Pair, into: list[Floats]
) -> tuple[pd.DataFrame, SliceSurvey | None]:
    """The columns of the patches at rows of (x, y, width, height), and the slice's survey."""
    view, side_px, centers = stack.view, method.patches.side_px, windows[:, :2]
    grid, places = stack.tissue[image.slice - 1], stack.places(image.slice)
    energies = measure_patches(
        image.pixels, windows, method.family, side_px=side_px, tissue=places.mask, into=into
    )
    boxes = [patch_window(window[:2], window[2:], view.size_px) for window in windows.tolist()]
    texture = places.ranks(centers).assign(
        pixel_mm=view.pixel_mm[0] if view.pixel_mm else np.nan,
        tissue_share=np.array([grid.share_in(*box) for box in boxes], float),
        overhangs=np.array([min(left, top) < 0 for left, top, *_ in boxes], bool),
    )
    if not method.place_free:
        return texture.join(energies), None
    references = max(REFERENCE_PATCHES // len(stack.sampled), FEWEST_REFERENCES)
    survey = survey_slice(
        image.pixels,
        places,
        centers,
        size_px=size_px,
        side_px=side_px,
        bands=method.family.settings,
        references=references if image.slice in stack.sampled else 0,
        number=image.slice,
    )
    return texture.join(energies), survey


def _tissue_share(stack: Slices) -> float:
    return float(np.mean([grid.area_px for grid in stack.tissue]) / math.prod(stack.view.size_px))


def _coarse_tissue(stack: Slices) -> Bools:
    return np.asarray(np.any([coarse_tissue(grid.mask()) for grid in set(stack.tissue)], axis=0))


def _scenes(method: Method, case: Case, stacks: dict[str, Slices]) -> dict[int, Scene]:
    scenes = {}
    for number, reading in case.readings.items():
        shown = {name: [1] for name in reading.shown if name not in reading.stacks}
        shown |= case.shown.get(number, {})
        seen = reading.shown.union(shown)
        scenes[number] = Scene(
            tissue={name: stack.tissue for name, stack in stacks.items() if name in seen},
            # On or near the sampled slices, so that few others need to be decoded.
            backgrounds=[
                (name, number)
                for name, slices in shown.items()
                for number in {nearest(np.array(slices), at) for at in stacks[name].sampled}
            ],
            scales=reading.scales,
            patch_deg=_patch_deg(reading, method.patches),
            rng=stream(method.seed, "background", *map(str.casefold, reading.key.values())),
        )
    return scenes


def _patch_deg(reading: Reading, settings: PatchSettings) -> Pair:
    if settings.patch_px is None:
        return settings.patch_deg, settings.patch_deg
    assert reading.screen
    across, down = reading.screen.px_per_deg
    return settings.patch_px / across, settings.patch_px / down
