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
    return [s for m in modules if hasattr(m, "section") and (s := m.section(results))]
