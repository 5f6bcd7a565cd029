"""`check --against`: the same gate, with a snapshot as base's stored samples."""

from statistics import fmean

from evalsieve.digest import digest
from evalsieve.errors import InputError, Unusable
from evalsieve.project.project import Project
from evalsieve.result.model import Accepted, Result, SuiteResult
from evalsieve.sampling.comparison import BaseUnusable
from evalsieve.workflows.compare.accepts import Accepts, as_accepted, new_entries
from evalsieve.workflows.compare.deciding import add_verdict, decide
from evalsieve.workflows.compare.forecast import forecast
from evalsieve.workflows.compare.matching import Pairing
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.shares import SuiteShare
from evalsieve.workflows.revisions import Revisions
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, Session, open_session
from evalsieve.workflows.snapshots.file import Snapshot, checks_of, read_snapshot
from evalsieve.workflows.snapshots.plan import ReleasePlan
from evalsieve.workflows.snapshots.release import match_suites, open_release, suite_at_release
from evalsieve.workflows.snapshots.sampling import restore_verdicts


async def check_against(project: Project, name: str, options: Options) -> Result:
    snapshot = read_snapshot(project, name)
    validate(project)
    with open_release(project, snapshot) as revisions:
        async with open_session(project, options, revisions.base if revisions else None) as session:
            restore_verdicts(session.store, snapshot)
            result = Result(verdict="pass", base=snapshot.commit, against=snapshot.name)
            result.accepted, result.review = _accepted_since(project, snapshot), project.config.gate.review
            planner = _Planner(session, revisions, snapshot, result.accepted)
            if options.dry_run:
                plans = planner.plans()
                result.estimate = forecast(session, plans)
                result.suites = [SuiteResult(plan.name, True, edits=plan.edits) for plan in plans]
                return session.stamp(result)
            shares = await _decide(session, planner)
            return session.stamp(add_verdict(session, result, shares, planner.mark))


def _accepted_since(project: Project, snapshot: Snapshot) -> list[Accepted]:
    """An `unchecked` entry was for an outage, and excuses nothing that can be measured now."""
    now, then = ([as_accepted(e, e.suite) for e in side.accept] for side in (project.config, snapshot))
    return [e for e in new_entries(now, then) if not e.unchecked and e.suite in project.suites]


class _Planner:
    def __init__(
        self, session: Session, revisions: Revisions | None, snapshot: Snapshot, accepted: list[Accepted]
    ) -> None:
        self._session, self._accepted, self.mark = session, accepted, digest(snapshot)
        self._saved, removed = match_suites(session.head, snapshot)
        if not self._saved:
            raise InputError(
                f"The snapshot {snapshot.name} shares no suite with {session.head.path}. "
                f"It was saved from {snapshot.project}; name one of this project."
            )
        for name in removed:
            session.note(f"The suite {name} has been removed since the release.")
        self._releases = {}
        for name, saved in self._saved.items():
            release = suite_at_release(session, revisions, snapshot, saved, session.head.suites[name])
            if isinstance(release, str):
                self.do_without_release(name, release)
            else:
                self._releases[name] = release

    def do_without_release(self, name: str, reason: str) -> None:
        self._releases.pop(name, None)
        self._session.note(
            f"For {name}, the saved answers stand in for the release, so a drop may be the provider's doing "
            f"or this repository's, and neither latency nor a held-out set is checked. It cannot run again: {reason}"
        )

    def plans(self) -> list[Plan]:
        session = self._session
        plans: list[Plan] = []
        for name, suite in session.head.suites.items():
            accepts = Accepts([entry for entry in self._accepted if entry.suite == name])
            if saved := self._saved.get(name):
                plans.append(ReleasePlan(session, suite, accepts, saved, self._releases.get(name), self.mark))
            else:
                plans.append(Plan(session, Pairing(suite, suite, None), accepts))
                plans[-1].cases = [(case, None) for case in suite.cases]
                plans[-1].give_up_comparing("the snapshot does not have it.")
        return plans


async def _decide(session: Session, planner: _Planner) -> list[SuiteShare]:
    """Starts over, from the store, whenever a release turns out to be past running."""
    while True:
        plans = planner.plans()
        for plan in plans:
            await _try_release(plan)
        shares = await decide(session, plans)
        if not (failed := [plan for plan in plans if isinstance(plan.error, BaseUnusable)]):
            break
        for plan in failed:
            planner.do_without_release(plan.name, str(plan.error))
    for plan, share in zip(plans, shares, strict=True):
        if isinstance(plan, ReleasePlan):
            _add_judge_change(plan, share)
            _add_provider_drift(plan, share)
            if not plan.release:
                share.unconfirmed = (
                    "It may be worse than at the release, but the snapshot has too few answers to confirm "
                    "that. Make the release's commit available, or read the answers in the --html report."
                )
    return shares


async def _try_release(plan: Plan) -> None:
    """A key that only the release needs may be long gone."""
    unsampled = (answer is None for p in plan.probes for c in p.comparisons for _, answer in c.known())
    if isinstance(plan, ReleasePlan) and plan.release and any(unsampled):
        try:
            await plan.session.preflight(plan.release, [])
        except (InputError, Unusable) as error:
            plan.error = BaseUnusable(str(error))


def _add_provider_drift(plan: ReleasePlan, share: SuiteShare) -> None:
    """The gate drops saved answers that the release no longer gives, so its base may hide how far things moved."""
    screened = [
        (p.new, p.screen_size) for p in plan.probes if p.new and p.screened and plan.saved_as(p.new.case)
    ]
    share.saved_rates = [
        (fmean(sample.passed for sample in form.base[:size]), float(form.head[0].passed))
        for form, size in screened
    ]
    then = {sample.answer.model for case in plan.saved.cases for sample in case.samples}
    now = {sample.answer.model for form, _ in screened for sample in form.head if sample.answer}
    if all(now | then) and (others := now - then):
        plan.session.note(
            f"In {plan.name}, the answers now come from {min(others)}; at the release, from {min(then)}."
        )


def _add_judge_change(plan: ReleasePlan, share: SuiteShare) -> None:
    """The judge's own effect: the saved answers as they were graded then, and as they are now."""
    now = {judge.model for judge in share.outline.judges}
    before = [judge.model for judge in plan.saved.judges]
    replaced = [model for model in before if model not in now]
    arrived = [judge for judge in share.outline.judges if judge.model not in before]
    if not replaced or not arrived:
        return
    for judge in arrived:
        judge.previous = replaced[0]
    for form in (probe.new for probe in plan.probes if probe.new and probe.new.base):
        if (saved := plan.saved_as(form.case)) and saved.checks == checks_of(form.case):
            share.judge_shifts.append(form.base[0].passed - saved.samples[0].passed)
