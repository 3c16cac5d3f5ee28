"""What can be simulated: the options of `simulate reading` and `simulate masses`."""

from dataclasses import dataclass
from typing import Literal

from mammogaze.core.errors import InputError, suggest
from mammogaze.core.settings import Settings, setting
from mammogaze.simulators.film import Film
from mammogaze.texture.bands import BandSettings, band_names

EYELINK_RATES_HZ = (250, 500, 1000)
MOST_READINGS = 20_000


@dataclass(frozen=True, kw_only=True)
class Design(Settings):
    """What both kinds of study have."""

    cases: int = setting(20, "Cases, one woman each.", least=1, most=2000)
    image_px: tuple[int, int] = setting((1024, 768), "The sides of an image.", least=128, most=4096)
    image_format: Literal["png", "dicom"] = setting("png", "The images' file format.")
    density: Literal["mixed", "fatty", "glandular", "dense"] = setting("mixed", "The tissue.")
    mass_mm: float | None = setting(
        None, "Every mass's diameter; else it varies.", least=4, most=40
    )
    contrast: float | None = setting(
        None, "The grey levels that every mass adds; else it varies.", above=0, most=90
    )
    margin: Literal["mixed", "circumscribed", "lobulated", "spiculated"] = setting(
        "mixed", "Every mass's margin."
    )
    effect: float | None = setting(
        None, "The planted effect in SDs; 0 is the null.", least=0, most=5
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.image_px) > 2 * min(self.image_px):
            raise InputError(
                f"{self.image_px[0]} x {self.image_px[1]} pixels have no room for a breast",
                "Make the longer side at most twice the shorter.",
            )

    @property
    def film(self) -> Film:
        return Film.upright(self.image_px)


@dataclass(frozen=True, kw_only=True)
class MassDesign(Design):
    """Women with one mass each, seen in both views. Half of the masses are malignant."""

    cases: int = setting(40, "Cases, one woman each.", least=2, most=2000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.effect is not None and self.margin != "mixed":
            raise InputError(
                f"the effect sets the margins, so they cannot all be {self.margin}",
                "Leave out --margin or --effect.",
            )


@dataclass(frozen=True, kw_only=True)
class ReadingDesign(Design):
    """Readers who each read every case under every condition."""

    readers: int = setting(8, "Readers.", least=1, most=200)
    views: int = setting(2, "Views of a case: 2 of one breast, or 4 of both.")
    normal_share: float = setting(0.25, "The share of cases without cancer.", least=0, most=1)
    band: str = setting("band_12", "The band that the effect shifts.")
    conditions: int = setting(1, "1, or 2 for unaided and aided readings.", least=1, most=2)
    aid: float = setting(0.7, "The suspicion that the aid adds to a cancer.", least=0, most=5)
    resident_share: float = setting(0.5, "The share of residents.", least=0, most=1)
    expertise: float = setting(0.8, "The experts' mean expertise.", least=0, most=1)
    resident_expertise: float = setting(0.35, "The residents' mean expertise.", least=0, most=1)
    log_format: Literal["eyd", "fix", "asc", "table"] = setting("eyd", "The gaze logs' format.")
    rate_hz: int | None = setting(None, "Samples a second: 60, or 500 in ASC.", least=30, most=1000)
    noise_deg: float = setting(0.08, "The SD of a sample, along each axis.", least=0, most=3)
    drift_deg: float = setting(0.3, "The tracker's mean offset from true gaze.", least=0, most=5)
    blinks_per_min: float = setting(6.0, "Blinks a minute.", least=0, most=60)
    dropped_share: float = setting(0.001, "The share of records lost.", least=0, most=0.2)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.views not in (2, 4):
            raise InputError(f"views is {self.views}", "It must be 2 (one breast) or 4 (both).")
        if (readings := self.readers * self.cases * self.conditions) > MOST_READINGS:
            raise InputError(
                f"this design has {readings:,} readings, and the limit is {MOST_READINGS:,}",
                "Use fewer readers or cases.",
            )
        if self.band not in (bands := band_names(BandSettings())):
            raise InputError(f"there is no band {self.band!r}", suggest(self.band, bands))
        if self.log_format == "asc" and self.sampling_hz not in EYELINK_RATES_HZ:
            raise InputError(f"no EyeLink records at {self.rate_hz} Hz", "Use 250, 500 or 1000.")
        if self.effect is None and self.band != ReadingDesign.band:
            raise InputError("a band is shifted only with an effect", "Give --effect too.")
        if self.conditions == 1 and self.aid != ReadingDesign.aid:
            raise InputError("the aid belongs to a second condition", "Give --conditions 2 too.")
        anatomy = (self.density, self.margin, self.mass_mm, self.contrast)
        if self.effect is not None and anatomy != ("mixed", "mixed", None, None):
            raise InputError(
                "with an effect the images are plain texture, without tissue types or masses",
                "Leave out --effect, or --density, --margin, --mass-mm and --contrast.",
            )

    @property
    def sampling_hz(self) -> int:
        return self.rate_hz or (500 if self.log_format == "asc" else 60)
