"""Times each renderer on large results, and the HTML report in Chromium: `python -m benchmarks.report`."""

import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from evalsieve.report.html import render_html
from evalsieve.report.junit import render_junit
from evalsieve.report.markdown import render_markdown
from evalsieve.report.terminal import render_terminal
from tests.report.results import BEFORE, NOW, case, result, suite

RENDERERS = {
    "terminal": partial(render_terminal, color=True, width=120),
    "markdown": render_markdown,
    "junit": render_junit,
    "html": render_html,
}


def large(size):
    """Three samples a side, answers of about 300 characters, and one case in ten regressed."""
    cases = [
        case(f"c{n}", "same" if n % 10 else "regressed", f"{BEFORE * 3} {n}", f"{NOW * 3} {n}")
        for n in range(size)
    ]
    return result(suite(status="fail", cases=cases), verdict="fail")


def time_renderers(size):
    found = large(size)
    for name, render in RENDERERS.items():
        start = time.process_time()
        text = render(found)
        print(f"{name}, {size:,} cases: {time.process_time() - start:.2f} s of CPU, {len(text):,} characters")


def time_page(size):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        path.write_text(render_html(large(size)), "utf-8")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps = {
            "open": partial(page.goto, path.as_uri()),
            "first search": partial(page.fill, "#search", "c99"),
            "next search": partial(page.fill, "#search", "refund"),
        }
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            print(f"{name}, {size:,} cases: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    time_renderers(10_000)
    time_renderers(100_000)
    time_page(10_000)
