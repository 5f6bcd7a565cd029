"""What a suite's pass takes on trust."""

from collections.abc import Iterator

from evalsieve.result.model import Caveat
from evalsieve.verdict.evidence import SuiteEvidence

_UNRECORDED = (
    "Cost and tool calls count only if the target returns them. A provider's error that the code catches looks "
    "like an answer, so let it be raised."
)


def caveats_of(evidence: SuiteEvidence) -> list[Caveat]:
    return list(dict.fromkeys([*evidence.info.caveats, *_unrecorded_calls(evidence)]))


def _unrecorded_calls(evidence: SuiteEvidence) -> Iterator[Caveat]:
    cases = [case.result for case in (*evidence.cases, *evidence.votes)]
    base, head = (
        [sample.answer for side in sides if side for sample in side.records if sample.answer]
        for sides in ([case.base for case in cases], [case.head for case in cases])
    )
    if protocol := min(filter(None, (answer.unrecorded for answer in (*base, *head))), default=None):
        yield Caveat(f"calls a model over {protocol}, which is not recorded", _UNRECORDED)
    elif evidence.info.runs_code and evidence.cases and head and not any(answer.calls for answer in head):
        yield Caveat("made no model call that was recorded", _UNRECORDED)
