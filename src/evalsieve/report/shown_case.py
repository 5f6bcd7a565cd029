"""Renders one case for `show`: each side's requests, step by step, and then its answers and grades."""

from collections.abc import Iterator, Sequence

from evalsieve.answer import as_text
from evalsieve.report.examples import ENDINGS, call_text
from evalsieve.report.formatter import PLAIN
from evalsieve.report.plain import page
from evalsieve.report.sanitize import one_line
from evalsieve.result.conversation import settings_in, turns_in
from evalsieve.result.model import Sample, ShownCase, Side
from evalsieve.result.transcript import Transcript, Turn

_LABEL_WIDTH = 12
_MOST_OTHERS = 12
_GRADES = {True: "pass", False: "FAIL", None: "skipped"}
_NO_REQUESTS = (
    "No request is on record: the target's model calls cannot be seen, or the answer was stored "
    "without them. For the latter, rerun with --fresh."
)


def render_case(shown: ShownCase, width: int) -> str:
    case = shown.case
    form = ", as base defined it" if case.old_form else ""
    top = [
        f"{PLAIN.name(case.id)} in {PLAIN.name(shown.suite)}{form}: {case.status}",
        f"From `evalsieve {shown.command}` at {shown.created}",
        *([f"{one_line(case.file, 300)}:{case.line or 1}"] if case.file else []),
        *(_labelled("Variables", as_text(case.vars)) if case.vars else []),
        *(_labelled("Expected", case.expected) if case.expected is not None else []),
        *(_labelled("Note", case.note) if case.note else []),
    ]
    sides = (("Base", case.base), ("Head" if shown.command == "check" else "Now", case.head))
    return page([top, *(list(part) for name, side in sides if side for part in _side(name, side, width))])


def _side(name: str, side: Side, width: int) -> Iterator[Sequence[str]]:
    yield [f"== {name}: passed {side.passed} of {side.samples} ".ljust(min(width, 80), "=")]
    if not (shown := side.transcript):
        return
    if shown.requests:
        answer = side.records[shown.sample].answer
        yield from _requests(shown, Turn("assistant", answer.text) if answer else None)
    else:
        yield [_NO_REQUESTS, *_turns(shown.conversation[:-1] or shown.conversation)]
    yield [f"Sample {shown.sample + 1}", *_graded(side.records[shown.sample])]
    others = [_brief(at + 1, sample, width) for at, sample in enumerate(side.records) if at != shown.sample]
    if others:
        more = [f"  and {len(others) - _MOST_OTHERS} more"] if others[_MOST_OTHERS:] else []
        yield ["Other samples (--sample N shows one in full)", *others[:_MOST_OTHERS], *more]


def _requests(shown: Transcript, answer: Turn | None) -> Iterator[list[str]]:
    """What a request repeats from the one before, and from its reply, is not shown again. Nor is the `answer`."""
    earlier: list[Turn] = []
    earlier_settings, total = None, len(shown.requests) + shown.left_out
    for at, request in enumerate(shown.requests):
        number = at + 1 + (shown.left_out if at >= len(shown.requests) // 2 else 0)
        lines = [f"Request {number} of {total}: POST {one_line(request.url, 300)}"]
        turns = turns_in(request.body)
        settings = settings_in(request.body) if isinstance(request.body, dict) else {"body": request.body}
        if settings != earlier_settings:
            lines += [line for key, value in settings.items() for line in _labelled(key, as_text(value))]
        repeated = len(earlier) if earlier and turns[: len(earlier)] == earlier else 0
        lines += ["  (all of the above, and then)"] if repeated else []
        lines += _turns(turns[repeated:])
        if request.reply and not (request is shown.requests[-1] and request.reply == answer):
            lines += _turns([request.reply], "reply")
        earlier, earlier_settings = [*turns, *filter(None, [request.reply])], settings
        yield lines


def _turns(turns: Sequence[Turn], label: str = "") -> Iterator[str]:
    for turn in turns:
        calls = [f"calls {call_text(call)}" for call in turn.tool_calls]
        text = f"{turn.tool} returned {turn.text}" if turn.tool else turn.text
        yield from _labelled(label or turn.role, "\n".join(filter(None, [text, *calls])))


def _graded(sample: Sample) -> Iterator[str]:
    if (answer := sample.answer) is None:
        yield from _labelled("error", sample.error or "")
        return
    if answer.reasoning:
        yield from _labelled("reasoning", answer.reasoning)
    yield from _turns([Turn("answer", answer.text, answer.tool_calls or [])])
    if answer.finish in ENDINGS:
        yield from _labelled("ending", ENDINGS[answer.finish])
    for name, value in (answer.fields or {}).items():
        yield from _labelled("field", f"{name}: {as_text(value)}")
    for check in sample.checks:
        score = "" if check.score is None else f" (score {check.score:.2g})"
        reason = f": {check.reason}" if check.reason else ""
        yield from _labelled(_GRADES[check.passed], f"{check.name}{score}{reason}")


def _brief(number: int, sample: Sample, width: int) -> str:
    text = sample.answer.text if sample.answer else f"error: {sample.error}"
    return f"  {number:>2} {_GRADES[sample.passed]}  {one_line(text, max(width - 12, 40), ' ↵ ')}"


def _labelled(label: str, text: str) -> list[str]:
    """Lines are not wrapped, so that they stay as they were sent."""
    first, *rest = text.splitlines() or ["(empty)"]
    indent = " " * (_LABEL_WIDTH + 3)
    return [f"  {one_line(label, 40):<{_LABEL_WIDTH}} {first}", *(indent + line for line in rest)]
