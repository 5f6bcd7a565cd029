"""Renders JUnit XML that fails if and only if the verdict does.

A failure is something that blocks, and an error is something that could not run. A failing case that the
gate tolerates is skipped, as an expected failure is in other test tools.
"""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from evalsieve.report import examples, slices
from evalsieve.report.breaches import describe_breach_with_limit
from evalsieve.report.footer import footer
from evalsieve.report.formatter import PLAIN
from evalsieve.report.headline import headline
from evalsieve.report.notes import notes
from evalsieve.report.sanitize import one_line, printable
from evalsieve.result.model import CaseResult, Movement, Result, SuiteResult

JUnitStatus = Literal["failure", "error", "skipped"] | None

_TEXT_WIDTH = 4000
_COUNTERS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class Test(NamedTuple):
    """One <testcase> element. A status of None means that it passed."""

    name: str
    status: JUnitStatus = None
    message: str = ""
    detail: str = ""
    case: CaseResult | None = None
    scores: Mapping[str, Movement] = {}  # a slice's means


def render_junit(result: Result) -> str:
    groups = [("evalsieve", [_verdict(result)])]
    groups += [
        (suite.name, [_skip_if_gate_passed(result, test) for test in _tests(suite)])
        for suite in result.suites
    ]
    every = [test for _, tests in groups for test in tests]
    root = ElementTree.Element("testsuites", _counts(every), name="evalsieve", time=f"{result.seconds:.3f}")
    for name, tests in groups:
        element = ElementTree.SubElement(root, "testsuite", _counts(tests), name=printable(name))
        element.extend([_element(name, test) for test in tests])
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _skip_if_gate_passed(result: Result, test: Test) -> Test:
    return test._replace(status="skipped") if test.status and result.verdict == "pass" else test


def _verdict(result: Result) -> Test:
    statuses: dict[str, JUnitStatus] = {"fail": "failure", "error": "error"}
    lines = [f"{topic}: {text}" for topic, text in notes(result, slices.rows(result), PLAIN)]
    detail = "\n".join([*result.errors, *lines, footer(result, PLAIN)])
    status = statuses.get(result.verdict, "skipped" if result.estimate else None)
    return Test("verdict of a partial run" if result.only else "verdict", status, headline(result), detail)


def _tests(suite: SuiteResult) -> Iterator[Test]:
    if suite.status == "skipped":
        yield Test("suite", "skipped", "Did not run" if suite.affected else "Not affected by this change")
        return
    if suite.status in ("error", "unchecked"):
        status: JUnitStatus = "error" if suite.status == "error" else "skipped"
        yield Test("suite", status, "Could not run", suite.error or "")
    yield from (_slice(row) for row in slices.suite_rows(suite) if row.reached and row.kind != "holdout")
    failing = {slice_.name for slice_ in suite.slices if slice_.status == "fail"}
    suite_breaches = suite.overall.breaches if suite.overall else []
    named = {
        breach.name
        for breach in suite_breaches
        if breach.kind in ("critical", "crash") and not breach.accepted
    }
    every_failure_blocks = any(
        breach.kind in ("drop", "floor", "metric") and not breach.accepted for breach in suite_breaches
    )
    for case in suite.cases:
        blocks = every_failure_blocks or case.id in named or not failing.isdisjoint(case.tags)
        yield _case(suite, case, blocks and not case.accepted)


def _slice(row: slices.Row) -> Test:
    statuses: dict[str, JUnitStatus] = {
        "fail": "failure",
        "error": "error",
        "accepted": "skipped",
        "unfinished": "skipped",
    }
    reasons = "; ".join(describe_breach_with_limit(row, breach, PLAIN) for breach in row.slice.breaches)
    messages = {"error": "Could not run", "accepted": f"Accepted: {reasons}", "unfinished": "Unfinished"}
    message = messages.get(row.state, reasons)
    name = f"slice {row.slice.name}" if row.kind == "tag" else "all cases"
    means = {metric: mean for metric, mean in row.slice.metrics.items() if mean.mean}
    return Test(name, statuses.get(row.state), message, scores=means)


def _case(suite: SuiteResult, case: CaseResult, blocks: bool) -> Test:
    name = f"case {case.id}" + (" (as base defined it)" if case.old_form else "")
    if case.status == "error":
        status: JUnitStatus = "error" if suite.status == "error" else "skipped"
        return Test(name, status, "Could not run", case.note or "", case)
    if case.status == "ungraded":
        return Test(name, "skipped", "Not graded: its pairwise checks need a base", case=case)
    if case.status == "drifted":
        return Test(name, "skipped", "Drifted: it now fails on base too", case=case)
    if case.status not in ("regressed", "failed") and not case.pulls_down:
        never_passes = case.head.samples > 0 and not case.head.passed
        return (
            Test(name, "skipped", "Fails, but no worse than on base", case=case)
            if never_passes
            else Test(name, case=case)
        )
    message = examples.plain_heading(suite, case)
    detail = "\n".join(
        f"{line.label}: {one_line(line.text, _TEXT_WIDTH, ' ↵ ')}"
        + (f" ({line.annotation})" if line.annotation else "")
        for line in examples.example_lines(case, _TEXT_WIDTH)
    )
    if blocks:
        return Test(name, "failure", message, detail, case)
    return Test(name, "skipped", f"Does not block: {message}", detail, case)


def _counts(tests: list[Test]) -> dict[str, str]:
    counts = {key: sum(test.status == status for test in tests) for key, status in _COUNTERS.items()}
    return {key: str(number) for key, number in {"tests": len(tests), **counts}.items()}


def _element(suite: str, test: Test) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname=printable(suite), name=printable(test.name))
    if test.case and test.case.file:
        element.set("file", printable(test.case.file))
        if test.case.line:
            element.set("line", str(test.case.line))
    if scores := test.case.scores if test.case else test.scores:
        properties = ElementTree.SubElement(element, "properties")
        for metric, mean in scores.items():
            for name, value in ((metric, mean.head), (f"{metric} on base", mean.base)):
                if value is not None:
                    ElementTree.SubElement(properties, "property", name=printable(name), value=f"{value:.6g}")
    if test.status:
        child = ElementTree.SubElement(element, test.status, message=printable(test.message))
        child.text = printable(test.detail)
    return element
