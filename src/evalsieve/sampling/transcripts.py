"""Gives cases their transcripts, from the logged requests."""

from collections.abc import Iterable
from itertools import zip_longest

import msgspec

from evalsieve import limits
from evalsieve.report.examples import representative_samples
from evalsieve.result.conversation import turns_in
from evalsieve.result.model import CaseResult, Sample, Side
from evalsieve.result.transcript import Transcript, Turn
from evalsieve.sampling.request_log import Logged, RequestLog

_MOST_CASES = 50
_FEWEST_CASES = 10  # even if nothing happened to them


def add_transcripts(log: RequestLog, cases: Iterable[CaseResult]) -> None:
    """To the cases that need attention most, while there is room."""
    room = limits.TRANSCRIPT_BYTES
    ranked = sorted(cases, key=lambda case: (case.rank, not case.critical, not _took_steps(case)))
    for rank, case in enumerate(ranked[:_MOST_CASES]):
        is_quiet = case.status in ("same", "passed") and not (case.pulls_down or _took_steps(case))
        if room < 0 or (is_quiet and rank >= _FEWEST_CASES):
            continue
        for side, sample in zip((case.base, case.head), representative_samples(case), strict=True):
            if side and sample:
                side.transcript = transcript(log, case, side, side.records.index(sample))
                room -= len(msgspec.json.encode(side.transcript))


def transcript(log: RequestLog, case: CaseResult, side: Side, index: int) -> Transcript:
    sample = side.records[index]
    name = sample.answer.sent if sample.answer else sample.sent
    logged = (log.read(name) if name else None) or Logged([])
    answer, last = sample.answer, logged.requests[-1] if logged.requests else None
    if answer and last and answer.fields is None and not last.reply:  # a prompt's only reply is its answer
        last.reply = Turn("assistant", answer.text, answer.tool_calls or [])
    return Transcript(index, _conversation(case, sample, logged), logged.requests, logged.left_out)


def _conversation(case: CaseResult, sample: Sample, logged: Logged) -> list[Turn]:
    """A prompt's last request holds all of it. The user's code may call a model in any way, or not at all."""
    answer = sample.answer
    if answer and answer.fields is None and logged.requests and (reply := logged.requests[-1].reply):
        return [*turns_in(logged.requests[-1].body), reply]
    ending = [Turn("assistant", answer.text)] if answer and answer.text else []
    asked = turns_in({"messages": case.input})
    questions = [turn.text for turn in asked[-1:]] + list(logged.turns)
    for request in reversed(logged.requests):
        turns = turns_in(request.body)
        said = "\n".join(turn.text for turn in turns if turn.role == "user")
        if any(turn.role in ("assistant", "tool") for turn in turns) and all(q in said for q in questions):
            calls = request.reply.tool_calls if request.reply else []
            return [*turns, *([Turn("assistant", "", calls)] if calls else []), *ending]
    for earlier, follow_up in zip_longest(logged.earlier_replies, logged.turns):
        asked += [Turn(role, text) for role, text in (("assistant", earlier), ("user", follow_up)) if text]
    called = [Turn("assistant", "", answer.tool_calls)] if answer and answer.tool_calls else []
    return [*asked, *called, *ending]


def _took_steps(case: CaseResult) -> bool:
    answer = case.head.records[0].answer if case.head.records else None
    return answer is not None and (answer.steps or 0) > 1
