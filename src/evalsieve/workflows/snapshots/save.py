"""`snapshot`: samples every case, and writes the answers and their grades to a file."""

import posixpath
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from evalsieve.checks.grader import Grader
from evalsieve.errors import EvalsieveError, InputError
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, load_project
from evalsieve.project.revision import Commit, WorkingTree
from evalsieve.result.model import CaseResult, Result, Sample, SuiteResult
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.polls import join_judges
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, Session, open_session
from evalsieve.workflows.snapshots.file import (
    FOLDER,
    SavedCase,
    SavedSample,
    SavedSuite,
    Snapshot,
    checks_of,
    path_of,
    question_of,
    write_snapshot,
)
from evalsieve.workflows.voting import Vote

_CRITICAL_SAMPLES = 11  # one to screen with, and enough pairs to prove that a single case broke


async def save(
    project: Project, name: str, samples: int, force: bool, options: Options
) -> tuple[Result, Path]:
    path = path_of(project, name)
    if path.exists() and not force:
        raise InputError(f"{path} exists already. Choose another name, or replace it with --force.")
    if options.tier == "fast":
        raise InputError("A snapshot holds the judge's grades too. Remove --tier fast.")
    validate(project)
    async with open_session(project, options) as session:
        votes = [_votes(session, suite_name, samples) for suite_name in project.suites]
        result = Result(verdict="pass", command="run")
        if options.dry_run:
            bill = Bill(session)
            for vote in (vote for group in votes for vote in group):
                vote.add_to(bill)
            result.estimate = bill.estimate()
            return session.stamp(result), path
        for vote in (vote for group in votes for vote in group):
            await vote.preflight()
        outcomes = [[await _collect(vote) for vote in group] for group in votes]
        uncommitted = _uncommitted(session)
        suites = [_suite(session, parts, parts[0].name not in uncommitted) for parts in outcomes]
        if uncommitted:
            session.note(
                f"No commit holds the files of {', '.join(uncommitted)} as they are now, so a later check "
                "cannot run this release again. To allow that, commit them and save it anew with --force."
            )
        result.suites = [outcome for parts in outcomes for outcome in parts]
        session.stamp(result)
        write_snapshot(
            path,
            Snapshot(
                name=name,
                created=result.created,
                project=project.path,
                commit=result.head,
                accept=project.config.accept,
                suites=suites,
            ),
        )
        return result, path


def _votes(session: Session, name: str, samples: int) -> list[Vote]:
    suite = session.head.suites[name]
    groups = (
        (samples, [case for case in suite.cases if not case.critical]),
        (max(samples, _CRITICAL_SAMPLES), [case for case in suite.cases if case.critical]),
    )
    return [Vote(session, suite, size, cases) for size, cases in groups if cases]


async def _collect(vote: Vote) -> SuiteResult:
    await vote.collect()
    outcome = vote.result(vote.suite.thresholds)
    if outcome.error:
        raise EvalsieveError(f"No snapshot was saved, since {outcome.name} could not run. {outcome.error}")
    return outcome


def _uncommitted(session: Session) -> list[str]:
    """The suites that the working tree's edits reach."""
    from evalsieve.impact.reach import trace

    project = session.head
    tree = project.revision
    assert isinstance(tree, WorkingTree)
    if tree.commit is None:
        return list(project.suites)
    with closing(Commit(tree.root, tree.commit)) as commit:
        snapshots = posixpath.join(project.folder, FOLDER, "")
        if not (changed := {path for path in tree.changes_since(commit) if not path.startswith(snapshots)}):
            return []
        try:
            committed = load_project(commit, project.path)
        except InputError:
            return list(project.suites)
        return list(trace(session.analysis(committed), session.analysis(project), changed))


def _suite(session: Session, parts: list[SuiteResult], committed: bool) -> SavedSuite:
    suite = session.head.suites[parts[0].name]
    grader, by_id = session.grader(suite), {case.id: case for part in parts for case in part.cases}
    return SavedSuite(
        name=suite.name,
        model=suite.model.model if suite.config.prompt else None,
        judges=join_judges([judge for part in parts for judge in part.judges]),
        committed=committed,
        cases=[_case(grader, case, by_id[case.id]) for case in suite.cases],
    )


def _case(grader: Grader, case: Case, outcome: CaseResult) -> SavedCase:
    return SavedCase(
        id=case.id,
        input=case.input,
        vars=case.vars,
        question=question_of(case),
        checks=checks_of(case),
        samples=[_sample(grader, case, sample) for sample in outcome.head.records],
    )


def _sample(grader: Grader, case: Case, sample: Sample) -> SavedSample:
    answer = sample.answer
    assert answer
    scored = (
        check for check, graded in zip(case.checks, sample.checks, strict=True) if graded.score is not None
    )
    verdicts = [grader.verdict_key(check, case, answer).hex() for check in scored]
    kept = replace(answer, latency_ms=round(answer.latency_ms, 1), reads={})
    return SavedSample(sample.passed, kept, sample.checks, verdicts)
