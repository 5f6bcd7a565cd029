"""Keeps a result file small: a long text or a list of tools in its transcripts is written once, in `shared`."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from evalsieve.result.model import CaseResult, Result, Side
from evalsieve.result.transcript import Transcript

_REFERENCE = "$shared/"  # followed by an index
_SHORTEST = 200
_TOOL_FIELDS = ("tools", "toolConfig")

Change = Callable[[str, Any], Any]


def with_shared_texts(result: Result) -> Result:
    known: dict[bytes, int] = {}

    def share(name: str, value: Any) -> Any:
        is_long = isinstance(value, str) and (len(value) >= _SHORTEST or value.startswith(_REFERENCE))
        if is_long or name in _TOOL_FIELDS:
            return f"{_REFERENCE}{known.setdefault(msgspec.json.encode(value), len(known))}"
        return _within(value, share)

    changed = _with_transcripts(result, share)
    return replace(changed, shared=list(map(msgspec.json.decode, known)))


def with_whole_texts(result: Result) -> Result:
    shared = {f"{_REFERENCE}{at}": value for at, value in enumerate(result.shared)}

    def restore(name: str, value: Any) -> Any:
        return shared.get(value, value) if isinstance(value, str) else _within(value, restore)

    return replace(_with_transcripts(result, restore), shared=[]) if shared else result


def _within(value: Any, change: Change) -> Any:
    if isinstance(value, dict):
        return {name: change(name, item) for name, item in value.items()}
    return [change("", item) for item in value] if isinstance(value, list) else value


def _with_transcripts(result: Result, change: Change) -> Result:
    def of_side(side: Side) -> Side:
        if not side.transcript:
            return side
        changed = change("", msgspec.to_builtins(side.transcript))
        return replace(side, transcript=msgspec.convert(changed, Transcript))

    def of_case(case: CaseResult) -> CaseResult:
        if not case.head.transcript:
            return case
        return replace(case, base=case.base and of_side(case.base), head=of_side(case.head))

    return replace(result, suites=[replace(s, cases=list(map(of_case, s.cases))) for s in result.suites])
