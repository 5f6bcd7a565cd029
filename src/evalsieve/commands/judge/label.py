"""`judge label`: picks the answers for a person to label, and saves the labels."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.checks.fields import read_field, with_field_as_text
from evalsieve.checks.parts import keeping
from evalsieve.errors import InputError
from evalsieve.labels.file import (
    Label,
    parse_labels,
    read_labels,
    require_writable,
    write_labels,
)
from evalsieve.labels.matching import JudgeItem, LabelMatcher, judge_checks
from evalsieve.labels.rows import read_file
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, Suite
from evalsieve.project.project_validation import validate_project
from evalsieve.sampling.runner import Wanted
from evalsieve.sampling.session import Options, Session, open_session

_MOST_DRAWN = 3  # samples of one case; more than that are used only if they are stored


async def answers_to_label(
    project: Project, names: tuple[str, ...], count: int, options: Options
) -> list[JudgeItem]:
    """A random pick of answers that the judge would see and that have no label yet. The judge is not asked."""
    suites = project.select(names)
    validate_project(project)
    require_writable(project)
    cases = [(suite, case) for suite in suites for case in suite.cases if judge_checks(case)]
    if not cases:
        raise InputError("No case has a `judge` check, so there is nothing to label. Add one to `checks`.")
    random.shuffle(cases)
    labelled = {item.key for item in LabelMatcher(project).items(read_labels(project))}
    picked: dict[bytes, JudgeItem] = {}
    async with open_session(project, options) as session:
        wanted = _cheapest_first(session, cases)
        while wanted and (missing := count - len(picked)) > 0:
            batch, wanted = wanted[:missing], wanted[missing:]
            samples = await session.runner.collect("Sampling", [each for _, each in batch])
            for (case, each), (sample,) in zip(batch, samples, strict=True):
                if sample.answer and all(check.passed for check in sample.checks):
                    items = _items(each.request.variant.suite, case, sample.answer)
                    picked |= {item.key: item for item in items if item.key not in labelled}
    return random.sample(list(picked.values()), min(count, len(picked)))


def _items(suite: Suite, case: Case, answer: Answer) -> Iterator[JudgeItem]:
    for check in judge_checks(case):
        if name := check.field_needed(case):
            read_field(answer, name)  # raises if it is missing: a label without it could not be judged
        yield JudgeItem(suite.name, case, check, with_field_as_text(answer, check.field))


def _cheapest_first(session: Session, cases: Sequence[tuple[Suite, Case]]) -> list[tuple[Case, Wanted]]:
    """Samples to grade by the free checks: stored ones before new ones, and every case once before any twice."""
    jobs = []
    for suite, case in cases:
        unjudged = replace(case, checks=keeping(case.checks, lambda check: not check.model))
        request = session.planning.variant("head", suite).request(unjudged)
        request = replace(request, needs_fields=case.may_read_fields)
        stored = len(session.sampler.reusable(request))
        jobs += [
            ((n >= stored, n), case, Wanted(request, range(n, n + 1)))
            for n in range(max(stored, _MOST_DRAWN))
        ]
    return [(case, wanted) for _, case, wanted in sorted(jobs, key=lambda job: job[0])]


def add_label(project: Project, label: Label) -> None:
    write_labels(project, [*(kept for _, kept in read_labels(project)), label])


def remove_label(project: Project, label: Label) -> None:
    write_labels(project, [kept for _, kept in read_labels(project) if kept != label])


def import_labels(project: Project, file: Path) -> tuple[int, int]:
    """Adds all of a file's labels, or none on an error. Returns how many it added, and the rows it skipped."""
    validate_project(project)
    require_writable(project)
    matcher, rows = LabelMatcher(project), list(read_file(file))
    new: dict[bytes, tuple[str, Label]] = {}
    for place, label in parse_labels(rows, strict=False):
        if (item := matcher.item(place, label)) is None:
            raise InputError(
                f"{place}: this case is held out, and a judge tuned on it would leak. Remove the row."
            )
        if item.reworded:
            raise InputError(
                f"{place}: `{label.case}` has other criteria, {item.check.value!r:.200}. Use those."
            )
        earlier, same = new.setdefault(item.key, (place, item.as_label(label.label)))
        if same.label != label.label:
            raise InputError(f"{place}: the same answer has the other label at {earlier}. Keep one.")
    if not new:
        raise InputError(f"{file} has no labels. Write pass or fail in its `label` column.")
    old = [(matcher.item(place, label), label) for place, label in read_labels(project)]
    kept = [label for item, label in old if item is None or item.key not in new]
    write_labels(project, kept + [label for _, label in new.values()])
    return len(new), len(rows) - len(new)
