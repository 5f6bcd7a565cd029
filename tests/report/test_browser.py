"""The HTML report in headless Chromium."""

import pytest

from evalsieve.answer import ToolCall
from evalsieve.report.html import render_html
from evalsieve.report.markdown import Links, render_markdown
from evalsieve.result.model import Result
from tests.report.page import Page
from tests.report.reading import PHONE, cut_off, expand, ids, result_of
from tests.report.results import blocked, case, one_revision, result, sample, saying, side, suite
from tests.support.pictures import pdf, picture_case, picture_project
from tests.support.scores import scored_project

pytestmark = pytest.mark.live


def test_markup_in_any_field_stays_text(visit):
    text = "</script><marquee title='x'>\"hi\"</marquee><!--"
    page = visit(saying(text))
    for row in page.locator(".case:not([open]) > summary").element_handles():
        row.click()
    page.locator(".record").nth(2).wait_for()
    assert page.locator("marquee").count() == 0
    assert page.locator(".answer").first.text_content() == text
    assert text in page.text_content("h1")


def test_the_policy_forbids_loading_anything(browser):
    page = browser.new_page()
    page.set_content(render_html(blocked()))
    script = """() => new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.violatedDirective));
        fetch("blob:nothing").catch(() => setTimeout(resolve, 1000));
    })"""
    assert page.evaluate(script) == "connect-src"
    page.close()


def test_the_first_failure_is_open_with_its_word_diff(visit):
    page = visit(blocked())
    assert page.locator(".case[open] del").all_text_contents() == ["14"]
    assert page.locator(".case[open] ins").all_text_contents() == ["full", "30"]


def test_every_sample_can_be_read(visit):
    order = 9007199254740993  # too long for a JavaScript number
    head = side(sample("first", False), sample("second", False, tool_calls=[ToolCall("find", {"id": order})]))
    page = visit(result(suite(cases=[case(head=head)])))
    page.get_by_label("Sample 2, failed").click()
    assert page.locator(".answer").last.text_content() == "second"
    assert f'find({{"id":{order}}})' in page.text_content(".record")


def test_new_tool_calls_and_the_judges_reason(visit):
    record = expand(visit(blocked()), "late-refund")
    assert record.locator("[data-kind=call] ins").all_text_contents() == [
        'issue_refund({"order":"A-17","usd":49})'
    ]
    assert "promises a refund that the policy does not allow" in record.text_content()


def test_search_and_filters(visit):
    page = visit(blocked())
    page.fill("#search", "ISSUE_REFUND policy")
    assert ids(page) == ["late-refund"]
    page.get_by_role("link", name="support / faq").click()
    assert ids(page) == ["opening-hours"]
    page.select_option("#slice", label="support")
    page.get_by_role("button", name="regressed").click()
    assert ids(page) == ["refund-window", "late-refund"]
    page.fill("#search", "nowhere")
    assert page.text_content("#list") == "No case matches."


def test_keyboard_alone(visit):
    page = visit(blocked())
    for key in ("/", *"refund", "Enter", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    assert page.input_value("#search") == "refund"
    assert page.locator(".case[open] > summary code").all_text_contents() == ["late-refund"]


def test_the_comments_link_opens_its_case_among_10000(visit):
    last = case("last", "fixed")
    found = result(suite(cases=[*(case(f"c{n}") for n in range(9999)), last]))
    link = Page(render_markdown(result(suite(cases=[last])), Links(report="report.html"))).links[0]
    page = visit(found, link.removeprefix("report.html"))
    assert page.locator(".case[open] > summary code").all_text_contents() == ["last"]
    assert 0 <= page.locator(".case[open]").bounding_box()["y"] < 100
    assert page.text_content("#shown") == "Showing 100 of 10,000"
    page.click("#more")
    assert len(ids(page)) == 200
    page.fill("#search", "c9998")
    assert ids(page) == ["c9998"]


def test_follows_the_systems_theme_until_switched(visit):
    def background(page):
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light, dark = visit(blocked(), color_scheme="light"), visit(blocked(), color_scheme="dark")
    assert background(light) != background(dark)
    dark.click("#theme")
    assert background(light) == background(dark)


def test_the_verdict_slices_and_graph_need_no_script(visit):
    text = visit(blocked(), java_script_enabled=False).inner_text("main")
    assert all(part in text for part in ("fell 42 points", "−48 to −36", "suite · got worse", "no eval"))
    assert "a full refund within 30 days" in text


@pytest.mark.parametrize("found", [one_revision(), Result(verdict="error", errors=["No key. " * 50])])
def test_fits_a_phone(visit, found):
    assert cut_off(visit(found, **PHONE)) == []


def test_a_lower_score_opens_first_with_both_sides_fields_as_text(visit, repo, server):
    files = scored_project(server, {"retrieval": {"relevant": ["a", "b"]}}, cases=2)
    suite = files["evalsieve.yaml"]["suites"]["bot"]
    files["evalsieve.yaml"]["suites"]["bot"] = {
        "python": "app:ask",
        "cases": "cases.json",
        "checks": suite["checks"],
    }
    app = "def ask(question):\n    return {{'output': 'Hi', 'retrieved': ['a', 'b' if question == 'Q0' else {!r}]}}\n"
    repo.commit(files | {"app.py": app.format("b")})
    repo.write({"app.py": app.format("<img src=x>")})
    page = visit(result_of(repo, "check", "--base", "main"))
    assert ids(page) == ["c1", "c0"]
    assert "1.00 → 0.50" in page.locator(".case > summary").first.text_content()
    assert page.locator(".field").all_text_contents() == ['["a","b"]', '["a","<img src=x>"]']
    assert "bot, mean retrieval" in page.locator("#slices").text_content()


def test_images_are_shown_and_pdfs_are_downloads(visit, repo, server):
    name = "<marquee>.pdf"
    cases = [picture_case("cat", input="", files=["cat.png", name]), picture_case("dog")]
    repo.write(picture_project(server, "cat", "dog") | {"evals/cases.json": cases, f"evals/{name}": pdf("a")})
    found = result_of(repo, "run")
    del found.files[found.suites[0].cases[1].files[0].digest]
    page = visit(found)
    record = expand(page, "evals/cat.png")
    assert record.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 300
    record.locator("img").click()
    assert record.locator("img").bounding_box()["height"] == 400
    with page.expect_download() as download:
        record.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == pdf("a")
    assert page.locator("marquee").count() == 0
    assert "left out" in expand(page, "dog").text_content()
