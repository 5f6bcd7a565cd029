"""One case as a reviewer reads it: the input, the answer before, the answer now, and what failed."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsieve.answer import CheckResult, ToolCall, as_text
from evalsieve.report.words import Voice
from evalsieve.result.model import CaseResult, Sample, Side, SuiteResult

ENDINGS = {
    "length": "cut off at the token limit",
    "refusal": "refused",
    "step_limit": "stopped at the step limit",
}
_HAPPENED = {"regressed": "now fails", "fixed": "is fixed"}
_MOST_CHECKS = 3


class Line(NamedTuple):
    label: str
    text: str  # untrusted
    passed: bool | None = None  # for an answer
    aside: str = ""  # our own words


def anchor(suite: SuiteResult, case: CaseResult) -> str:
    """The fragment that opens a case in the HTML report. It is the same in every run."""
    key = ascii((suite.name, case.id, case.old_form)).encode()
    return "case-" + hashlib.blake2b(key, digest_size=6).hexdigest()


def title(case: CaseResult, voice: Voice) -> str:
    return f"{voice.name(case.id)} {_HAPPENED.get(case.status, 'fails')}"


def circumstances(suite: SuiteResult, case: CaseResult, voice: Voice, head: str) -> str:
    score = f"{case.head.passed}/{case.head.samples}"
    score = f"base {case.base.passed}/{case.base.samples}, {head} {score}" if case.base else f"passed {score}"
    marks = (("critical", case.critical), ("as base defined it", case.old_form), ("accepted", case.accepted))
    return " · ".join([f"({score}) in {voice.name(suite.name)}", *(mark for mark, holds in marks if holds)])


def telling_samples(case: CaseResult) -> tuple[Sample | None, Sample | None]:
    """A base and a head sample that show the flip."""
    fixed = case.status == "fixed"
    return _pick(case.base, passed=not fixed), _pick(case.head, passed=fixed or case.status == "passed")


def _pick(side: Side | None, *, passed: bool) -> Sample | None:
    records = side.records if side else []
    return min(records, key=lambda sample: (sample.passed != passed, not sample.paired), default=None)


def example_lines(case: CaseResult, width: int) -> list[Line]:
    """`width` is how much of a text will be shown."""
    before, now = telling_samples(case)
    lines = [Line("Input", _last_turn(case.input))]
    if case.vars:
        lines.append(Line("Variables", as_text(case.vars)))
    if case.expected is not None:
        lines.append(Line("Expected", case.expected))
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
    """Where to start two long answers, so that what is shown of them differs."""
    if not (before and now and before.answer and now.answer) or before.answer.text == now.answer.text:
        return 0
    old, new = before.answer.text, now.answer.text
    at = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if at < width * 2 // 3 or max(len(old), len(new)) <= width:
        return 0
    start = at - width // 4
    return old.find(" ", start, at) + 1 or start


def _answer(label: str, sample: Sample, start: int) -> Line:
    if sample.answer is None:
        return Line(label, sample.error or "", sample.passed, "an error")
    text = sample.answer.text
    return Line(
        label, "…" + text[start:] if start else text, sample.passed, ENDINGS.get(sample.answer.finish, "")
    )


def _tools(label: str, calls: list[ToolCall] | None) -> Line:
    if not calls:
        return Line(label, "", aside="not recorded" if calls is None else "none called")
    shown = (f"{call.name}({'' if call.arguments is None else as_text(call.arguments)})" for call in calls)
    return Line(label, " → ".join(shown))


def _failed_checks(checks: list[CheckResult], fixed: bool) -> Iterator[Line]:
    failed = [check for check in checks if check.passed is False]
    for number, check in enumerate(failed[:_MOST_CHECKS], 1):
        more = f"and {len(failed) - number} more" if number == _MOST_CHECKS < len(failed) else ""
        judged = check.judge is not None
        text = f"{check.name}: {check.reason}" if check.reason and not judged else check.name
        yield Line("Failed before" if fixed else "Failed", text, aside=more)
        if judged:
            yield Line("Judge", check.reason, aside="" if check.score is None else f"score {check.score:.2g}")
