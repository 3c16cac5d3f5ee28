"""Settings declared once: default, meaning, limits and the papers' own choice."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, Literal, Self, TypeVar, get_args, get_origin

from mammogaze.core.errors import InputError, Problems, suggest

T = TypeVar("T")


def setting(
    default: T,
    meaning: str,
    *,
    paper: object = MISSING,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
) -> T:
    """Declare a field of a Settings class. `paper` is its value under `preset = "paper"`."""
    metadata = {"meaning": meaning, "above": above, "least": least, "most": most}
    paper_value = default if paper is MISSING else paper
    return field(default=default, metadata={**metadata, "paper": paper_value})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every package's settings. A field's name is its key in the study file."""

    def __post_init__(self) -> None:
        problems = Problems()
        for declared in fields(self):
            _check(declared, getattr(self, declared.name), problems)
        problems.raise_any()

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Every choice as the papers made it, but for `changes`."""
        return cls(**{each.name: each.metadata["paper"] for each in fields(cls)} | changes)

    @classmethod
    def under(cls, preset: str | None = None, **changes: Any) -> Self:
        """The defaults, or the choices of a preset that a user named, but for `changes`."""
        if preset not in (None, "paper"):
            raise InputError(f"preset cannot be {preset!r}", "Use 'paper', or leave it out.")
        share_out(changes, cls)  # refuses unknown keys
        return cls.paper(**changes) if preset else cls(**changes)


def share_out(keys: Mapping[str, Any], *kinds: type[Settings]) -> list[dict[str, Any]]:
    """The keys that belong to each kind of settings. One that belongs to none is an error."""
    owned = [[each.name for each in fields(kind)] for kind in kinds]
    known, problems = [name for names in owned for name in names], Problems()
    for key in (it for it in keys if it not in known):
        problems.add(f"there is no setting {key!r}", suggest(key, known, most=len(known)))
    problems.raise_any()
    return [{name: keys[name] for name in names if name in keys} for names in owned]


def _check(declared: Field[Any], value: object, problems: Problems) -> None:
    if get_origin(declared.type) is Literal and value not in get_args(declared.type):
        choices = map(str, get_args(declared.type))
        problems.add(f"{declared.name} cannot be {value!r}", suggest(str(value), choices))
    for number in value if isinstance(value, tuple | list) else [value]:
        if isinstance(number, int | float) and (wanted := _broken_limit(declared, number)):
            problems.add(f"{declared.name} is {value!r}", f"It must be {wanted}.")


def _broken_limit(declared: Field[Any], number: float) -> str:
    above, least, most = (declared.metadata[limit] for limit in ("above", "least", "most"))
    if not math.isfinite(number):
        return "a finite number"
    if above is not None and number <= above:
        return f"above {above:,}"
    if least is not None and number < least:
        return f"at least {least:,}"
    if most is not None and number > most:
        return f"at most {most:,}"
    return ""
