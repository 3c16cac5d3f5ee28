"""The `bands` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mammogaze.cli.options import AsJson, Jobs, Out, Sheet
from mammogaze.cli.output import command, emit
from mammogaze.core.errors import InputError

if TYPE_CHECKING:
    from mammogaze.pipelines.bands import Places

commands = typer.Typer()
_IMAGES_WORTH_A_POOL = 16


def _option(metavar: str, text: str, default: str | bool = False) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=default)


@commands.command()
def bands(
    image: Annotated[
        Path | None, typer.Argument(metavar="[IMAGE]", help="A PNG, PGM, TIFF or DICOM image.")
    ] = None,
    at: Annotated[
        list[str] | None, _option("X,Y", "A patch's centre in image pixels. Repeat it for more.")
    ] = None,
    regions: Annotated[
        Path | None, _option("TABLE", "A table of file, x, y and any labels, in place of IMAGE.")
    ] = None,
    sheet: Sheet = None,
    patch_px: Annotated[int, typer.Option(min=16, max=1024, help="A patch's side.")] = 128,
    transform: Annotated[
        str | None, _option("undecimated|packets", "The paper's, or true packets.", "undecimated")
    ] = None,
    wavelet: Annotated[str | None, _option("NAME", "An orthonormal wavelet.", "db2")] = None,
    depth: Annotated[int | None, _option("N", "Levels of splitting.", "2")] = None,
    edge: Annotated[
        str | None, _option("valid|zero|mirror", "What lies beyond a patch's edge.", "valid")
    ] = None,
    relative: Annotated[
        bool, typer.Option("--relative", help="Divide by the energies of the whole breast.")
    ] = False,
    preset: Annotated[str | None, _option("paper", "Every choice as the paper made it.")] = None,
    white_level: Annotated[
        float | None, _option("VALUE", "The stored value that is white in 16-bit files.")
    ] = None,
    jobs: Jobs = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Wavelet band energies of patches of an image."""
    from dataclasses import replace

    from mammogaze.core.images import ImageSettings
    from mammogaze.pipelines.bands import measure_bands
    from mammogaze.results.provenance import provenance
    from mammogaze.texture.bands import BandSettings

    given: dict[str, Any] = {"transform": transform, "wavelet": wavelet, "edge": edge}
    given |= {"wavelet_depth": depth, "relative_energies": relative}
    with command(jobs=jobs, out=out) as runner:
        if preset not in (None, "paper"):
            raise InputError(f"--preset cannot be {preset!r}", "Use 'paper', or leave it out.")
        make = BandSettings.paper if preset else BandSettings
        places = _places(image, at or [], regions, sheet)
        is_small = jobs is None and len(set(places.images)) < _IMAGES_WORTH_A_POOL
        results = measure_bands(
            places,
            make(**{key: value for key, value in given.items() if value is not None}),
            side_px=patch_px,
            image_settings=ImageSettings(white_level=white_level),
            keep_patches=out is not None,
            runner=replace(runner, jobs=1) if is_small else runner,
        )
        if out:
            results.provenance = provenance([*places.images, *([regions] if regions else [])])
        emit(results, out=out, as_json=as_json, store=True)


def _places(image: Path | None, at: list[str], regions: Path | None, sheet: str | None) -> "Places":
    from mammogaze.pipelines.bands import Places

    if regions and not image and not at:
        return Places.read(regions, sheet=sheet)
    if image and at and not regions:
        return Places.on(image, [_point(text) for text in at])
    raise InputError(
        "the places to measure are missing, or are given in two ways",
        "Give either IMAGE --at X,Y or --regions TABLE.",
    )


def _point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--at is {text!r}", "Give two numbers, such as --at 512,300.") from None
    return x, y
