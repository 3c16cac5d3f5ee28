"""The report's sections, in their order."""

import importlib
import pkgutil

from mammogaze.core.results import Results
from mammogaze.report import sections
from mammogaze.report.blocks import Section


def sections_of(results: Results, *, pixels: bool) -> list[Section]:
    modules = [
        importlib.import_module(f"{sections.__name__}.{each.name}")
        for each in pkgutil.iter_modules(sections.__path__)
    ]
    modules.sort(
        key=lambda m: {"overview": 0, "gaze": 1, "patches": 2, "quality": 9}.get(
            m.__name__.split(".")[-1], 5
        )
    )
    own = ("gaze", "patches")
    return [
        s
        for m in modules
        if hasattr(m, "section")
        and (
            s := m.section(results, pixels=pixels)
            if m.__name__.endswith(own)
            else m.section(results)
        )
    ]


def findings_of(results: Results) -> list[str]:
    return [it for section in sections_of(results, pixels=False) for it in section.findings]
