"""Serializes the cases for the page's script, most important first."""

from typing import Any

import msgspec

from evalsieve.answer import as_text
from evalsieve.report.case_order import failures_and_fixes
from evalsieve.report.examples import ENDINGS, anchor, own_score, representative_samples
from evalsieve.report.html.transcripts import asked, calls, transcript_entry
from evalsieve.report.pairwise import preference
from evalsieve.result.model import CaseResult, Movement, Result, Sample, Side, SuiteResult

_STILL_FAILS = "still fails"


def cases_json(result: Result) -> str:
    """Returns the cases as JSON, with "<" escaped so that no text can close the <script> element."""
    places = {id(case): place for place, (_, case) in enumerate(failures_and_fixes(result))}
    found = [(suite, case) for suite in result.suites for case in suite.cases]
    found.sort(key=lambda pair: (pair[1].rank, places.get(id(pair[1]), 0), _status(pair[1]) != _STILL_FAILS))
    cases = [msgspec.Raw(msgspec.json.encode(_entry(*pair))) for pair in found]
    data = {"endings": ENDINGS, "cases": cases, "files": result.files}
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def _status(case: CaseResult) -> str:
    if case.status != "same":
        return case.status
    if case.pulls_down:
        return "scores lower"
    return _STILL_FAILS if case.head.mostly_fails else "still passes"


def _entry(suite: SuiteResult, case: CaseResult) -> dict[str, Any]:
    """Returns one case's data. The user's values become strings, since JavaScript rounds long integers."""
    entry: dict[str, Any] = msgspec.to_builtins(case)
    entry.update(suite=suite.name, anchor=anchor(suite, case), status=_status(case), input=asked(case))
    entry["scores"] = [(name, *_score(case, own)) for name, own in case.scores.items()]
    entry["vars"] = [(name, as_text(value)) for name, value in case.vars.items()]
    sides = zip(("base", "head"), (case.base, case.head), representative_samples(case), strict=True)
    for key, side, sample in sides:
        if side and sample:
            _complete(entry[key], side, sample)
    return entry


def _score(case: CaseResult, own: Movement) -> tuple[str, str]:
    """Returns one of the case's means, for its row and for its record."""
    short = own_score(case, own)
    return short, short if own.ties is None else preference(own)


def _complete(entry: dict[str, Any], side: Side, representative: Sample) -> None:
    entry["representative"] = side.records.index(representative)
    if (transcript := side.transcript) and transcript.sample < len(side.records):
        entry["representative"] = transcript.sample
        entry["transcript"] = transcript_entry(transcript, bool(side.records[transcript.sample].answer))
    for record, sample in zip(entry["records"], side.records, strict=True):
        if answer := sample.answer:
            shown = record["answer"]
            shown["tool_calls"] = None if answer.tool_calls is None else calls(answer.tool_calls)
            shown["fields"] = [(name, as_text(value)) for name, value in (answer.fields or {}).items()]
            shown["fields"] += [(name, f"Not kept: {why}") for name, why in answer.lost_fields.items()]
