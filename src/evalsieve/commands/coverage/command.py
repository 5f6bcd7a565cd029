"""`coverage`: which of a prompt's instructions some case would miss."""

from collections.abc import Sequence

from evalsieve.answer import total_cost
from evalsieve.commands.coverage.marked import Marked
from evalsieve.errors import EvalsieveError, InputError
from evalsieve.plan.coverage.instructions import SuiteText
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, Suite
from evalsieve.project.project_validation import validate_project
from evalsieve.result.coverage import Coverage, SearchEstimate
from evalsieve.sampling.coverage.run import CoverageRun, suite_text
from evalsieve.sampling.estimate import CostEstimate
from evalsieve.sampling.session import Options, Session, open_session

_NO_INSTRUCTIONS = "If its code reads a prompt file, name that in the suite's `uses:`."
# The samples that a search takes for each case and for each line: in a steady suite, and in a flaky one.
_SAMPLES = ((3, 4), (8, 20))


async def coverage(project: Project, names: tuple[str, ...], options: Options) -> Coverage:
    """A line that several suites share is covered if any of them notices, so the later ones skip it."""
    suites = project.select(names)
    validate_project(project)
    async with open_session(project, options) as session:
        marked, runs, errors = Marked(session.redact.error), [], []
        for suite in suites:
            try:
                if not (opened := await open_text(session, suite, is_named=bool(names))):
                    continue
                text, cases = opened
                runs.append(run := CoverageRun(session, text, cases, marked.not_yet_covered(text)))
                try:
                    if not options.dry_run:
                        await run.run()
                finally:
                    marked.add(run.text, run.findings())
            except EvalsieveError as error:
                errors.append(session.redact.error(f"{suite.name}: {error}"))
                marked.is_complete &= bool(runs) and runs[-1].text.suite is suite
        if not (runs or errors):
            raise InputError(f"No suite has a prompt whose lines can be removed. {_NO_INSTRUCTIONS}")
        found = Coverage(verdict="error" if errors else "pass", errors=errors, notes=session.notes())
        found.calls, found.spend = session.budget.calls(), session.budget.spend()
        if options.dry_run:
            found.estimate = estimate_search(session, runs)
        else:
            found.instructions, found.lines, found.files = (
                marked.instructions(),
                marked.lines(),
                marked.files(),
            )
            found.suites = [run.summary() for run in runs]
        return found


async def open_text(session: Session, suite: Suite, is_named: bool) -> tuple[SuiteText, list[Case]] | None:
    """Returns the suite's instructions, and the cases to try.

    None, with a note, for a suite that has nothing to remove. One that was asked for by name is an error.
    """
    cases = list(filter(None, map(session.planning.in_tier, suite.cases)))
    if suite.config.http:
        problem = "Its target is a service, whose prompt cannot be changed from here."
    elif not cases:
        raise InputError(
            "It has no case to try: coverage leaves out held-out cases, and `--tier fast` judged ones."
        )
    else:
        text = await suite_text(session, suite, cases)
        if text.instructions:
            return text, cases
        problem = f"No instruction was found in its prompt. {_NO_INSTRUCTIONS}"
    if is_named:
        raise InputError(problem)
    session.note(f"{suite.name} was left out. {problem}")
    return None


def estimate_search(session: Session, runs: Sequence[CoverageRun]) -> SearchEstimate:
    """What the store has already decided costs nothing."""
    ends = [CostEstimate(session), CostEstimate(session)]
    for run in runs:
        lines, cases = len(run.search.undecided()), [run.cases[at] for at in run.search.unfinished_cases()]
        one_of_each = CostEstimate(session)
        for request in map(run.removals.whole.request, cases):
            one_of_each.add_sample(request, None, *session.sampler.reusable(request)[:1])
        for total, (for_a_case, for_a_line) in zip(ends, _SAMPLES, strict=True):
            total.add_all(one_of_each, for_a_case + for_a_line * lines / max(len(cases), 1))
    instructions = {(each.path, each.position) for run in runs for each in run.text.instructions}
    return estimate_between(*ends, instructions=len(instructions))


def estimate_between(low: CostEstimate, high: CostEstimate, *, instructions: int) -> SearchEstimate:
    cost = None if total_cost([low.cost, high.cost]) is None else (low.cost or 0.0, high.cost or 0.0)
    return SearchEstimate(instructions, (round(low.calls), round(high.calls)), cost)
