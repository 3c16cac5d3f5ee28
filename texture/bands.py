"""Energies of spatial-frequency bands (Mello-Thoms, Dunn, Nodine and Kundel, 2001).

A band is a path of splits. In each split 0 is low-pass on both axes, 1 high-pass on both, 2
high-pass along x only and 3 along y only. A band's name is its parent's number and its own split:
the patch is number 0, its bands 00 to 03 are numbers 1 to 4, and so on, level by level.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pywt

from mammogaze.core.arrays import Bools, Floats, Pair
from mammogaze.core.errors import InputError, suggest
from mammogaze.core.schema import Column
from mammogaze.core.settings import Settings, setting
from mammogaze.texture.patches import (
    ROUNDING_NOISE,
    FeatureFamily,
    in_batches,
    patch_window,
    tissue_picture,
)

MOST_LEVELS = 7
_SPLITS = {  # by PyWavelets' names: y then x, "d" for high-pass
    "aa": "low-pass",
    "dd": "high-pass on both axes",
    "ad": "high-pass along x",
    "da": "high-pass along y",
}
_NAME = re.compile(r"band_\d+")
_BATCH = 2  # patches whose packets fit the processor's cache


class BandSettings(Settings):
    """How a patch is split into bands. `BandSettings.paper()` gives the paper's own choices.

    Parameters
    ----------
    transform : {"undecimated", "packets"}, default "undecimated"
        The paper's plain convolutions, or true (decimated) wavelet packets.
    wavelet : str, default "db2"
        An orthonormal wavelet, by its name in PyWavelets.
    wavelet_depth : int, default 2
        Levels of splitting, up to 7. Two give 20 bands.
    edge : {"valid", "zero", "mirror"}, default "valid"
        Use only what the patch's edge does not touch, or pad it with zeros or its mirror image.
    relative_energies : bool, default False
        Divide each energy by its mean over the tissue of the whole image. `band_energies`, which
        sees no whole image, does not.

    Raises
    ------
    InputError
        If a setting is unknown or out of its range.

    Examples
    --------
    >>> BandSettings().edge, BandSettings.paper().edge
    ('valid', 'zero')
    """

    transform: Literal["undecimated", "packets"] = setting(
        "undecimated", "The paper's plain convolutions, or true (decimated) wavelet packets."
    )
    wavelet: str = setting("db2", "An orthonormal wavelet, by its name in PyWavelets.")
    wavelet_depth: int = setting(2, "Levels of splitting. Two give 20 bands.", ge=1, le=MOST_LEVELS)
    edge: Literal["valid", "zero", "mirror"] = setting(
        "valid",
        "Use only what the patch's edge does not touch, or pad it with zeros or its mirror image.",
        paper="zero",
    )
    relative_energies: bool = setting(
        False, "Divide each band's energy by its mean over the tissue of the whole image."
    )

    def check(self) -> None:
        known = [name for family in ("db", "sym", "coif", "haar") for name in pywt.wavelist(family)]
        if self.wavelet not in known:
            raise InputError(f"wavelet cannot be {self.wavelet!r}", suggest(self.wavelet, known))


class Band(NamedTuple):
    """One band, and its columns: of its energy, its place-free texture and that texture's control.

    same_as: the first band that always equals it, which may be itself. Plain convolutions commute.
    """

    name: str
    texture: str
    control: str
    path: tuple[str, ...]
    same_as: str


class WaveletBands(FeatureFamily[Floats]):
    """The energies of the bands, for patches of (n, rows, columns).

    >>> WaveletBands(BandSettings()).columns[6].meaning
    'The energy after these splits: low-pass, then high-pass along x.'
    """

    name, scale = "bands", "log"

    def __init__(self, settings: BandSettings) -> None:
        self.settings, self.relative = settings, settings.relative_energies
        self.bands = _bands(settings.transform, settings.wavelet_depth)
        self.distinct = [band for band in self.bands.values() if band.same_as == band.name]
        self.meanings = {
            name: f"The energy after these splits: {', then '.join(_SPLITS[s] for s in band.path)}."
            for name, band in self.bands.items()
        }

    def compute(self, patches: Floats) -> pd.DataFrame:
        return band_energies(patches, self.settings)

    @property
    def place_free_columns(self) -> list[Column]:
        """The place-free texture of each distinct band, and then the controls."""
        texture = "The energy of {} as a multiple of what is usual at its place."
        control = "The place-free texture of {} at a like place in another patient."
        columns = [(b.texture, texture.format(b.name), "texture") for b in self.distinct]
        columns += [(b.control, control.format(b.name), "control") for b in self.distinct]
        return [Column("number", name, text, family=of, scale="log") for name, text, of in columns]


def band_names(settings: BandSettings) -> list[str]:
    """
    >>> band_names(BandSettings())[3:6]
    ['band_03', 'band_10', 'band_11']
    """
    return list(_bands(settings.transform, settings.wavelet_depth))


def every_band() -> dict[str, Band]:
    """The bands of any depth, by name. `same_as` is that of the undecimated transform."""
    return _bands("undecimated", MOST_LEVELS)


def band_named(name: str) -> Band | None:
    """The band of that name among `every_band`, without listing the thousands that lie deeper.

    >>> band_named("band_52").path
    ('aa', 'aa', 'ad')
    """
    depths = range(1, MOST_LEVELS + 1) if _NAME.fullmatch(str(name)) else ()
    return next(filter(None, (_bands("undecimated", depth).get(name) for depth in depths)), None)


def is_band(name: str) -> bool:
    """Whether this is the documented name of a band, at any depth.

    >>> is_band("band_43"), is_band("band_44"), is_band("bandwidth")
    (True, False, False)
    """
    return band_named(name) is not None


def equal_bands(settings: BandSettings) -> dict[str, str]:
    """Each band, and the first band that always equals it.

    >>> equal_bands(BandSettings())["band_42"]
    'band_11'
    """
    return {name: band.same_as for name, band in WaveletBands(settings).bands.items()}


def distinct_bands(settings: BandSettings) -> list[str]:
    """
    >>> len(distinct_bands(BandSettings()))
    13
    """
    return [band.name for band in WaveletBands(settings).distinct]


def band_energies(patches: Floats, settings: BandSettings) -> pd.DataFrame:
    """The energy of each band of each patch: its mean square, E = Σ x² / N.

    Parameters
    ----------
    patches : ndarray of shape (n, rows, columns)
        Grey values from 0 to 255. A pixel that is NaN is missing, and so is every value of a band
        whose filter reaches it.
    settings : BandSettings
        The transform, the wavelet, its depth and the treatment of the edge.

    Returns
    -------
    DataFrame
        A row for each patch, and a column for each band, from `band_00` on.

    Raises
    ------
    InputError
        If the filters are longer than a patch.

    Examples
    --------
    Each round of low-pass filtering doubles a flat patch, and so quadruples its energy:

    >>> band_energies(np.full((1, 16, 16), 3.0), BandSettings()).iloc[0, :5].round(6).tolist()
    [36.0, 0.0, 0.0, 0.0, 144.0]
    """
    patches = patches[None] if patches.ndim == 2 else patches
    require_room(min(patches.shape[1:]), settings)
    names = band_names(settings)
    transform = _packets if settings.transform == "packets" else _undecimated
    energies = transform(patches, settings) if len(patches) else np.empty((0, len(names)))
    return pd.DataFrame(_without_noise(energies), columns=names)


def tissue_energies(
    pixels: Floats,
    tissue: Bools,
    centers: Floats,
    size_px: Pair,
    side_px: int,
    settings: BandSettings,
) -> pd.DataFrame:
    """The energies of patches at (x, y), over only what neither air nor the skin line touches.

    Where that leaves a band nothing, as in tissue thinner than the filter, the whole patch counts.
    """

    def within(mask: Bools, points: Floats) -> Floats:
        picture, windows = tissue_picture(pixels, mask, points, size_px, side_px)
        is_plain = (settings.transform, settings.edge) == ("undecimated", "valid")
        if is_plain and (windows[:, 2:] == side_px).all() and side_px <= min(picture.shape):
            return _without_noise(_of_whole_picture(picture, windows, side_px, settings))
        batches = in_batches(picture, windows, side_px)
        return np.vstack([band_energies(patches, settings).to_numpy() for patches in batches])

    energies = within(tissue, centers)
    if (gaps := np.isnan(energies)).any():
        thin = gaps.any(axis=1)
        energies[gaps] = within(np.ones_like(tissue), centers[thin])[gaps[thin]]
    return pd.DataFrame(energies, columns=band_names(settings))


def require_room(side_px: int, settings: BandSettings) -> None:
    """Refuse filters that are longer than a patch."""
    depth = settings.wavelet_depth
    rounds = 2**depth - 1 if settings.transform == "packets" else depth
    needed_px = rounds * (pywt.Wavelet(settings.wavelet).dec_len - 1) + 1
    if settings.edge == "valid" and needed_px > side_px:
        raise InputError(
            f"{depth} levels of {settings.wavelet} span {needed_px} pixels, "
            f"and a patch has {side_px}",
            'Use fewer levels, a shorter wavelet, or edge = "mirror".',
        )


@cache
def _bands(transform: str, depth: int) -> dict[str, Band]:
    paths = [path for level in range(depth) for path in product(_SPLITS, repeat=level + 1)]
    bands, first = {}, dict[object, str]()
    for at, path in enumerate(paths):
        number = f"_{at // 4}{at % 4}"
        name = f"band{number}"
        same_as = first.setdefault(path if transform == "packets" else _counts(path), name)
        bands[name] = Band(name, f"texture{number}", f"control{number}", path, same_as)
    return bands


def _counts(path: tuple[str, ...]) -> tuple[int, int, int]:
    """A band's level, and how many of its splits are high-pass along y and along x."""
    both = path.count("dd")
    return len(path), both + path.count("da"), both + path.count("ad")


def _without_noise(energies: Floats) -> Floats:
    return np.where(energies < ROUNDING_NOISE, 0.0, energies)


def _undecimated(patches: Floats, settings: BandSettings) -> Floats:
    from mammogaze.texture.filtering import patch_squares  # numba is slow to import

    taps = [_taps(settings.wavelet, level + 1) for level in range(settings.wavelet_depth)]
    by_level = [np.empty((len(patches), len(filters), len(filters))) for filters in taps]
    for at, has_gaps in enumerate(np.isnan(patches.min(axis=(1, 2)))):
        patch = np.array(patches[at], float, order="C")
        for filters, energies in zip(taps, by_level, strict=True):
            span = (0,) * filters.shape[1]
            padded = _padded(patch, len(span) - 1, settings)
            counted, count = _counted(padded, span) if has_gaps else _gapless(padded.shape, span)
            padded = np.where(np.isnan(padded), 0, padded) if has_gaps else padded
            energies[at] = patch_squares(padded, filters, counted, span) / (count or np.nan)
    return _by_band(by_level)


def _of_whole_picture(
    picture: Floats, windows: Floats, side_px: int, settings: BandSettings
) -> Floats:
    """Patches that are not resampled or padded overlap, so the picture is filtered only once."""
    from mammogaze.texture.filtering import window_squares

    require_room(side_px, settings)
    boxes = [patch_window(row[:2], row[2:], picture.shape[::-1]) for row in windows.tolist()]
    corners, by_level = np.array([box[:2] for box in boxes], int).reshape(-1, 2), []
    grey = np.fmin(np.fmax(picture, 0), 255, dtype=float, order="C")  # gaps become 0
    for level in range(1, settings.wavelet_depth + 1):
        taps = _taps(settings.wavelet, level)
        span, side = (0,) * taps.shape[1], side_px - taps.shape[1] + 1
        counted, _ = _counted(picture, span)
        counts = window_squares(np.ones_like(grey), np.ones((1, 1)), counted, (0,), corners, side)
        sums = window_squares(grey, taps, counted, span, corners, side)
        by_level.append(sums / np.where(counts > 0, counts, np.nan))
    return _by_band(by_level)


def _by_band(by_level: Sequence[Floats]) -> Floats:
    """From each level's (patches, high-pass splits along y, and along x)."""
    counts = (_counts(band.path) for band in _bands("undecimated", len(by_level)).values())
    return np.column_stack([by_level[level - 1][:, y, x] for level, y, x in counts])


@cache
def _taps(name: str, level: int) -> Floats:
    """A filter for each number of high-pass splits among `level`."""
    wavelet = pywt.Wavelet(name)
    chains = [[wavelet.dec_hi] * n + [wavelet.dec_lo] * (level - n) for n in range(level + 1)]
    return np.array([reduce(np.convolve, chain)[::-1] for chain in chains])


def _padded(patch: Floats, width: int, settings: BandSettings) -> Floats:
    if settings.edge == "valid":
        return patch
    return np.pad(patch, width) if settings.edge == "zero" else np.pad(patch, width, "symmetric")


def _counted(picture: Floats, span: tuple[int, ...]) -> tuple[Floats, int]:
    """1 wherever a filter's top left corner can lie, clear of any gap and edge; and their sum."""
    known = ~np.isnan(picture)
    for _ in span[1:]:
        known = known[1:] & known[:-1]
        known = known[:, 1:] & known[:, :-1]
    counted = np.zeros((len(known), picture.shape[1]), np.float32)
    counted[:, : known.shape[1]] = known
    return counted, int(np.count_nonzero(known))


@lru_cache(maxsize=MOST_LEVELS)
def _gapless(shape: tuple[int, ...], span: tuple[int, ...]) -> tuple[Floats, int]:
    return _counted(np.zeros(shape), span)


def _packets(patches: Floats, settings: BandSettings) -> Floats:
    starts = range(0, len(patches), _BATCH)
    return np.vstack([_packet_batch(patches[at : at + _BATCH], settings) for at in starts])


def _packet_batch(patches: Floats, settings: BandSettings) -> Floats:
    wavelet = pywt.Wavelet(settings.wavelet)
    mode = "symmetric" if settings.edge == "mirror" else "zero"
    bands, energies = patches[:, None].astype(np.float64), []
    for _ in range(settings.wavelet_depth):
        rows, columns = bands.shape[2:]
        split = pywt.dwtn(bands, wavelet, mode, axes=(2, 3))
        bands = np.stack([split[name] for name in _SPLITS], axis=2)
        bands = bands.reshape(len(patches), -1, *bands.shape[3:])
        if settings.edge == "valid":
            first = wavelet.dec_len // 2 - 1
            bands = bands[..., first : rows // 2, first : columns // 2]
        known = np.isfinite(bands[:, :1])
        values, counts = np.where(known, bands, 0), known.sum(axis=(2, 3))
        squares = np.einsum("nbij,nbij->nb", values, values)
        energies.append(squares / np.where(counts > 0, counts, np.nan))
    return np.hstack(energies)
