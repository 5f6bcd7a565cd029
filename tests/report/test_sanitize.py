"""Whatever a user or a model wrote stays text, in every format."""

import re
from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalsieve.report.headline import headline
from evalsieve.report.html import render_html
from evalsieve.report.junit import render_junit
from evalsieve.report.markdown import Links, render_markdown
from evalsieve.report.terminal import render_terminal
from tests.report.page import Page
from tests.report.results import case, result, saying, suite

PIECES = [
    *"`|\\*_~[]()<>!#@$&:/=-+.\"' \t\n\r\x00\x1b\x85\u2028\u202e\ufffe",
    *("```", "`" * 90, "`" * 300, "~~~", "\n\n", "\\|", "1. ", "- [x] ", "\n---\n", "    ", "word", "&amp;"),
    *("</details>", "<!--", "</script>", "]]>", "<b>", "![a](http://127.0.0.1/a.png)", "[^1]", "{{ 7 }}"),
    *(
        "@example-team",
        "#12",
        "GH-12",
        "www.example.com",
        "a@example.com",
        ":tada:",
        "\n/close",
        "::error::",
        "##[group]",
    ),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
VISIBLE_TEXTS = TEXTS.filter(str.strip)
KINDS = st.sampled_from([("fail", "check"), ("error", "check"), ("fail", "run")])
LINKS = Links("http://127.0.0.1/src", "http://127.0.0.1/report.html")
RUNNER_COMMAND = re.compile(r"^\s*::|##\[", re.MULTILINE)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@seeded
@given(VISIBLE_TEXTS, KINDS)
@example("tea | milk\n```\n</details>\n@example-team", ("fail", "check"))
@example("1.", ("fail", "run"))
@example("`" * 90 + "<b>", ("error", "check"))
def test_the_comment_keeps_its_layout(text, kind):
    markdown = render_markdown(saying(text, *kind), LINKS)
    page, clean = Page(markdown), Page(render_markdown(saying("plain", *kind), LINKS))
    if ".." not in text:  # such a path gets no link
        assert page.layout == clean.layout
    assert all(link.startswith(("http://127.0.0.1/src/evals/", LINKS.report)) for link in page.links)
    assert not re.search(r"@|#|GH-\d|www\.|:\w+:|[!~&%]\w", page.prose)
    assert not re.search(r"^/|^- \[", markdown, re.MULTILINE)
    assert not RUNNER_COMMAND.search(markdown)


@seeded
@given(st.text("ab`|\\*<>&@[]", min_size=1, max_size=15))
def test_an_answer_is_shown_as_it_was_written(text):
    assert text in Page(render_markdown(result(suite(cases=[case(now=text)])))).code


@seeded
@given(TEXTS, st.integers(0, 6000))
def test_the_comment_fits_any_limit_and_stays_whole(text, limit):
    markdown = render_markdown(saying(text), LINKS, limit)
    assert len(markdown) <= limit
    assert "@" not in Page(markdown).prose
    assert limit < 20 or "Blocked" in markdown


@seeded
@given(TEXTS, KINDS, st.integers(0, 120))
def test_the_terminal_gets_no_escape_or_runner_command(text, kind, width):
    shown = render_terminal(saying(text, *kind), color=False, width=width)
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown)
    assert not RUNNER_COMMAND.search(shown)
    assert len(headline(saying(text, *kind)).splitlines()) == 1


@seeded
@given(TEXTS, KINDS)
def test_junit_is_well_formed(text, kind):
    root = ElementTree.fromstring(render_junit(saying(text, *kind)).encode())
    assert {element.tag for element in root.iter()} <= {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
        "error",
        "skipped",
    }


@settings(seeded, max_examples=25)
@given(VISIBLE_TEXTS)
@example("</script><!--<b>'\"")
def test_the_html_gains_no_tag(text):
    def tags(words):
        return re.findall(r"<[^\s>]*", render_html(saying(words)))

    assert tags(text) == tags("plain")


def test_right_to_left_text_keeps_its_direction_marks_within_its_own_cell():
    written, left_open = "رقم الطلب \u2066A-17\u2069 \u202bجاهز\u202c\u200f", "مرحبا \u2067بك"
    found = result(suite(cases=[case(before=written, now=left_open, input="a\u202bb")]))
    assert {written, f"{left_open}\u2069", "a\ufffdb"} <= set(Page(render_markdown(found)).code)
    assert written in render_terminal(found, color=False, width=100)
