"""One Chromium and one JupyterLab for all the browser tests. Nothing else is ever contacted."""

import importlib.util
import os

import pytest

from tests.browser.lab import chromium, chromium_path, drawn_view, new_page, open_lab


def _unavailable(reason):
    if os.environ.get("IPULAB_REQUIRE_BROWSER") == "1":
        pytest.fail(f"IPULAB_REQUIRE_BROWSER=1, but {reason}")
    pytest.skip(f"browser tests skipped: {reason}")


@pytest.fixture(scope="package")
def browser():
    if chromium_path() is None:
        _unavailable("there is no Chromium on PATH")
    if importlib.util.find_spec("playwright") is None:
        _unavailable("playwright is not installed")
    # Not for the whole session: Playwright's event loop would get in the way of later tests.
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    """A `Lab`. Each `lab.run(...)` replaces the notebook and its kernel."""
    folder = tmp_path_factory.mktemp("lab")
    with open_lab(browser, folder) as lab:
        yield lab


@pytest.fixture
def exported(browser, tmp_path):
    """`exported(view)` saves a view as HTML, opens the file and returns the drawn view.

    The test fails if the page makes any request or throws any error.
    """
    pages, problems = [], []

    def open_file(view, theme="light"):
        path = tmp_path / f"view-{len(pages)}.html"
        view.save(path)
        page = new_page(browser, lambda url: url == path.as_uri(), problems, color_scheme=theme)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.goto(path.as_uri())
        return drawn_view(page, type(view).__name__)

    yield open_file
    for page in pages:
        page.context.close()
    assert not problems
