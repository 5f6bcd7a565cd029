"""What a suite's pass takes on trust."""

from collections.abc import Iterator

from evalsieve.answer import Answer
from evalsieve.result.model import Caveat, Side
from evalsieve.verdict.evidence import SuiteEvidence
from evalsieve.verdict.remedies import accept_lines

_UNRECORDED = (
    "Cost and tool calls count only if the target returns them. A provider's error that the code catches looks "
    "like an answer, so let it be raised."
)
_SHARED_CACHE = "If both sides share a response cache, the change was not tested. Turn that cache off in env."
_NO_TOKENS = "Base did. If head streams, ask for them with stream_options: {include_usage: true}."


def caveats_of(evidence: SuiteEvidence) -> list[Caveat]:
    return list(dict.fromkeys([*evidence.info.caveats, *_unmeasured(evidence), *_borrowed(evidence)]))


def why_runtime_is_suspect(evidence: SuiteEvidence) -> str | None:
    """The error for cases that fall short on both sides, when both ran on head's runtime: that may be the cause."""
    info = evidence.info
    if not info.missing_runtime or info.may_go_uncompared:
        return None
    cases = (case.result for case in evidence.cases if not case.result.accepted)
    if not (ids := [case.id for case in cases if _falls_short(case.base) and _falls_short(case.head)]):
        return None
    lines = accept_lines(info, "They fell short on the old runtime too", ["uncompared: true"])
    return (
        f"Base needs {info.missing_runtime}, which could not be used here, so both sides ran on head's. "
        f"These cases fall short on both, and the new runtime may be why: {', '.join(ids[:10])}"
        f"{' and more' * (len(ids) > 10)}.\nInstall {info.missing_runtime} beside head's. "
        f"Or, if they did so before, add this to the config:\n{lines}"
    )


def _falls_short(side: Side | None) -> bool:
    """Whether half of a side's samples or more fail, or get less than a full score where nothing can fail them."""
    records = side.records if side else []
    short = (
        not each.passed or any(c.score_only and each.scores.get(c.metric or "", 1) < 1 for c in each.checks)
        for each in records
    )
    return 2 * sum(short) >= len(records)


def _unmeasured(evidence: SuiteEvidence) -> Iterator[Caveat]:
    cases = [case.result for case in (*evidence.cases, *evidence.votes)]
    base, head = (
        [sample.answer for side in sides if side for sample in side.records if sample.answer]
        for sides in ([case.base for case in cases], [case.head for case in cases])
    )
    if protocol := min(filter(None, (answer.unrecorded for answer in (*base, *head))), default=None):
        yield Caveat(f"calls a model over {protocol}, which is not recorded", _UNRECORDED)
    elif evidence.info.runs_code and evidence.cases and head and not any(answer.calls for answer in head):
        yield Caveat("made no model call that was recorded", _UNRECORDED)
    elif head and any(map(_has_cost, base)) and not any(map(_has_cost, head)):
        yield Caveat("no longer reports its tokens, so cost is not gated", _NO_TOKENS)
    elif _models(base) and _models(head) - _models(base) and not all(map(_is_priced, (base, head))):
        yield Caveat(
            "changed its model, and a price is unknown", "Only tokens were compared. Give each model a price."
        )


def _borrowed(evidence: SuiteEvidence) -> Iterator[Caveat]:
    """A rule that replaces a model call looks the same as a cache that the other side filled."""
    for case in (each.result for each in evidence.cases):
        records = (sample for side in (case.base, case.head) if side for sample in side.records)
        answers = [sample.answer for sample in records if sample.answer]
        if {each.text for each in answers if each.steps} & {each.text for each in answers if not each.steps}:
            yield Caveat("gave the other side's answer without calling its model", _SHARED_CACHE)


def _has_cost(answer: Answer) -> bool:
    return bool(answer.usage) or answer.cost is not None


def _is_priced(answers: list[Answer]) -> bool:
    return any(answer.cost is not None for answer in answers)


def _models(answers: list[Answer]) -> set[str]:
    return {answer.model for answer in answers if answer.model}
