from xml.etree import ElementTree

import pytest

from evalsieve.report.junit import render_junit
from evalsieve.result.model import Breach, Estimate, Result, SuiteResult
from tests.report.results import NOW, blocked, case, one_revision, part, result, suite


def outcomes(found):
    root = ElementTree.fromstring(render_junit(found))
    for group in (root, *root):
        for counter, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            assert int(group.get(counter)) == len(list(group.iter(tag)))
    return {
        f"{test.get('classname')}: {test.get('name')}": test[0].tag if len(test) else "ok"
        for test in root.iter("testcase")
    }


@pytest.mark.parametrize(
    ("found", "red"),
    [
        (blocked(), {"failure"}),
        (one_revision(), {"failure"}),
        (result(verdict="fail"), {"failure"}),
        (Result(verdict="error", errors=["No key."]), {"error"}),
        (result(suite(status="error", cases=[case(status="error")]), verdict="error"), {"error"}),
        (one_revision("pass"), set()),
        (result(suite(cases=[case()])), set()),
        (
            result(
                suite(status="accepted", overall=part("", 0.9, 0.1, "accepted"), cases=[case(accepted=True)])
            ),
            set(),
        ),
        (
            result(suite(status="unchecked", overall=part("", status="error"), cases=[case(status="error")])),
            set(),
        ),
    ],
)
def test_red_exactly_when_the_verdict_is(found, red):
    assert set(outcomes(found).values()) - {"ok", "skipped"} == red


def test_only_the_cases_that_block_are_failures():
    whole = part("", status="fail", breaches=[Breach("critical", "vital")])
    cases = [case("vital", critical=True), case("tolerated"), case("fine", "same"), case("old", "drifted")]
    found = result(
        suite(status="fail", overall=whole, cases=cases),
        SuiteResult("idle", False, "skipped"),
        verdict="fail",
    )
    assert outcomes(found) == {
        "evalsieve: verdict": "failure",
        "support: all cases": "failure",
        "support: case vital": "failure",
        "support: case tolerated": "skipped",
        "support: case fine": "ok",
        "support: case old": "skipped",
        "idle: suite": "skipped",
    }
    assert f"Now: {NOW}" in render_junit(found)


def test_a_dry_run_passes_nothing():
    assert outcomes(result(estimate=Estimate(1, 2, None, None))) == {"evalsieve: verdict": "skipped"}
