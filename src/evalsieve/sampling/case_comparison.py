"""One case on base and head: its graded samples, under head's version of the case and perhaps base's too."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evalsieve.answer import REFUSALS, Answer
from evalsieve.checks.fields import STORED_WITHOUT_FIELDS, has_field
from evalsieve.errors import CaseError, FieldsUnknown, JudgeRetired, JudgeUnusable, Ungradable
from evalsieve.plan.model import CaseVersion, ComparedCase
from evalsieve.plan.snapshot import scoring_digest
from evalsieve.project.cases import Case, without_models
from evalsieve.result.model import CaseResult, CaseStatus, Sample, Side
from evalsieve.sampling.jobs import settled
from evalsieve.sampling.pairs import AnswerPairs
from evalsieve.sampling.runner import Attempt
from evalsieve.sampling.scoring import means_of, score_together
from evalsieve.sampling.session import Session
from evalsieve.stats.model import PASSED, RAN, CaseFinding, Draw, Observation, ScoreKey, ScreenedCase, Sides
from evalsieve.stats.noise import CaseScores
from evalsieve.verdict.evidence import CaseEvidence, case_result
from evalsieve.verdict.means import mean_score

_ROUNDING = 1e-9

SamplePair = tuple[Sample | None, Sample | None]  # base's and head's


class VersionSamples:
    """Both sides' samples, as one version of the case grades them."""

    def __init__(self, version: CaseVersion, answers: AnswerPairs) -> None:
        self.case, self.suite, self.answers = version.case, version.suite, answers
        self.identical = version.requests.identical
        self.base: list[Sample] = []
        self.head: list[Sample] = []

    @property
    def means(self) -> set[str]:
        return means_of(self.case, self.base + self.head)

    def change_in(self, metric: str) -> float:
        """Head's mean score minus base's; 0 if either has none."""
        base, head = (mean_score(Side.of(side), metric) for side in (self.base, self.head))
        return 0.0 if base is None or head is None else head - base


class CaseComparison:
    def __init__(self, session: Session, suite: str, planned: ComparedCase) -> None:
        self._session, self.planned = session, planned
        answers = {v.requests: AnswerPairs(session.sampler, suite, v.requests) for v in planned.versions}
        self.new, self.old = (
            VersionSamples(v, answers[v.requests]) if v else None for v in (planned.new, planned.old)
        )
        self.screened: ScreenedCase | None = None  # None until screened, or if no version can be compared
        self._screen_size = 0  # base's samples in the screen

    @property
    def versions(self) -> list[VersionSamples]:
        return [version for version in (self.new, self.old) if version]

    @property
    def answers(self) -> list[AnswerPairs]:
        """Versions that send the same requests share one."""
        return list(dict.fromkeys(version.answers for version in self.versions))

    @property
    def base_error(self) -> str | None:
        """After the screen: why base cannot run the case."""
        return self.new.base[0].error if self.new else None

    async def screen(self) -> None:
        """Takes the first look: one sample of each side."""
        first, *others = self.versions
        grader = self._session.runner.grader(first.suite)
        drawn = {
            answers: await answers.screen(
                lambda answer: not others and not grader.calls_needed(first.case, answer)
            )
            for answers in self.answers
        }
        self._screen_size = min(len(base) for base, _ in drawn.values())
        if self.new:
            await self._grade_screen(self.new, *drawn[self.new.answers])
        if self.old and not await self._screen_old_version(self.old, *drawn[self.old.answers]):
            self.old = None
        if versions := self.versions:
            self.screened = ScreenedCase(
                [self._observe(samples) for samples in zip(*(v.base for v in versions), strict=True)],
                [self._observe_head([version.head[0] for version in versions])],
                base_is_old=any(version.answers.base_is_old for version in versions),
                identical=all(version.identical for version in versions),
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
            return replace(await self._grade(version, answer, on_base, name), paired=sides == "pair")

        pairs = [await settled(grade(version, True), grade(version, False)) for version in self.versions]
        return [(base, head) for base, head in pairs]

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
            del version.base[self._screen_size :], version.head[1:]

    def why_unconfirmable(self) -> str | None:
        """Base's error, if it answered no fresh draw while head fails: a stored answer must not hide that."""
        for version in self.versions:
            fresh = version.base[self._screen_size :]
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

    def screen_passes(self) -> CaseScores:
        base, head = self.versions[0].base[: self._screen_size], self.versions[0].head[0]
        return CaseScores([float(sample.passed) for sample in base], [float(head.passed)])

    def evidence(self, on_new: CaseFinding, on_old: CaseFinding) -> Iterator[CaseEvidence]:
        """Head's version of the case, and base's where only that shows a regression."""
        position, new, old = self.planned.position, self.new, self.old
        if new:
            since = self.screen_passes() if new.answers.requests.saved else None
            result = self._result(new, on_new.status, on_new.stale)
            yield CaseEvidence(
                position,
                result,
                judge_effect=self._judge_effect(new),
                since_release=since,
                scores_since_release=self._screen_scores(new) if since else {},
            )
        if old and (not new or (on_old.status == "regressed" and on_new.status != "regressed")):
            # Deleting a case is never an improvement.
            status = "same" if on_old.status == "fixed" else on_old.status
            yield CaseEvidence(position, replace(self._result(old, status, on_old.stale), old_form=True))
        elif old and new and any(old.change_in(m) < min(new.change_in(m), 0) for m in old.means):
            result = replace(self._result(old, "same", on_old.stale), old_form=True)
            yield CaseEvidence(position, result, only_if_blamed=True)

    async def _grade(
        self, version: VersionSamples, answer: Attempt, on_base: bool, draw: object = None
    ) -> Sample:
        """A check that cannot be applied stops the run only where head's version grades head's answer."""
        # A case that counts in a judge's mean has all its fresh answers judged: if only those that pass the free
        # checks were, mending such a check could look like a fall. An accepted failure must not skip it either.
        in_full = bool(self.planned.waiver.metrics) or (draw is not None and self._was_judged(version))
        try:
            return await self._session.runner.grade(version.suite, version.case, answer, draw, in_full)
        except Ungradable as error:
            if isinstance(error, JudgeUnusable | FieldsUnknown) or not (on_base or version is self.old):
                raise
            return await self._session.runner.grade(version.suite, version.case, CaseError(str(error)))

    def _was_judged(self, version: VersionSamples) -> bool:
        """Whether the screen has a sample of each side for which no paid check was skipped."""
        sides = (version.base[: self._screen_size], version.head[:1])
        return all(any(all(c.passed is not None for c in s.checks) for s in side) for side in sides)

    async def _grade_screen(self, version: VersionSamples, base: Sequence[Attempt], head: Attempt) -> None:
        _require_same_fields(version.case, base[0], head)
        version.head = [await self._grade(version, head, on_base=False)]
        if version.identical:
            version.base = list(version.head)
        else:
            version.base = [
                await self._grade(version, answer, on_base=True) for answer in base[: self._screen_size]
            ]
        score_together(version.case, version.base + version.head)

    async def _screen_old_version(self, old: VersionSamples, base: Sequence[Attempt], head: Attempt) -> bool:
        """Returns whether it can be compared. A change that mends or removes a case is not held up by its past."""
        try:
            await self._grade_screen(old, base, head)
        except JudgeRetired:
            in_use = [check.model for check in self.new.case.checks] if self.new else []
            if all(check.model in in_use for check in old.case.checks if check.model):
                raise  # a judge that head is using is not retired
            self._session.note(
                "Base's judge can no longer answer, so the cases' old forms were scored without it."
            )
            free = [check for check in old.case.checks if not check.model]
            old.case = replace(old.case, checks=free, trimmed=True)
            if not old.case.checks:
                return False
            await self._grade_screen(old, base, head)
        if old.base[0].error:
            self._session.note(f"The old form of `{old.case.id}` cannot run on base, so it was not compared.")
        return not old.base[0].error

    def _is_superseded(self) -> bool:
        """Whether head passes the new version and base fails it, as when a policy and its case change together.

        Head then counts as passing the old version too. Most samples or the latest pair can show it. That
        lets no weakened case through, since base passes a weaker version as well.
        """
        if not (self.new and self.old):
            return False
        base, head = Side.of(self.new.base), Side.of(self.new.head)
        mostly = head.passed * 2 >= head.samples and base.passed * 2 < base.samples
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
            elif superseded or 0 < -old.change_in(key.metric) <= new.change_in(key.metric) + _ROUNDING:
                del scores[key]  # a full score would be a gain that could offset another case's loss
        return replace(seen, scores=scores)

    def _observe(self, samples: Sequence[Sample]) -> Observation:
        """`samples` has one for each version. Where the old version was dropped, the new one stands in for it."""
        scores = self._scores(samples[0])
        if self.planned.old:
            scores |= {replace(key, old_version=True): s for key, s in self._scores(samples[-1]).items()}
        return observe(samples[0], scores)

    def _scores(self, sample: Sample) -> dict[ScoreKey, float]:
        scores = {PASSED: float(sample.passed), RAN: float(sample.error is None)}
        if (waiver := self.planned.waiver).metrics:
            scores[ScoreKey("unaccepted")] = float(sample.passed or waiver.excuses([sample]))
        for metric, score in sample.scores.items():
            scores[ScoreKey("metric", metric)] = 1 - score if metric == REFUSALS else score
        return scores

    def _result(self, version: VersionSamples, status: CaseStatus, stale: bool) -> CaseResult:
        base = version.base
        if stale and len(base) > self._screen_size:
            version.answers.replace_stale_base()
            base = base[self._screen_size :]
        accepted = self.planned.waiver.excuses(version.head)
        return replace(case_result(version.case, status, version.head, base), accepted=accepted)

    def _screen_scores(self, version: VersionSamples) -> dict[str, CaseScores]:
        sides = (version.base[: self._screen_size], version.head[:1])
        both = {
            m: [[s.scores[m] for s in side if m in s.scores] for side in sides] for m in sorted(version.means)
        }
        return {metric: CaseScores(*scores) for metric, scores in both.items() if all(scores)}

    def _judge_effect(self, new: VersionSamples) -> int | None:
        """How the grade of one answer of base moved, where nothing but the judge can have moved it."""
        old, saved = self.old, new.answers.requests.saved
        if saved and saved.checks == scoring_digest(new.case):
            return new.base[0].passed - saved.samples[0].passed
        if (
            old
            and old.answers is new.answers
            and without_models(new.case.checks) == without_models(old.case.checks)
        ):
            return new.base[0].passed - old.base[0].passed
        return None


def _require_same_fields(case: Case, base: Attempt, head: Attempt) -> None:
    """A judge must not see head's context while it grades a snapshot's answer without its own."""
    if isinstance(base, Answer) and isinstance(head, Answer) and base.fields is None:
        for name in (check.field_read for check in case.checks):
            if name and has_field(head, name):
                raise FieldsUnknown(f"{case.place} needs the field `{name}`, but {STORED_WITHOUT_FIELDS}")


def observe(sample: Sample, scores: dict[ScoreKey, float]) -> Observation:
    """The scores, with the sample's cost and latency."""
    if (answer := sample.answer) is None:
        return Observation(scores)
    return Observation(scores, answer.cost, answer.usage.total if answer.usage else None, answer.latency_ms)
