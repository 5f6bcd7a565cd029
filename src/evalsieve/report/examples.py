"""Presents one case as an example: the input, the answer before, the answer now, and the failed checks."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.answer import Answer, CheckResult, ToolCall, as_text
from evalsieve.report import figures
from evalsieve.report.formatter import PLAIN, Formatter
from evalsieve.report.pairwise import is_preference, lost_pair, preference
from evalsieve.result.model import CaseResult, Movement, Sample, Side, SuiteResult

ENDINGS = {
    "length": "cut off at the token limit",
    "refusal": "refused",
    "step_limit": "stopped at the step limit",
}
_STATUS_TEXT = {"regressed": "now fails", "fixed": "is fixed"}
_MAX_CHECKS = 3
_MAX_FIELDS = 3


class ExampleLine(NamedTuple):
    """One labelled line of an example, such as its input or an answer."""

    label: str
    text: str  # untrusted
    passed: bool | None = None  # set only on a line that shows an answer
    annotation: str = ""  # trusted text shown in brackets, such as "refused"
    compares: str = ""  # the same on two lines that show one thing before and now


def anchor(suite: SuiteResult, case: CaseResult) -> str:
    """Returns the URL fragment that opens a case in the HTML report. It is the same in every run."""
    key = ascii((suite.name, case.id, case.old_form)).encode()
    return "case-" + hashlib.blake2b(key, digest_size=6).hexdigest()


def title(case: CaseResult, fmt: Formatter) -> str:
    if _is_about_scores(case) and is_preference(case, case.pulls_down):
        return f"{fmt.name(case.id)} loses to base"
    if _is_about_scores(case):
        return f"{fmt.name(case.id)} {'scores lower' if case.base else 'scores low'}"
    return f"{fmt.name(case.id)} {_STATUS_TEXT.get(case.status, 'fails')}"


def plain_heading(suite: SuiteResult, case: CaseResult) -> str:
    return f"{title(case, PLAIN)} {subtitle(suite, case, PLAIN, 'now')}"


def own_score(case: CaseResult, own: Movement) -> str:
    """Formats one of a case's means: "1.00 → 0.50", or head's alone if it has no base."""
    return figures.scores(own.base, own.head) if case.base else figures.score(own.head)


def case_scores(case: CaseResult, fmt: Formatter) -> str:
    """Returns a case's means, as in "recall 1.00 → 0.50", starting with the one that it pulls down."""
    means = sorted(case.scores.items(), key=lambda pair: pair[0] != case.pulls_down)[:_MAX_CHECKS]
    return ", ".join(
        f"{fmt.name(name)}: {preference(own)}"
        if own.ties is not None
        else f"{fmt.name(name)} {own_score(case, own)}"
        for name, own in means
    )


def _is_about_scores(case: CaseResult) -> bool:
    """Whether the case is an example for its score, and not because it went from mostly passing to failing."""
    passed_before = not case.base or case.base.mostly_passes
    broke = case.status == "regressed" and passed_before and case.head.mostly_fails
    return bool(case.pulls_down) and not (broke or case.status == "failed")


def subtitle(suite: SuiteResult, case: CaseResult, fmt: Formatter, head: str) -> str:
    """Returns the text after the title: pass counts, suite and flags. `head` is the label for head."""
    score = f"{case.head.passed}/{case.head.samples}"
    score = f"base {case.base.passed}/{case.base.samples}, {head} {score}" if case.base else f"passed {score}"
    if scores := case_scores(case, fmt):
        score = scores if _is_about_scores(case) else f"{score}; {scores}"
    marks = (("critical", case.critical), ("as base defined it", case.old_form), ("accepted", case.accepted))
    return " · ".join([f"({score}) in {fmt.name(suite.name)}", *(mark for mark, holds in marks if holds)])


def representative_samples(case: CaseResult) -> tuple[Sample | None, Sample | None]:
    """Returns the base sample and the head sample that best show how the case changed."""
    if case.pulls_down and _is_about_scores(case):
        own = case.scores[case.pulls_down]
        if own.ties is not None and (pair := lost_pair(case, case.pulls_down)):
            return pair
        return _typical(case.base, case.pulls_down, own.base), _typical(case.head, case.pulls_down, own.head)
    fixed = case.status == "fixed"
    return _pick(case.base, passed=not fixed), _pick(case.head, passed=fixed or case.status == "passed")


def _typical(side: Side | None, metric: str, mean: float | None) -> Sample | None:
    """Returns the sample whose score is nearest to the side's mean."""
    scored = [sample for sample in side.records if metric in sample.scores] if side else []
    return min(scored, key=lambda sample: abs(sample.scores[metric] - (mean or 0)), default=None)


def _pick(side: Side | None, *, passed: bool) -> Sample | None:
    records = side.records if side else []
    return min(records, key=lambda sample: (sample.passed != passed, not sample.paired), default=None)


def example_lines(case: CaseResult, width: int) -> list[ExampleLine]:
    """Returns the lines of a case's example. `width` is how many characters of each will be shown."""
    before, now = representative_samples(case)
    lines = [ExampleLine("Input", _last_turn(case))] if case.input or not case.files else []
    if case.files:
        lines.append(ExampleLine("Files", ", ".join(file.path for file in case.files)))
    if case.vars:
        lines.append(ExampleLine("Variables", as_text(case.vars)))
    if case.expected is not None:
        lines.append(ExampleLine("Expected", case.expected))
    old, new = (sample.answer if sample else None for sample in (before, now))
    start = first_difference(old.text, new.text, width) if old and new else 0
    metric = case.pulls_down if _is_about_scores(case) else None
    with_tools = any(sample and sample.answer and sample.answer.tool_calls for sample in (before, now))
    for label, sample in (("Before", before), ("Now" if before else "Answer", now)):
        if sample:
            lines.append(_answer(label, sample, start, metric, is_preference(case, metric)))
        if sample and sample.answer and with_tools:
            lines.append(_tools(f"Tools {label.lower()}" if before else "Tools", sample.answer.tool_calls))
    lines += _fields(old, new, width)
    if metric and now:
        return lines + list(_scoring_checks(now.checks, metric))
    failing = before if case.status == "fixed" else now
    return lines + list(_failed_checks(failing.checks if failing else [], case.status == "fixed"))


def _last_turn(case: CaseResult) -> str:
    """Returns the message that the graded answer replies to."""
    given = (
        [case.input] if isinstance(case.input, str) else [as_text(m.get("content", m)) for m in case.input]
    )
    last, total = [*given, *case.turns][-1:], len(given) + 2 * len(case.turns)
    return f"[message {total} of {total}] {last[0]}" if total > 1 else "".join(last)


def first_difference(old: str, new: str, width: int) -> int:
    """Returns the offset from which to show two long texts, so that their difference is in view."""
    if old == new:
        return 0
    at = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if at < width * 2 // 3 or max(len(old), len(new)) <= width:
        return 0
    start = at - width // 4
    return old.find(" ", start, at) + 1 or start


def _answer(label: str, sample: Sample, start: int, metric: str | None, compared: bool) -> ExampleLine:
    """With a `metric`, the line has the answer's score for it, in place of its pass or fail."""
    if sample.answer is None:
        return ExampleLine(label, sample.error or "", sample.passed, "an error")
    text, ending = text_from(start, sample.answer.text), ENDINGS.get(sample.answer.finish, "")
    if metric is None:
        return ExampleLine(label, text, sample.passed, ending, "answer")
    score = "" if compared else f"score {figures.score(sample.scores[metric])}"
    return ExampleLine(label, text, annotation=", ".join(filter(None, [score, ending])), compares="answer")


def text_from(start: int, text: str) -> str:
    return "…" + text[start:] if start else text


def _fields(before: Answer | None, now: Answer | None, width: int) -> Iterator[ExampleLine]:
    """Yields the target's fields, those that changed first. A name is untrusted, so it is part of the text."""
    old, new = ({name: as_text(v) for name, v in ((a and a.fields) or {}).items()} for a in (before, now))
    for name in sorted(new | old, key=lambda name: old.get(name) == new.get(name))[:_MAX_FIELDS]:
        if not before or old.get(name) == new.get(name):
            yield ExampleLine("Field", f"{name}: {new[name]}", annotation="unchanged" if before else "")
            continue
        start = first_difference(old.get(name, ""), new.get(name, ""), width)
        for label, side in (("Field before", old), ("Field now", new)):
            text = f"{name}: {text_from(start, side.get(name, ''))}"
            yield ExampleLine(
                label, text, annotation="" if name in side else "missing", compares=f"field {name}"
            )


def _scoring_checks(checks: list[CheckResult], metric: str) -> Iterator[ExampleLine]:
    for check in [check for check in checks if check.metric == metric][:_MAX_CHECKS]:
        yield ExampleLine("Check", check.name)
        if check.reason:
            yield ExampleLine("Judge" if check.judge else "Reason", check.reason)


def _tools(label: str, calls: list[ToolCall] | None) -> ExampleLine:
    if not calls:
        return ExampleLine(label, "", annotation="not recorded" if calls is None else "none called")
    return ExampleLine(label, " → ".join(map(call_text, calls)), compares="tools")


def call_text(call: ToolCall) -> str:
    return f"{call.name}({'' if call.arguments is None else as_text(call.arguments)})"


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
