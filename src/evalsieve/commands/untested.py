"""The instructions that a change adds and that no case is seen to test. It reads a check's samples, and makes no call.

Base is the prompt without them, so a case that tests one does differently on head.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.blame.reaching_files import answers_of, files_read
from evalsieve.plan.coverage.added import added
from evalsieve.plan.coverage.hints import case_text, hints
from evalsieve.plan.coverage.instructions import Instruction, SuiteText, candidate_files
from evalsieve.plan.likeness import words
from evalsieve.plan.model import Compared, SuitePlan
from evalsieve.project.project import Suite
from evalsieve.result.changes import UntestedInstruction
from evalsieve.result.model import CaseResult, Result, Side, SuiteResult
from evalsieve.sampling.coverage.sent_text import sent_text
from evalsieve.sampling.session import Session
from evalsieve.stats.coverage.yardsticks import LEAST_DROP

_RIVAL = 0.5  # a case also counts for an instruction whose hint has this share of the strongest


def with_untested(session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result) -> Result:
    """Lists nothing unless every case had its chance."""
    if result.verdict == "error" or result.estimate or result.only or result.tier == "fast":
        return result
    try:
        return replace(result, untested=_untested(session, baseline, plans, result))
    except Exception as error:  # advice must never cost the verdict
        note = session.redact.error(f"New instructions were not looked for: {error}")
        return replace(result, notes=[*result.notes, note])


def _untested(
    session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result
) -> list[UntestedInstruction]:
    """One that several suites share is listed only if each of them finds it new and untested."""
    bases = dict(baseline.project.suites if baseline.project else {})
    bases |= {plan.info.name: plan.base.suite for plan in plans if isinstance(plan, Compared)}
    found: dict[tuple[str, int, str], UntestedInstruction | None] = {}
    for ran in result.suites:
        head = session.head.suites.get(ran.name)
        if not head or head.config.http:
            continue
        read = files_read(ran.cases)
        if baseline.changed.isdisjoint(candidate_files(session.targets, head, read)):
            continue
        text = _text(session, head, ran, baseline.changed)
        base = None if ran.not_compared or ran.status == "unchecked" else bases.get(ran.name)
        own = set(_untested_in(session, baseline, base, text, ran)) if base and text.instructions else set()
        for each in text.instructions:
            key = each.path, each.line, each.text
            listed = UntestedInstruction(each.path, each.line, each.end_line, each.text, ran.name)
            found[key] = found.get(key, listed) if each in own else None
    return [each for each in found.values() if each]


def _untested_in(
    session: Session, baseline: Baseline, base: Suite, text: SuiteText, ran: SuiteResult
) -> Iterator[Instruction]:
    read = files_read(ran.cases)
    of_base, of_head = (set(candidate_files(session.targets, side, read)) for side in (base, text.suite))
    paths = baseline.changed | (of_base - of_head)
    try:
        old = [each.text for each in _text(session, base, ran, paths).instructions]
    except InputError:  # the suite's own result says so
        return
    new = [each.text for each in text.instructions]
    if not (candidates := added(old, new)):
        return
    # A refactoring may turn a string that was not recognised as a prompt into one that is.
    files = (base.project.revision.read(path) or b"" for path in sorted(paths & of_base))
    before = _spelling(" ".join(data.decode(errors="replace") for data in files))
    tested = _tested(text.suite, ran.cases, new, {at for at, each in enumerate(new) if each not in old})
    redacted = cache(lambda path: session.redact.error(text.sources[path].text))
    for at in candidates:
        each = text.instructions[at]
        source = text.sources[each.path]
        has_secret = source.text[slice(*source.spans[each.position])] not in redacted(each.path)
        if not (at in tested or has_secret or _spelling(each.text) in before):
            yield each


def _text(session: Session, suite: Suite, ran: SuiteResult, paths: frozenset[str]) -> SuiteText:
    session.targets.target(suite)
    sent = "" if suite.config.prompt else sent_text(session.sampler.log, answers_of(ran.cases))
    return SuiteText(session.targets, suite, files_read(ran.cases), sent, paths)


def _tested(suite: Suite, results: Sequence[CaseResult], texts: Sequence[str], edited: set[int]) -> set[int]:
    """A case that moved counts for the edits that it shares rare words with.

    If it shares none and the gate confirmed the move, it may test any of them.
    """
    moved = [case for case in results if _is_confirmed(case) or _did_better(case)]
    written = {case.id: case_text(case) for case in suite.cases}
    about = [f"{written.get(case.id) or as_text(case.input)} {_changed_words(case)}" for case in moved]
    tested: set[int] = set()
    for case, guesses in zip(moved, hints(texts, about), strict=True):
        if own := {at: hint for at, hint in guesses.items() if at in edited}:
            tested |= {at for at, hint in own.items() if hint >= _RIVAL * max(own.values())}
        elif _is_confirmed(case) or len(edited) == len(moved) == 1:
            return edited
    return tested


def _is_confirmed(case: CaseResult) -> bool:
    return case.status in ("fixed", "regressed") or bool(case.pulls_down)


def _did_better(case: CaseResult) -> bool:
    """In too few samples to rule out noise."""
    base, head = case.base, case.head
    if base and head.passed and not base.passed:
        return True
    return any((score.change or 0) >= LEAST_DROP for score in case.scores.values())


def _changed_words(case: CaseResult) -> str:
    def said(side: Side | None) -> set[str]:
        answers = [each.answer for each in (side.records if side else []) if each.answer]
        return words(as_text([[each.text, each.tool_calls] for each in answers]))

    return " ".join(said(case.head) ^ said(case.base))


def _spelling(text: str) -> str:
    return re.sub(r"\W+", " ", f" {text} ")
