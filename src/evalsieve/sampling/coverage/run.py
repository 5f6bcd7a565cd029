"""Coverage of one suite: the search, from what is stored, and what it says about each instruction."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from evalsieve.errors import CaseError, EvalsieveError
from evalsieve.plan.coverage.hints import case_text, hints
from evalsieve.plan.coverage.instructions import SuiteText
from evalsieve.plan.coverage.variants import Removals
from evalsieve.plan.model import Request
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.result.blame import Place
from evalsieve.result.coverage import InstructionCoverage, SuiteCoverage
from evalsieve.sampling.coverage.effects import find_effects
from evalsieve.sampling.coverage.records import Records
from evalsieve.sampling.coverage.samples import Samples
from evalsieve.sampling.coverage.sent_text import sent_text
from evalsieve.sampling.session import Session
from evalsieve.stats.coverage.search import Search
from evalsieve.targets.code.digests import path_in


async def suite_text(session: Session, suite: Suite, cases: Sequence[Case]) -> SuiteText:
    """Code may compute a prompt file's path, so each case first runs once, as the search would have it anyway."""
    whole = session.planning.variant("head", suite)
    if suite.config.prompt:
        return SuiteText(session.targets, suite)
    requests = [whole.request(case) for case in cases]
    answers = [answer for request in requests for answer in session.sampler.reusable(request)[:1]]
    if len(answers) < len(requests) and not session.options.dry_run:

        async def draw(request: Request) -> None:
            with suppress(CaseError):  # the search reports it
                answers.append(await session.sampler.answer(request))

        await session.preflight(whole, cases)
        await session.runner.run_jobs(suite.name, ((None, each) for each in requests), len(requests), draw)
    read = {path_in(name) for answer in answers for name in answer.reads}
    return SuiteText(session.targets, suite, read, sent_text(session.sampler.log, answers))


class CoverageRun:
    def __init__(
        self, session: Session, text: SuiteText, cases: Sequence[Case], wanted: Sequence[int]
    ) -> None:
        """It examines the instructions at the `wanted` positions. The cases are never held-out ones."""
        self.text, self.cases, self.wanted = text, cases, wanted
        self.removals = Removals(session.planning, text)
        self._samples, self._records = Samples(session, self.removals, cases), Records(session, text)
        self._known = [self._records.load(case) for case in cases]
        guesses = hints([each.text for each in text.instructions], list(map(case_text, cases)))
        for known, guess in zip(self._known, guesses, strict=True):
            known.checks.hints = known.answers.hints = guess | dict(known.checks.hints)
        self.search = Search(len(text.instructions), wanted, [known.checks for known in self._known])
        self._unsent: set[int] = set()
        self._is_finished = False

    async def run(self, compares_answers: bool = True) -> None:
        """Raises unless every line is decided. What it had found by then stands."""
        samples = self._samples
        try:
            await samples.follow("Removing lines", self.search.rounds(), samples.checked, math.inf)
            if all(known.checks.is_failing for known in self._known):
                raise EvalsieveError(
                    "No case passes with the whole prompt, so none can notice a missing line. "
                    "`evalsieve run` shows why they fail."
                )
            self._is_finished = True
            if compares_answers:
                await self._find_effects()
        finally:
            await self.removals.release(keep=0)
        for at, known in enumerate(self._known):
            for removed, answer in samples.answers[at]:
                known.reads |= {} if removed else answer.reads
        self._records.save(self.cases, self._known)
        if self.search.undecided():
            at, problem = next(iter(samples.problems.items()))
            raise EvalsieveError(
                f"{self.cases[at].place} could not run, so some lines are undecided: {problem}"
            )

    def summary(self) -> SuiteCoverage:
        failing = [
            case.id for case, known in zip(self.cases, self._known, strict=True) if known.checks.is_failing
        ]
        return SuiteCoverage(self.text.suite.name, len(self.cases), failing)

    def findings(self) -> Iterator[tuple[int, InstructionCoverage]]:
        undecided = self.search.undecided() if self._is_finished else self.search.board.open
        for at in self.wanted:
            each = self.text.instructions[at]
            found: dict[str, Any] = {"status": "undecided"} if at in undecided else self._finding(at)
            found |= {"path": each.path, "line": each.line, "end_line": each.end_line, "text": each.text}
            yield at, InstructionCoverage(**found, suite=self.text.suite.name)

    async def _find_effects(self) -> None:
        """It stops at a limit, so the records note the lines that it gave up on: a rerun would otherwise go on."""
        board = self.search.board
        lines = board.open - self.search.undecided() - {line for group in board.groups for line in group}
        self._unsent = {line for line in lines if self._is_unsent(line)}
        lines -= self._unsent
        lines -= set.intersection(*(known.given_up for known in self._known))
        facts = [known.answers for known in self._known]
        await find_effects(self._samples, board.size, lines, facts)
        given_up = {line for line in lines if self._finding(line).get("reason") == "unclear"}
        for known in self._known:
            known.given_up |= given_up

    def _is_unsent(self, line: int) -> bool:
        """Whether a template's conditions keep it from every request. The lines of code were found in requests."""
        removed, removals, suite = frozenset([line]), self.removals, self.text.suite
        if not suite.config.prompt or suite.prompt.is_computed:
            return False
        return all(removals.is_unchanged(removals.request(case, removed), case) for case in self.cases)

    def _finding(self, line: int) -> dict[str, Any]:
        known = dict(zip((case.id for case in self.cases), self._known, strict=True))
        if noticing := [name for name, each in known.items() if line in each.checks.needs]:
            return {"status": "covered", "cases": noticing}
        for name, each in known.items():
            for group in (group for group in each.checks.groups if line in group):
                others = (self.text.instructions[at] for at in sorted(group - {line}))
                places = [Place(other.path, other.line, other.end_line) for other in others]
                return {"status": "uncovered", "reason": "redundant", "seen_in": [name], "same_as": places}
        if changing := [name for name, each in known.items() if line in each.answers.needs]:
            return {"status": "uncovered", "reason": "unchecked", "seen_in": changing}
        if line in self._unsent:
            return {"status": "uncovered", "reason": "unsent"}
        is_clear = all(line in each.answers.cleared or line in each.answers.unreached for each in self._known)
        return {"status": "uncovered", "reason": "no_effect" if is_clear else "unclear"}
