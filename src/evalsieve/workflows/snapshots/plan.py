"""One suite's part in `check --against`.

Every case runs, since the provider may have changed where the repository has not. Head's cases, checks and
thresholds alone count: each edit to them since the release went through a check of its own.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import Edit
from evalsieve.sampling.comparison import BaseUnusable, Comparison
from evalsieve.sampling.sampler import Request
from evalsieve.targets.failing import FailingTarget
from evalsieve.workflows.compare.accepts import Accepts
from evalsieve.workflows.compare.matching import Pairing
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import Form, Probe
from evalsieve.workflows.samples import in_tier, nothing_in_tier
from evalsieve.workflows.session import Session
from evalsieve.workflows.snapshots.file import SavedCase, SavedSuite, checks_of, question_of
from evalsieve.workflows.snapshots.sampling import Apart, Gone, Recorded, ReleaseSampler, Rerun


class ReleasePlan(Plan):
    def __init__(
        self,
        session: Session,
        suite: Suite,
        accepts: Accepts,
        saved: SavedSuite,
        release: Suite | None,
        mark: bytes,
    ) -> None:
        """`release` is the suite at the release's commit, if that can run. `mark` identifies the snapshot."""
        super().__init__(session, Pairing(suite, release or suite, None), accepts)
        self.saved, self.release, self._mark = saved, release, mark
        self._sampler, self._grader = ReleaseSampler(session.sampler), session.grader(suite)
        self._by_id = {case.id: case for case in saved.cases}
        self._by_question = {case.question: case for case in saved.cases}
        self._head = Apart(session.target(suite), (mark, "head"))
        self._base = Apart(session.target(release), mark) if release else Gone((mark, saved.name))
        self._rerun = Rerun(session.target(release), mark) if release else self._base
        self._taken: set[str] = set()
        self.cases = [(case, None) for case in suite.cases]
        self.edits = list(self._edits())
        probes = self._probes(suite.cases)
        self.take(probes, self._probes(suite.holdout) if release else [])
        self.error = None if probes else nothing_in_tier()

    def thresholds(self, tag: str | None = None) -> Thresholds:
        """Saved latencies come from another machine on another day."""
        allowance = self.suite.thresholds(tag)
        return allowance if self.release else replace(allowance, max_latency_increase=None)

    def give_up_comparing(self, reason: str, avoidable: bool = False) -> None:
        if self.release:  # the saved answers can still stand in for it
            self.error = BaseUnusable(reason.removeprefix("base cannot run. "))
        else:
            super().give_up_comparing(reason)

    def saved_as(self, case: Case) -> SavedCase | None:
        """The saved case that asked the same thing, under whatever name."""
        question, namesake = question_of(case), self._by_id.get(case.id)
        return namesake if namesake and namesake.question == question else self._by_question.get(question)

    def _probes(self, cases: list[Case]) -> list[Probe]:
        kept = (kept for case in cases if (kept := in_tier(self.session, case)))
        return [
            Probe(Form(case, self._comparison(case), self._grader), None, None, self.accepts.metrics_of(case))
            for case in kept
        ]

    def _comparison(self, case: Case) -> Comparison:
        saved = self.saved_as(case)
        answers = [sample.answer for sample in saved.samples] if saved else []
        name, head, base = (self.name, case.id), Request(self._head, case), self._base_request(case, saved)
        if saved:
            self._sampler.saved[base.key] = answers if self.release else answers[:1]
        if self.release or not saved:
            return Comparison(self._sampler, name, base, head, identical=False)
        unseen = [] if saved.question in self._taken else answers[1:]  # twins would use them twice
        self._taken.add(saved.question)
        return Recorded(self._sampler, name, base, head, unseen)

    def _base_request(self, case: Case, saved: SavedCase | None) -> Request:
        if not saved and self.pairing.base.config.prompt and (namesake := self._by_id.get(case.id)):
            case = replace(case, vars=namesake.vars | case.vars)  # the release may need one since renamed
        try:
            return Request(self._rerun if saved else self._base, case)
        except InputError as error:
            return Request(FailingTarget(str(error)), case)

    def _edits(self) -> Iterator[Edit]:
        if self.saved.name != self.name:
            yield Edit("renamed", "suite", self.name, f"was {self.saved.name}")
        matched = set()
        for case in self.suite.cases:
            if (old := self._by_id.get(case.id) or self.saved_as(case)) is None:
                yield Edit("added", "case", case.id)
                continue
            matched.add(old.id)
            if old.id != case.id:
                yield Edit("renamed", "case", case.id, f"was {old.id}")
            differences = {
                "input": old.question != question_of(case),
                "checks": old.checks != checks_of(case),
            }
            if any(differences.values()):
                yield Edit("edited", "case", case.id, ", ".join(filter(differences.get, differences)))
        yield from (Edit("removed", "case", old.id) for old in self.saved.cases if old.id not in matched)
