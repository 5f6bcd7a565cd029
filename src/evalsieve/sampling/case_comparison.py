"""One case on base and head: its graded samples, under head's version of the case and perhaps base's too."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.answer import REFUSALS
from evalsieve.checks.base import Check
from evalsieve.errors import JudgeRetired
from evalsieve.plan.model import ComparedCase
from evalsieve.providers.config import Model
from evalsieve.result.model import Sample, Side
from evalsieve.sampling.jobs import settled
from evalsieve.sampling.pairs import AnswerPairs
from evalsieve.sampling.runner import Attempt
from evalsieve.sampling.scoring import score_together
from evalsieve.sampling.session import Session
from evalsieve.sampling.version_samples import SamplePair, VersionSamples
from evalsieve.stats.model import PASSED, RAN, ROUNDING, Draw, Observation, ScoreKey, ScreenedCase, Sides
from evalsieve.verdict.evidence import SuiteInfo
from evalsieve.verdict.reasons import Cause, Reason
from evalsieve.verdict.remedies import not_compared_error


class CaseComparison:
    """After the screen, `new` and `old` are only the versions that base can run."""

    def __init__(self, session: Session, suite: SuiteInfo, planned: ComparedCase) -> None:
        self._session, self._suite, self.planned = session, suite, planned
        together = any(version.case.compares for version in planned.versions)
        answers = {
            v.requests: AnswerPairs(session.sampler, suite.name, v.requests, together)
            for v in planned.versions
        }
        in_full = bool(planned.waiver.metrics)
        self.new, self.old = (
            VersionSamples(session.runner, v, answers[v.requests], is_old, in_full) if v else None
            for v, is_old in ((planned.new, False), (planned.old, True))
        )
        self.screened: ScreenedCase | None = None  # None until screened, or if no version can be compared
        self.base_error: str | None = None  # why base cannot run head's version, or some of its checks
        self.head_error: str | None = None  # why head could not run its version in the screen
        self.old_ran_on_base = False
        self.unrunnable_old: VersionSamples | None = None  # base's version, if base cannot run it

    @property
    def versions(self) -> list[VersionSamples]:
        return [version for version in (self.new, self.old) if version]

    @property
    def answers(self) -> list[AnswerPairs]:
        """Versions that send the same requests share one."""
        return list(dict.fromkeys(version.answers for version in self.versions))

    async def screen(self) -> None:
        """Takes the first look: one sample of each side."""
        first, *others = self.versions
        grader = self._session.runner.grader(first.suite)
        drawn = {
            answers: await answers.screen(
                lambda answer: not (others or first.case.compares or grader.calls_needed(first.case, answer))
            )
            for answers in self.answers
        }
        size = min(len(base) for base, _ in drawn.values())
        if new := self.new:
            base, head = drawn[new.answers]
            await self._screen_new_version(new, base[:size], head)
        if old := self.old:
            base, head = drawn[old.answers]
            await self._screen_old_version(old, base[:size], head)
        if self.base_error and new and new.base[0].error:
            self._set_aside(new)
        if versions := self.versions:
            self.screened = ScreenedCase(
                [self._observe(samples) for samples in zip(*(v.base for v in versions), strict=True)],
                [self._observe_head([version.head[0] for version in versions])],
                base_is_old=any(version.answers.base_is_old for version in versions),
                identical=all(version.identical for version in versions),
                base_runs_out=any(version.answers.requests.spare is not None for version in versions),
            )

    async def draw(self, sides: Sides, number: int) -> list[SamplePair] | None:
        """One fresh draw, graded by each version; None if base has no answers left. Pass it to `record`."""
        drawn = {a: await a.draw(sides, number) for a in self.answers if not a.requests.identical}
        if None in drawn.values():
            return None

        async def grade(version: VersionSamples, on_base: bool) -> Sample | None:
            if sides == ("head" if on_base else "base"):
                return None
            if (answers := drawn.get(version.answers)) is None:
                return version.head[0]
            answer = answers[0] if on_base else answers[1]
            assert answer is not None
            name = (version.answers.key, f"{sides} {number}", 0 if on_base else 1)
            return replace(await version.grade(answer, on_base, name), paired=sides == "pair")

        pairs: list[SamplePair] = []
        for version in self.versions:
            base, head = await settled(grade(version, True), grade(version, False))
            if version.case.compares and not version.identical:
                base, head = await version.compare(base, head, (version.answers.key, f"{sides} {number}"))
            pairs.append((base, head))
        return pairs

    def record(self, pairs: list[SamplePair]) -> Draw:
        """Keeps a draw, and returns it as the gate reads it. Call it in the order in which the gate asked."""
        for version, (base, head) in zip(self.versions, pairs, strict=True):
            if not version.identical:
                version.base += [base] if base else []
                version.head += [head] if head else []
                score_together(version.case, version.base + version.head)
        bases, heads = ([sample for sample in side if sample] for side in zip(*pairs, strict=True))
        return Draw(
            self._observe(bases) if bases else None,
            self._observe_head(heads) if heads else None,
        )

    def forget_draws(self) -> None:
        """Goes back to the screen. The journal keeps the answers, so only draws that crashed are paid for again."""
        for version in self.versions:
            del version.base[version.screen_size :], version.head[1:]

    def why_unconfirmable(self) -> str | None:
        """Base's error, if it answered no fresh draw while head fails: a stored answer must not hide that."""
        for version in () if self.planned.waiver.everything else self.versions:
            fresh = version.base[version.screen_size :]
            if fresh and all(s.error for s in fresh) and not all(s.passed for s in version.head):
                return f"`{version.case.id}` cannot be confirmed, as base no longer runs it. {fresh[0].error}"
        return None

    def unscored(self) -> set[ScoreKey]:
        """The metrics that one side's screen has no score for, as where a judge was skipped."""
        assert self.screened
        base, head = (
            {key for seen in side for key in seen.scores} for side in (self.screened.base, self.screened.head)
        )
        names = {name for version in self.planned.versions for name in version.case.metrics}
        return {ScoreKey("metric", name, old) for name in names for old in (False, True)} - (base & head)

    async def _screen_new_version(self, new: VersionSamples, base: Sequence[Attempt], head: Attempt) -> None:
        """Where base's answer lacks what some checks read, the case is compared on its other checks."""
        await new.grade_screen(base, head)
        self.head_error = new.head[0].error
        self.base_error = None if self.planned.held_out else new.base[0].error
        if self.base_error and (fitting := await new.checks_that_fit_base()):
            await new.regrade_screen(fitting)

    async def _screen_old_version(self, old: VersionSamples, base: Sequence[Attempt], head: Attempt) -> None:
        try:
            await old.grade_screen(base, head)
        except JudgeRetired as error:
            checks = self._without_retired_judge(old.case.checks, error)
            if not checks or (
                self.new and self.new.answers is old.answers and checks == self.new.case.checks
            ):
                self.old = None
                return
            await old.regrade_screen(checks)
        self.old_ran_on_base = not old.base[0].error
        if not self.old_ran_on_base:
            self.unrunnable_old, self.old = old, None

    def _without_retired_judge(self, checks: Sequence[Check], error: JudgeRetired) -> list[Check]:
        """Base's checks, with head's judge grading them in place of one that no longer answers."""
        successors = [check.model and self._heads_model_for(check) for check in checks]
        if successors == [check.model for check in checks]:
            raise error  # a judge that head is using is not retired
        kept = [
            replace(check, model=model) if model else check
            for check, model in zip(checks, successors, strict=True)
            if model or not check.model
        ]
        if len(kept) == len(checks):
            self._session.note("Base's judge can no longer answer, so head's graded the cases' old forms.")
        elif not (self._suite.may_go_uncompared or self.planned.waiver.everything):
            reason = Reason(Cause.JUDGE_RETIRED, str(error))
            raise JudgeRetired(not_compared_error(self._suite, reason))
        return kept

    def _heads_model_for(self, old: Check) -> Model | None:
        own = (c.model for c in self.new.case.checks if c.is_judge == old.is_judge) if self.new else ()
        head = self._session.head
        default = head.default_model_name("judge" if old.is_judge else "embedding")
        return next(filter(None, own), None) or head.config.models.get(default or "")

    def _set_aside(self, new: VersionSamples) -> None:
        """Leaves the old version to be compared, unless the change only rewrote its input in a form that head needs."""
        self.new, old = None, self.old
        keeps_checks = old and all(check in new.case.checks for check in old.case.checks)
        if old and keeps_checks and new.head[0].passed and not old.head[0].passed:
            self.old = None

    def _is_superseded(self) -> bool:
        """Whether head passes the new version and base fails it, as when a policy and its case change together.

        Head then counts as passing the old version too. Most samples or the latest pair can show it. That
        lets no weakened case through, since base passes a weaker version as well.
        """
        if not (self.new and self.old):
            return False
        base, head = Side.of(self.new.base), Side.of(self.new.head)
        mostly = base.mostly_fails and not head.mostly_fails
        return mostly or (head.records[-1].passed and not base.records[-1].passed)

    def _observe_head(self, samples: Sequence[Sample]) -> Observation:
        """Like `_observe`, but without what head loses on an old version that the new one supersedes."""
        seen, old, new = self._observe(samples), self.old, self.new
        if not (old and new):
            return seen
        scores, superseded, means = dict(seen.scores), self._is_superseded(), old.means
        for key in (key for key in seen.scores if key.old_version):
            if key.metric not in means:
                scores[key] = 1.0 if superseded else scores[key]
            elif superseded or 0 < -old.change_in(key.metric) <= new.change_in(key.metric) + ROUNDING:
                del scores[key]  # a full score would be a gain that could offset another case's loss
        return replace(seen, scores=scores)

    def _observe(self, samples: Sequence[Sample]) -> Observation:
        """`samples` has one for each version. Where one version was dropped, the other stands in for it."""
        scores = self._scores(samples[0])
        if self.planned.old:
            scores |= {replace(key, old_version=True): s for key, s in self._scores(samples[-1]).items()}
        return observe(samples[0], scores)

    def _scores(self, sample: Sample) -> dict[ScoreKey, float]:
        scores = gate_scores(sample)
        if (waiver := self.planned.waiver).metrics:
            scores[ScoreKey("unaccepted")] = float(sample.passed or waiver.excuses([sample]))
        return scores


def gate_scores(sample: Sample) -> dict[ScoreKey, float]:
    """The sample's scores as the gate reads them: higher is always better."""
    scores = {PASSED: float(sample.passed), RAN: float(sample.error is None)}
    for metric, score in sample.scores.items():
        scores[ScoreKey("metric", metric)] = 1 - score if metric == REFUSALS else score
    return scores


def observe(sample: Sample, scores: dict[ScoreKey, float]) -> Observation:
    """The scores, with the sample's cost and latency."""
    if (answer := sample.answer) is None:
        return Observation(scores)
    return Observation(scores, answer.cost, answer.usage.total if answer.usage else None, answer.latency_ms)
