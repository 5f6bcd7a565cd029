"""Fixtures that open the HTML report in headless Chromium."""

import shutil

import pytest

from evalsieve.report.html import render_html


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report, by default at 1280 by 800. Any script error, blocked load or request fails the test."""
    path, complaints, pages = tmp_path / "report.html", [], []

    def open_report(found, fragment="", **options):
        path.write_text(render_html(found), "utf-8")
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or complaints.append(request.url)
        )
        page.goto(path.as_uri() + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not complaints
