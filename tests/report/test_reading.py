"""What a reader sees in the HTML report: first of all, in a case, in the statistics, and on a phone."""

import re

import pytest
from msgspec.structs import replace

from evalsieve.result.changes import FileChange, Hunk
from evalsieve.result.model import Movement
from tests.report.reading import PHONE, cut_off, ids, in_view, result_of
from tests.report.results import blocked, case, conversation, nightly, part, result, saying, suite
from tests.support import projects
from tests.support.model_server import Say

pytestmark = pytest.mark.live
LONG = " ".join(f"word{n}" for n in range(6000))


def with_answers(before, now):
    return result(suite(cases=[case(before=before, now=now)]))


def test_a_block_opens_on_the_guilty_line_and_a_failing_answer(visit, repo, server):
    rules = "".join(f"Rule number {n} holds.\n" for n in range(8))
    repo.commit(projects.project(server, [projects.case("a")]) | {"prompt.md": f"{rules}Say <a> now.\n"})
    repo.write({"prompt.md": rules.replace("2 holds", "2 applies") + "Say <b> now.\n"})
    page = visit(result_of(repo, "check", "--base", "main"))
    assert page.text_content("#edit h2") == "prompt.md:9 is the cause"
    assert page.locator("#edit .added:visible").all_inner_texts() == ["Say <b> now."]
    seen = ("h1", "#edit ins:text-is('b')", "#edit del:text-is('a')", "#example .failed ins:text-is('b')")
    assert all(in_view(page.locator(selector)) for selector in seen)
    page.get_by_text("The whole diff").click()
    assert in_view(page.locator("#edit ins:text-is('applies')"))


def test_a_guilty_sentence_in_a_long_paragraph_is_in_view(visit, repo, server):
    def paragraph(word, middle):
        return " ".join(
            middle if n == 150 else f"{'Mind' if n % 20 else word} topic {n}." for n in range(200)
        )

    repo.commit(
        projects.project(server, [projects.case("a")]) | {"prompt.md": paragraph("Mind", "Say <a> now.")}
    )
    repo.write({"prompt.md": paragraph("Heed", "Say <b> now.")})
    page = visit(result_of(repo, "check", "--base", "main"))
    assert page.locator("#edit .line:visible").all_inner_texts() == ["… Say <a> now. …", "… Say <b> now. …"]
    assert in_view(page.locator("#edit .body > p"))


def test_without_blame_it_opens_on_every_changed_file_and_names_the_apps(visit, repo):
    repo.commit(projects.python_bot() | dict.fromkeys(["mailer.py", "chat.py"], "import policy\n"))
    repo.write({"bot.py": f"# A note\n{projects.BOT}", "policy.py": 'DAYS = "30 days"\n'})
    page = visit(result_of(repo, "check", "--base", "main"))
    assert page.locator("#edit summary").all_inner_texts() == ["bot.py", "policy.py"]
    assert in_view(page.locator("#edit ins:text-is('30')")) and in_view(page.locator("#example .failed ins"))
    assert "bot.py and policy.py reach 1 suite" in page.inner_text("#radius")
    assert page.locator(".uncovered").all_inner_texts() == ["chat.py no eval", "mailer.py no eval"]


def test_a_long_edit_and_a_long_input_leave_the_answer_in_view(visit):
    change = FileChange("a.md", {"support": ["a.md"]}, hunks=[Hunk(1, 1, [f"+line {n}" for n in range(500)])])
    long = case(input=LONG, vars={"text": LONG}, expected=LONG, before=LONG, now="No.")
    page = visit(result(suite(cases=[long]), changes=[change]))
    assert in_view(page.locator("#edit .added")) and in_view(page.locator("#example .failed .text"))


def test_a_broken_import_is_said_once_at_the_top(visit, repo):
    repo.commit(projects.python_bot(cases=10))
    repo.write({"policy.py": "import missing_thing\n"})
    page = visit(result_of(repo, "check", "--base", "main"))
    text = page.inner_text("main")
    assert (text.count("No module named"), text.count("in an error")) == (1, 1)
    assert in_view(page.locator("#errors pre", has_text="No module named 'missing_thing'"))


def test_a_conversation_is_whole_and_only_the_changed_argument_is_marked(visit):
    page = visit(conversation())
    assert "How old is my order?" in page.inner_text("#example")
    page.get_by_role("link", name="Conversation, requests").click()
    assert page.locator(".opening .text").all_inner_texts() == [
        "Hello",
        "How can I help?",
        "How old is my order?",
    ]
    now = page.locator(".side").last
    assert now.locator(".step h4").all_inner_texts() == ["Tool call", "Tool result · look_up_order", "Answer"]
    assert now.locator("ins").all_inner_texts() == ["71", "3", "3"]
    now.get_by_label("Sample 2").click()
    assert "The reply was not kept" in now.inner_text() and "How old is my order?" in now.inner_text()


def test_the_requests_are_a_diff(visit):
    requests = visit(conversation()).locator(".requests")
    changed = requests.locator(".removed, .added").all_inner_texts()
    assert [line.strip() for line in changed] == ["Refund within 14 days.", "Refund within 30 days."]
    assert requests.locator("del, ins").all_inner_texts() == ["14", "30"]
    assert "Rule 7." not in requests.inner_text()
    requests.get_by_label("Show the unchanged text").press("Enter")
    assert "Rule 7." in requests.inner_text() and "model: chat-1" in requests.inner_text()


@pytest.mark.parametrize(
    ("before", "now", "marked"),
    [
        (f"{LONG} in 14 days.", f"{LONG} in 30 days.", ["30"]),
        (f"Yes {LONG} 14", f"No {LONG} 30", ["No", "30"]),
        ("a\n" * 60 + "14", "a\n" * 60 + "30", ["30"]),
        ("天" * 3000 + "四天", "天" * 3000 + "三天", ["三"]),
        ("def f():\n  return 1", "def f():\n\treturn 1", ["\n\t"]),
        ("yes", "yes\n", ["\n"]),
        ("14 days", "14\u00a0days", ["\u00a0"]),
        ("14 days", "14\u200b days", ["\u200b"]),
    ],
    ids=["end", "both ends", "short lines", "unspaced", "indent", "last newline", "no-break", "zero width"],
)
def test_a_difference_is_marked_and_in_view(visit, before, now, marked):
    page = visit(with_answers(before, now))
    for box in (page.locator("#example .failed .text"), page.locator(".answer").last):
        box.scroll_into_view_if_needed()
        assert box.text_content() == now
        assert box.locator("ins").all_text_contents() == marked
        assert all(in_view(mark) and mark.bounding_box()["width"] > 4 for mark in box.locator("ins").all())


def test_counts_follow_the_search_and_the_slice_and_one_control_clears_all(visit):
    page = visit(blocked())

    def counts():
        return page.locator("#statuses b").all_inner_texts()

    everything = counts()
    assert everything == ["5", "2", "1", "2"] and not page.is_visible("#clear")
    page.select_option("#slice", label="support / refunds")
    assert counts() == ["3", "2", "0", "1"]
    page.fill("#search", "A-17")
    page.get_by_role("button", name="fixed").click()
    assert (counts(), ids(page)) == (["1", "1", "0", "0"], [])
    page.get_by_role("button", name="Clear filters").click()
    assert (counts(), len(ids(page)), page.input_value("#search")) == (everything, 5, "")


def long_chain():
    chain = [
        f"packages/customer_support_assistant/src/prompt_templates/{name}_of_refunds.py" for name in "abcd"
    ]
    return result(suite(chain=chain, overall=part("support", 1, 0.9)))


@pytest.mark.parametrize("found", [long_chain(), blocked(), nightly(), conversation(), saying("w" * 150)])
@pytest.mark.parametrize("width", [320, 768, 1280])
def test_nothing_is_cut_off(visit, found, width):
    page = visit(found, viewport={"width": width, "height": 700})
    page.evaluate("document.querySelectorAll('.fold').forEach((fold) => (fold.open = true))")
    assert cut_off(page) == []


def test_a_phone_shows_each_figure_of_a_slice(visit):
    row = visit(long_chain(), **PHONE).locator("#slices tbody tr")
    row.scroll_into_view_if_needed()
    assert all(in_view(row.get_by_text(figure, exact=True)) for figure in ("100%", "90%", "−10"))


def test_the_failing_slice_of_a_nightly_run_comes_first_and_its_plot_has_axes(visit):
    page = visit(nightly())
    first = page.locator("#slices tbody tr").first
    assert first.inner_text().split()[:6] == ["Low,", "not", "gated", "support", "/", "topic-28"]
    chart = page.locator(".chart").first.inner_text().split("\n")
    assert chart == ["support / topic-28", "Pass rate", "0%", "100%", "0", "2026-03-01", "2026-03-05"]
    assert page.locator(".chart:visible").count() == 2
    assert "30 slices did not move" in page.inner_text("#history")


def test_arabic_is_shown_as_written(visit):
    written = "\u202bرقم الطلب \u2066A-17\u2069\u202c\u200f \u202eجاهز\u202c"
    page = visit(with_answers("مرحبا", written))
    assert page.locator("#example .failed .text").text_content() == written
    assert page.locator(".answer").last.text_content() == written
    assert "\ufffd" not in page.inner_text("main")


def test_a_case_that_fails_on_both_sides_stands_out(visit):
    broken = replace(case("broken", "failed"), status="same", base=case(status="failed").head)
    badges = visit(result(suite(cases=[case("fine", "same"), broken]))).locator(".case .badge")
    assert badges.all_inner_texts() == ["still fails", "still passes"]
    assert len(set(badges.evaluate_all("all => all.map((node) => getComputedStyle(node).color)"))) == 2


def test_a_passing_range_past_its_limit_is_explained(visit):
    page = visit(result(suite(overall=part("support", 0.8, 0.9), slices=[part("faq", 0.9, 0.88)])))
    crossing, clear = page.locator("#slices tbody tr").all()
    assert "runs past the limit. It passes" in crossing.inner_text() and "limit" not in clear.inner_text()
    green, limit = (crossing.locator(mark).last.get_attribute("x1") for mark in (".range", ".limit"))
    assert green == limit


def test_a_block_on_cost_alone_draws_no_red_range_and_names_no_suite(visit, repo, server):
    server.script = lambda call: Say(call.system, tokens=(10, 500 if "more" in call.system else 5))
    repo.commit(projects.project(server, [projects.case(word, tags=["t"]) for word in "ab"]))
    repo.write({"prompt.md": "<a> <b> and more"})
    page = visit(result_of(repo, "check", "--base", "main"))
    assert page.locator("tr.fail .plot.plain").count() == page.locator("tr.fail").count() > 0
    assert re.search(r"affected · tokens \S+ \(cost unknown\)($|\n| ·)", page.inner_text("main"))


def test_figures_that_did_not_move_are_hidden(visit):
    figures = {"cost": Movement(1, 1.01, 0.01, 0.5), "latency": Movement(3, 4, 0.33, 0.5)}
    metrics = {"format": Movement(0.9, 0.9, 0), "tone": Movement(0.9, 0.8, -0.1)}
    page = visit(result(suite(overall=part("support", metrics=metrics, **figures), slices=[part("faq")])))
    text = page.inner_text("header.verdict") + page.inner_text("#slices")
    assert "tone −0.10" in text and not any(word in text for word in ("format", "cost", "latency", "faq"))
    page.get_by_text("1 slice did not move").click()
    assert "support / faq" in page.inner_text("#slices")
