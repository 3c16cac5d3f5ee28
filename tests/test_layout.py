"""House rules that a reviewer could overlook."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MIDDLE = ("perception", "texture", "stats")
MAY_IMPORT = {
    "core": {"core"},
    **{name: {name, "core"} for name in MIDDLE},
    "simulators": {"simulators", "core", *MIDDLE},
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
@pytest.mark.slow
def test_imports_run_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        ours = {name.split(".")[1] for name in imported_by(path) if name.startswith("mammogaze.")}
        assert ours <= MAY_IMPORT[package], path


# Inside app/, each may import only those before it. The report stands apart from the analyses.
APP_LAYERS = ["io", "study", "models", "analysis", "experiments", "api", "cli"]


@pytest.mark.parametrize("layer", [*APP_LAYERS, "report"])
@pytest.mark.slow
def test_imports_run_one_way_inside_the_application(layer):
    """Reruns also rest on it: the checksum of the code leaves the report out."""
    below = APP_LAYERS[: APP_LAYERS.index(layer)] if layer != "report" else ["io"]
    allowed = {layer, *below, *MAY_IMPORT, *(["report"] if layer in ("api", "cli") else [])}
    for path in (ROOT / "app" / layer).rglob("*.py"):
        ours = {name.split(".")[1] for name in imported_by(path) if name.startswith("mammogaze.")}
        assert ours <= allowed, path


def test_log_writers_share_no_code_with_the_readers():
    for path in (ROOT / "simulators").rglob("*.py"):
        assert not [name for name in imported_by(path) if "perception.trackers" in name], path


@pytest.mark.slow
def test_nothing_is_imported_that_loads_code_or_needs_posix():
    banned = {"pickle", "marshal", "shelve", "fcntl", "pwd", "resource", "termios"}
    for package in ("app", *MAY_IMPORT):
        for path in (ROOT / package).rglob("*.py"):
            assert not banned & {name.split(".")[0] for name in imported_by(path)}, path


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {it.parent for name in ("app", *MAY_IMPORT) for it in (ROOT / name).rglob("*.py")}
    parts = (("mammogaze", *folder.relative_to(ROOT).parts) for folder in folders)
    assert {".".join(it).replace(".app", "") for it in parts} == set(listed["packages"])


@pytest.mark.slow
def test_a_rerun_and_a_report_need_not_wait_for_numba():
    code = "import sys, mammogaze.api.study, mammogaze.report.page; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "False"


@pytest.mark.slow
def test_help_imports_nothing_heavy():
    code = "import sys, mammogaze.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"numpy", "pandas", "scipy", "matplotlib", "numba", "xarray"} & set(loaded)
