import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The longest file starts first, so that no worker ends alone."""
    for item in items:
        if {"demo", "real_data"} & set(item.fixturenames):
            item.add_marker("slow")
    items.sort(key=lambda item: item.path.name != "test_manual.py")


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Spares the collector the libraries' million objects, as the command's workers do."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def declared_columns(monkeypatch):
    """Whatever table any test makes, each of its columns is declared."""
    from mammogaze.core.results import Results

    put = Results.__setitem__

    def checked(results, schema, table):
        assert schema.further or set(table) <= set(schema.columns), schema.name
        put(results, schema, table)

    monkeypatch.setattr(Results, "__setitem__", checked)


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data, which is not part of the project."""
    if not os.environ.get("MAMMOGAZE_DATA"):
        pytest.skip("MAMMOGAZE_DATA does not name the folder of real data")
    return Path(os.environ["MAMMOGAZE_DATA"])


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing is half of a small run's time. For tests that look at its numbers only."""
    from mammogaze.report import page

    monkeypatch.setattr(page, "plots_of", lambda *_, **__: {})


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that `mammogaze demo` writes."""
    from support.commands import coarse_figures, invoke

    folder = tmp_path_factory.mktemp("demo") / "demo"
    with coarse_figures():
        invoke("demo", folder, "--jobs", 1)
    return folder
