"""Band energies at places that the user names, without a study."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from mammogaze.core.arrays import Floats
from mammogaze.core.checks import enforce
from mammogaze.core.errors import InputError, Remark
from mammogaze.core.images.greys import Greys, grey_failures
from mammogaze.core.parallel import SERIAL, Runner
from mammogaze.core.prose import some
from mammogaze.core.results import Results
from mammogaze.core.schema.models import BANDS
from mammogaze.core.views import View
from mammogaze.io.places import ImageOptions, Places
from mammogaze.texture.bands import BandSettings, WaveletBands, every_band, require_room
from mammogaze.texture.patches import measure_patches, patch_window, windows_at
from mammogaze.texture.place_free import (
    FEWEST_OTHER_PATIENTS,
    TREND,
    Survey,
    Surveyed,
    place_free_columns,
)
from mammogaze.texture.places import PlaceMap

MOST_STORED_BYTES = 2**28
SEED = 1  # of the controls


@dataclass(frozen=True)
class _Measured:
    energies: pd.DataFrame
    patches: Floats
    surveyed: Surveyed | None
    notes: tuple[str, ...]
    greys: Greys


def measure_bands(
    places: Places,
    settings: BandSettings,
    *,
    side_px: int,
    options: ImageOptions,
    place_free: bool,
    keep_patches: bool,
    runner: Runner = SERIAL,
    accept: Collection[str] = (),
) -> Results:
    """The table `bands`, with a row for each place. A patch is `side_px` of the image's pixels.

    Whole breasts of several patients also give each place's texture against what is usual there.
    """
    require_room(side_px, settings)
    family = WaveletBands(settings)
    images, white, notes = places.open(options, partial(_large_enough, side_px))
    if slid := sum(_slid(view, xy, side_px) for view, rows in images for xy in rows.to_numpy()):
        notes.insert(0, f"Patches that were slid inward from an image's edge: {slid:,}.")
    if keep_patches and 4 * side_px**2 * len(places.rows) > MOST_STORED_BYTES:
        keep_patches = False
        notes.append("There are too many patches to store their pixels, so only their bands are.")
    written = {name for b in every_band().values() for name in (b.name, b.texture, b.control)}
    if stale := [name for name in places.rows if name in written]:
        notes.append(Remark(f"The table's own {len(stale)} band columns were replaced."))
    patients = {view.patient or view.case for view, _ in images}
    survey = place_free and len(patients) > FEWEST_OTHER_PATIENTS
    measure = partial(_measure_image, family, side_px, keep_patches, survey)
    parts = list(runner.map(measure, images, "Images"))
    greys = [(view.source_name, part.greys) for (view, _), part in zip(images, parts, strict=True)]
    notes += enforce(grey_failures(greys), accept)
    notes += dict.fromkeys(note for part in parts for note in part.notes)
    measured, columns, arrays = pd.concat(part.energies for part in parts), family.columns, {}
    if keep_patches:
        order = measured.index.get_indexer(places.rows.index)
        pixels = np.concatenate([part.patches for part in parts])[order]
        arrays["patches"] = xr.Dataset({"patch": (("region", "y", "x"), pixels)})
    surveyed = [part.surveyed for part in parts if part.surveyed]
    if len(surveyed) == len(images):
        texture, arrays[TREND] = place_free_columns(surveyed, settings, SEED)
        measured, columns = measured.join(texture), columns + family.place_free_columns
    elif survey:
        unfit = [images[at][0].case for at, part in enumerate(parts) if not part.surveyed]
        notes.append(
            "There are no place-free columns, as these images show no whole breast, or their rows "
            f"name no one patient: {some(unfit)}."
        )
    table = places.rows.drop(columns=stale).join(measured).reset_index(drop=True)
    used = dict(settings) | dict(white) | {"patch_px": side_px}
    return Results.of(
        {BANDS.plus(*columns): table}, arrays=arrays, notes=notes, settings={"bands": used}
    )


def _large_enough(side_px: int, view: View) -> View:
    columns, rows = view.size_px
    if min(columns, rows) < side_px:
        raise InputError(
            f"the image has {columns} × {rows} pixels, and a patch is {side_px} a side",
            "Use a larger image, or a smaller `patch_px=`.",
        )
    return view


def _slid(view: View, center: Floats, side_px: int) -> bool:
    left, top, *_ = patch_window(tuple(center), (side_px, side_px), view.size_px)
    return bool(np.abs(np.add((left, top), side_px / 2) - center).max() > 0.5)


def _measure_image(
    family: WaveletBands, side_px: int, keep: bool, survey: bool, task: tuple[View, pd.DataFrame]
) -> _Measured:
    view, rows = task
    image, centers, size_px = view.read(), rows.to_numpy(), (side_px, side_px)
    tissue = view.tissue_in(image.pixels) if family.relative or survey else None
    windows, surveyed = windows_at(centers, size_px), None
    kept: list[Floats] = []
    energies = measure_patches(
        image.pixels, windows, family, side_px=side_px, tissue=tissue, into=kept if keep else None
    )
    patches = np.array(kept, np.float32).reshape(-1, side_px, side_px)
    if survey and view.patient and tissue is not None and (breast := PlaceMap.of(tissue)).facing:
        texture = Survey.of(
            image.pixels, breast, centers, size_px=size_px, side_px=side_px, bands=family.settings
        )
        surveyed = Surveyed(
            texture, rows.index, view.patient, view.case, view.view, side_px, np.nan
        )
    return _Measured(energies.set_axis(rows.index), patches, surveyed, image.notes, image.greys)
