"""One `compare` while it is being sampled."""

from evalsieve.errors import EvalsieveError, OutOfBudget
from evalsieve.plan.compare.contest import Contest
from evalsieve.project.cases import judge_models
from evalsieve.result.model import Sample, SuiteResult
from evalsieve.sampling.compare.draws import CandidateSamples, require_yardstick
from evalsieve.sampling.gather import gather_evidence
from evalsieve.sampling.session import Session
from evalsieve.stats.compare.race import FIRST_DRAWS
from evalsieve.stats.compare.selection import CURRENT, Check, Draws, Selection
from evalsieve.stats.model import Rule
from evalsieve.verdict.decide import decide


async def preflight(session: Session, contest: Contest) -> None:
    """Takes out the candidates that lack a key or a model. Raises if the judge does, since all need it."""
    for model in judge_models(contest.cases):
        await session.clients[model].prepare()
    for candidate, variant in list(contest.variants.items()):
        try:
            await session.preflight(variant)
        except OutOfBudget:
            raise
        except EvalsieveError as error:
            contest.rule_out(candidate, error)


class ContestRun:
    def __init__(self, session: Session, contest: Contest) -> None:
        self._session, self.contest = session, contest
        self.drawn = CandidateSamples(session, contest)
        self.board = self.drawn.board
        self.selection = self._new_selection()
        self.checks: dict[tuple[int, int], SuiteResult] = {}  # by base and head

    async def run(self) -> None:
        """Raises if it cannot finish. What was found until then stays in the attributes."""
        self._require_rivals()
        await self._draw(
            Draws(dict.fromkeys(self.board.candidates, range(min(FIRST_DRAWS, self.board.cases))))
        )
        await self._take_out_idle_variables()
        while not await self._follow_selection():
            pass
        if not any(self.board.score(each).mean for each in self.board.candidates):
            self.selection.best = self.selection.cheapest = None
            raise EvalsieveError("No candidate passes any case. Read the answers in the --html report.")

    async def vote(self, candidate: int) -> SuiteResult:
        """Holds a candidate to the floors and the critical cases."""
        plan = self.contest.vote(candidate, self.board.seen[candidate])
        (evidence,) = await gather_evidence(self._session, [plan])
        return decide(evidence)

    async def _follow_selection(self) -> bool:
        """Returns False if it must start again: a candidate has dropped out, or a metric has proved to be graded."""
        verdicts, self.selection = self.selection.verdicts, self._new_selection()
        self.selection.verdicts, before = verdicts, (self.board.candidates, set(self.drawn.means))
        self._require_rivals()
        for step in self.selection.steps():
            await (self._check(step) if isinstance(step, Check) else self._draw(step))
            if (self.board.candidates, self.drawn.means) != before:
                return False
        return True

    def _new_selection(self) -> Selection:
        rules = self.contest.rules(self.drawn.means)
        slices = [rule for rule in rules if not self._is_the_score(rule)]
        return Selection(self.board, self.contest.suite.thresholds().max_drop, rules, slices)

    def _is_the_score(self, rule: Rule) -> bool:
        """Whether the race itself measures the rule: the suite's pass rate, or its only mean if nothing can fail."""
        if rule.tag or rule.kind == "critical":
            return False
        if not self.drawn.means:
            return rule.kind == "drop"
        samples = (sample for own in self.drawn.samples.values() for sample in own.values())
        only_scores = all(check.score_only for sample in samples for check in sample.checks)
        return only_scores and (rule.kind == "drop" or {rule.name} == self.drawn.means)

    def _require_rivals(self) -> None:
        require_yardstick(self.contest)
        if len(self.board.candidates) < 2:
            raise EvalsieveError("Nothing was compared: that takes two candidates that run, and that differ.")

    async def _draw(self, step: Draws) -> None:
        try:
            await self.drawn.draw(step.wanted)
        finally:  # a round that was cut short counts as far as it got
            for candidate, draws in step.wanted.items():
                if isinstance(draws, range) and candidate in self.board.candidates:
                    self.board.extend(candidate, draws.stop)

    async def _check(self, check: Check) -> None:
        plan = self.contest.comparison(*check)
        (evidence,) = await gather_evidence(self._session, [plan])
        result = decide(evidence)
        if result.status == "error":
            await self.drawn.probe(check.base, check.head)
            if not {check.base, check.head} <= set(self.board.candidates):
                return
            what = f"The gate could not hold {plan.head.name} against {plan.base.name}."
            raise EvalsieveError(f"{what} {result.error or ''}".strip())
        is_close = any(piece and piece.too_close for piece in (result.overall, *result.slices))
        self.checks[check.base, check.head] = result
        self.selection.verdicts[check.base, check.head] = (
            "fail" if result.status == "fail" else "too_close" if is_close else "pass"
        )

    async def _take_out_idle_variables(self) -> None:
        """A candidate whose variables nothing reads is the current one again, and could only win by luck."""
        contest = self.contest
        by_variables = [e for e in self.board.candidates if list(contest.candidates[e].settings) == ["env"]]
        for candidate in by_variables if CURRENT in contest.variants else ():
            from evalsieve.sampling.compare.variables import is_seen_to_ignore, names_any, sends_the_same

            variant, names = contest.variants[candidate], list(contest.candidates[candidate].settings["env"])
            own, current = self.drawn.samples[candidate], self.drawn.samples[CURRENT]
            if (same := sends_the_same(self._session, own, current)) is False:
                continue
            if names_any(variant, own, names):
                if same:
                    self._session.note(
                        f"`{variant.name}` sent the same first request as the current configuration, on each of "
                        f"the first {len(own)} cases. It was raced anyway, since the code may use it later."
                    )
            elif (
                same
                or all(_text(own[draw]) == _text(current[draw]) for draw in own)
                or await is_seen_to_ignore(self._session, variant, contest.cases[0], names)
            ):
                because = f"The code never reads {' or '.join(names)}, so it changes nothing."
                contest.mark_twin(candidate, CURRENT, because)
                self.board.remove(candidate)


def _text(sample: Sample) -> str | None:
    return sample.answer.text if sample.answer else sample.error
