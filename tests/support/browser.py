"""A report in headless Chromium, with everything that it logs or asks for."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ["chromium", "chromium-browser", "google-chrome", "chrome", "msedge"]


@contextmanager
def opened(report):
    """The page, and a list of its console errors, dialogs and requests for anything else."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        assert not (os.environ.get("CI") and os.name == "posix"), "CI must have a browser"
        pytest.skip("no Chromium, Chrome or Edge is on the PATH")
    faults, address = [], report.resolve().as_uri()

    def requested(request):
        if request.url != address and not request.url.startswith("data:"):
            faults.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1100, "height": 1000}, offline=True)
        page.on("console", lambda said: faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", requested)
        page.goto(address)
        yield page, faults
        browser.close()
