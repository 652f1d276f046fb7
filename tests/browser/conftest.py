"""One Chromium and one JupyterLab for all the browser tests. Nothing else is ever contacted."""

import os
import shutil

import pytest

from tests.browser.lab import TIMEOUT_MS, Lab, drawn_view, lab_server

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def _unavailable(reason):
    if os.environ.get("IPULAB_REQUIRE_BROWSER") == "1":
        pytest.fail(f"IPULAB_REQUIRE_BROWSER=1, but {reason}")
    pytest.skip(f"browser tests skipped: {reason}")


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None:
        _unavailable("there is no Chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _unavailable("playwright is not installed")
    # Not for the whole session: Playwright's event loop would get in the way of later tests.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


def _new_page(browser, is_allowed, refused, **options):
    def refuse(route):
        refused.append(route.request.url)
        route.abort()

    context = browser.new_context(viewport={"width": 1100, "height": 1400}, **options)
    context.set_default_timeout(TIMEOUT_MS)
    context.route(lambda url: not is_allowed(url), refuse)
    return context.new_page()


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    """A `Lab`. Each `lab.run(...)` replaces the notebook and its kernel."""
    folder = tmp_path_factory.mktemp("lab")
    with lab_server(folder) as (address, token):
        own = (f"{address}/", f"blob:{address}/")
        page = _new_page(browser, lambda url: url.startswith(own), [])
        page.goto(f"{address}/lab?token={token}")
        page.wait_for_function("() => window.jupyterapp")
        page.evaluate("() => jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        page.wait_for_selector("#jupyterlab-splash", state="detached")
        yield Lab(page, folder / "work")
        page.context.close()


@pytest.fixture
def exported(browser, tmp_path):
    """`exported(view)` saves a view as HTML, opens the file and returns the drawn view.

    The test fails if the page makes any request or throws any error.
    """
    pages, problems = [], []

    def open_file(view, theme="light"):
        path = tmp_path / f"view-{len(pages)}.html"
        view.save(path)
        page = _new_page(browser, lambda url: url == path.as_uri(), problems, color_scheme=theme)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.goto(path.as_uri())
        return drawn_view(page, type(view).__name__)

    yield open_file
    for page in pages:
        page.context.close()
    assert not problems
