"""The HTML report of `compare` in headless Chromium."""

import pytest

from tests.report.reading import PHONE, cut_off
from tests.support.candidates import CASES, field

pytestmark = pytest.mark.live

MARKUP = "</div><marquee>wrong</marquee>"


@pytest.fixture
def page_of(repo, server, browser, tmp_path):
    knows = {"old": range(25, CASES), "big": range(6, CASES), "small": range(6, CASES), "poor": range(9)}
    field(
        repo, server, knows, {"old": 50, "big": 100, "small": 10, "poor": 1}, suite={"holdout": "held.json"}
    )
    repo.write({"held.json": [{"id": "hidden-case", "input": "999", "mustMention": ["right"]}]})
    answer, path = server.script, tmp_path / "compare.html"
    server.script = lambda call: answer(call).replace("wrong", MARKUP)
    # In a process of its own, since the browser's driver holds this one's event loop.
    with repo.spawn("compare", "bot", *(f"--model={name}" for name in knows), "--html", path) as process:
        assert process.wait() == 0
    pages, complaints = [], []

    def visit(**options):
        pages.append(page := browser.new_page(**options))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert not complaints


def test_the_plot_and_the_answers_side_by_side(page_of, server):
    page = page_of()
    big, small, old, poor = (
        page.locator(".point", has_text=name).locator("circle").bounding_box()
        for name in ("big", "small", "old", "poor")
    )
    assert poor["x"] < small["x"] < old["x"] < big["x"] and big["y"] == small["y"] < old["y"] < poor["y"]
    boxes = [each.bounding_box() for each in page.locator(".compared[open] article").all()]
    assert len(boxes) == 4 and len({box["y"] for box in boxes}) == 1
    assert MARKUP in page.text_content(".compared[open]") and page.locator("marquee").count() == 0
    assert "hidden-case" not in page.content() and all(call.user != "999" for call in server.calls)


def test_nothing_is_cut_off_on_a_phone(page_of):
    assert not cut_off(page_of(**PHONE))
