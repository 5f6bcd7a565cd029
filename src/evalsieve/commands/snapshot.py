"""`snapshot`: samples every case, and writes the answers and their grades to a file."""

import posixpath
from pathlib import Path

from msgspec.structs import replace

from evalsieve.checks.grader import Grader
from evalsieve.commands.evaluate import evaluate, sample_in_full
from evalsieve.errors import InputError
from evalsieve.plan.baseline import open_commit
from evalsieve.plan.snapshot import (
    SavedCase,
    SavedSample,
    SavedSuite,
    Snapshot,
    question_digest,
    scoring_digest,
    snapshot_path,
    write_snapshot,
)
from evalsieve.plan.uncompared import plan_run
from evalsieve.project.cases import Case
from evalsieve.project.project import SNAPSHOT_FOLDER, Project
from evalsieve.project.project_validation import validate_project
from evalsieve.result.attached import contents_to_keep
from evalsieve.result.model import Result, Sample, SuiteResult
from evalsieve.sampling.session import Options, Session, open_session
from evalsieve.verdict.statuses import overall_verdict

_CRITICAL_SAMPLES = 11  # one to screen with, and enough pairs to prove that a single case broke


async def save(
    project: Project, name: str, samples: int, force: bool, options: Options
) -> tuple[Result, Path]:
    path = snapshot_path(project, name)
    if path.exists() and not force:
        raise InputError(f"{path} exists already. Choose another name, or replace it with --force.")
    if options.tier == "fast":
        raise InputError("A snapshot holds the judge's grades too. Remove --tier fast.")
    validate_project(project)
    async with open_session(project, options.with_fixed_concurrency()) as session:
        plans = [
            plan_run(session.planning, suite, lambda case: max(samples, _CRITICAL_SAMPLES * case.critical))
            for suite in project.suites.values()
        ]
        if options.dry_run:
            return await evaluate(session, plans, command="run"), path
        suites = await sample_in_full(session, plans, "No snapshot was saved")
        if uncommitted := _uncommitted_suites(session):
            session.note(
                f"No commit holds the files of {', '.join(uncommitted)} as they are now, so a later check "
                "cannot run this release again. To allow that, commit them and save it anew with --force."
            )
        files = contents_to_keep(case for suite in suites for case in suite.cases)
        result = session.result(overall_verdict(suites), command="run", suites=suites, files=files)
        snapshot = Snapshot(
            name=name,
            created=result.created,
            project=project.path,
            commit=result.head,
            accept=project.config.accept,
            suites=[await _saved_suite(session, suite, suite.name not in uncommitted) for suite in suites],
        )
        write_snapshot(path, snapshot)
        return result, path


def _uncommitted_suites(session: Session) -> list[str]:
    """The suites that the working tree's edits reach."""
    from evalsieve.impact.reach import trace

    project, analysis = session.head, session.targets.analysis
    if project.revision.commit is None:
        return list(project.suites)
    with open_commit(project, project.revision.commit, project.path) as committed:
        snapshots = posixpath.join(project.folder, SNAPSHOT_FOLDER, "")
        if not (changed := {path for path in committed.changed if not path.startswith(snapshots)}):
            return []
        if not committed.project:
            return list(project.suites)
        return list(trace(analysis(committed.project), analysis(project), changed))


async def _saved_suite(session: Session, result: SuiteResult, committed: bool) -> SavedSuite:
    suite = session.head.suites[result.name]
    grader = session.runner.grader(suite)
    cases = [
        SavedCase(
            id=case.id,
            input=case.input,
            vars=case.vars,
            question=question_digest(case),
            checks=scoring_digest(case),
            samples=[await _saved_sample(grader, case, sample) for sample in voted.head.records],
        )
        for case, voted in zip(suite.cases, result.cases, strict=True)
    ]
    model = suite.model.model if suite.config.prompt else None
    return SavedSuite(name=suite.name, model=model, judges=result.judges, committed=committed, cases=cases)


async def _saved_sample(grader: Grader, case: Case, sample: Sample) -> SavedSample:
    answer = sample.answer
    assert answer
    verdicts = []
    for check, graded in zip(case.checks, sample.checks, strict=True):
        if graded.is_paid_verdict:
            plain_check, judged = await grader.transformed(check, case, answer)
            verdicts.append(grader.verdict_key(plain_check, case, judged).hex())
    kept = replace(answer, latency_ms=round(answer.latency_ms, 1), reads={}, sent="")
    return SavedSample(sample.passed, kept, sample.checks, verdicts)
