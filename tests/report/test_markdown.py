import pytest
from msgspec.structs import replace

from evalsieve.report.case_order import flipped
from evalsieve.report.headline import headline
from evalsieve.report.markdown import Links, render_markdown
from evalsieve.report.terminal import render_terminal
from evalsieve.result.model import (
    Accepted,
    Breach,
    Calls,
    Edit,
    Estimate,
    Forecast,
    JudgeInfo,
    Movement,
    Result,
    Sample,
    Spend,
    SuiteResult,
)
from tests.report.page import Page
from tests.report.results import BEFORE, NOW, blocked, case, one_revision, part, result, sample, side, suite


def visible(found):
    return Page(render_markdown(found)).visible


def failing(*breaches, **fields):
    whole = part("support", status="fail", breaches=list(breaches), **fields)
    return result(suite(status="fail", overall=whole), verdict="fail")


def test_the_four_parts_come_in_order():
    text = visible(blocked())
    parts = [
        "Blocked: support / refunds fell 42 points",
        "3 of 4 slices affected · factuality +0.02 · refusals −0.01 · cost +12% · ",
        "latency +20 ms (recorded base)",
        "−42",
        "held out (never blocks)",
        "prompts/policy.md reaches 2 suites: support got worse; triage passed.",
        "One consumer, app/mailer.py, has no eval.",
        "refund-window now fails (base 3/3, this PR 0/3)",
        BEFORE,
        NOW,
        'look_up_order({"order":"A-17"}) → issue_refund(',
        "The answer promises a refund that the policy does not allow.",
        "opening-hours is fixed",
        "71 calls (9 to the judge), 140 reused · $0.04, judge $0.0030",
        "judge grader-1, not calibrated · base 1a2b3c4",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_a_passing_comment_is_a_few_lines():
    found = result(
        suite(cases=[case(status="fixed")], slices=[part(f"tag{n}") for n in range(20)], chain=["a.md"])
    )
    assert len(visible(found).split("\n")) <= 8
    assert NOW not in visible(found)
    assert NOW in visible(replace(found, review="required"))


HEADLINES = {
    "Passed: this change affects no eval": result(SuiteResult("support", False, "skipped")),
    "Passed: no regression found": result(suite(cases=[case(status="fixed", old_form=True)])),
    "Passed: no regression found, 1 case fixed": result(suite(cases=[case(status="fixed")])),
    "Passed: no regression found (judge skipped)": result(suite(), tier="fast"),
    "Passed: 1 case got worse, within what is allowed": result(suite(cases=[case()])),
    "Passed, but support is too close to call": result(suite(overall=part("", too_close=True))),
    "Passed, but support was not compared with base": result(suite(not_compared="It is new")),
    "Passed with an accepted regression: support fell 40 points": result(
        suite(overall=part("", 0.9, 0.5, "accepted"))
    ),
    "Not checked: support could not run, and an accept entry lets that through": result(
        suite(status="unchecked")
    ),
    "Could not run: No key.": Result(verdict="error", errors=["No key.\nSet one."]),
    "Could not run support: HTTP 503": result(suite(status="error", error="HTTP 503"), verdict="error"),
    "Dry run, nothing checked: about 40 calls (cost unknown)": result(estimate=Estimate(40, 90, None, None)),
    "Dry run, nothing checked: a harmless change takes 40 to 90 calls ($0.02 to $0.05, 10 s to 30 s) "
    "at a resolution of 10 points, or 60 to 1,200 at 7 points": result(
        estimate=Estimate(
            40,
            9000,
            0.02,
            5,
            Forecast(0.1, (40, 90), (0.02, 0.05), (10, 30)),
            Forecast(0.065, (60, 1200), (0.03, 0.6), (15, 300)),
        )
    ),
    "Blocked: critical case a now fails in support": failing(
        Breach("drop", None, -0.1), Breach("critical", "a")
    ),
    "Blocked: case a ends in an error in support": failing(Breach("crash", "a")),
    "Blocked: support can no longer run": failing(Breach("crash", old_form=True)),
    "Blocked: support fell 0.4 points": failing(Breach("drop", None, -0.004, 0)),
    "Blocked: support fell 25 points, scored as base defined it": failing(
        Breach("drop", None, -0.25, old_form=True)
    ),
    "Blocked: refusals rose 20 points in support": failing(Breach("metric", "refusals", 0.2, 0.03)),
    "Blocked: cost rose 120% in support": failing(Breach("cost", None, 1.2, 0.5)),
    "Blocked: token use rose 80% in support": failing(
        Breach("cost", None, 0.8), cost=Movement(10, 18, 0.8, in_tokens=True)
    ),
    "Blocked: median latency rose 90% in support": failing(Breach("latency", None, 0.9, 0.5)),
    "Blocked: support passes 89.9%, below its floor of 90%": failing(Breach("floor", limit=0.9), head=0.899),
    "Failed: support passes 67%, below its floor of 90%": one_revision(),
    "Passed: 2 of 3 cases": one_revision("pass"),
}


@pytest.mark.parametrize("expected", HEADLINES)
def test_headline(expected):
    found = HEADLINES[expected]
    assert headline(found) == expected
    title = visible(found).partition("\n")[0]
    assert title.endswith(expected)
    assert ("✅" in title) == expected.startswith("Passed")


SAID = {
    "This does not mean that anything got worse.": Result(verdict="error", errors=["No key."]),
    "Accepted: support, slice refunds: “Moves to billing.”": result(
        accepted=[Accepted("support", "Moves to billing.", "refunds")]
    ),
    "removed case d1 and added case n1": result(
        suite(edits=[Edit("added", "case", "n1"), Edit("removed", "case", "d1")])
    ),
    "edits or removes refund-window in support, and fails what base tested": result(
        suite(cases=[case(old_form=True)])
    ),
    "refund-window now fails on base too": result(suite(cases=[case(status="drifted")])),
    "probably moved between −10 and +2 points": result(suite(overall=part("", 0.8, 0.76, too_close=True))),
    "support is under 95%, but so is base": result(suite(overall=part("", floor=0.95, below_floor=True))),
    "its held-out set fell": result(suite(holdout=part("", 0.9, 0.5), overfitting=True)),
    "Not compared: support: Its model is retired.": result(suite(not_compared="Its model is retired")),
    "Not compared: a in support: Base crashed.": result(
        suite(cases=[case("a", "passed", note="Base crashed")])
    ),
    "Could not run: a in support: Too long.": result(suite(cases=[case("a", "error", note="Too long")])),
    "This change removes support": result(suite(removed=True)),
    "Why it is included: It has no uses key.": result(suite(reason="It has no uses key")),
    "cost rose 120% in support (50% allowed)": failing(Breach("cost", None, 1.2, 0.5)),
    "tokens +20% (cost unknown)": result(
        suite(overall=part("", cost=Movement(500, 600, 0.2, in_tokens=True)))
    ),
    "cost +40% in b": result(
        *(suite(n, overall=part(n, cost=Movement(1, 1 + c, c))) for n, c in (("a", 0), ("b", 0.4)))
    ),
    "88% agreement with 50 labels, κ 0.71": result(suite(judges=[JudgeInfo("j", [], 0.88, 0.71, 50)])),
    "The new judge alone moves base by −15 points": result(
        suite(judges=[JudgeInfo("j", previous="i", effect=-0.15)])
    ),
    "--fresh drew anew": result(fresh=True),
    "--tier fast skipped every judge check": result(tier="fast"),
    "Base is the snapshot v1.2": result(against="v1.2"),
    "cut off at the token limit": result(
        suite(cases=[case(head=side(sample("You", False, finish="length")))])
    ),
    "(refused)": result(suite(cases=[case(head=side(sample("", False, finish="refusal")))])),
    "KeyError: 'plan' (an error)": result(
        suite(cases=[case(head=side(Sample(False, error="KeyError: 'plan'")))])
    ),
}


@pytest.mark.parametrize("expected", SAID)
def test_the_comment_and_the_terminal_both_say(expected):
    assert expected in visible(SAID[expected])
    if "does not mean" not in expected:
        assert expected in render_terminal(SAID[expected], color=False, width=300)


def test_an_unknown_cost_is_never_zero_dollars():
    text = visible(result(suite(), spend=Spend(None, None, 600), calls=Calls(2, 0, 1)))
    assert "cost unknown, judge cost unknown · 600 tokens" in text
    assert "$" not in text


def test_rounding_hides_no_failure():
    assert "99.9%" in Page(render_markdown(result(suite(overall=part("", 1.0, 0.999))))).text


def test_critical_failures_come_first_and_fixes_last():
    cases = [
        case("fix", "fixed", critical=True),
        case("plain"),
        case("same", "same"),
        case("vital", critical=True),
    ]
    assert [found.id for _, found in flipped(result(suite(cases=cases)))] == ["vital", "plain", "fix"]


@pytest.mark.parametrize(("status", "before", "now"), [("regressed", True, False), ("fixed", False, True)])
def test_an_example_shows_paired_samples_that_flipped(status, before, now):
    def records(name, passed):
        return side(
            sample("stored", passed),
            sample("luck", not passed, paired=True),
            sample(name, passed, paired=True),
        )

    flip = case(status=status, base=records("old answer", before), head=records("new answer", now))
    shown = Page(render_markdown(result(suite(cases=[flip])))).code
    assert {"old answer", "new answer"} <= set(shown)
    assert not {"stored", "luck"} & set(shown)


def test_long_answers_are_shown_where_they_differ():
    opening = "Thank you for writing to us. " * 100
    text = visible(
        result(suite(cases=[case(before=opening + "It is two weeks.", now=opening + "It is a month.")]))
    )
    assert "It is two weeks." in text
    assert "It is a month." in text


def test_examples_link_to_the_case_and_its_record():
    links = Links("http://127.0.0.1/o/r/blob/abc/", "http://127.0.0.1/report (1).html")
    source, record, report = Page(
        render_markdown(result(suite(cases=[case(file="evals/a (b)#.json")])), links)
    ).links
    assert source == "http://127.0.0.1/o/r/blob/abc/evals/a%20%28b%29%23.json#L12"
    assert record.startswith(f"{report}#case-")


@pytest.mark.parametrize("limit", [65_536, 8_000, 3_000])
def test_a_large_change_keeps_its_verdict_and_failing_slices(limit):
    cases = [case(f"c{n}", before="🙂" * 4000, now="b" * 4000) for n in range(300)]
    slices = [part(f"tag-{n}", 0.9, 0.5, "fail") for n in range(30)] + [part(f"ok-{n}") for n in range(500)]
    markdown = render_markdown(
        result(suite(status="fail", cases=cases, slices=slices), verdict="fail"), limit=limit
    )
    page = Page(markdown)
    assert len(markdown) <= limit
    assert all(f"support / tag-{n}\n" in page.visible for n in range(30))
    left_out = 300 - page.text.count(" now fails ")
    assert any(
        f"{left_out} {noun} left out" in page.text
        for noun in ("more cases", "more failing cases", "failing cases")
    )


def test_failing_slices_beyond_the_limit_are_counted():
    slices = [part(f"tag-{n}", 0.9, 0.5, "fail") for n in range(3000)]
    markdown = render_markdown(result(suite(status="fail", slices=slices), verdict="fail"))
    assert len(markdown) <= 65_536
    assert f"{3000 - markdown.count('| ❌ |'):,} more failing slices left out" in markdown


def test_a_tag_that_nothing_gates_is_not_called_passing():
    found = one_revision()
    found.suites[0].slices = [part("refunds", None, 0.0)]
    assert "| ➖ | `support / refunds` |" in render_markdown(found)


def test_a_dry_run_says_what_would_run():
    found = result(
        SuiteResult("support", True, "skipped", chain=["a.md"]), estimate=Estimate(1, 2, None, None)
    )
    assert "a.md reaches 1 suite: support would run." in visible(found)
