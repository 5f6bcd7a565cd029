"""Drafts cases for a suite's lines, until one is kept for each or its tries are used up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalsieve.answer import as_text
from evalsieve.errors import EvalsieveError, InputError, Rejected
from evalsieve.plan.coverage.variants import Removals
from evalsieve.plan.generate.drafts import DraftForm, excerpt
from evalsieve.plan.generate.suite_cases import load_case
from evalsieve.plan.variants import runs_code
from evalsieve.project.cases import question_key
from evalsieve.result.generation import Draft, DraftedLine
from evalsieve.sampling.generate.drafter import Drafter
from evalsieve.sampling.generate.trial import Trial, try_draft
from evalsieve.sampling.runner import JobGroup
from evalsieve.sampling.session import Session
from evalsieve.traces.case_file import case_id

_CODE_LINES_AT_ONCE = 4  # each has a copy of the repository, and its workers
_LAST_SETBACKS = 3
_MOST_IN_VAIN = 30  # drafts in a row that could not be tried
# No word of why a draft is a duplicate: it may have hit on a held-out case.
_SETBACKS = {
    "malformed": "It is not usable",
    "duplicate": "Write a different one",
    "unsent": "With these variables, the prompt does not hold the instruction",
    "unrunnable": "It could not be run",
    "fails_with": "It fails even with the instruction",
    "passes_without": "It passes even without the instruction",
}


class Wanted(NamedTuple):
    position: int  # among the suite's instructions
    form: DraftForm
    line: DraftedLine  # what is found goes in here


class GenerateRun:
    def __init__(self, session: Session, removals: Removals, drafter: Drafter, tries: int) -> None:
        self._session, self._removals, self._drafter, self._tries = session, removals, drafter, tries
        self._suite = suite = removals.whole.suite
        self._taken = {case.id for case in suite.cases + suite.holdout}
        self._held_out = set(map(question_key, suite.holdout))
        self._drafts: list[Draft] = []
        self.kept: dict[str, dict[str, Any]] = {}  # by id, as a case file spells them

    async def run(self, wanted: Sequence[Wanted]) -> None:
        """Raises if it has to stop. What it had kept by then stands."""
        size = _CODE_LINES_AT_ONCE if runs_code(self._suite) else max(len(wanted), 1)
        for start in range(0, len(wanted), size):
            jobs, batch = JobGroup(), wanted[start : start + size]
            await self._session.runner.run_jobs(
                "Drafting cases", ((jobs, each) for each in batch), len(batch), self._cover
            )
            await self._removals.release(keep=0)
            if jobs.error:
                raise jobs.error

    async def _cover(self, wanted: Wanted) -> None:
        line, tried = wanted.line, set[str]()
        setbacks: list[str] = []
        for number in range(1, self._tries + 1):
            self._require_usable_drafts()
            try:
                reply = await self._drafter.ask(wanted.form, setbacks[-_LAST_SETBACKS:])
            except Rejected as error:  # another try would send the same and more
                self._record(line, Draft("malformed", self._session.redact.error(str(error))))
                break
            try:
                written = self._session.redact.within(wanted.form.read(reply))
            except ValueError as error:
                trial = Trial(Draft("malformed", str(error)))
            else:
                written = {"id": case_id({"input": "", "vars": {}} | written), **written}
                trial = await self._try(written, wanted.position, tried)
            self._record(line, trial.draft)
            if trial.draft.outcome == "kept":
                line.status, line.case = "kept", written["id"]
                self.kept[written["id"]] = written
                return
            setbacks.append(f"{number}. {excerpt(reply.text)}\n{_setback(trial)}")
        line.status = "none_kept"

    def _record(self, line: DraftedLine, draft: Draft) -> None:
        line.drafts.append(draft)
        self._drafts.append(draft)

    def _require_usable_drafts(self) -> None:
        """A model that cannot draft, or a target that cannot run, would be paid for every try at every line."""
        last = self._drafts[-_MOST_IN_VAIN:]
        if len(last) == _MOST_IN_VAIN and all(each.outcome in ("malformed", "unrunnable") for each in last):
            fix = "Try another --model." if last[-1].outcome == "malformed" else "Fix that, and run again."
            raise EvalsieveError(
                f"Stopped, since {_MOST_IN_VAIN} drafts in a row could not be tried: "
                f"{last[-1].problem.rstrip('.')}. {fix}"
            )

    async def _try(self, written: dict[str, Any], position: int, tried: set[str]) -> Trial:
        try:
            case = load_case(self._suite, written)
        except InputError as error:
            return Trial(Draft("malformed", self._session.redact.error(str(error))))
        if case.id in tried or case.id in self._taken or question_key(case) in self._held_out:
            return Trial(Draft("duplicate"))
        tried.add(case.id)
        if not (in_tier := self._session.planning.in_tier(case)):
            return Trial(Draft("unrunnable", "only a judge can check it, and `--tier fast` has none"))
        return await try_draft(self._session, self._removals, in_tier, position)


def _setback(trial: Trial) -> str:
    """Tells the drafting model what went wrong."""
    text = _SETBACKS[trial.draft.outcome]
    if answer := trial.answer:
        calls = f" {as_text(answer.tool_calls)}" if answer.tool_calls else ""
        return f"{text}. The assistant replied: {excerpt(answer.text + calls)}"
    return f"{text}: {excerpt(trial.draft.problem)}" if trial.draft.problem else f"{text}."
