"""The candidates' samples, drawn through the runner and scored for the race."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from evalsieve.errors import EvalsieveError, OutOfBudget
from evalsieve.plan.compare.contest import Contest
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample
from evalsieve.sampling.case_comparison import gate_scores, observe
from evalsieve.sampling.preferences import as_yardstick, held_against
from evalsieve.sampling.runner import JobGroup, Wanted, attempt
from evalsieve.sampling.scoring import means_of
from evalsieve.sampling.session import Session
from evalsieve.stats.compare.scoreboard import SCORE, Scoreboard
from evalsieve.stats.compare.selection import CURRENT

Job = tuple[int, int]  # a candidate and a draw


def score_of(case: Case, sample: Sample) -> float:
    """0 if it fails a check. Otherwise the mean of its graded scores, or 1 if it has none."""
    graded = [sample.scores[name] for name in means_of(case, [sample]) if name in sample.scores]
    return fmean(graded or [1.0]) if sample.passed else 0.0


class CandidateSamples:
    def __init__(self, session: Session, contest: Contest) -> None:
        self._session, self._contest, self._is_pairwise = session, contest, contest.is_pairwise
        self.board = Scoreboard(len(contest.cases), contest.variants)
        self.samples: dict[int, dict[int, Sample]] = defaultdict(dict)  # by candidate and draw
        self.means: set[str] = set()  # the metrics that have turned out to be graded
        self._groups: dict[int, JobGroup] = defaultdict(JobGroup)

    async def draw(self, wanted: Mapping[int, Sequence[int]]) -> None:
        """Takes out each candidate that turns out not to run. Raises at a cap, and keeps what was drawn."""
        jobs = {(candidate, draw) for candidate, draws in wanted.items() for draw in draws}
        jobs |= {(CURRENT, draw) for _, draw in jobs if self._is_pairwise and self._case(draw).compares}
        # By draw, so that a cap stops all candidates at the same case, and all are timed under the same load.
        missing = sorted(((c, d) for c, d in jobs if d not in self.samples[c]), key=lambda job: job[::-1])
        found = await self._session.runner.collect("Comparing", list(map(self._wanted, missing)))
        drawn = {job: samples[0] for job, samples in zip(missing, found, strict=True) if samples}
        if self._is_pairwise:
            drawn = await self._against_current(drawn)
        for (candidate, draw), sample in drawn.items():
            case, self.samples[candidate][draw] = self._case(draw), sample
            self.means |= means_of(case, [sample])
            scores = gate_scores(sample) | {SCORE: score_of(case, sample)}
            self.board.seen[candidate][draw] = observe(sample, scores)
        self._take_out_failed()

    async def probe(self, *candidates: int) -> None:
        """Makes one new call to each, and takes out those that have stopped running."""

        async def call(candidate: int) -> None:
            await attempt(self._session.sampler.draw(self._contest.request(candidate, 0), insist=False))

        jobs = [(self._groups[each], each) for each in candidates]
        await self._session.runner.run_jobs("Comparing", jobs, len(jobs), call)
        self._take_out_failed()

    def crashes(self, candidate: int) -> Counter[str]:
        return Counter(sample.error for sample in self.samples[candidate].values() if sample.error)

    def _case(self, draw: int) -> Case:
        return self._contest.cases[draw % self.board.cases]

    def _wanted(self, job: Job) -> Wanted:
        candidate, (number, case) = job[0], divmod(job[1], self.board.cases)
        request = self._contest.request(candidate, case)
        return Wanted(request, range(number, number + 1), self._groups[candidate], self._contest.suite)

    async def _against_current(self, drawn: Mapping[Job, Sample]) -> dict[Job, Sample]:
        """Adds the scores of `pairwise` checks. The current configuration is the yardstick, and scores ½."""
        runner, contest, scored = self._session.runner, self._contest, {}

        async def judge(job: Job) -> None:
            (candidate, draw), case = job, self._case(job[1])
            if candidate == CURRENT or not case.compares:
                scored[job] = as_yardstick(case, drawn[job])
            elif base := drawn.get((CURRENT, draw)) or self.samples[CURRENT].get(draw):
                requests = contest.pair(CURRENT, candidate, draw % self.board.cases)
                scored[job] = await held_against(
                    runner.grader(contest.suite), case, requests, base, drawn[job]
                )

        await runner.run_jobs("Judging", ((self._groups[job[0]], job) for job in drawn), len(drawn), judge)
        return {job: scored[job] for job in drawn if job in scored}

    def _take_out_failed(self) -> None:
        errors = {each: self._groups[each].error for each in self.board.candidates}
        for candidate, error in errors.items():
            if error and not isinstance(error, OutOfBudget):
                self._take_out(candidate, error)
            elif (crashes := self.crashes(candidate)) and crashes.total() == len(self.samples[candidate]):
                self._take_out(candidate, f"Every sample ended in an error. {crashes.most_common(1)[0][0]}")
        if cap := next((error for error in errors.values() if isinstance(error, OutOfBudget)), None):
            raise cap
        require_yardstick(self._contest)

    def _take_out(self, candidate: int, error: object) -> None:
        self._contest.rule_out(candidate, error)
        self.board.remove(candidate)


def require_yardstick(contest: Contest) -> None:
    if CURRENT not in contest.variants and contest.is_pairwise:
        raise EvalsieveError(
            "`pairwise` checks hold each candidate against the current configuration, which could not run. "
            "Put one of the candidates in the config, and compare the others with it."
        )
