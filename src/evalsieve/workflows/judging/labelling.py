"""`judge label`: which answers to put before a person, and keeping what they say."""

import random
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, Suite
from evalsieve.sampling.jobs import for_each
from evalsieve.sampling.sampler import Request
from evalsieve.workflows.judging.labels import (
    Label,
    parse_labels,
    read_labels,
    require_writable,
    write_labels,
)
from evalsieve.workflows.judging.rows import read_file
from evalsieve.workflows.judging.trials import Matcher, Trial, judge_checks
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, Session, open_session

_MOST_DRAWN = 3  # samples of one case; more than that are used only if they are stored


async def answers_to_label(
    project: Project, names: tuple[str, ...], count: int, options: Options
) -> list[Trial]:
    """A random pick of answers that the judge would see and that have no label yet. The judge is not asked."""
    suites = project.select(names)
    validate(project)
    require_writable(project)
    cases = [(suite, case) for suite in suites for case in suite.cases if judge_checks(case)]
    if not cases:
        raise InputError("No case has a `judge` check, so there is nothing to label. Add one to `checks`.")
    random.shuffle(cases)
    seen = {trial.key for trial in Matcher(project).trials(read_labels(project))}
    picked: list[Trial] = []
    async with open_session(project, options) as session:
        session.progress.begin("Sampling", count)
        wanted = _cheapest_first(session, cases)

        async def take(job: tuple[Suite, Request, int]) -> None:
            suite, request, number = job
            answer = await session.sampler.sample(request, number)
            if await _reaches_judge(session, suite, request.case, answer):
                for trial in (Trial(suite.name, request.case, c, answer) for c in judge_checks(request.case)):
                    if trial.key not in seen:
                        seen.add(trial.key)
                        picked.append(trial)
                        session.progress.advance()

        while wanted and (missing := count - len(picked)) > 0:
            await for_each(wanted[:missing], take, options.concurrency)
            del wanted[:missing]
    random.shuffle(picked)
    return picked[:count]


def _cheapest_first(
    session: Session, cases: Sequence[tuple[Suite, Case]]
) -> list[tuple[Suite, Request, int]]:
    """Stored samples before new ones, and every case once before any case twice."""
    jobs = []
    for suite, case in cases:
        request = Request(session.target(suite), case)
        stored = len(session.sampler.stored(request))
        jobs += [((n >= stored, n), (suite, request, n)) for n in range(max(stored, _MOST_DRAWN))]
    return [job for _, job in sorted(jobs, key=lambda job: job[0])]


async def _reaches_judge(session: Session, suite: Suite, case: Case, answer: Answer) -> bool:
    free = replace(case, checks=[check for check in case.checks if not check.model])
    return all(result.passed for result in await session.grader(suite).grade(free, answer))


def add_label(project: Project, label: Label) -> None:
    write_labels(project, [*(kept for _, kept in read_labels(project)), label])


def remove_label(project: Project, label: Label) -> None:
    write_labels(project, [kept for _, kept in read_labels(project) if kept != label])


def import_labels(project: Project, file: Path) -> tuple[int, int]:
    """All of them or none. Returns how many were taken, and how many rows were passed over."""
    validate(project)
    require_writable(project)
    matcher, rows = Matcher(project), list(read_file(file))
    new: dict[bytes, tuple[str, Label]] = {}
    for place, label in parse_labels(rows, strict=False):
        if (trial := matcher.trial(place, label)) is None:
            raise InputError(
                f"{place}: this case is held out, and a judge tuned on it would leak. Remove the row."
            )
        if trial.reworded:
            raise InputError(
                f"{place}: `{label.case}` has other criteria, {trial.check.value!r:.200}. Use those."
            )
        earlier, same = new.setdefault(trial.key, (place, trial.as_label(label.label)))
        if same.label != label.label:
            raise InputError(f"{place}: the same answer has the other label at {earlier}. Keep one.")
    if not new:
        raise InputError(f"{file} has no labels. Write pass or fail in its `label` column.")
    old = [(matcher.trial(place, label), label) for place, label in read_labels(project)]
    kept = [label for trial, label in old if trial is None or trial.key not in new]
    write_labels(project, kept + [label for _, label in new.values()])
    return len(new), len(rows) - len(new)
