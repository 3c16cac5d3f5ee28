"""Texture apart from place: each patch against what other patients' tissue is like there."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.spatial import KDTree

from mammogaze.core.arrays import Bools, Floats, Ints, Pair
from mammogaze.core.seeds import stream
from mammogaze.core.settings import Settings, setting
from mammogaze.core.tables import Table
from mammogaze.texture.bands import (
    BandSettings,
    WaveletBands,
    band_named,
    distinct_bands,
    tissue_energies,
)
from mammogaze.texture.places import PlaceMap

if TYPE_CHECKING:
    import xarray as xr

TEXTURE, CONTROL = "texture", "control"  # fields of a Band
TREND = "place_trend"
REFERENCE_PATCHES = 200
# Each term is a product of quadratic splines, as {coordinate of PlaceMap: number of splines}.
# Saved models hold weights for exactly these, so a change needs a new format of their file.
TERMS = ({0: 4, 1: 4, 2: 6}, {3: 6, 4: 6}, {5: 5}, {6: 5, 7: 8})
SPLINES = sum(int(np.prod(list(term.values()))) for term in TERMS)
RIDGE = 3.0  # in patches
FEWEST_OTHER_PATIENTS = 2
CONTROL_IMAGES, NEAREST_CONTROLS = 40, 16
ENERGY_FLOOR = 1e-4  # of the image's mean: a flat patch has no logarithm
ANY_VIEW = ""
_ANATOMY = slice(6)
_SIDES = ("l", "r", "left", "right")


class PlaceSettings(Settings):
    place_free: bool = setting(
        True,
        "Whether the tests and ART take texture that is corrected for the skin line, for its "
        "place in the breast, and for zoom.",
        paper=False,
    )


@dataclass(frozen=True, eq=False)
class Patches:
    """Rows of `PlaceMap.coordinates`, and of the distinct bands' log energies, on their slices."""

    coordinates: Floats
    log_energies: Floats
    slices: Ints

    def slice_means(self, values: Floats, slices: Ints) -> Floats:
        """The mean of these patches' `values` on each of `slices`, or between the nearest two."""
        numbers = np.unique(self.slices)
        means = np.array([values[self.slices == number].mean(axis=0) for number in numbers])
        weights = [np.interp(slices, numbers, unit) for unit in np.eye(len(numbers))]
        return np.asarray(np.column_stack(weights) @ means)

    @cached_property
    def moments(self) -> Floats:
        """[XᵀX, XᵀY] of the splines X and the log energies Y, about each slice's means."""
        x = splines(self.coordinates)
        x -= self.slice_means(x, self.slices)
        return x.T @ np.hstack([x, self.log_energies])


class SliceSurvey(NamedTuple):
    """Patches of one slice, as places and energies. `references` and `regions` are rows of them."""

    number: int
    coordinates: Floats
    energies: Floats
    references: Ints
    regions: Ints


def survey_slice(
    pixels: Floats,
    places: PlaceMap,
    centers: Floats,
    *,
    size_px: Pair,
    side_px: int,
    bands: BandSettings,
    references: int = REFERENCE_PATCHES,
    number: int = 1,
) -> SliceSurvey:
    lattice = places.lattice(references) if references else np.empty((0, 2))
    distinct, repeated = np.unique(places.on_tissue(centers), axis=0, return_inverse=True)
    points, known = np.vstack([lattice, distinct]), len(lattice)
    measured = tissue_energies(pixels, places.mask, points, size_px, side_px, bands)
    energies, coordinates = measured[distinct_bands(bands)], places.coordinates(points, size_px)
    return SliceSurvey(number, coordinates, energies.to_numpy(), np.arange(known), known + repeated)


@dataclass(frozen=True, eq=False)
class Survey:
    """One view at one scale: `references` that cover its tissue, and the `regions` of interest."""

    references: Patches
    regions: Patches

    @classmethod
    def of(
        cls,
        pixels: Floats,
        places: PlaceMap,
        centers: Floats,
        *,
        size_px: Pair,
        side_px: int,
        bands: BandSettings,
    ) -> "Survey":
        flat = survey_slice(pixels, places, centers, size_px=size_px, side_px=side_px, bands=bands)
        return cls.of_slices([flat])

    @classmethod
    def of_slices(cls, slices: Sequence[SliceSurvey]) -> "Survey":
        """Some of the slices must have references."""
        known = np.vstack([part.energies[part.references] for part in slices])
        floors = np.maximum(ENERGY_FLOOR * known.mean(axis=0), np.finfo(float).tiny)
        first = np.log(np.maximum(known[0], floors))  # less this, a flat image gives exactly 0

        def patches(rows: list[Ints]) -> Patches:
            parts = [
                (part.coordinates[at], part.energies[at])
                for part, at in zip(slices, rows, strict=True)
            ]
            coordinates, energies = map(np.vstack, zip(*parts, strict=True))
            numbers = np.repeat([part.number for part in slices], [*map(len, rows)])
            return Patches(coordinates, np.log(np.maximum(energies, floors)) - first, numbers)

        references = patches([part.references for part in slices])
        return cls(references, patches([part.regions for part in slices]))

    def deviations(self, trend: Floats) -> tuple[Floats, Floats]:
        """Log energies less the trend and this slice's own level: the references', the regions'."""
        references, regions = (
            patches.log_energies - splines(patches.coordinates) @ trend
            for patches in (self.references, self.regions)
        )
        level = partial(self.references.slice_means, references)
        return references - level(self.references.slices), regions - level(self.regions.slices)


@dataclass(frozen=True, eq=False)
class PlaceFree:
    """For each survey, (regions, bands): energies as multiples of what is usual at their place.

    controls: the same, each of a random reference patch at a like place in another patient.
    trends: of all patients, for each kind of view: (splines, bands).
    """

    ratios: list[Floats]
    controls: list[Floats]
    trends: dict[str, Floats]


def free_of_place(
    surveys: Sequence[Survey],
    patients: Sequence[str],
    views: Sequence[str],
    rngs: Sequence[np.random.Generator],
) -> PlaceFree:
    """Each image is set against the other patients' images of its kind of view.

    A kind that fewer than two other patients have is set against all their images.
    """
    owners, kinds = np.array(patients, object), np.array([*map(view_kind, views)], object)
    common = (k for k in sorted(set(kinds)) if len(set(owners[kinds == k])) > FEWEST_OTHER_PATIENTS)
    members = {str(kind): kinds == kind for kind in common}
    members[ANY_VIEW] = np.ones(len(surveys), bool)
    totals = {kind: _summed(surveys, chosen) for kind, chosen in members.items()}
    peers, deviations = [], []
    for survey, owner, its_kind in zip(surveys, owners, kinds, strict=True):
        kind = its_kind if its_kind in members else ANY_VIEW
        others = totals[kind] - _summed(surveys, members[kind] & (owners == owner))
        peers.append(np.flatnonzero(members[kind] & (owners != owner)))
        deviations.append(survey.deviations(_solved(others)))
    controls = []
    for survey, candidates, rng in zip(surveys, peers, rngs, strict=True):
        lenders = rng.permutation(candidates)[:CONTROL_IMAGES]
        lent = [(surveys[at], deviations[at][0]) for at in lenders]
        controls.append(np.exp(_controls(survey, lent, rng)))
    trends = {kind: _solved(total) for kind, total in totals.items()}
    return PlaceFree([np.exp(regions) for _, regions in deviations], controls, trends)


def view_kind(view: str) -> str:
    """The projection in a view's name, or else the name without its side.

    >>> [view_kind(name) for name in ("LCC", "right_mlo", "R-CC prior", "Left ML", "R")]
    ['CC', 'MLO', 'CC', 'ml', 'side']
    """
    named = re.search(r"(?<![A-Z])(?:[LR]|LEFT|RIGHT)?(CC|MLO)[LR]?(?![A-Z])", view.upper())
    words = [word for word in re.findall(r"[^\W_]+", view.casefold()) if word not in _SIDES]
    return named[1] if named else " ".join(words) or ("side" if view else ANY_VIEW)


def splines(coordinates: Floats) -> Floats:
    """(points, SPLINES): every term's products of B-splines."""

    def along(values: Floats, count: int) -> Floats:
        knots = np.r_[0, 0, np.linspace(0, 1, count - 1), 1, 1]
        from scipy.interpolate import BSpline  # slow to import, and most tables never need it

        return np.asarray(BSpline(knots, np.eye(count), 2)(values))

    def product(a: Floats, b: Floats) -> Floats:
        return (a[:, :, None] * b[:, None, :]).reshape(len(a), a.shape[1] * b.shape[1])

    factors = ([along(coordinates[:, at], n) for at, n in term.items()] for term in TERMS)
    return np.hstack([reduce(product, term) for term in factors])


def _summed(surveys: Sequence[Survey], chosen: Bools) -> Floats:
    return np.asarray(sum(surveys[at].references.moments for at in np.flatnonzero(chosen).tolist()))


def _solved(moments: Floats) -> Floats:
    normal, products = np.hsplit(moments, [SPLINES])
    factor = linalg.cho_factor(normal + RIDGE * np.eye(SPLINES))
    return np.asarray(linalg.cho_solve(factor, products))


def _controls(
    survey: Survey, peers: list[tuple[Survey, Floats]], rng: np.random.Generator
) -> Floats:
    """`peers` have their references' deviations. Without any, a control is usual in every band."""
    wanted = survey.regions.coordinates[:, _ANATOMY]
    if not peers or not len(wanted):
        return np.zeros(survey.regions.log_energies.shape)
    places = np.vstack([peer.references.coordinates[:, _ANATOMY] for peer, _ in peers])
    nearest = range(1, min(NEAREST_CONTROLS, len(places)) + 1)
    alike = KDTree(places, balanced_tree=False).query(wanted, list(nearest))[1]
    drawn = alike[np.arange(len(wanted)), rng.integers(len(nearest), size=len(wanted))]
    return np.asarray(np.vstack([deviations for _, deviations in peers])[drawn])


@dataclass(frozen=True)
class Surveyed:
    """An image's survey, and the table's `rows` that its regions are, in an order of their own.

    case, view: they name the image, and so its random numbers.
    window_px, window_mm: the width of its patches, the second NaN without a pixel size.
    """

    survey: Survey
    rows: pd.Index
    patient: str
    case: str
    view: str
    window_px: float
    window_mm: float


def place_free_columns(
    images: Sequence[Surveyed], bands: BandSettings, seed: int
) -> tuple[pd.DataFrame, "xr.Dataset"]:
    """The columns texture_… and control_… for the images' rows, and the trend as arrays."""
    import xarray as xr  # slow to import, and the tests of a table do without it

    images = sorted(images, key=lambda image: (image.case, image.view))
    surveys, patients = [image.survey for image in images], [image.patient for image in images]
    keys = [(image.case.casefold(), image.view.casefold()) for image in images]
    rngs = [stream(seed, "controls", *key) for key in keys]
    freed = free_of_place(surveys, patients, [image.view for image in images], rngs)
    columns = pd.DataFrame(
        np.hstack([np.vstack(freed.ratios), np.vstack(freed.controls)]),
        np.concatenate([image.rows for image in images]),
        [column.name for column in WaveletBands(bands).place_free_columns],
    )
    width_px = np.median([image.window_px for image in images])
    width_mm = pd.Series([image.window_mm for image in images]).dropna().median()
    trend = xr.Dataset(
        {"weights": (("view", "spline", "band"), np.array(list(freed.trends.values())))},
        {"view": list(freed.trends), "band": distinct_bands(bands)},
        {"window_px": width_px, "window_mm": None if np.isnan(width_mm) else width_mm},
    )
    return columns, trend


def columns_beside(names: Sequence[str], columns: Collection[str], kind: str) -> dict[str, str]:
    """For each band that has one, its column of that kind. Equal bands share the first one's."""
    beside = {}
    for band in filter(None, map(band_named, names)):
        candidates = (getattr(source, kind) for source in (band, band_named(band.same_as)))
        if column := next(filter(columns.__contains__, candidates), None):
            beside[band.name] = column
    return beside


def read_beside(table: Table, names: Sequence[str], kind: str, *, gaps: bool) -> pd.DataFrame:
    """`columns_beside`, read from a user's table under their bands' names."""
    beside = columns_beside(names, table.columns, kind)
    values = {band: table.measurements(column, missing_ok=gaps) for band, column in beside.items()}
    return pd.DataFrame(values, table.rows)


def beside(table: pd.DataFrame, names: Sequence[str], kind: str) -> pd.DataFrame:
    """`columns_beside`, under their bands' names."""
    columns = columns_beside(names, table.columns, kind)
    return table[list(columns.values())].set_axis(list(columns), axis=1)


def in_energies(measured: pd.DataFrame, ratios: pd.DataFrame) -> pd.DataFrame:
    """`measured`, with the place-free ratios times their band's mean wherever there are any."""
    return measured.assign(**dict((ratios * measured[ratios.columns].mean()).items()))
