"""Presents one case as an example: the input, the answer before, the answer now, and the failed checks."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsieve.answer import CheckResult, ToolCall, as_text
from evalsieve.report.formatter import Formatter
from evalsieve.result.model import CaseResult, Sample, Side, SuiteResult

ENDINGS = {
    "length": "cut off at the token limit",
    "refusal": "refused",
    "step_limit": "stopped at the step limit",
}
_STATUS_TEXT = {"regressed": "now fails", "fixed": "is fixed"}
_MAX_CHECKS = 3


class ExampleLine(NamedTuple):
    """One labelled line of an example, such as its input or an answer."""

    label: str
    text: str  # untrusted
    passed: bool | None = None  # set only on a line that shows an answer
    annotation: str = ""  # trusted text shown in brackets, such as "refused"


def anchor(suite: SuiteResult, case: CaseResult) -> str:
    """Returns the URL fragment that opens a case in the HTML report. It is the same in every run."""
    key = ascii((suite.name, case.id, case.old_form)).encode()
    return "case-" + hashlib.blake2b(key, digest_size=6).hexdigest()


def title(case: CaseResult, fmt: Formatter) -> str:
    return f"{fmt.name(case.id)} {_STATUS_TEXT.get(case.status, 'fails')}"


def subtitle(suite: SuiteResult, case: CaseResult, fmt: Formatter, head: str) -> str:
    """Returns the text after the title: pass counts, suite and flags. `head` is the label for head."""
    score = f"{case.head.passed}/{case.head.samples}"
    score = f"base {case.base.passed}/{case.base.samples}, {head} {score}" if case.base else f"passed {score}"
    marks = (("critical", case.critical), ("as base defined it", case.old_form), ("accepted", case.accepted))
    return " · ".join([f"({score}) in {fmt.name(suite.name)}", *(mark for mark, holds in marks if holds)])


def representative_samples(case: CaseResult) -> tuple[Sample | None, Sample | None]:
    """Returns the base sample and the head sample that best show how the case changed."""
    fixed = case.status == "fixed"
    return _pick(case.base, passed=not fixed), _pick(case.head, passed=fixed or case.status == "passed")


def _pick(side: Side | None, *, passed: bool) -> Sample | None:
    records = side.records if side else []
    return min(records, key=lambda sample: (sample.passed != passed, not sample.paired), default=None)


def example_lines(case: CaseResult, width: int) -> list[ExampleLine]:
    """Returns the lines of a case's example. `width` is how many characters of each will be shown."""
    before, now = representative_samples(case)
    lines = [ExampleLine("Input", _last_turn(case.input))]
    if case.vars:
        lines.append(ExampleLine("Variables", as_text(case.vars)))
    if case.expected is not None:
        lines.append(ExampleLine("Expected", case.expected))
    start = _first_difference(before, now, width)
    with_tools = any(sample and sample.answer and sample.answer.tool_calls for sample in (before, now))
    for label, sample in (("Before", before), ("Now" if before else "Answer", now)):
        if sample:
            lines.append(_answer(label, sample, start))
        if sample and sample.answer and with_tools:
            lines.append(_tools(f"Tools {label.lower()}" if before else "Tools", sample.answer.tool_calls))
    failing = before if case.status == "fixed" else now
    return lines + list(_failed_checks(failing.checks if failing else [], case.status == "fixed"))


def _last_turn(given: str | list[dict[str, Any]]) -> str:
    if isinstance(given, str):
        return given
    last = as_text(given[-1].get("content", given[-1])) if given else ""
    return last if len(given) <= 1 else f"[message {len(given)} of {len(given)}] {last}"


def _first_difference(before: Sample | None, now: Sample | None, width: int) -> int:
    """Returns the offset from which to show two long answers, so that their difference is in view."""
    if not (before and now and before.answer and now.answer) or before.answer.text == now.answer.text:
        return 0
    old, new = before.answer.text, now.answer.text
    at = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if at < width * 2 // 3 or max(len(old), len(new)) <= width:
        return 0
    start = at - width // 4
    return old.find(" ", start, at) + 1 or start


def _answer(label: str, sample: Sample, start: int) -> ExampleLine:
    if sample.answer is None:
        return ExampleLine(label, sample.error or "", sample.passed, "an error")
    text = sample.answer.text
    return ExampleLine(
        label, "…" + text[start:] if start else text, sample.passed, ENDINGS.get(sample.answer.finish, "")
    )


def _tools(label: str, calls: list[ToolCall] | None) -> ExampleLine:
    if not calls:
        return ExampleLine(label, "", annotation="not recorded" if calls is None else "none called")
    shown = (f"{call.name}({'' if call.arguments is None else as_text(call.arguments)})" for call in calls)
    return ExampleLine(label, " → ".join(shown))


def _failed_checks(checks: list[CheckResult], fixed: bool) -> Iterator[ExampleLine]:
    failed = [check for check in checks if check.passed is False]
    for number, check in enumerate(failed[:_MAX_CHECKS], 1):
        more = f"and {len(failed) - number} more" if number == _MAX_CHECKS < len(failed) else ""
        judged = check.judge is not None
        text = f"{check.name}: {check.reason}" if check.reason and not judged else check.name
        yield ExampleLine("Failed before" if fixed else "Failed", text, annotation=more)
        if judged:
            yield ExampleLine(
                "Judge", check.reason, annotation="" if check.score is None else f"score {check.score:.2g}"
            )
