"""Gaze, image texture and reader performance for medical-image perception research."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mammogaze.core.errors import InputError

if TYPE_CHECKING:
    from mammogaze.api import (
        anova,
        art,
        bands,
        check,
        draw_report,
        import_logs,
        inspect,
        mrmc,
        roc,
        run,
        select,
        simulate_masses,
        simulate_reading,
    )
    from mammogaze.core.geometry import Screen
    from mammogaze.core.results import Results
    from mammogaze.results.files import open_results

__all__ = [
    "InputError",
    "Results",
    "Screen",
    "anova",
    "art",
    "bands",
    "check",
    "draw_report",
    "import_logs",
    "inspect",
    "mrmc",
    "open_results",
    "roc",
    "run",
    "select",
    "simulate_masses",
    "simulate_reading",
]
_HOMES = {"Results": "core.results", "Screen": "core.geometry", "open_results": "results.files"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `mammogaze --help` need not wait for the scientific stack."""
    if name not in __all__:
        raise AttributeError(f"module 'mammogaze' has no attribute {name!r}")
    return getattr(import_module(f"mammogaze.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
